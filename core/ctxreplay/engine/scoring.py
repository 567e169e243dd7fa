"""One turn as a scorer sees it: the past, and nothing after."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ctxreplay.engine.index.session_index import Layout, Step
from ctxreplay.engine.services import Services
from ctxreplay.model import Kind, spans
from ctxreplay.model.arrays import Positions, Scores


@dataclass(slots=True)
class Moment:
    """Its methods answer for many blocks at once, given their positions."""

    layout: Layout
    step: Step
    seconds_per_turn: float
    services: Services

    @property
    def request(self) -> str:
        return "" if self.step.request is None else self.layout.blocks[self.step.request].text

    def exchanges_old(self, unit: int) -> int:
        """0 for the exchange that is under way."""
        return self.step.exchange - self.layout.exchange.get(unit, 0)

    def are(self, kind: Kind, at: Positions) -> NDArray[np.bool_]:
        return self.layout.columns.kinds[kind][at]

    def turns_old(self, at: Positions) -> Scores:
        return np.maximum(0, self.step.depth - self.layout.columns.born[at])

    def seconds_old(self, at: Positions) -> Scores:
        """By the log's clock where it has one."""
        by_turns = self.turns_old(at) * self.seconds_per_turn
        if self.step.time is None:
            return by_turns
        then = self.layout.columns.time[at]
        return np.where(np.isnan(then), by_turns, np.maximum(0, self.step.time - then))

    def turned_since(self, before: Step, ages: Iterable[float]) -> Iterator[int]:
        """At least the blocks whose age in seconds has crossed one of these since that turn."""
        step, columns, pace = self.step, self.layout.columns, self.seconds_per_turn
        if before.time is None and step.time is not None:  # the log's clock starts
            yield from spans.positions(before.seen)
        for age in ages:
            yield from columns.by_birth.between(before.depth - age / pace, step.depth - age / pace)
            if before.time is not None and step.time is not None:
                yield from columns.by_time.between(before.time - age, step.time - age)

    def used_since(self, before: Step) -> Sequence[int]:
        return self.layout.lexicon.uses.between(before.horizon, self.step.horizon)

    def use_counts(self, at: Positions) -> Positions:
        return self.layout.lexicon.uses.until(self.step.horizon, at)[0]

    def last_uses(self, at: Positions) -> Positions:
        """The position of the latest message that used each, or its own."""
        return np.maximum(at, self.layout.lexicon.uses.until(self.step.horizon, at)[1])

    def mention_goal(self, at: Positions) -> NDArray[np.bool_]:
        goal = self.step.goal
        return (
            np.zeros(len(at), bool) if goal is None else self.layout.lexicon.mention(goal, at) > 0
        )

    def overlap_with_request(self, at: Positions) -> Scores:
        request = self.step.request
        return np.zeros(len(at)) if request is None else self.layout.lexicon.overlap(request, at)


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
