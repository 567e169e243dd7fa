"""Trimming under a budget: when, from which section, in what order, and the last resort."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ctxreplay.engine.budget import Pool
from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop, Piece, Rewrite
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.scoring import ScoringView
from ctxreplay.engine.strategy import Strategy, scores
from ctxreplay.model import Kind, Positions, Scores, spans
from ctxreplay.text.shorten import head_and_tail, remark

_NO_UNIT = np.array([-1])
FALLBACK = "fallback"


def victims(
    context: Context,
    thresholds: tuple[float, float],
    ranked: Callable[[], Iterable[int]],
    holding: Callable[[int], Iterable[Piece]],
) -> Iterator[int]:
    """Yields candidates, worst first, for as long as the edits made to them are not enough.

    `ranked` is only called if something has to go. `holding` gives a candidate's pieces.
    """
    pools = context.pools
    trigger, target = map(context.share, thresholds)
    is_full = context.content + context.reserved > trigger
    if len(pools) == 1 and pools[0].share == 1:
        for candidate in ranked() if is_full else ():
            yield candidate
            if context.content + context.reserved <= target:
                return
        return
    capped = [] if context.policy.budget.lending else pools
    over_cap = [pool for pool in capped if context.load(pool) > trigger * pool.share]
    if not is_full and not over_cap:
        return
    order, taken = list(ranked()), set()

    def queue(pool: Pool) -> Iterator[int]:
        for candidate in order:
            if candidate not in taken and any(
                p.section in pool.sections for p in holding(candidate)
            ):
                taken.add(candidate)
                yield candidate

    def charged_to(pool: Pool, candidate: int) -> Iterator[int]:
        context.giving_way = pool
        try:
            yield candidate
        finally:
            context.giving_way = None

    queues = {pool: queue(pool) for pool in pools}
    for pool in over_cap:
        # Checked first: a unit that left for an earlier pool may have freed this one too.
        while context.load(pool) > target * pool.share:
            if (following := next(queues[pool], None)) is None:
                break
            yield from charged_to(pool, following)
    if capped and context.content + context.reserved <= trigger:
        return
    while queues and context.content + context.reserved > target:
        furthest = max(queues, key=lambda pool: context.load(pool) - context.share(pool.share))
        if (following := next(queues[furthest], None)) is None:
            del queues[furthest]
        else:
            yield from charged_to(furthest, following)


def drop_oldest(context: Context, thresholds: tuple[float, float], reason: str) -> Iterator[Drop]:
    def oldest_first() -> Iterator[int]:
        return (unit for unit in list(context.units) if not context.is_protected(unit))

    for unit in victims(context, thresholds, oldest_first, context.unit_pieces):
        yield Drop(unit, reason)


def drop_lowest(
    context: Context, strategy: Strategy, thresholds: tuple[float, float], reason: str
) -> Iterator[Drop]:
    """Drops by the strategy's factors. A unit ranks by its best block; ties go oldest first."""
    best: dict[int, float] = {}

    def lowest_first() -> Iterator[int]:
        at = np.fromiter(context.pieces, np.int64, len(context.pieces))
        units = context.index.arrays.unit[at]
        order = units.argsort(kind="stable")
        at, units = at[order], units[order]
        starts = (units != np.concatenate((_NO_UNIT, units[:-1]))).nonzero()[0]
        tops = np.maximum.reduceat(current_scores(context, strategy, at), starts)
        for i in tops.argsort(kind="stable"):
            if (unit := int(units[starts[i]])) in context.units and not context.is_protected(unit):
                best[unit] = float(tops[i])
                yield unit

    for unit in victims(context, thresholds, lowest_first, context.unit_pieces):
        yield Drop(unit, reason, best[unit])


def enforce_budget(context: Context) -> Iterator[Drop | Rewrite]:
    yield from drop_oldest(context, (1, 1), "still over the budget, and the oldest")
    yield from cut_new_results(context)


def cut_new_results(
    context: Context, least_tokens: float = 0, kind: Kind = Kind.TOOL_RESULT
) -> Iterator[Rewrite]:
    """Cuts this turn's tool results, or its new blocks of another kind, until the prompt fits.

    With `least_tokens`, they keep that many in all, and make way for all that memory has reserved.
    """
    if context.content + (context.reserved if least_tokens else 0) <= context.room:
        return
    # The results have to be cut anyway, so they also make way for the memory that is held.
    held = sum(piece.tokens for piece in context.added.values() if piece.at < 0)
    new = (context.pieces.get(at) for at in context.delta.fresh if at not in context.pinned)
    results = [piece for piece in new if piece and piece.block.kind is kind]
    sizes = context.index.sizes
    framing = {piece: sizes.scaled(sizes.framing[piece.at]) for piece in results}
    # Each is owed the remark that it was cut. What is spare beyond that is shared.
    least = {
        piece: min(piece.tokens, framing[piece] + context.count(remark(len(piece.block.text))))
        for piece in results
    }
    spare = context.room - context.content
    spare -= context.reserved if least_tokens else min(held, context.reserved)
    spare += sum(piece.tokens - least[piece] for piece in results)
    spare = max(spare, least_tokens - sum(least.values())) if least_tokens else spare
    # Smallest first, so that what a short result does not need goes to the longer ones.
    for i, piece in enumerate(sorted(results, key=lambda piece: piece.tokens - least[piece])):
        share = least[piece] + max(0, int(spare // (len(results) - i)))
        if piece.tokens > share:
            text = head_and_tail(piece.block.text, share - framing[piece], context.count)
            what = "a new result" if kind is Kind.TOOL_RESULT else "the last reply"
            yield Rewrite(piece.at, text, f"{what}, too large for the budget")
        spare -= context.pieces[piece.at].tokens - least[piece]


def current_scores(context: Context, strategy: Strategy, at: Positions) -> Scores:
    """The sum of the strategy's factors at this turn."""
    if not strategy.has_steady_scores:
        return scores(strategy.factors(context.scoring_view, at))
    if (board := context.memo.get(key := (strategy, "scores"))) is None:
        changes = context.index.shared((strategy, context.policy.seconds_per_turn))
        board = context.memo[key] = _ScoreBoard(strategy, changes, np.zeros(0))
    return board.advanced(context.scoring_view)[at]


@dataclass(slots=True)
class _ScoreBoard:
    strategy: Strategy
    changes: dict[int, tuple[Positions, Scores]]
    """By turn."""
    points: Scores
    """By block, as of `turn`."""
    turn: int | None = None

    def __copy__(self) -> "_ScoreBoard":
        return replace(self, points=self.points.copy())

    def advanced(self, view: ScoringView) -> Scores:
        index, missed = view.index, []
        if len(self.points) < len(index.blocks):
            self.points = np.pad(self.points, (0, len(index.blocks)))
        delta: TurnDelta | None = view.delta
        while delta and delta.turn.number != self.turn:
            missed.append(delta)
            delta = index.parent(delta.turn)
        for delta in reversed(missed):
            self.turn = delta.turn.number
            if self.turn not in self.changes:
                self.changes[self.turn] = self._rescored(replace(view, delta=delta))
            at, points = self.changes[self.turn]
            self.points[at] = points
        return self.points

    def _rescored(self, view: ScoringView) -> tuple[Positions, Scores]:
        delta, before = view.delta, view.index.parent(view.delta.turn)
        due = set(spans.without(delta.seen, before.seen if before else ()))
        due.update(self.strategy.rescored(view, before) if before else ())
        at = np.fromiter(due, np.int64, len(due))
        at = at[at < delta.horizon]
        return at, scores(self.strategy.factors(view, at))
