"""The result of a search: its recommendation, evidence and caveats, and its export."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ctxreplay.analysis.needs.detect import ENOUGH
from ctxreplay.engine.policy import Policy
from ctxreplay.text.phrases import counted, dollars
from ctxreplay.text.safe_csv import safe_csv
from ctxreplay.tuning import cross_validation
from ctxreplay.tuning.cross_validation import BASELINE, HeldOut
from ctxreplay.tuning.scoring import Metric, ScoreTable

_ENOUGH_SESSIONS = 3
_GIVE_SIZE = "Give their size to include them."
_REPLIES_ARE_FIXED = (
    "Replays hold the replies fixed: they show what was available to the model, not how it "
    "would have answered."
)


@dataclass(frozen=True)
class Candidate:
    """A policy's results over all the sessions."""

    index: int
    policy: Policy
    cost: float
    """Summed, in the tuning's unit."""
    saving: float
    """Against `as-recorded`, under the same cache model."""
    needs_met: float
    needs_verbatim: float
    cache_reuse: float
    overflows: int
    is_within_limits: bool

    @property
    def name(self) -> str:
        room = self.policy.budget.room
        return self.policy.name + ("" if room is None else f" with room for {room:,} tokens")


class HurtSession(NamedTuple):
    """A session in which a policy leaves needs unmet."""

    session: str
    unmet: int
    needs: int


