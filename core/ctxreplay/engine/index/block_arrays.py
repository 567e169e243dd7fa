"""Facts about every block as arrays, so that a whole prompt is scored in a few operations."""

from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ctxreplay.model import Kind
from ctxreplay.model.arrays import Positions, Scores

if TYPE_CHECKING:
    from ctxreplay.engine.index.session_index import SessionIndex


_ROUNDING = 1e-3


class SortedColumn:
    """The blocks in the order of one column."""

    def __init__(self, column: Scores) -> None:
        order = np.argsort(column, kind="stable")[: np.count_nonzero(~np.isnan(column))]
        self._blocks: list[int] = order.tolist()
        self._values: list[float] = column[order].tolist()

    def between(self, one: float, other: float) -> list[int]:
        start = bisect_left(self._values, min(one, other) - _ROUNDING)
        return self._blocks[start : bisect_right(self._values, max(one, other) + _ROUNDING)]


class BlockArrays:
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
    def by_birth(self) -> SortedColumn:
        return SortedColumn(self.born)

    @cached_property
    def by_time(self) -> SortedColumn:
        return SortedColumn(self.time)
