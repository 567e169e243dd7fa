"""The policies that a search tries: each design at each room."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ctxreplay.engine.policy import Policy
from ctxreplay.model import unknown_name
from ctxreplay.policies.files import policy_from, preset

CONTROLS = ("as-recorded", "keep-all")
_BATCHES = {"kind": "sliding-window", "trim_to": 0.5}
_JOINING = _BATCHES | {"joins_batch": True}
_CLEARING = {"kind": "clear-tool-results", "trim_to": 0.5}
DESIGNS: dict[str, dict[str, Any]] = {
    "window": {"strategies": [{"kind": "sliding-window"}]},
    "batched-window": {"strategies": [_BATCHES]},
    "favour-history": {
        "strategies": [_BATCHES],
        "budget": {"allocation": {"history": 0.75, "tool_results": 0.2}},
    },
    "favour-results": {
        "strategies": [_BATCHES],
        "budget": {"allocation": {"history": 0.3, "tool_results": 0.65}},
    },
    "priority": {"strategies": [{"kind": "priority", "trim_to": 0.5}]},
    "lru": {"strategies": [{"kind": "lru", "trim_to": 0.5}]},
    "clear-results": {"strategies": [_CLEARING, _JOINING]},
    "window-ledger": {"strategies": [_BATCHES, {"kind": "ledger"}]},
    "clear-ledger": {"strategies": [_CLEARING, {"kind": "ledger"}, _JOINING]},
    "summary": {"strategies": [{"kind": "summary", "trim_to": 0.5}]},
}
_LADDER = [size * 2**doubling for doubling in range(13) for size in (250, 375)]
_ROOMS = 6
_SMALLEST_SHARE = 1 / 16


def candidates(rooms: Sequence[int], designs: Sequence[str] | None = None) -> list[Policy]:
    """The controls, then the designs."""
    found = [preset(name) for name in CONTROLS]
    for name in DESIGNS if designs is None else designs:
        if name not in DESIGNS:
            raise unknown_name("design", name, DESIGNS)
        for room in dict.fromkeys(rooms):
            budget = DESIGNS[name].get("budget", {}) | {"room": room}
            found.append(policy_from(DESIGNS[name] | {"name": name, "budget": budget}))
    return found


def rooms_for(peak_rooms: Sequence[int], most: int | None = None) -> list[int]:
    """Round sizes up to what the larger sessions use, and no more than the window leaves."""
    top = float(np.percentile(peak_rooms, 90))
    ceiling = top if most is None else min(top, most)
    rungs = [room for room in _LADDER if _SMALLEST_SHARE * ceiling <= room <= ceiling]
    rungs += [most] if most is not None and 0 < most < top and most not in rungs else []
    picks = np.linspace(0, len(rungs) - 1, min(_ROOMS, len(rungs))).round().astype(int)
    return [rungs[i] for i in picks] or _LADDER[:1]
