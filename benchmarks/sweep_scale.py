"""How a sweep grows with its sessions: `python -m benchmarks.sweep_scale`.

Each size is streamed through two workers, from a fresh process. Both figures include the workers.
"""

import resource
import subprocess
import sys

import loky

import ctxreplay as cr
from benchmarks.measuring import Row
from benchmarks.workloads import support_sessions
from ctxreplay.tuning.workers import IDLE_SECONDS

FEW, MANY, WORKERS, POLICIES = 100, 1000, 2, 32
_ROOMS = (250, 500)
"""The sessions peak near 1,000 tokens, so no replay is skipped."""


def sweep(count: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes. Each worker counts as much as the largest."""
    own = [cr.load_policy(name, room=max(_ROOMS)) for name in ("entities", "recall")]
    tuning = cr.tune(support_sessions(count), rooms=_ROOMS, policies=own, workers=WORKERS)
    if tuning.scores.shape[:2] != (count, POLICIES) or not tuning.evidence:
        raise SystemExit(f"It swept {tuning.scores.shape[:2]} sessions and policies.")
    # A process's use is only known once it has ended.
    loky.get_reusable_executor(WORKERS, timeout=IDLE_SECONDS).shutdown()
    here, there = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    seconds = here.ru_utime + here.ru_stime + there.ru_utime + there.ru_stime
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return seconds, (here.ru_maxrss + WORKERS * there.ru_maxrss) * unit_bytes / 1e6


def _afresh(count: int) -> list[float]:
    command = [sys.executable, "-m", "benchmarks.sweep_scale", str(count)]
    return list(map(float, subprocess.check_output(command).split()))


def main() -> None:
    if sys.argv[1:]:
        print(*sweep(int(sys.argv[1])))
        return
    idle, few, many = map(_afresh, (WORKERS, FEW, MANY))
    sizes = f"{MANY:,} against {FEW} sessions, {POLICIES} policies"
    print(Row(f"{sizes}: CPU", many[0], few[0], 12, "s"))
    print(Row(f"{sizes}: memory", many[1], few[1], 1.5, "MB"))
    print(f"Starting up, with {WORKERS} sessions, takes {idle[0]:.1f} s and {idle[1]:.0f} MB.")


if __name__ == "__main__":
    main()
