"""A search's raw figures: an array by session, by policy and by `Score`."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]


class Score(IntEnum):
    DOLLARS = 0
    """NaN without a known price."""
    WEIGHTED_TOKENS = 1
    PROMPT_TOKENS = 2
    CACHED_TOKENS = 3
    NEEDS = 4
    NEEDS_MET = 5
    NEEDS_VERBATIM = 6
    MUST_KEEP_LOST = 7
    OVERFLOWS = 8
    OVER_WINDOW = 9
    """Turns larger than the user's window, or else than the model's."""
    PEAK_TOKENS = 10
    FIXED_TOKENS = 11
    IS_ESTIMATED = 12
    LACKS_TOOLS = 13
    """It calls tools whose definitions are neither logged, billed nor supplied."""