class Tuning:
    """What `tune` returns: every candidate's results, and which one to use."""

    def __init__(
        self,
        sessions: list[str],
        policies: Sequence[Policy],
        scores: ScoreTable,
        min_needs_met: float,
        unseen: Sequence[str] = (),
        doubts: Sequence[str] = (),
    ) -> None:
        """`unseen` has the must-keep facts that no session holds, `doubts` the logs' caveats."""
        self._unseen, self._doubts = unseen, doubts
        self.sessions, self.scores, self.min_needs_met = sessions, scores, min_needs_met
        self.is_priced = cross_validation.is_priced(scores)
        self._costs, sums = cross_validation.costs(scores), scores.sum(axis=0)
        cost = self._costs.sum(axis=0)
        allowed = cross_validation.within_limits(scores, min_needs_met)
        met, verbatim, reuse = (
            cross_validation.share(sums[:, part], sums[:, whole]).tolist()
            for part, whole in (
                (Metric.NEEDS_MET, Metric.NEEDS),
                (Metric.NEEDS_VERBATIM, Metric.NEEDS),
                (Metric.CACHED_TOKENS, Metric.PROMPT_TOKENS),
            )
        )
        self.needs = int(sums[BASELINE, Metric.NEEDS])
        self.candidates = [
            Candidate(
                index=i,
                policy=policy,
                cost=float(cost[i]),
                saving=float(1 - cost[i] / cost[BASELINE]),
                needs_met=met[i],
                needs_verbatim=verbatim[i],
                cache_reuse=reuse[i],
                overflows=int(sums[i, Metric.OVERFLOWS]),
                is_within_limits=bool(allowed[i]),
            )
            for i, policy in enumerate(policies)
        ]
        self.frontier = [self.candidates[i] for i in cross_validation.frontier(cost, np.array(met))]
        self.baseline = self.candidates[BASELINE]
        is_verbatim = np.array([policy.keeps_verbatim for policy in policies])
        self.best_verbatim = self._chosen(is_verbatim)
        """The best that keeps sources word for word."""
        self.best_with_memory = self._chosen(~is_verbatim)
        """The best that leans on a ledger or summary, which flatters the share of needs met."""
        self._best = self._chosen(True) if self.needs else None
        self.best = self._best or self.baseline

    def __repr__(self) -> str:
        return f"<Tuning over {counted(len(self.sessions), 'session')}: {self.verdict}>"

    def with_target(self, min_needs_met: float) -> "Tuning":
        """Another target needs no new replays."""
        if min_needs_met == self.min_needs_met:
            return self
        policies = [candidate.policy for candidate in self.candidates]
        return Tuning(self.sessions, policies, self.scores, min_needs_met, self._unseen)

    @cached_property
    def held_out(self) -> HeldOut | None:
        return cross_validation.held_out(self.scores, self.min_needs_met)

    @property
    def verdict(self) -> Literal["adopt", "change nothing", "no clear winner"]:
        if self._doubt:
            return "no clear winner"
        return "change nothing" if self.best is self.baseline else "adopt"

    @property
    def sentence(self) -> str:
        best, target = self.best, f"{self.min_needs_met:.0%} of needs"
        if self._doubt:
            lead = "" if best is self.baseline else f" The cheapest here is {best.name}."
            return f"No clear winner: {self._doubt}.{lead}"
        if best is self.baseline or not self.held_out:
            return f"Change nothing: no policy that meets {target} is clearly cheaper."
        saving = self.held_out.saving.value
        return (
            f"Use {best.name}: it costs {abs(saving):.0%} {'less' if saving > 0 else 'more'} "
            f"and meets {self.held_out.needs_met.value:.0%} of needs."
        )

    @property
    def evidence(self) -> str:
        if not (held := self.held_out):
            return "With one session, nothing can be held out."
        return (
            "On sessions left out of the choice, with 90% intervals over sessions: saving "
            f"{held.saving}, needs met {held.needs_met}, source verbatim {held.needs_verbatim}."
        )

    @property
    def basis(self) -> str:
        is_estimated = self.scores[..., Metric.IS_ESTIMATED].any()
        return "estimated" if is_estimated else "counted or calibrated"

    @property
    def caveats(self) -> list[str]:
        lacking = int(self.scores[:, BASELINE, Metric.LACKS_TOOLS].sum())
        unpriced = int(np.isnan(self.scores[:, BASELINE, Metric.DOLLARS]).sum())
        said = [f"No session holds “{fact}”; check its spelling." for fact in self._unseen]
        if unpriced:
            said.append(
                f"No price is known for {counted(unpriced, 'session')}, so policies are ranked by "
                "cache-weighted tokens. Give the model to see dollars."
            )
        if lacking:
            logs = counted(lacking, "log lacks", "logs lack")
            said.append(f"The budget leaves out the tool definitions, which {logs}. {_GIVE_SIZE}")
        if not self.best.policy.keeps_verbatim:
            kept = f"only {self.best.needs_verbatim:.0%} keep their source word for word"
            said.append(f"A ledger or summary flatters needs met: {kept}.")
        return [*self._doubts, *said, _REPLIES_ARE_FIXED]

    @property
    def shortlist(self) -> dict[str, Candidate]:
        roles = {
            "best with sources verbatim": self.best_verbatim,
            "best with a ledger or summary": self.best_with_memory,
            "as it runs now": self.baseline,
            "with nothing trimmed": self.candidates[BASELINE + 1],
        }
        return {role: candidate for role, candidate in roles.items() if candidate}

    def amount(self, cost: float) -> str:
        return dollars(cost) if self.is_priced else f"{cost:,.0f} weighted tokens"

    def monthly(self, candidate: Candidate, sessions_a_month: int) -> float:
        return candidate.cost / len(self.sessions) * sessions_a_month

    def hurt(self, candidate: Candidate, most: int = 10) -> list[HurtSession]:
        """The sessions in which it leaves the most needs unmet."""
        needs, met = self.scores[:, candidate.index, [Metric.NEEDS, Metric.NEEDS_MET]].astype(int).T
        worst = np.argsort(met - needs, kind="stable")[:most].tolist()
        hurt = (HurtSession(self.sessions[i], int(needs[i] - met[i]), int(needs[i])) for i in worst)
        return [one for one in hurt if one.unmet]

    def _chosen(self, among: NDArray[np.bool_] | bool) -> Candidate | None:
        i = cross_validation.choose(self.scores, self._costs, self.min_needs_met, among)
        return None if i is None else self.candidates[i]

    @cached_property
    def _doubt(self) -> str:
        if self.needs < ENOUGH:
            return f"too few needs were found to judge by ({self.needs})"
        if self._best is None:
            return "no policy that was tried stays within the limits"
        if self._best is self.baseline:
            return ""
        if len(self.sessions) < _ENOUGH_SESSIONS or not self.held_out:
            return f"it takes {_ENOUGH_SESSIONS} sessions to check a choice"
        if self.held_out.needs_met.value < self.min_needs_met:
            return "on sessions left out of the choice, too few needs are met"
        if self.held_out.saving.low <= 0 and self.baseline.is_within_limits:
            return "on sessions left out of the choice, the saving may be nothing"
        return ""


def exported(tuning: Tuning, format: Literal["csv", "parquet"]) -> bytes:
    table = _table(tuning)
    if format == "csv":
        return safe_csv([table.column_names, *zip(*table.to_pydict().values(), strict=True)])
    from pyarrow import parquet

    parquet.write_table(table, file := io.BytesIO())
    return file.getvalue()


def _table(tuning: Tuning) -> pa.Table:
    policies, sessions = [one.policy for one in tuning.candidates], tuning.sessions
    columns: dict[str, object] = {
        "session": [id for id in sessions for _ in policies],
        "policy": [policy.name for policy in policies] * len(sessions),
        "room": pa.array([policy.budget.room for policy in policies] * len(sessions), pa.int64()),
    }
    for score, values in zip(Metric, tuning.scores.reshape(-1, len(Metric)).T, strict=True):
        is_count = score not in (Metric.DOLLARS, Metric.WEIGHTED_TOKENS)
        columns[score.name.lower()] = (
            values.astype(int) if is_count else pa.array(values, mask=np.isnan(values))
        )
    return pa.table(columns)
