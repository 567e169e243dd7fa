"""The `priority` strategy and its scores."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.scoring import Decay, ScoringView
from ctxreplay.engine.strategy import Factors, Remedy, Trimming
from ctxreplay.engine.trimming import drop_lowest
from ctxreplay.model import Kind, Positions

Points = Annotated[float, Field(ge=0, le=100)]
Age = Annotated[float, Field(gt=0)]
_CURVE_SETTINGS = ("decay_by", "half_life_seconds", "half_life_turns")
_STEP_SETTINGS = (
    "fresh_seconds",
    "recent_points",
    "recent_seconds",
    "older_points",
    "older_seconds",
)


class Priority(Trimming):
    """Drops the lowest score first: recency + task relevance + frequency + source.

    Keeps what bears on the goal or is used often, and loses asides. It cuts anywhere in the
    prompt, which breaks the cache from there on.
    """

    kind: Literal["priority"] = "priority"
    ranks_by_order = False
    remedy = Remedy("switch to", "It drops what matters least, not what is oldest.")
    decay_settings = ("decay", *_CURVE_SETTINGS, "fresh_seconds", "recent_seconds", "older_seconds")
    waits = True

    decay: Literal["steps", "exponential", "linear"] = Field(
        "steps", description="How recency falls with age."
    )
    decay_by: Literal["time", "turns"] = Field(
        "time", description="What an exponential or linear decay counts age in."
    )
    half_life_seconds: Age = Field(300, description="The half-life of a decay by time.")
    half_life_turns: Age = Field(10, description="The half-life of a decay by turns.")
    fresh_points: Points = Field(30, description="Recency of a fresh block; a decay starts here.")
    fresh_seconds: Age = Field(60, description="A block is fresh under this age.")
    recent_points: Points = Field(20, description="Recency of a recent block.")
    recent_seconds: Age = Field(300, description="A block is recent under this age.")
    older_points: Points = Field(10, description="Recency of an older block.")
    older_seconds: Age = Field(3600, description="From this age, recency is 0.")
    goal_points: Points = Field(40, description="Relevance of a block that mentions the goal.")
    observation_points: Points = Field(30, description="Relevance of any other tool result.")
    reasoning_points: Points = Field(15, description="Relevance of any other reasoning.")
    frequent_points: Points = Field(20, description="Frequency of a block that is used often.")
    frequent_uses: int = Field(5, ge=0, description="Often is more uses than this.")
    repeated_points: Points = Field(10, description="Frequency of a block used repeatedly.")
    repeated_uses: int = Field(2, ge=0, description="Repeatedly is more uses than this.")
    user_points: Points = Field(10, description="For a block that the user wrote.")

    def trim(self, context: Context) -> Iterator[Drop]:
        return drop_lowest(context, self, self.thresholds(context), "the lowest priority score")

    def factors(self, view: ScoringView, at: Positions) -> Factors:
        decay, uses = self.decay_function(), view.use_counts(at)
        ages = view.turns_old(at) if decay.unit == "turns" else view.seconds_old(at)
        by_kind = self.observation_points * view.are(Kind.TOOL_RESULT, at)
        by_kind = by_kind + self.reasoning_points * view.are(Kind.REASONING, at)
        repeated = self.repeated_points * (uses > self.repeated_uses)
        return {
            "recency": (self._top_recency * decay.weights(ages)).round(9),
            "task relevance": np.where(view.mention_goal(at), self.goal_points, by_kind),
            "frequency": np.where(uses > self.frequent_uses, self.frequent_points, repeated),
            "source": np.where(view.are(Kind.USER, at), self.user_points, 0.0),
        }

    @property
    def ignored_settings(self) -> set[str]:
        if self.decay == "steps":
            return set(_CURVE_SETTINGS)
        other_unit = "half_life_seconds" if self.decay_by == "turns" else "half_life_turns"
        return {*_STEP_SETTINGS, other_unit}

    @property
    def has_steady_scores(self) -> bool:
        return self.decay == "steps"

    def rescored(self, view: ScoringView, before: TurnDelta) -> Iterable[int]:
        if view.delta.goal != before.goal:
            return super().rescored(view, before)
        ages = (self.fresh_seconds, self.recent_seconds, self.older_seconds)
        return (*view.used_since(before), *view.turned_since(before, ages))

    @lru_cache(maxsize=64)  # noqa: B019 (a strategy is small, and equal ones share an entry)
    def decay_function(self) -> Decay:
        if self.decay != "steps" and self.decay_by == "turns":
            return Decay(self.decay, "turns", self.half_life_turns)
        if self.decay != "steps":
            return Decay(self.decay, "seconds", self.half_life_seconds)
        ages = (self.fresh_seconds, self.recent_seconds, self.older_seconds)
        points = (self.fresh_points, self.recent_points, self.older_points)
        weights = [given / (self._top_recency or 1) for given in points]
        half_life = next(
            age for age, then in zip(ages, [*weights[1:], 0], strict=True) if then <= 0.5
        )
        return Decay("steps", "seconds", half_life, tuple(zip(ages, weights, strict=True)))

    @property
    def _top_recency(self) -> float:
        steps = (self.recent_points, self.older_points) if self.decay == "steps" else ()
        return max((self.fresh_points, *steps))
