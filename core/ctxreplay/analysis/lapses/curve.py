"""A bot's measured forgetting curve, and the size of memory that explains it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxreplay.analysis.intervals import Z_90, wilson
from ctxreplay.engine.policy import Policy
from ctxreplay.policies.files import policy_from
from ctxreplay.text.phrases import counted

_ENOUGH = 10
"""Of lapses, and of things remembered from further back than the last exchange."""
_LAST_EXCHANGE = 2
_CLEAR_STEP = 8.0
"""The gain in log-likelihood that shows a step. Chance gives less in 99 of 100 libraries."""
_NEARLY_AS_LIKELY = 3.0
_LEAST_RATE_BEYOND = 0.8
"""A window loses all that lies beyond it."""
_WIDEST = 1.5
"""The most that an estimate's interval may span, as a ratio."""
_MOST_BANDS = 14


class Band(NamedTuple):
    """The checks in one range of distances."""

    nearest: int
    furthest: int
    forgotten: int
    remembered: int

    @property
    def rate(self) -> float:
        return self.forgotten / (self.forgotten + self.remembered)

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.forgotten, self.forgotten + self.remembered, Z_90)


class Step(NamedTuple):
    """The distance beyond which the lapse rate rises, with those that fit nearly as well."""

    messages: int
    fewest: int
    most: int
    rate_within: float
    rate_beyond: float


@dataclass(frozen=True)
class ForgettingCurve:
    """The lapse rate against the distance back to the source, in messages."""

    remembered: Sequence[int]
    forgotten: Sequence[int]

    @cached_property
    def bands(self) -> list[Band]:
        """Of equal width, or ever wider where a few distances are far beyond the rest."""
        furthest = max((*self.remembered, *self.forgotten), default=1)
        width = 2 * math.ceil(furthest / _MOST_BANDS / 2)
        edges = np.arange(0, furthest + width, width)
        if furthest > 10 * _MOST_BANDS:
            edges = np.r_[0, 2 ** np.arange(1, furthest.bit_length() + 1)]
        counts = (
            np.histogram(some, edges + 0.5)[0].tolist()
            for some in (self.forgotten, self.remembered)
        )
        bands = zip((edges[:-1] + 1).tolist(), edges[1:].tolist(), *counts, strict=True)
        return [Band(*band) for band in bands if any(band[2:])]

    @cached_property
    def step(self) -> Step | None:
        """The best fit of one rate up to a distance and a higher one beyond, if it is clear."""
        if not self.has_enough:
            return None
        size = max(*self.remembered, *self.forgotten) + 1
        lost, kept = (
            np.bincount(some, minlength=size).cumsum() for some in (self.forgotten, self.remembered)
        )
        within, beyond = _rate(lost, kept), _rate(lost[-1] - lost, kept[-1] - kept)
        fit = _fit(lost, kept) + _fit(lost[-1] - lost, kept[-1] - kept)
        gain = np.where(beyond > within, fit - _fit(lost[-1:], kept[-1:]), 0)
        if gain.max() < _CLEAR_STEP:
            return None
        best, near = (np.flatnonzero(gain >= gain.max() - by) for by in (1e-9, _NEARLY_AS_LIKELY))
        at = int(best[len(best) // 2])
        return Step(at, int(near[0]), int(near[-1]), float(within[at]), float(beyond[at]))

    @property
    def memory(self) -> int | None:
        """How many messages the bot keeps, if it behaves like a window of a known size."""
        step = self.step
        is_window = step and step.rate_beyond >= _LEAST_RATE_BEYOND
        return step.messages if step and is_window and step.most <= _WIDEST * step.fewest else None

    @property
    def policy(self) -> Policy | None:
        if not self.memory:
            return None
        return policy_from(
            {
                "version": 1,
                "name": f"last-{self.memory}-messages",
                "description": "The bot's memory, as estimated from its lapses.",
                "pin_goal": False,
                "strategies": [{"kind": "last-messages", "keep_messages": self.memory}],
            }
        )

    @property
    def sentence(self) -> str:
        step = self.step
        if not self.has_enough:
            return (
                f"There is too little evidence to measure the bot's memory. It takes {_ENOUGH} "
                f"lapses (there are {len(self.forgotten):,}), and {_ENOUGH} times that it recalled "
                f"something older than the last exchange (there are {self._far_remembered:,})."
            )
        if not step:
            return (
                "The bot's lapses do not clearly rise with distance, so no limit can be estimated."
            )
        if self.memory:
            span = f" (between {step.fewest:,} and {step.most:,})" * (step.fewest < step.most)
            return f"The bot remembers up to about {counted(step.messages, 'message')} back{span}."
        if step.rate_beyond >= _LEAST_RATE_BEYOND:
            return (
                f"The bot's memory ends somewhere between {step.fewest:,} and {step.most:,} "
                "messages back. There is too little evidence to say where."
            )
        return (
            f"Lapses rise from {step.rate_within:.0%} to {step.rate_beyond:.0%} beyond about "
            f"{counted(step.messages, 'message')} back. The bot still remembers some things from "
            "there, so no fixed window explains it."
        )

    @property
    def _far_remembered(self) -> int:
        return sum(distance > _LAST_EXCHANGE for distance in self.remembered)

    @property
    def has_enough(self) -> bool:
        return min(len(self.forgotten), self._far_remembered) >= _ENOUGH


def _rate(lost: NDArray[np.int64], kept: NDArray[np.int64]) -> NDArray[np.float64]:
    rate: NDArray[np.float64] = lost / np.maximum(1, lost + kept)
    return rate


def _fit(lost: NDArray[np.int64], kept: NDArray[np.int64]) -> NDArray[np.float64]:
    """The log-likelihood of these counts under their own rate."""
    rate = _rate(lost, kept).clip(1e-12, 1 - 1e-12)
    fit: NDArray[np.float64] = lost * np.log(rate) + kept * np.log1p(-rate)
    return fit
