"""When to trim, from which section, and when to stop: the rules of allocation."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ctxreplay.engine.budget import Pool
from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop, Piece
from ctxreplay.engine.incremental_scores import current_scores
from ctxreplay.engine.strategy import Strategy

_NO_UNIT = np.array([-1])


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

    queues = {pool: queue(pool) for pool in pools}
    for pool in over_cap:
        # Checked first: a unit that left for an earlier pool may have freed this one too.
        while context.load(pool) > target * pool.share:
            if (following := next(queues[pool], None)) is None:
                break
            yield following
    if capped and context.content + context.reserved <= trigger:
        return
    while queues and context.content + context.reserved > target:
        furthest = max(queues, key=lambda pool: context.load(pool) - context.share(pool.share))
        if (following := next(queues[furthest], None)) is None:
            del queues[furthest]
        else:
            yield following


def drop_oldest(context: Context, thresholds: tuple[float, float], reason: str) -> Iterator[Drop]:
    def oldest_first() -> Iterator[int]:
        return (unit for unit in list(context.units) if not context.is_protected(unit))

    for unit in victims(context, thresholds, oldest_first, context.unit_pieces):
        yield Drop(unit, reason)


def drop_lowest(
    context: Context, strategy: Strategy, thresholds: tuple[float, float], reason: str
) -> Iterator[Drop]:
    """By the strategy's factors. A unit ranks by its best block; ties go oldest first."""
    best: dict[int, float] = {}

    def lowest_first() -> Iterator[int]:
        at = np.fromiter(context.pieces, np.int64, len(context.pieces))
        units = context.layout.columns.unit[at]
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
