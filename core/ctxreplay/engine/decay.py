"""How a weight falls with age. These are models, not measurements."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ctxreplay.text.bm25 import Scores


@dataclass(frozen=True)
class Decay:
    shape: Literal["steps", "exponential", "linear"]
    unit: Literal["seconds", "turns"]
    half_life: float
    """The age at which the weight has first fallen to half or less."""
    steps: tuple[tuple[float, float], ...] = ()
    """For `steps`: the weight under each age, youngest first."""

    def weights(self, ages: Scores) -> Scores:
        if self.shape == "exponential":
            return np.power(0.5, ages / self.half_life)
        if self.shape == "linear":
            return np.maximum(0, 1 - ages / (2 * self.half_life))
        weights = np.zeros(len(ages))
        for under, weight in reversed(self.steps):
            weights[ages < under] = weight
        return weights
