"""Refining a search: which policies to try next, given the scores so far."""

from collections.abc import Sequence

import numpy as np

from ctxreplay.engine.policy import Policy
from ctxreplay.tuning import limits
from ctxreplay.tuning.candidates import neighbours
from ctxreplay.tuning.scoring import Metric, ScoreTable

STEPS = (1.2, 1.15, 1.1, 1.05)
"""By what factor a setting moves, round by round."""
_DESIGNS_REFINED = 2


def next_policies(
    tried: Sequence[Policy],
    is_design: Sequence[bool],
    scores: ScoreTable,
    target: limits.Target,
    step: float,
) -> list[Policy]:
    """For each group of sessions, the untried neighbours of its leading designs."""
    found: list[Policy] = []
    groups = scores[:, limits.BASELINE, Metric.GROUP]
    for group in sorted(set(groups.tolist())):
        leaders: dict[str, Policy] = {}
        for i in _ranked(scores[groups == group], target):
            if is_design[i] and len(leaders) < _DESIGNS_REFINED:
                leaders.setdefault(tried[i].name, tried[i])
        for policy in (one for leader in leaders.values() for one in neighbours(leader, step)):
            if policy not in tried and policy not in found:
                found.append(policy)
    return found


def _ranked(scores: ScoreTable, target: limits.Target) -> list[int]:
    """Those within the limits by cost, then those that come closest to the target."""
    cost = limits.costs(scores, limits.is_priced(scores))[0].sum(axis=0)
    shortfall = (
        (target.min_needs_met - limits.assured_share(scores, target.margin)).clip(0).round(9)
    )
    is_barred = ~limits.within_limits(scores, target._replace(min_needs_met=0))
    order: list[int] = np.lexsort((cost, shortfall, is_barred)).tolist()
    return order
