"""The result of a search: its recommendation, evidence and caveats."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np

from ctxreplay.analysis.needs.need import (
    ENOUGH,
    NOTHING_MEASURED,
    weakest,
    weakest_phrase,
)
from ctxreplay.analysis.refetch import Saving
from ctxreplay.analysis.user_words import UserWords
from ctxreplay.engine.policy import Policy
from ctxreplay.policies.files import as_toml
from ctxreplay.text.phrases import counted, dollars, more_or_less, percent
from ctxreplay.tuning import cross_validation, limits
from ctxreplay.tuning.bills import bill_advice
from ctxreplay.tuning.cross_validation import HeldOut
from ctxreplay.tuning.limits import BASELINE, Flags, Target
from ctxreplay.tuning.outcome import Candidate, HurtSession
from ctxreplay.tuning.products import PRODUCTS, UNTRIMMED, unchanged
from ctxreplay.tuning.scoring import Metric, ScoreTable
from ctxreplay.tuning.survey import Survey

_ENOUGH_SESSIONS = 3
_GIVE_SIZE = "Give their size to include them."
_REPLIES_ARE_FIXED = (
    "Replays hold the replies fixed: they show what was available to the model, not how it "
    "would have answered."
)


class Tuning:
    """What `tune` returns: every candidate's results, and which one to use."""

    def __init__(
        self,
        sessions: list[str],
        policies: Sequence[Policy],
        scores: ScoreTable,
        target: Target,
        hindsight: ScoreTable,
        survey: Survey,
    ) -> None:
        self._policies, self._hindsight, self._survey = policies, hindsight, survey
        self.options = survey.options
        self.sessions, self.scores = sessions, scores
        self.target, self.min_needs_met = target, target.min_needs_met
        self.product = target.product
        self._tried = f"setting of {PRODUCTS[self.product]}" if self.product else "policy"
        self.is_priced = limits.is_priced(scores)
        self._costs = limits.costs(scores, self.is_priced)[0]
        self.needs = int(scores[:, BASELINE, Metric.NEEDS].sum())
        self.candidates = self._candidates()
        self.baseline = self.candidates[BASELINE]
        met = np.array([one.worst_kind_met for one in self.candidates])
        self.frontier = [self.candidates[i] for i in limits.frontier(self._costs.sum(axis=0), met)]
        is_verbatim = np.array([policy.keeps_verbatim for policy in policies])
        self.best_verbatim = self._best_of(is_verbatim)
        """The best that keeps sources word for word."""
        self.best_with_memory = self._best_of(~is_verbatim)
        """The best that leans on a ledger or summary, which flatters the share of needs met."""
        self._best = self._chosen(target) if self.needs else None
        self.best = self._best or self.baseline

    def __repr__(self) -> str:
        return f"<Tuning over {counted(len(self.sessions), 'session')}: {self.verdict}>"

    def with_target(self, min_needs_met: float) -> "Tuning":
        """Chooses again among the policies that were tried, with no new replays."""
        return self._part(slice(None), self.target._replace(min_needs_met=min_needs_met))

    @cached_property
    def groups(self) -> list["Tuning"]:
        """If the sessions are unlike, the result for each group of like ones, the largest first."""
        numbers = self.scores[:, BASELINE, Metric.GROUP]
        distinct = sorted(set(numbers.tolist()))
        return [self._part(numbers == one, self.target) for one in distinct if len(distinct) > 1]

    @property
    def label(self) -> str:
        """ "49 sessions of about 12 turns and 3,000 tokens"."""
        typical = np.median(self.scores[:, BASELINE, [Metric.TURNS, Metric.PEAK_TOKENS]], axis=0)
        turns, tokens = (int(float(f"{figure:.2g}")) for figure in typical)
        about = f"about {counted(turns, 'turn')} and {tokens:,} tokens"
        return f"{counted(len(self.sessions), 'session')} of {about}"

    @cached_property
    def held_out(self) -> HeldOut | None:
        return cross_validation.held_out(self.scores, self._costs, self.target)

    @property
    def hindsight_saving(self) -> float:
        """From dropping each thing after its last use, and keeping the user's words."""
        cost, fetched = (part.sum() for part in limits.costs(self._hindsight, self.is_priced))
        return Saving.of(float(cost), float(fetched), self.baseline.cost).net

    @property
    def verdict(self) -> Literal["adopt", "change nothing", "no clear winner"]:
        if self._doubt:
            return "no clear winner"
        return "change nothing" if self.best is self.baseline else "adopt"

    @property
    def sentence(self) -> str:
        bills = (self._survey.bills.get(id, {}) for id in self.sessions)
        return f"{bill_advice(bills)} {self._recommendation}".strip()

    @property
    def _recommendation(self) -> str:
        best = self.best
        if not self.needs:
            return f"No clear winner. {NOTHING_MEASURED}"
        if self._doubt:
            lead = "" if best is self.baseline else f" The cheapest here is {best.plain_name}."
            return f"No clear winner: {self._doubt}.{lead}"
        if best is self.baseline:
            return f"Change nothing: no {self._tried} that keeps enough is clearly cheaper."
        columns = [Metric.USER_TOKENS_KEPT, Metric.USER_TOKENS, Metric.USER_MESSAGES_CUT]
        words = UserWords(*map(int, self.scores[:, best.index, columns].sum(axis=0)))
        least = f"at least {percent(best.worst_kind_met)} of each kind of thing"
        return (
            f"Use {best.plain_name}: it costs {more_or_less(-best.saving)}, and keeps "
            f"{words.phrase}, and {'everything' if best.worst_kind_met == 1 else least} that the "
            "replies were found to need."
        )

    @property
    def evidence(self) -> str:
        if not self.needs:
            return "Mark facts that must be kept, or tune on longer sessions."
        said = []
        if self.best is not self.baseline:
            net = "The cost includes what the agent is expected to fetch again."
            if not self.scores[:, self.best.index, Metric.REFETCH_WEIGHTED_TOKENS].any():
                net = "It drops no tool result that the logs kept, so nothing is fetched again."
            said = [self.best.lapses_sentence, net, self.doubts(self.best), self._held_out_sentence]
        limit = more_or_less(-self.hindsight_saving)
        said.append(f"With hindsight, cutting only what is never needed again would cost {limit}.")
        if round(self.best.saving, 2) > round(self.hindsight_saving, 2):
            said.append("A policy can beat that by also shortening or losing what is needed.")
        return " ".join(filter(None, said))

    @property
    def basis(self) -> str:
        is_estimated = self.scores[..., Metric.IS_ESTIMATED].any()
        return "estimated" if is_estimated else "counted or calibrated"

    @property
    def caveats(self) -> list[str]:
        lacking = int(self.scores[:, BASELINE, Metric.LACKS_TOOLS].sum())
        unpriced = compress(self.sessions, np.isnan(self.scores[:, BASELINE, Metric.DOLLARS]))
        said = list(self._survey.caveats(self.sessions, list(unpriced)))
        if lacking:
            logs = counted(lacking, "log lacks", "logs lack")
            said.append(f"The budget leaves out the tool definitions, which {logs}. {_GIVE_SIZE}")
        if cuts := int(self.scores[:, self.best.index, Metric.NEW_BLOCKS_CUT].sum()):
            new = counted(cuts, "new result or reply is", "new results or replies are")
            said.append(f"{new} cut before the model reads on, and what that loses is not known.")
        if self.best.policy.trimmers and not self.best.policy.keeps_verbatim:
            said.append("Quotations stand in for the product's summaries, which may keep less.")
        if not self.best.policy.keeps_verbatim and self.best.needs_verbatim < self.best.needs_met:
            kept = f"only {percent(self.best.needs_verbatim)} keep their source word for word"
            said.append(f"A ledger or summary flatters needs met: {kept}.")
        shown = self.scores[:, [one.index for one in self.shortlist.values()]]
        if shown[..., [Metric.OVERFLOWS, Metric.OVER_WINDOW]].any():
            said.append(
                "A turn that does not fit would be refused, so it counts as keeping nothing."
            )
        return [*said, _REPLIES_ARE_FIXED]

    @property
    def shortlist(self) -> dict[str, Candidate]:
        other, other_role = self.best_with_memory, "best with a ledger or summary"
        if not self.best.policy.keeps_verbatim:
            other, other_role = self.best_verbatim, "best with no ledger or summary"
        roles = {
            "best": self._best,
            "closest": None if self._best or not self.needs else self._closest,
            other_role: other if self.needs else None,
            **{f"if {loss}": lossy for loss, lossy in self._with_loss.items()},
            "as it runs now": self.baseline,
            "with nothing trimmed": self.candidates[BASELINE + 1],
        }
        return {role: candidate for role, candidate in roles.items() if candidate}

    def doubts(self, candidate: Candidate) -> str:
        """Its pessimistic case, and the extra turns that would cancel its saving."""
        saving = Saving(candidate.saving, candidate.pessimistic_saving, candidate.break_even_turns)
        return saving.doubts(float(self.scores[:, BASELINE, Metric.TURNS].mean()))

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

    def worst_session(self, candidate: Candidate) -> str:
        """The one that it hurts most, or else the one that it takes most out of."""
        sent = self.scores[..., Metric.PROMPT_TOKENS]
        most_cut = self.sessions[int((sent[:, BASELINE + 1] - sent[:, candidate.index]).argmax())]
        return next((one.session for one in self.hurt(candidate, 1)), most_cut)

    def _part(self, rows: Flags | slice, target: Target) -> "Tuning":
        sessions = [self.sessions[i] for i in np.arange(len(self.sessions))[rows]]
        given = (self.scores[rows], target, self._hindsight[rows], self._survey)
        return Tuning(sessions, self._policies, *given)

    def _candidates(self) -> list[Candidate]:
        sums, broken = self.scores.sum(axis=0), limits.breaches(self.scores, self.target)
        cost, fetched = (part.tolist() for part in limits.costs(sums, self.is_priced))
        met, verbatim, reuse, words = (
            limits.share(sums[:, part], sums[:, whole]).tolist()
            for part, whole in (
                (Metric.NEEDS_MET, Metric.NEEDS),
                (Metric.NEEDS_VERBATIM, Metric.NEEDS),
                (Metric.CACHED_TOKENS, Metric.PROMPT_TOKENS),
                (Metric.USER_TOKENS_KEPT, Metric.USER_TOKENS),
            )
        )
        found = []
        for i, policy in enumerate(self._policies):
            saving = Saving.of(cost[i], fetched[i], cost[BASELINE])
            breach = next((limit for limit, flags in broken.items() if flags[i]), "")
            found.append(
                Candidate(
                    index=i,
                    policy=policy,
                    cost=cost[i],
                    saving=saving.net,
                    needs_met=met[i],
                    needs_verbatim=verbatim[i],
                    cache_reuse=reuse[i],
                    overflows=int(sums[i, Metric.OVERFLOWS]),
                    is_within_limits=not breach,
                    needs_by_kind=limits.by_kind(sums[i]),
                    user_words_kept=words[i],
                    pessimistic_saving=saving.pessimistic,
                    break_even_turns=saving.extra_turns,
                    breach=breach,
                    settings=self._settings(policy),
                    lapses=int(sums[i, Metric.LAPSES]),
                    lapse_sources_kept=int(sums[i, Metric.LAPSE_SOURCES_KEPT]),
                    lapse_sources_lost_in_log=int(
                        sums[BASELINE, Metric.LAPSES] - sums[BASELINE, Metric.LAPSE_SOURCES_KEPT]
                    ),
                )
            )
        return found

    def _settings(self, policy: Policy) -> str:
        if policy.runs_code:
            return ""
        if not self.product:
            return as_toml(policy)
        if policy.baseline == "keep-all":
            return UNTRIMMED.get(self.product, "")
        own = [one.settings for one in policy.trimmers if one.product == self.product]
        return unchanged(self.product) if policy.follows_log else "".join(own[:1])

    def _chosen(self, target: Target, among: Flags | bool = True) -> Candidate | None:
        i = limits.choose(self.scores, self._costs, target, among)
        return None if i is None else self.candidates[i]

    @property
    def _with_loss(self) -> dict[str, Candidate]:
        """What `allow_loss` would choose instead, if anything, under the loss that it allows."""
        lossy = self._chosen(self.target._replace(allow_loss=True)) if self.needs else None
        if not lossy or lossy.is_within_limits:
            return {}
        only_cuts = lossy.breach == limits.CUTS_WHAT_IS_NEW
        return {"new results may be cut" if only_cuts else "the user's words may go": lossy}

    @property
    def _closest(self) -> Candidate:
        """The one with the fewest turns that do not fit, and then the most of its worst kind."""
        unfit = self.scores[..., [Metric.OVERFLOWS, Metric.OVER_WINDOW]].sum(axis=(0, 2))
        return min(self.candidates, key=lambda c: (unfit[c.index], -c.worst_kind_met, -c.needs_met))

    def _best_of(self, among: Flags) -> Candidate | None:
        """Failing that, the best that meets just the bare target. Its `breach` says so."""
        lenient = self.target._replace(allow_loss=True, margin=0)
        return self._chosen(self.target, among) or self._chosen(lenient, among)

    @property
    def _held_out_sentence(self) -> str:
        if not (held := self.held_out):
            return "With one session, nothing can be held out."
        saving, low, high = held.saving
        return (
            f"On sessions left out of the choice, it costs {more_or_less(-saving)} (90% interval: "
            f"{more_or_less(-high)} to {more_or_less(-low)}), and the prompts keep "
            f"{weakest_phrase(held.needs_by_kind)}."
        )

    @cached_property
    def _doubt(self) -> str:
        if self.needs < ENOUGH:
            return f"the replies rely on too few earlier things to judge by ({self.needs})"
        if self._best is None:
            unless = "".join(f", unless {loss}" for loss in self._with_loss)
            if self.product and self.baseline.worst_kind_met < self.min_needs_met:
                unless += f", and as it runs now it keeps only {self.baseline.needs_phrase}"
            return f"no {self._tried} that was tried stays within the limits{unless}"
        if self._best is self.baseline:
            return ""
        if len(self.sessions) < _ENOUGH_SESSIONS or not (held := self.held_out):
            return f"it takes {_ENOUGH_SESSIONS} sessions to check a choice"
        if weakest(held.needs_by_kind)[1] < self.min_needs_met:
            kept = weakest_phrase(held.needs_by_kind)
            return f"sessions that are left out of the choice keep only {kept}"
        if held.saving.low <= 0 and self.baseline.is_within_limits:
            return "on sessions left out of the choice, the saving may be nothing"
        return ""
