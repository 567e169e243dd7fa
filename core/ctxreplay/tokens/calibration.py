"""Fitting the product's own counts to the figures that the provider billed."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ctxreplay.model import Kind, Positions, Scores, Session, Turn, spans

_MIN_TURNS_FOR_SCALE = 5
_MAX_TURNS_FITTED = 600
"""The fit looks at every pair of turns, so a long session is thinned evenly."""
_PLAUSIBLE_SCALES = (0.5, 3.0)
_LEAST_STRETCH_TURNS = 3
_FIRST, _SHORT = 0, -1
"""Stretches are named for their first turn, but for the opening one and the short ones."""
_LEAST_JUMP = (1000, 0.25)
"""Tokens, and share of the counted change, beyond which a miscount is an unlikely cause."""


class Basis(StrEnum):
    """How a token count is known."""

    BILLED = "billed"
    """The provider's own figure, which stands beside a prompt's count and is never its basis."""
    COUNTED = "counted"
    CALIBRATED = "calibrated"
    ESTIMATED = "estimated"


@dataclass(frozen=True)
class Calibration:
    """The fit billed = overhead + scale × counted. The overhead is the unlogged band."""

    overhead: int = 0
    """Before any compaction. A simulation has this one throughout."""
    scale: float = 1.0
    turns: int = 0
    """How many billed turns it was fitted to."""
    later: Mapping[int, int] = field(default_factory=dict)
    """The overhead of each later stretch. Agents add to it as they compact."""

    @property
    def has_scale(self) -> bool:
        return self.turns >= _MIN_TURNS_FOR_SCALE


class Jump(NamedTuple):
    """A change in the bill since the continued turn that the prompt's blocks do not explain."""

    turn: int
    tokens: int
    """Negative for a drop."""


def comparable(session: Session) -> list[Turn]:
    """The turns whose bill is the size of a prompt that the log holds whole.

    Where the provider ran a tool within the call, the bill also holds what that fetched.
    """
    blocks, fetched = session.blocks, (Kind.TOOL_RESULT, Kind.DOCUMENT)
    return [
        turn
        for turn in session.turns
        if turn.usage and not turn.incomplete
        if not any(blocks[at].kind in fetched for at in spans.positions(turn.reply))
    ]


def stretches(
    turns: Sequence[Turn], fitted: Sequence[Turn], more: Collection[int] = ()
) -> list[int]:
    """Each turn's stretch. One starts at each compaction, and at the turns in `more`.

    The short ones count as one, so that no fit can copy the bill turn by turn.
    """
    found: list[int] = []
    for turn in turns:
        if not turn.continues:
            found.append(_FIRST)
        else:
            is_start = turn.compaction or turn.number in more
            found.append(turn.number if is_start else found[turn.continues - 1])
    sizes = Counter(found[turn.number - 1] for turn in fitted)
    return [one if one == _FIRST or sizes[one] >= _LEAST_STRETCH_TURNS else _SHORT for one in found]


def jumps(turns: Sequence[Turn], gaps: Mapping[int, int], counted: Sequence[int]) -> list[Jump]:
    """`gaps` has the bill less the count for the turns that can be compared, by number.

    No jump is looked for across a compaction, where the unlogged band may change.
    """
    least, share = _LEAST_JUMP
    latest: dict[int | None, int | None] = {None: None}
    found = []
    for turn in turns:
        number, before = turn.number, None if turn.compaction else latest[turn.continues]
        latest[number] = number if number in gaps else before
        if before and number in gaps:
            unexplained, change = (
                gaps[number] - gaps[before],
                counted[number - 1] - counted[before - 1],
            )
            if abs(unexplained) > max(least, share * abs(change)):
                found.append(Jump(number, unexplained))
    return found


def calibrate(
    counted: Sequence[int], billed: Sequence[int], stretch: Sequence[int] | None = None
) -> Calibration:
    """A Theil-Sen fit, which a few jumps that the log does not explain cannot pull.

    It has one scale, and an overhead for each stretch.
    """
    if not billed:
        return Calibration()
    x, y = np.array(counted, float), np.array(billed, float)
    group = np.array(stretch or [_FIRST] * len(billed))
    scale = _scale(x, y, group) if len(billed) >= _MIN_TURNS_FOR_SCALE else 1.0
    overheads = {
        one: max(0, round(float(np.median((y - scale * x)[group == one]))))
        for one in dict.fromkeys(group.tolist())
    }
    first = overheads.pop(_FIRST) if _FIRST in overheads else next(iter(overheads.values()))
    return Calibration(first, scale, len(billed), overheads)


def _scale(x: Scores, y: Scores, group: Positions) -> float:
    step = -(-len(x) // _MAX_TURNS_FITTED)
    x, y, group = x[::step], y[::step], group[::step]
    run, rise = x[:, None] - x, y[:, None] - y
    pairs = (run > 0) & (group[:, None] == group)
    slope = float(np.median(rise[pairs] / run[pairs])) if pairs.any() else 1.0
    if np.median(y - slope * x) < 0:  # nothing unlogged can be negative
        slope = float(np.median(y / x))
    return slope if _PLAUSIBLE_SCALES[0] <= slope <= _PLAUSIBLE_SCALES[1] else 1.0
