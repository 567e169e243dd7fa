"""Cross-validation: choosing a policy on some sessions, and scoring it on the others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxreplay.tuning.scoring import Metric, ScoreTable

BASELINE = 0
_LEAST_SAVING = 0.02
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


def is_priced(scores: ScoreTable) -> bool:
    return not np.isnan(scores[..., Metric.DOLLARS]).any()


def costs(scores: ScoreTable) -> ScoreTable:
    """Dollars if every session has a price, and else cache-weighted tokens for all."""
    return scores[..., Metric.DOLLARS if is_priced(scores) else Metric.WEIGHTED_TOKENS]


def share(part: ScoreTable, whole: ScoreTable) -> ScoreTable:
    """part / whole, and 1 where the whole is 0."""
    return np.where(whole > 0, part / np.maximum(whole, 1e-300), 1.0)


def within_limits(scores: ScoreTable, min_needs_met: float) -> NDArray[np.bool_]:
    """For each policy. It must clear the target by one standard error over the sessions, as the
    cheapest one that only just meets it would miss it on half of all new sessions."""
    needs, met, sessions = scores[..., Metric.NEEDS], scores[..., Metric.NEEDS_MET], len(scores)
    pooled = share(met.sum(axis=0), needs.sum(axis=0))
    spread = ((met - pooled * needs) ** 2).sum(axis=0) * sessions / max(1, sessions - 1)
    error = np.sqrt(spread) / np.maximum(1, needs.sum(axis=0))
    breaches = scores[..., [Metric.MUST_KEEP_LOST, Metric.OVER_WINDOW]].sum(axis=(0, 2))
    allowed: NDArray[np.bool_] = (pooled - error >= min_needs_met - 1e-9) & (breaches == 0)
    return allowed


def choose(
    scores: ScoreTable,
    cost: ScoreTable,
    min_needs_met: float,
    among: NDArray[np.bool_] | bool = True,
) -> int | None:
    """The cheapest within the limits, or the baseline if it is within them and as good as that."""
    allowed, totals = within_limits(scores, min_needs_met) & among, cost.sum(axis=0)
    if not allowed.any():
        return None
    best = int(np.where(allowed, totals, np.inf).argmin())
    is_negligible = totals[best] > (1 - _LEAST_SAVING) * totals[BASELINE]
    return BASELINE if allowed[BASELINE] and is_negligible else best


def held_out(scores: ScoreTable, min_needs_met: float) -> HeldOut | None:
    if (sessions := len(scores)) < 2:
        return None
    cost, folds = costs(scores), np.arange(sessions) % _FOLDS
    chosen = np.zeros(sessions, int)
    for fold in set(folds.tolist()):
        others = folds != fold
        chosen[~others] = choose(scores[others], cost[others], min_needs_met) or BASELINE
    own = scores[np.arange(sessions), chosen]
    saved = cost[:, BASELINE] - cost[np.arange(sessions), chosen]
    return HeldOut(
        _ratio(saved, cost[:, BASELINE]),
        _ratio(own[:, Metric.NEEDS_MET], own[:, Metric.NEEDS]),
        _ratio(own[:, Metric.NEEDS_VERBATIM], own[:, Metric.NEEDS]),
    )


def frontier(cost: ScoreTable, needs_met: ScoreTable) -> list[int]:
    """The policies that no cheaper one matches on needs, the cheapest first."""
    found: list[int] = []
    for i in np.lexsort((-needs_met, cost)).tolist():
        if not found or needs_met[i] > needs_met[found[-1]]:
            found.append(i)
    return found


def _ratio(part: ScoreTable, whole: ScoreTable) -> Interval:
    random, count = np.random.default_rng(0), len(part)
    draws = (random.integers(count, size=count) for _ in range(_RESAMPLES))
    parts, wholes = np.array([(part[picks].sum(), whole[picks].sum()) for picks in draws]).T
    low, high = np.percentile(share(parts, wholes), [5, 95]).tolist()
    return Interval(float(share(part.sum(), whole.sum())), low, high)
