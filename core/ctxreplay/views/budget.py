"""The Budget screen's figures: tokens by section, tool and file, and allocation against use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ctxreplay.analysis.labels import gist, short_subject, subject
from ctxreplay.engine.budget import ROOM_SECTIONS, rounded_shares
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.prompt import Prompt
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Block, Kind, Section

UNLOGGED, FRAMING = "unlogged", "request framing"


@dataclass
class BreakdownNode:
    """A part of a prompt with its tokens, and the parts that it is made of."""

    name: str
    band: str
    """The section, or the band outside the sections, that gives it its colour."""
    tokens: int = 0
    pieces: list[Piece] = field(default_factory=list)
    parts: dict[str, "BreakdownNode"] = field(default_factory=dict)

    def ranked(self, most: int = 12) -> list["BreakdownNode"]:
        """Its parts, largest first, with the smallest merged so that they still sum to it."""
        parts = sorted(self.parts.values(), key=lambda part: -part.tokens)
        if len(parts) <= most:
            return parts
        rest = parts[most - 1 :]
        others = BreakdownNode(
            f"{len(rest):,} others", self.band, sum(part.tokens for part in rest)
        )
        others.pieces = [piece for part in rest for piece in part.pieces]
        others.parts = {part.name: part for part in rest}
        return [*parts[: most - 1], others]

    def trail(self, names: Sequence[str]) -> list["BreakdownNode"]:
        """Itself and the parts along a path, for as far as the path holds."""
        inner = next((part for part in self.ranked() if [part.name] == list(names[:1])), None)
        return [self, *(inner.trail(names[1:]) if inner and inner.pieces else ())]


def breakdown(prompt: Prompt, blocks: Sequence[Block]) -> BreakdownNode:
    whole = BreakdownNode("whole prompt", "", prompt.tokens)
    for name, tokens in ((UNLOGGED, prompt.unlogged), (FRAMING, prompt.framing)):
        if tokens:
            whole.parts[name] = BreakdownNode(name, UNLOGGED, tokens)
    for piece in prompt.pieces:
        part = whole
        for name in (piece.section.replace("_", " "), *_path(piece, blocks)):
            part = part.parts.setdefault(name, BreakdownNode(name, piece.section))
            part.tokens += piece.tokens
            part.pieces.append(piece)
    return whole


def _path(piece: Piece, blocks: Sequence[Block]) -> tuple[str, ...]:
    block = piece.block
    if block.kind is Kind.TOOL_CALL:
        return "tool calls", block.tool or "unknown", short_subject(subject(block), 60)
    if block.call is not None:
        return block.tool or "unknown", gist(block, blocks)
    if block.kind is Kind.TOOL_DEFINITION:
        return (block.tool or "unknown",)
    if piece.section is Section.HISTORY:
        return block.kind.value, gist(block, blocks)
    return (gist(block, blocks),)


def breakdown_headline(whole: BreakdownNode, turn: int) -> str:
    top = whole.ranked()[0]
    sentence = (
        f"The largest part of turn {turn:,} is {top.name}: {top.tokens:,} of "
        f"{whole.tokens:,} tokens ({top.tokens / whole.tokens:.0%})"
    )
    if top.band == Section.TOOL_RESULTS and len(top.parts) > 1:
        tool = top.ranked()[0]
        sentence += f", of which {tool.tokens:,} come from {tool.name}"
    return sentence + "."


@dataclass(frozen=True)
class Allowance:
    """One share of the room at one turn, in tokens."""

    name: str
    band: Section
    allocated: int
    used: int
    binds: bool
    """Whether its sections would ever outgrow it if nothing left the prompt."""


def room_at(replay: Replay, turn: int) -> int | None:
    if replay.limits is None:
        return None
    fixed = max(int(replay.fixed[turn - 1]), replay.policy.budget.system_reserve)
    return max(0, int(replay.limits[turn - 1]) - fixed)


def demand(replay: Replay, untrimmed: Replay) -> dict[Section, int]:
    """The most that each section asks for. Those that stay empty are left out."""
    peaks = {s: int(max(r.sections[s].max() for r in (replay, untrimmed))) for s in ROOM_SECTIONS}
    return {section: peak for section, peak in peaks.items() if peak}


def allowances(replay: Replay, untrimmed: Replay, turn: int) -> list[Allowance]:
    room, asked = room_at(replay, turn) or 0, demand(replay, untrimmed)
    found = []
    for pool in replay.policy.budget.pools():
        if sections := [section for section in pool.sections if section in asked]:
            allocated = round(pool.share * room)
            found.append(
                Allowance(
                    name=" + ".join(section.replace("_", " ") for section in sections),
                    band=max(sections, key=asked.__getitem__),
                    allocated=allocated,
                    used=sum(int(replay.sections[section][turn - 1]) for section in sections),
                    binds=sum(asked[section] for section in sections) > allocated,
                )
            )
    return found


def proportional(asked: Mapping[Section, int], room: int) -> dict[str, float]:
    """A first allocation: the goal gets what it needs, and the others share the rest by demand."""
    goal = min(0.5, asked.get(Section.GOAL, 0) / max(1, room) + 0.001)
    others = {section: peak for section, peak in asked.items() if section is not Section.GOAL}
    shares = {s.value: (1 - goal) * peak / sum(others.values()) for s, peak in others.items()}
    return rounded_shares(({"goal": goal} if Section.GOAL in asked else {}) | shares)
