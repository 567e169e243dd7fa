"""The Budget screen's figures: tokens by section, tool and file, and allocation against use."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ctxreplay.analysis.labels import gist, subject
from ctxreplay.engine.budget import ROOM_SECTIONS, Pool
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.prompt import Prompt
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Block, Kind, Section
from ctxreplay.text.phrases import common_start, excerpt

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
        for key, name in ((piece.section, piece.section.replace("_", " ")), *_path(piece, blocks)):
            part = part.parts.setdefault(key, BreakdownNode(name, piece.section))
            part.tokens += piece.tokens
            part.pieces.append(piece)
    _tell_apart(whole)
    return whole


def _path(piece: Piece, blocks: Sequence[Block]) -> list[tuple[str, str]]:
    """Each part by all that tells it from others, and by a short name."""
    block, tool = piece.block, piece.block.tool or "unknown"
    call = block if block.call is None else blocks[block.call]
    own = subject(call) if call.kind is Kind.TOOL_CALL else block.text, gist(block, blocks)
    if block.kind is Kind.TOOL_DEFINITION:
        return [(tool, tool)]
    above = [block.kind.value] if piece.section is Section.HISTORY else []
    if block.kind is Kind.TOOL_CALL or block.call is not None:
        above = ["tool calls", tool] if block.kind is Kind.TOOL_CALL else [tool]
    return [*((name, name) for name in above), own]


def _tell_apart(whole: BreakdownNode) -> None:
    """Parts whose short names are the same get the words at which they first differ."""
    namesakes: dict[str, dict[str, BreakdownNode]] = {}
    for key, part in whole.parts.items():
        namesakes.setdefault(part.name, {})[key] = part
        _tell_apart(part)
    for name, parts in namesakes.items():
        if len(parts) > 1:
            shared = common_start(list(parts))
            start = max(*(shared.rfind(mark) + 1 for mark in "/\\ \n"), len(shared) - 12)
            hints = [excerpt(key[start:], 24) for key in parts]
            for number, (part, hint) in enumerate(zip(parts.values(), hints, strict=True), 1):
                part.name = f"{name} ({hint if hint and hints.count(hint) == 1 else number})"


def breakdown_headline(whole: BreakdownNode, turn: int) -> str:
    top = whole.ranked()[0]
    name = "billed, but not in the log" if top.name == UNLOGGED else top.name
    sentence = (
        f"The largest part of turn {turn:,} is {name}: {top.tokens:,} of "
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
    """Empty for a remainder that no section draws on."""
    band: Section | None
    percent: str
    is_remainder: bool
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
    named, found = replay.policy.budget.allocation, []
    pools = list(replay.policy.budget.pools())
    if len(pools) == len(named):
        pools.append(Pool((), max(0, 1 - sum(named.values()))))
    for pool in pools:
        sections, allocated = [s for s in pool.sections if s in asked], round(pool.share * room)
        is_remainder = pool is pools[-1]
        found.append(
            Allowance(
                name=pool.name(asked if is_remainder else [*asked, pool.sections[0]]),
                band=max(sections, key=asked.__getitem__, default=None),
                percent=pool.percent,
                is_remainder=is_remainder,
                allocated=allocated,
                used=sum(int(replay.sections[section][turn - 1]) for section in sections),
                binds=sum(asked[section] for section in sections) > allocated,
            )
        )
    return found
