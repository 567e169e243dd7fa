"""A measurement is always a ratio to a peer or a floor from the same run."""

import gc
import time
import tracemalloc
from collections.abc import Callable
from statistics import median
from typing import NamedTuple, TypeVar

REPEATS = 5
_Side = TypeVar("_Side")


class Row(NamedTuple):
    work: str
    ours: float
    theirs: float
    most: float
    """The largest ratio that meets the target."""
    unit: str = "ms"

    def __str__(self) -> str:
        ratio = self.ours / self.theirs
        times, target = (f"{x:.2f}" if x >= 0.5 else f"1/{1 / x:.1f}" for x in (ratio, self.most))
        figures = f"{self.ours:9,.1f} against {self.theirs:8,.1f} {self.unit}"
        verdict = "holds" if ratio <= self.most else "MISSED"
        return f"{self.work:<52}{figures}  {times:>7} (at most {target})  {verdict}"


def in_turns(
    measure: Callable[[_Side], float], ours: _Side, theirs: _Side, repeats: int = REPEATS
) -> tuple[float, float]:
    """The median of each side. They take turns, as a shared machine's speed drifts."""
    pairs = [(measure(ours), measure(theirs)) for _ in range(repeats)]
    first, second = map(median, zip(*pairs, strict=True))
    return first, second


def peak_mb(work: Callable[[], object]) -> float:
    gc.collect()
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def cpu_ms(work: Callable[[], object]) -> float:
    gc.collect()
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)
