"""The session index: blocks with their sizes, sections and units, and each turn's changes."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctxreplay.engine.edits import Piece, State
from ctxreplay.engine.index.lexicon import Lexicon
from ctxreplay.model import FIXED_KINDS, Block, Kind, Positions, Scores, Section, Spans, Turn, spans
from ctxreplay.text.hash_cache import cached_by_hash
from ctxreplay.tokens.sizes import Sizes

_SECTIONS = {
    Kind.SYSTEM: Section.SYSTEM,
    Kind.TOOL_DEFINITION: Section.TOOLS,
    Kind.DOCUMENT: Section.DOCUMENTS,
    Kind.SUMMARY: Section.MEMORY,
    Kind.MEMORY: Section.MEMORY,
}
_RESULT_SECTIONS = {False: Section.TOOL_RESULTS, True: Section.DOCUMENTS}
"""By whether the tool is a retriever."""
_ROUNDING = 1e-3
START = -1e8
"""The place just after the system prompt and tools."""
_HEAD = {Kind.SYSTEM: 3 * START, Kind.TOOL_DEFINITION: 2 * START}
_SHARED = 24


def _shares_unit(before: Block, block: Block) -> bool:
    """Words that travel in one message with tool results are a unit of their own."""
    if before.message != block.message or before.call is not None:
        return False
    return before.kind not in (Kind.TOOL_RESULT, *FIXED_KINDS) and block.kind not in FIXED_KINDS


class _SortedColumn:
    """Block positions sorted by one column, for range queries."""

    def __init__(self, column: Scores) -> None:
        order = np.argsort(column, kind="stable")[: np.count_nonzero(~np.isnan(column))]
        self._blocks: list[int] = order.tolist()
        self._values: list[float] = column[order].tolist()

    def between(self, one: float, other: float) -> list[int]:
        start = bisect_left(self._values, min(one, other) - _ROUNDING)
        return self._blocks[start : bisect_right(self._values, max(one, other) + _ROUNDING)]


class BlockArrays:
    """The index's per-block facts as NumPy arrays, for scoring many blocks at once."""

    def __init__(self, index: "SessionIndex", known: "BlockArrays | None") -> None:
        """Only the blocks beyond those that are `known` are looked at."""
        new = range(len(known.unit) if known else 0, len(index.unit))
        kinds = np.array([index.blocks[at].kind.value for at in new], str)
        self.unit: Positions = np.array(index.unit[new.start :], np.int64)
        self.born: Scores = np.array([index.born.get(at, 0) for at in new], float)
        self.time: Scores = np.array([index.time.get(at) for at in new], float)
        """NaN where the log has none."""
        self.kinds: dict[Kind, NDArray[np.bool_]] = {kind: kinds == kind.value for kind in Kind}
        if known:
            self.unit = np.concatenate([known.unit, self.unit])
            self.born = np.concatenate([known.born, self.born])
            self.time = np.concatenate([known.time, self.time])
            self.kinds = {k: np.concatenate([known.kinds[k], self.kinds[k]]) for k in Kind}

    @cached_property
    def by_birth(self) -> _SortedColumn:
        return _SortedColumn(self.born)

    @cached_property
    def by_time(self) -> _SortedColumn:
        return _SortedColumn(self.time)


@dataclass(slots=True)
class TurnDelta:
    """How a turn differs from the one that it continues, before any strategy acts."""

    turn: Turn
    lane: int
    """Turns that each continue the one before share a lane. A fork opens another."""
    seen: Spans
    """Every block of its chain so far."""
    entering: list[int]
    leaving: list[int]
    """The difference between the log's own prompts."""
    framing: int
    fresh: Sequence[int] = ()
    replaced: Sequence[int] = ()
    """What a simulation adds and removes before any strategy acts."""
    protected: frozenset[int] = frozenset()
    """The units of what is new and of the latest request."""
    depth: int = 0
    """How many turns lead up to it."""
    exchange: int = 0
    """How many times the user has spoken after a reply, or first."""
    time: float | None = None
    goal: int | None = None
    request: int | None = None
    newest: int | None = None
    """The unit that ends the prompt."""

    @property
    def horizon(self) -> int:
        """Blocks from this position on lie in the future."""
        return self.seen[-1][1] if self.seen else 0


