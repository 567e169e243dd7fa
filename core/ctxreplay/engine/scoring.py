"""What a strategy scores blocks by: age, use and relevance, and decay functions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ctxreplay.engine.index.session_index import SessionIndex, TurnDelta
from ctxreplay.engine.services import Services
from ctxreplay.model import Kind, Positions, Scores, spans


@dataclass(slots=True)
class ScoringView:
    """One turn as a scorer sees it, without the future. It answers for many blocks at once."""

    index: SessionIndex
    delta: TurnDelta
    seconds_per_turn: float
    services: Services

    # The names under which released strategies read these.
    layout, step = property(attrgetter("index")), property(attrgetter("delta"))

    @property
    def request(self) -> str:
        return "" if self.delta.request is None else self.index.blocks[self.delta.request].text

    def exchanges_old(self, unit: int) -> int:
        """0 for the exchange that is under way."""
        return self.delta.exchange - self.index.exchange.get(unit, 0)

    def are(self, kind: Kind, at: Positions) -> NDArray[np.bool_]:
        return self.index.arrays.kinds[kind][at]

    def turns_old(self, at: Positions) -> Scores:
        return np.maximum(0, self.delta.depth - self.index.arrays.born[at])

    def seconds_old(self, at: Positions) -> Scores:
        """By the log's clock where it has one."""
        by_turns = self.turns_old(at) * self.seconds_per_turn
        if self.delta.time is None:
            return by_turns
        then = self.index.arrays.time[at]
        return np.where(np.isnan(then), by_turns, np.maximum(0, self.delta.time - then))

    def turned_since(self, before: TurnDelta, ages: Iterable[float]) -> Iterator[int]:
        """At least the blocks whose age in seconds has crossed one of these since that turn."""
        delta, arrays, pace = self.delta, self.index.arrays, self.seconds_per_turn
        if before.time is None and delta.time is not None:  # the log's clock starts
            yield from spans.positions(before.seen)
        for age in ages:
            yield from arrays.by_birth.between(before.depth - age / pace, delta.depth - age / pace)
            if before.time is not None and delta.time is not None:
                yield from arrays.by_time.between(before.time - age, delta.time - age)

    def used_since(self, before: TurnDelta) -> Sequence[int]:
        return self.index.lexicon.uses.between(before.horizon, self.delta.horizon)

    def use_counts(self, at: Positions) -> Positions:
        return self.index.lexicon.uses.until(self.delta.horizon, at)[0]

    def last_uses(self, at: Positions) -> Positions:
        """The position of the latest message that used each, or its own."""
        return np.maximum(at, self.index.lexicon.uses.until(self.delta.horizon, at)[1])

    def mention_goal(self, at: Positions) -> NDArray[np.bool_]:
        goal = self.delta.goal
        return np.zeros(len(at), bool) if goal is None else self.index.lexicon.mention(goal, at) > 0

    def overlap_with_request(self, at: Positions) -> Scores:
        request = self.delta.request
        return np.zeros(len(at)) if request is None else self.index.lexicon.overlap(request, at)


@dataclass(frozen=True)
class Decay:
    """A function from a block's age to a weight between 0 and 1."""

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
