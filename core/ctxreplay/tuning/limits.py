"""The limits that a policy must stay within to be recommended, and the choice among those."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxreplay.analysis.needs.need import KINDS, LOST_FOR_GOOD, ByKind
from ctxreplay.tuning.products import UNTRIMMED
from ctxreplay.tuning.scoring import MET_BY_KIND, NEEDS_BY_KIND, Metric, ScoreTable

Flags = NDArray[np.bool_]
BASELINE = 0
CUTS_WHAT_IS_NEW = "cuts what is new"
_LEAST_SAVING = 0.02
_IS_LOST_FOR_GOOD = np.isin(KINDS, LOST_FOR_GOOD)


class Target(NamedTuple):
    """What the user asks of a policy."""

    min_needs_met: float
    """For each kind of need."""
    allow_loss: bool = False
    """Whether it may lose the user's words, new results, and more requests and rules."""
    margin: float = 1.28
    """The standard errors by which the target must be cleared: a one-sided 90% bound."""
    product: str = ""
    """The one whose settings are searched, if any."""


def is_priced(scores: ScoreTable) -> bool:
    return not np.isnan(scores[..., Metric.DOLLARS]).any()


def costs(scores: ScoreTable, in_dollars: bool) -> tuple[ScoreTable, ScoreTable]:
    """The net cost, and the part of it that is for fetching again."""
    sent, fetched = Metric.WEIGHTED_TOKENS, Metric.REFETCH_WEIGHTED_TOKENS
    if in_dollars:
        sent, fetched = Metric.DOLLARS, Metric.REFETCH_DOLLARS
    return scores[..., sent] + scores[..., fetched], scores[..., fetched]


def share(part: ScoreTable, whole: ScoreTable) -> ScoreTable:
    """part / whole, and 1 where the whole is 0."""
    return np.where(whole > 0, part / np.maximum(whole, 1e-300), 1.0)


def by_kind(row: ScoreTable) -> ByKind:
    counts = zip(KINDS, row[MET_BY_KIND], row[NEEDS_BY_KIND], strict=True)
    return {kind: (int(met), int(needs)) for kind, met, needs in counts if needs}


def assured_share(scores: ScoreTable, margin: float) -> ScoreTable:
    """For each policy, its worst kind's share of needs met, less a margin for chance.

    The cheapest policy that only just meets a target would miss it on half of all new sessions.
    """
    needs, met, sessions = scores[..., NEEDS_BY_KIND], scores[..., MET_BY_KIND], len(scores)
    pooled = share(met.sum(axis=0), needs.sum(axis=0))
    spread = ((met - pooled * needs) ** 2).sum(axis=0) * sessions / max(1, sessions - 1)
    standard_error = np.sqrt(spread) / np.maximum(1, needs.sum(axis=0))
    assured: ScoreTable = np.min(pooled - margin * standard_error, axis=1)
    return assured


def breaches(scores: ScoreTable, target: Target) -> dict[str, Flags]:
    """For each limit, in words, the policies that break it. Each group must meet the target."""
    numbers = scores[:, BASELINE, Metric.GROUP]
    groups = (scores[numbers == one] for one in set(numbers.tolist()))
    assured = np.min([assured_share(group, target.margin) for group in groups], axis=0)
    found: dict[str, Any] = {
        "a turn does not fit": scores[..., [Metric.OVERFLOWS, Metric.OVER_WINDOW]].any(axis=(0, 2)),
        "breaks the request": np.any(scores[..., Metric.BREAKAGES], axis=0),
        "loses a must-keep fact": np.any(scores[..., Metric.MUST_KEEP_LOST], axis=0),
    }
    if target.product and target.product not in UNTRIMMED:
        found["is no setting of this product"] = np.arange(scores.shape[1]) == BASELINE + 1
    if not target.allow_loss:
        is_sound = ~np.any(list(found.values()), axis=0)
        gone = scores[..., Metric.USER_TOKENS] - scores[..., Metric.USER_TOKENS_KEPT]
        can_keep_all = (is_sound & ~gone.any(axis=0)).any()
        loses_words: Any = (gone > (0 if can_keep_all else gone[:, [BASELINE]])).any(axis=0)
        loses_words[BASELINE] = False  # the log itself is always a choice
        lost = (scores[..., NEEDS_BY_KIND] - scores[..., MET_BY_KIND])[..., _IS_LOST_FOR_GOOD]
        found["drops the user's words"] = loses_words
        found["loses a request or rule"] = (lost > lost[:, [BASELINE]]).any(axis=(0, 2))
        cuts = scores[..., Metric.NEW_BLOCKS_CUT].any(axis=0)
        can_be_avoided = not np.any([cuts, *found.values()], axis=0).all()
        found[CUTS_WHAT_IS_NEW] = cuts & can_be_avoided
    found["does not clear the target"] = assured.clip(0) < target.min_needs_met - 1e-9
    return found


def within_limits(scores: ScoreTable, target: Target) -> Flags:
    allowed: Flags = ~np.any(list(breaches(scores, target).values()), axis=0)
    return allowed


def choose(
    scores: ScoreTable, cost: ScoreTable, target: Target, among: Flags | bool = True
) -> int | None:
    """The cheapest within the limits, or the baseline if it is within them and as good as that."""
    allowed, totals = within_limits(scores, target) & among, cost.sum(axis=0)
    if not allowed.any():
        return None
    best = int(np.where(allowed, totals, np.inf).argmin())
    is_negligible = totals[best] > (1 - _LEAST_SAVING) * totals[BASELINE]
    return BASELINE if allowed[BASELINE] and is_negligible else best


def frontier(cost: ScoreTable, needs_met: ScoreTable) -> list[int]:
    """The policies that no cheaper one matches on needs, the cheapest first."""
    found: list[int] = []
    for i in np.lexsort((-needs_met, cost)).tolist():
        if not found or needs_met[i] > needs_met[found[-1]]:
            found.append(i)
    return found
