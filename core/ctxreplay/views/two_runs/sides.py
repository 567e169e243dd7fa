"""One chain of a run's turns, as a side of a comparison, and its partner in the other run."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from ctxreplay.engine.edits import Piece, State
from ctxreplay.engine.replay import Replay
from ctxreplay.model import FIXED_KINDS, Block, Kind, Origin, spans
from ctxreplay.views.evictions import Lifeline, departures

BlockKey = tuple[Kind, str | None, str]
_UNMATCHED = (Kind.REASONING, Kind.SUMMARY)
"""Reasoning is often hidden, and a summary stands for what was dropped."""


def key_of(block: Block) -> BlockKey:
    return block.kind, block.tool, block.text


@dataclass(frozen=True, eq=False)
class RunSide:
    """The turns that lead up to the end of one lane."""

    replay: Replay
    chain: list[int]
    left: dict[int, Lifeline]

    @cached_property
    def openings(self) -> tuple[object, ...]:
        """What tells it from its log's other chains, the surest sign first."""
        delta = self.replay.delta(self.chain[-1])
        goal = "" if delta.goal is None else self.replay.session.blocks[delta.goal].text
        system = self.fixed(Kind.SYSTEM, self.chain[0]).get("", "")
        return (goal, system), goal, system, delta.turn.agent

    @cached_property
    def content(self) -> list[int]:
        """All that its last prompt could have held, but for the system prompt and tools."""
        blocks, seen = self.replay.session.blocks, self.replay.delta(self.chain[-1]).seen
        own = (at for at in spans.positions(seen) if blocks[at].rewrites is None)
        return [at for at in own if blocks[at].kind not in (*FIXED_KINDS, *_UNMATCHED)]

    @cached_property
    def numbered(self) -> dict[tuple[BlockKey, int], int]:
        """The content by its key, and by how often that came before."""
        times, found = Counter[BlockKey](), {}
        for at in self.content:
            times[key := key_of(self.replay.session.blocks[at])] += 1
            found[key, times[key]] = at
        return found

    @property
    def is_bare(self) -> bool:
        return self.replay.policy.follows_log and self.replay.session.is_transcript

    def arrival(self, at: int) -> int:
        return next(turn for turn in self.chain if spans.holds(self.replay.delta(turn).seen, at))

    def fixed(self, kind: Kind, turn: int) -> dict[str, str]:
        """The texts of one kind, by tool."""
        texts: dict[str, list[str]] = {}
        for block in (p.block for p in self.replay.pieces(turn) if p.block.kind is kind):
            texts.setdefault(block.tool or "", []).append(block.text)
        return {tool: "\n".join(parts) for tool, parts in texts.items()}

    def changes(self, kind: Kind, turn: int) -> bool:
        return any(p.block.kind is kind for some in self.replay.moves[turn - 1] for p in some)

    def may_hide(self, kind: Kind) -> bool:
        """Whether blocks of this kind may have been sent, though the log has none."""
        session = self.replay.session
        if any(block.kind is kind for block in session.blocks):
            return False
        is_recorded = all(session.turn(turn).origin is Origin.RECORDED for turn in self.chain)
        return not is_recorded or self.replay.unlogged > 0


def held_whole(replay: Replay, turn: int) -> dict[BlockKey, list[Piece]]:
    """The blocks that a prompt has whole."""
    held: dict[BlockKey, list[Piece]] = {}
    for piece in replay.pieces(turn):
        block = replay.session.blocks[piece.at] if piece.at >= 0 else piece.block
        if piece.state is not State.SHORTENED and block.kind not in _UNMATCHED:
            held.setdefault(key_of(block), []).append(piece)
    return held


def sides_of(replay: Replay) -> dict[int, RunSide]:
    """By lane, the chain that ends with it."""
    left, last = departures(replay), {d.lane: d.turn.number for d in replay.index.deltas}
    return {lane: RunSide(replay, replay.chain(turn), left) for lane, turn in last.items()}


def paired(bad: dict[int, RunSide], good: dict[int, RunSide]) -> list[tuple[RunSide, RunSide]]:
    """The longest of each, then others that open alike, in order. Some may find no partner."""
    own, others = list(bad.values()), list(good.values())
    longest = [max(range(len(some)), key=lambda i: len(some[i].chain)) for some in (own, others)]
    pairs = [(own.pop(longest[0]), others.pop(longest[1]))]
    for sign in range(len(pairs[0][0].openings)):
        for side in [one for one in own if one.openings[sign]]:
            if like := next((o for o in others if o.openings[sign] == side.openings[sign]), None):
                pairs.append((side, like))
                own.remove(side)
                others.remove(like)
    return pairs
