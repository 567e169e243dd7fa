"""Block positions: as runs, so that a prompt costs a few numbers, and as arrays."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Spans = tuple[tuple[int, int], ...]
"""Half-open ranges of positions in `Session.blocks`, in prompt order."""


def positions(spans: Spans) -> Iterator[int]:
    for start, stop in spans:
        yield from range(start, stop)


def holds(spans: Spans, at: int) -> bool:
    return any(start <= at < stop for start, stop in spans)


def backwards(spans: Spans) -> Iterator[int]:
    for start, stop in reversed(spans):
        yield from range(stop - 1, start - 1, -1)


def extended(spans: Spans, more: Iterable[int]) -> Spans:
    """The spans followed by more positions."""
    runs = list(spans)
    for position in more:
        if runs and runs[-1][1] == position:
            runs[-1] = (runs[-1][0], position + 1)
        else:
            runs.append((position, position + 1))
    return tuple(runs)


def spanning(members: Iterable[int]) -> Spans:
    return extended((), members)


def after(spans: Spans, count: int) -> Spans:
    """Without its first `count` positions."""
    runs = []
    for start, stop in spans:
        if start + count < stop:
            runs.append((start + count, stop))
        count = max(0, count - (stop - start))
    return tuple(runs)


def split(spans: Spans, at: int) -> tuple[Spans, Spans]:
    """What comes before a position that they hold, and the rest."""
    i = next(i for i, (start, stop) in enumerate(spans) if start <= at < stop)
    start, stop = spans[i]
    return (*spans[:i], *([(start, at)] if start < at else [])), ((at, stop), *spans[i + 1 :])


def joined(spans: Spans) -> Spans:
    """With the runs that meet made one."""
    runs: list[tuple[int, int]] = []
    for start, stop in spans:
        runs.append((runs.pop()[0] if runs and runs[-1][1] == start else start, stop))
    return tuple(runs)


def growth(earlier: Spans, later: Spans) -> list[int]:
    """What `later` adds, if it only makes the last run of `earlier` longer. Else nothing."""
    is_same = earlier and later and earlier[:-1] == later[:-1] and earlier[-1][0] == later[-1][0]
    return list(range(earlier[-1][1], later[-1][1])) if is_same else []


def union(*all_spans: Spans) -> Spans:
    """Every position that any of them holds, ascending."""
    runs: list[tuple[int, int]] = []
    for start, stop in sorted(span for spans in all_spans for span in spans):
        if runs and start <= runs[-1][1]:
            runs[-1] = (runs[-1][0], max(stop, runs[-1][1]))
        else:
            runs.append((start, stop))
    return tuple(runs)


def minus(spans: Spans, holes: Sequence[int]) -> Spans:
    """In the same order, without these positions, which must be ascending."""
    runs = []
    for start, stop in spans:
        for hole in holes[bisect_left(holes, start) : bisect_left(holes, stop)]:
            if start < hole:
                runs.append((start, hole))
            start = hole + 1
        if start < stop:
            runs.append((start, stop))
    return tuple(runs)


def among(spans: Spans, marks: Sequence[int]) -> list[int]:
    """Those of these ascending positions that the spans hold, in the spans' order."""
    found: list[int] = []
    for start, stop in spans:
        found += marks[bisect_left(marks, start) : bisect_left(marks, stop)]
    return found


def without(spans: Spans, other: Spans) -> list[int]:
    """The positions in `spans` that `other` lacks, ascending."""
    holes = iter(union(other))
    hole = next(holes, None)
    rest: list[int] = []
    for start, stop in union(spans):
        while hole and hole[0] < stop:
            rest += range(start, hole[0])
            start = max(start, hole[1])
            if start > stop:
                break
            hole = next(holes, None)
        rest += range(start, stop)
    return rest


Positions = NDArray[np.int64]
Scores = NDArray[np.float64]