class SessionIndex:
    """What a session's replays share, for one choice of goal and retrievers. It can grow."""

    def __init__(
        self,
        blocks: Sequence[Block],
        sizes: Sizes,
        lexicon: Lexicon,
        goal_id: str | None,
        retrievers: Sequence[str],
    ) -> None:
        self.blocks, self.sizes, self._retrievers = blocks, sizes, retrievers
        self.pieces: list[Piece] = []
        self.unit: list[int] = []
        """For each block, the position of its unit's first block."""
        self.members: dict[int, list[int]] = {}
        self.sealed: set[int] = set()
        """In a live request, the blocks that its API takes only whole, and with their unit."""
        self._last_reply: int | None = None
        self.lexicon, self._goal_id = lexicon, goal_id
        self.deltas: list[TurnDelta] = []
        self.born: dict[int, int] = {}
        """For each block that has arrived, the depth of the turn that brought it."""
        self.time: dict[int, float | None] = {}
        self.exchange: dict[int, int] = {}
        """For each unit that has arrived, the exchange that it is part of."""
        self.threads: dict[int, Any] = {}
        """By turn, what `requests.rests_on` has worked out."""
        self.shared: Callable[[Hashable], dict[Any, Any]] = lru_cache(_SHARED)(lambda key: {})
        """A memo shared by the session's replays: one dict for each key."""
        self.count = cached_by_hash(sizes.counter.tokenizer.count)
        self._arrays: BlockArrays | None = None
        self._lane_ends: list[int] = []

    def extend(self, turns: Sequence[Turn]) -> None:
        """Takes in these turns, and any blocks added since the last call."""
        self._take_new_blocks()
        for turn in turns:
            self.deltas.append(self._delta(turn))

    @property
    def arrays(self) -> BlockArrays:
        if self._arrays is None or len(self._arrays.unit) < len(self.unit):
            self._arrays = BlockArrays(self, self._arrays)
        return self._arrays

    def parent(self, turn: Turn) -> TurnDelta | None:
        return self.deltas[turn.continues - 1] if turn.continues else None

    def _take_new_blocks(self) -> None:
        blocks, units, size = self.blocks, self.unit, self.sizes.block
        result, user, history = Kind.TOOL_RESULT, Kind.USER, Section.HISTORY
        for at in range(len(self.pieces), len(blocks)):
            block = blocks[at]
            if (anchor := block.call if block.rewrites is None else block.rewrites) is not None:
                unit = units[anchor]
            elif block.kind is result and self._last_reply is not None:
                unit = self._last_reply
            elif at and _shares_unit(blocks[at - 1], block):
                unit = units[at - 1]
            else:
                unit = at
            if block.role == "assistant":
                self._last_reply = unit
            elif block.kind is user and block.rewrites is None:
                self._last_reply = None
            units.append(unit)
            piece = Piece(block, at, size(at), _SECTIONS.get(block.kind, history), at)
            if block.kind is result or (block.call is not None and block.kind is Kind.MEDIA):
                piece.section = _RESULT_SECTIONS[block.tool in self._retrievers]
            if block.rewrites is None:
                self.members.setdefault(unit, []).append(at)
            else:
                original = self.pieces[block.rewrites]
                piece.at, piece.place, piece.state = original.at, original.place, State.SHORTENED
            self.pieces.append(piece)

    def _delta(self, turn: Turn) -> TurnDelta:
        blocks, parent = self.blocks, self.parent(turn)
        before, known = (parent.turn.prompt, parent.seen) if parent else ((), ())
        is_whole = parent and parent.depth and known == before and not turn.unsent
        if is_whole and (grown := spans.growth(before, turn.prompt)):  # as most turns are
            entering, leaving, arrived, seen = grown, [], grown, turn.prompt
        else:
            entering = spans.without(turn.prompt, before)
            leaving = spans.without(before, turn.prompt)
            arrived = spans.without(turn.prompt + turn.unsent, known)
            seen = spans.union(known, turn.prompt, turn.unsent)
        delta = TurnDelta(
            turn, self._lane(turn, parent), seen, entering, leaving, self.sizes.request(turn)
        )
        if parent:
            delta.depth, delta.time, delta.exchange = parent.depth + 1, parent.time, parent.exchange
            delta.goal, delta.request, delta.newest = parent.goal, parent.request, parent.newest
        new = self._date(delta, arrived)
        if not parent:
            self.lexicon.uses.openings.update(new[:1])
        said, has_originals = [], bool(parent or turn.unsent)
        for at in arrived:
            kind = blocks[at].kind
            is_original = blocks[at].rewrites is None and not (
                has_originals and kind is Kind.SUMMARY
            )
            is_shown = not turn.unsent or not spans.holds(turn.replaced, at)
            if is_original and is_shown and kind not in FIXED_KINDS:
                said.append(at)
        if seen is not turn.prompt:
            self._place(turn, new)
            said.sort(key=lambda at: self.pieces[at].place)
        delta.fresh = said
        if len(said) < len(arrived) or entering is not arrived:
            delta.fresh = [at for at in entering if blocks[at].kind in FIXED_KINDS] + said
        if leaving or turn.replaced:
            fixed = (at for at in leaving if blocks[at].kind in FIXED_KINDS)
            delta.replaced = (*fixed, *spans.positions(turn.replaced))
        self._follow(delta, said)
        protected = said if parent else self._tail(said)
        request = () if delta.request is None else (delta.request,)
        delta.protected = frozenset(map(self.unit.__getitem__, (*protected, *request)))
        return delta

    def _date(self, delta: TurnDelta, arrived: list[int]) -> list[int]:
        """Dates the turn and the blocks that no other chain has had. Returns those blocks."""
        stamps = [self.blocks[at].time for at in arrived]
        if latest := delta.turn.time or next(filter(None, reversed(stamps)), None):
            delta.time = latest.timestamp()
        new = []
        for at, stamp in zip(arrived, stamps, strict=True):
            if at not in self.born:
                self.born[at] = delta.depth
                self.time[at] = stamp.timestamp() if stamp else delta.time
                new.append(at)
        return new

    def _follow(self, delta: TurnDelta, said: list[int]) -> None:
        """Moves the goal, request, exchange and newest unit on through what was said."""
        if delta.goal is None or delta.goal in delta.replaced:
            delta.goal = self._goal(said)
        is_answered = True
        for at in said:
            block, delta.newest = self.blocks[at], self.unit[at]
            if block.kind is Kind.USER:
                delta.request = at
                if is_answered:
                    delta.exchange, is_answered = delta.exchange + 1, False
                    self.exchange[delta.newest] = delta.exchange
            is_answered |= block.role == "assistant"
            self.exchange.setdefault(delta.newest, delta.exchange)

    def _place(self, turn: Turn, new: list[int]) -> None:
        """Places the new blocks that the application put ahead of older ones."""
        unplaced = {at for at in new if self.blocks[at].rewrites is None}
        for at in spans.positions(turn.prompt):
            if self.blocks[at].kind not in FIXED_KINDS:
                break
            if at in unplaced:
                self.pieces[at].place = _HEAD[self.blocks[at].kind]
        following = float("inf")
        for at in spans.backwards(turn.prompt):
            if not unplaced:
                break
            piece = self.pieces[at]
            if at in unplaced:
                unplaced.remove(at)
                piece.place = min(piece.place, following - 0.001)
            following = piece.place

    def _tail(self, said: list[int]) -> list[int]:
        """A log may open in mid-conversation. What is new then starts at its last reply."""
        replies = [i for i, at in enumerate(said) if self.blocks[at].role == "assistant"]
        return said[replies[-1] :] if replies else said

    def _goal(self, said: list[int]) -> int | None:
        for at in said:
            block = self.blocks[at]
            is_request = block.kind is Kind.USER and block.text.strip()
            if block.id == self._goal_id if self._goal_id else is_request:
                self.pieces[at].section = Section.GOAL
                return at
        return None

    def _lane(self, turn: Turn, parent: TurnDelta | None) -> int:
        if parent and self._lane_ends[parent.lane] == turn.continues:
            self._lane_ends[parent.lane] = turn.number
            return parent.lane
        self._lane_ends.append(turn.number)
        return len(self._lane_ends) - 1
