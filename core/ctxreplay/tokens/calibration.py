"""Fitting the product's own counts to the figures that the provider billed."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ctxreplay.model import Turn

_MIN_TURNS_FOR_SCALE = 5
_MAX_TURNS_FITTED = 600
"""The fit looks at every pair of turns, so a long session is thinned evenly."""
_PLAUSIBLE_SCALES = (0.5, 3.0)
_LEAST_JUMP = (1000, 0.25)
"""Tokens, and share of the counted change, beyond which a miscount is an unlikely cause."""


class Basis(StrEnum):
    """How a token count is known."""

    BILLED = "billed"
    COUNTED = "counted"
    CALIBRATED = "calibrated"
    ESTIMATED = "estimated"


@dataclass(frozen=True)
class Calibration:
    """The fit billed = overhead + scale × counted. The overhead is the unlogged band."""

    overhead: int = 0
    scale: float = 1.0
    turns: int = 0
    """How many billed turns it was fitted to."""


class Jump(NamedTuple):
    """A change in the bill since the continued turn that the prompt's blocks do not explain."""

    turn: int
    tokens: int
    """Negative for a drop."""


def jumps(turns: Sequence[Turn], counted: Sequence[int]) -> list[Jump]:
    pairs = zip(turns, counted, strict=True)
    sizes = {turn.number: (turn.usage.prompt_tokens, own) for turn, own in pairs if turn.usage}
    least, share = _LEAST_JUMP
    found = []
    for turn in turns:
        if turn.number in sizes and turn.continues in sizes:
            (billed, own), (billed_before, own_before) = sizes[turn.number], sizes[turn.continues]
            unexplained = billed - billed_before - (own - own_before)
            if abs(unexplained) > max(least, share * abs(own - own_before)):
                found.append(Jump(turn.number, unexplained))
    return found


def calibrate(counted: Sequence[int], billed: Sequence[int]) -> Calibration:
    """A Theil-Sen fit, which a few jumps that the log does not explain cannot pull."""
    if not billed:
        return Calibration()
    step = -(-len(billed) // _MAX_TURNS_FITTED)
    x, y = np.array(counted[::step], float), np.array(billed[::step], float)
    scale = 1.0
    if len(billed) >= _MIN_TURNS_FOR_SCALE:
        run, rise = x[:, None] - x, y[:, None] - y
        slope = float(np.median(rise[run > 0] / run[run > 0])) if run.any() else 1.0
        if np.median(y - slope * x) < 0:  # nothing unlogged can be negative
            slope = float(np.median(y / x))
        if _PLAUSIBLE_SCALES[0] <= slope <= _PLAUSIBLE_SCALES[1]:
            scale = slope
    return Calibration(max(0, round(float(np.median(y - scale * x)))), scale, len(billed))
