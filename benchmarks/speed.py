"""Measures each speed target beside its peer or floor: `python -m benchmarks.speed [PART...]`."""

import os
import platform
import sys

from benchmarks import importing, replaying, screens
from benchmarks.scale import dashboard, growth, logs, policies, traces

PARTS = {
    "replay": replaying.against_peer,
    "scaling": replaying.scaling,
    "import": importing.rows,
    "start": screens.starting,
    "screens": screens.long_session,
    "library": screens.library,
    "growth": growth.rows,
    "logs": logs.rows,
    "traces": traces.rows,
    "load": dashboard.rows,
    "policies": policies.rows,
}


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(PARTS):
        raise SystemExit(f"Unknown part {unknown.pop()!r}. Choose from: {', '.join(PARTS)}.")
    print(f"Python {platform.python_version()} on {os.cpu_count()} {platform.machine()} cores")
    for name in sys.argv[1:] or PARTS:
        for row in PARTS[name]():
            print(row, flush=True)


if __name__ == "__main__":
    main()
