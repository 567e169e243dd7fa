"""Cross-validation: choosing a policy on some sessions, and scoring it on the others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ctxreplay.analysis.needs.need import ByKind
from ctxreplay.tuning.limits import BASELINE, Target, by_kind, choose, share
from ctxreplay.tuning.scoring import Metric, ScoreTable

_FOLDS = 10
_RESAMPLES = 2000


class Interval(NamedTuple):
    """An estimate, and the 90% bootstrap interval over sessions around it."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.0%} ({self.low:.0%} to {self.high:.0%})"


@dataclass(frozen=True)
class HeldOut:
    """Each session under the policy that was chosen without it."""

    saving: Interval
    needs_met: Interval
    needs_verbatim: Interval
    needs_by_kind: ByKind

    def as_dict(self) -> dict[str, object]:
        return {k: v._asdict() if isinstance(v, Interval) else v for k, v in vars(self).items()}


def held_out(scores: ScoreTable, cost: ScoreTable, target: Target) -> HeldOut | None:
    if (sessions := len(scores)) < 2:
        return None
    chosen, folds = np.zeros(sessions, int), np.arange(sessions) % _FOLDS
    for fold in set(folds.tolist()):
        others = folds != fold
        chosen[~others] = choose(scores[others], cost[others], target) or BASELINE
    own = scores[np.arange(sessions), chosen]
    saved = cost[:, BASELINE] - cost[np.arange(sessions), chosen]
    return HeldOut(
        _ratio(saved, cost[:, BASELINE]),
        _ratio(own[:, Metric.NEEDS_MET], own[:, Metric.NEEDS]),
        _ratio(own[:, Metric.NEEDS_VERBATIM], own[:, Metric.NEEDS]),
        by_kind(own.sum(axis=0)),
    )


def _ratio(part: ScoreTable, whole: ScoreTable) -> Interval:
    random, count = np.random.default_rng(0), len(part)
    draws = (random.integers(count, size=count) for _ in range(_RESAMPLES))
    parts, wholes = np.array([(part[picks].sum(), whole[picks].sum()) for picks in draws]).T
    low, high = np.percentile(share(parts, wholes), [5, 95]).tolist()
    return Interval(float(share(part.sum(), whole.sum())), low, high)
