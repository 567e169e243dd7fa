"""Counts against the bill, and the bill's parts: `python -m benchmarks.bills FOLDER...`"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.counting import LONG_TURNS, turn_errors
from benchmarks.texts import readable
from ctxreplay import replay
from ctxreplay.analysis.billing.parts import FIXED, MISSES


def rows(folder: Path) -> Iterator[str]:
    for name, sessions in readable(folder):
        for session in sessions:
            if len(errors := turn_errors(session)) >= LONG_TURNS:
                middle, high = np.percentile(errors, [50, 95])
                parts = map(replay(session).account.part, (FIXED, MISSES))
                shares = "".join(f"{part.share if part else 0:8.0%}" for part in parts)
                yield f"{len(errors):5}{middle:8.2%}{high:8.1%}{shares}  {name}"


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    print("turns  median    95th   fixed  misses")
    for given in sys.argv[1:]:
        print(*rows(Path(given)), sep="\n")
