"""`replay` and `trace`, and the `Run` that gives all of a replay's figures."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import count

from ctxreplay.analysis.billing.bill import Bill, billed, descendants
from ctxreplay.analysis.billing.parts import Account, account
from ctxreplay.analysis.caveats import Caveats, caveats
from ctxreplay.analysis.cost import Cost
from ctxreplay.analysis.findings import Evidence, Finding, find
from ctxreplay.analysis.forgetting import trace as tracing
from ctxreplay.analysis.forgetting.chat import chat_of
from ctxreplay.analysis.forgetting.meaning import closest_in_meaning
from ctxreplay.analysis.forgetting.verdict import Trace
from ctxreplay.analysis.labels import turn_names
from ctxreplay.analysis.lapses.detect import find_lapses
from ctxreplay.analysis.lapses.judge import judge
from ctxreplay.analysis.lapses.lapse import Lapse
from ctxreplay.analysis.needs.detect import find_needs
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.analysis.needs.need import Needs
from ctxreplay.analysis.user_words import UserWords, user_words
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.prompt import Prompt
from ctxreplay.engine.replay import Replay
from ctxreplay.llm.endpoint import Endpoint
from ctxreplay.llm.paid_calls import Estimate, PaidCalls
from ctxreplay.llm.services import as_earlier, services_for
from ctxreplay.llm.tasks import ModelTasks
from ctxreplay.model import InputError, ProbeAnswer, Review, Session, expect, spans
from ctxreplay.policies.files import as_policy
from ctxreplay.privacy import mask_fact
from ctxreplay.store import Store
from ctxreplay.strategies.trimmers.own_function import Trim
from ctxreplay.views.compare import Scored
from ctxreplay.views.evictions import departures
from ctxreplay.views.prompt import compactions

_OVERRUN = 1.25
"""An estimate is rough, so consent covers this many times its calls, and no more."""
_REFUSALS_SHOWN = 3


class Totals:
    """A run's figures over all turns. Each is worked out when it is first asked for."""

    def __init__(self, run: "Run") -> None:
        self._run = run

    def __repr__(self) -> str:
        return f"<Totals {self.as_dict()}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Totals) and self.as_dict() == other.as_dict()

    def as_dict(self) -> dict[str, object]:
        names = (name for name, member in vars(Totals).items() if isinstance(member, property))
        return {name: getattr(self, name) for name in names}

    @property
    def prompt_tokens(self) -> int:
        return int(self._run.replay.tokens.sum())

    @property
    def cached_tokens(self) -> int:
        """The prompt tokens that an ideal prefix cache would have held."""
        return self._run.cost.cached_tokens

    @property
    def input_cost(self) -> float | None:
        """Modelled, in US dollars, with the summariser's calls. None without a known price."""
        return self._run.cost.dollars

    @property
    def net_input_cost(self) -> float | None:
        """With the expected cost of fetching again what the policy took out."""
        return self._run.cost.net_dollars

    @property
    def needs_by_kind(self) -> dict[str, tuple[int, int]]:
        """For each kind that occurs, how many needs were met and how many there are."""
        return {str(kind): counts for kind, counts in self._run.needs.by_kind.items()}

    @property
    def user_words_kept(self) -> float | None:
        """A share, over all turns. None if the user says nothing."""
        return self._run.user_words.share

    @property
    def needs(self) -> int:
        return len(self._run.needs.all)

    @property
    def needs_met(self) -> int:
        return self._run.needs.met

    @property
    def needs_verbatim(self) -> int:
        """Needs whose source is in the prompt, whole."""
        return self._run.needs.verbatim

    @property
    def peak_tokens(self) -> int:
        return int(self._run.replay.tokens.max())

    @property
    def evicted_blocks(self) -> int:
        """Blocks that were dropped, summarised or shortened at some turn."""
        return len(departures(self._run.replay))

    @property
    def overflows(self) -> int:
        """Turns that do not fit the budget."""
        return len(self._run.replay.overflows)


class Run:
    """A replay with its lapses, needs, cost and findings, each worked out on demand.

    The replies are held fixed: it shows what the model had, not how it would have answered.
    """

    def __init__(
        self,
        session: Session,
        policy: Policy,
        store: Store | None = None,
        read_with: Sequence[Session] = (),
        probes: Callable[[], Sequence[ProbeAnswer]] | None = None,
    ) -> None:
        """Its parent and sub-agents are looked for in the store, and among `read_with`."""
        self._read_with = read_with
        self.session, self.policy, self.store = session, policy, store or Store()
        self._paid_calls = paid_calls = _paid_calls(self.store)
        earlier = self.store.earlier
        services = services_for(
            session.id,
            session.blocks,
            paid_calls,
            lambda: as_earlier(earlier(session), session.started, paid_calls),
        )
        self._services = replace(services, probes=cache(probes or self.store.probes.all))
        self.replay = Replay(session, policy, self._services)
        self.unpaid = paid_calls.estimate()
        """The model's work that has not been paid for. Offline rules stand in for it."""

    def __repr__(self) -> str:
        return f"<Run of {self.session.id} under {self.policy.name}>"

    def prompt(self, turn: int) -> Prompt:
        """The prompt of a turn, numbered from 1."""
        return self.replay.prompt(turn)

    def fact(self, words: str) -> Fact:
        """Typing a value that was masked finds its placeholder."""
        expect("fact", words, str, "text")
        return Fact.typed(mask_fact(self.store, words, self.session))

    def paid(self, progress: Callable[[float], object] | None = None) -> "Run":
        """Makes the calls of `unpaid`, keeps each answer in the store, and runs again."""
        if not self.unpaid:
            return self
        calls, done = self.unpaid.calls, count(1)
        with self._paid_calls.spending(
            calls * _OVERRUN + 1, lambda: progress and progress(min(1, next(done) / calls))
        ):
            Replay(self.session, self.policy, self._services)
        return Run(self.session, self.policy, self.store, self._read_with)

    def judged(self, confirm: Callable[[Estimate], bool]) -> "Run":
        """Has the model judge the lapses and look for more, if `confirm` agrees to the estimate."""
        judge_lapses(lambda: [self.session], self.store, confirm)
        return Run(self.session, self.policy, self.store, self._read_with)

    def embed_for(self, fact: Fact, turn: int, confirm: Callable[[Estimate], bool]) -> bool:
        """Pays for the embeddings by which a trace finds the messages closest in meaning."""
        calls, seen = _paid_calls(self.store), list(spans.positions(self.replay.delta(turn).seen))
        embed = partial(calls.embed, self.session.id, "endpoint", ())
        work = partial(closest_in_meaning, fact, chat_of(self.session), seen, embed)
        return calls.with_consent(work, confirm)

    @property
    def caveat(self) -> str:
        """Why offline rules stand in for a model, other than for lack of consent."""
        cause, refusals = self._paid_calls.caveat, self._paid_calls.refusals
        said = [cause, "Blocks are matched by their words alone."] if cause else []
        if refusals:
            said += ["Offline rules stand in where the model gave no usable answer."]
            said += refusals[:_REFUSALS_SHOWN]
        if (more := len(refusals) - _REFUSALS_SHOWN) > 0:
            said += [f"({more:,} more not shown.)"]
        return " ".join(said)

    @property
    def turn_names(self) -> list[str]:
        return turn_names(self.replay)

    @cached_property
    def must_keep(self) -> tuple[str, ...]:
        return self.store.marks.of(self.session.id)

    @cached_property
    def reviews(self) -> tuple[Review, ...]:
        return self.store.reviews.of(self.session.id)

    @cached_property
    def lapses(self) -> list[Lapse]:
        """The replies that show that the agent forgot, the worst first, less those dismissed."""
        return find_lapses(self.replay, self.reviews)

    @cached_property
    def needs(self) -> Needs:
        return find_needs(self.replay, self.must_keep, reviews=self.reviews)

    @cached_property
    def user_words(self) -> UserWords:
        return user_words(self.replay)

    @cached_property
    def cost(self) -> Cost:
        return Cost(self.replay)

    @cached_property
    def findings(self) -> list[Finding]:
        """The worst first."""
        relatives = self.relatives if self.session.parent else ()
        return find(Evidence(self.replay, self.needs, self.cost, relatives, self.reviews))

    @cached_property
    def compactions(self) -> list[int]:
        """The turns before which the log's own history was compacted."""
        return compactions(self.replay)

    @cached_property
    def bill(self) -> Bill | None:
        """What the recorded calls were really charged, with those of the sessions it started."""
        return billed(self.session, self.relatives)

    @cached_property
    def account(self) -> Account:
        """The billed input in its parts, and the real cache's misses."""
        return account(self.replay.recorded, self.relatives) if self.bill else Account([], [])

    @cached_property
    def relatives(self) -> list[Session]:
        """Its parent, and the sessions that it started."""
        found = {one.id: one for one in (*self.store.relatives(self.session), *self._read_with)}
        parent = [found[self.session.parent]] if self.session.parent in found else []
        return parent + descendants(self.session, list(found.values()))

    @cached_property
    def caveats(self) -> Caveats:
        """What the log leaves out or contradicts."""
        return caveats(self.replay)

    @property
    def scored(self) -> Scored:
        return Scored(self.replay, self.needs, self.cost, self.user_words)

    @property
    def totals(self) -> Totals:
        return Totals(self)


def replay(
    session: Session,
    policy: Policy | Trim | str = "as-recorded",
    *,
    store: str | os.PathLike[str] | None = None,
    confirm: Callable[[Estimate], bool] | None = None,
) -> Run:
    """Rebuilds every turn's prompt under a policy, or under the preset or file that it names.

    A function is handed each turn's whole history as Chat Completions messages, and returns those
    to send.

    `store` is read for the session's must-keep marks, its user's earlier sessions and the answers
    of models; by default it is the usual one. A paid call is made only if `confirm`, given the
    estimate, returns true.
    """
    expect("session", session, Session, "one of the sessions that `read` returns")
    if confirm and not callable(confirm):
        raise InputError("confirm must be a function that takes the estimate.")
    run = Run(session, as_policy(policy), Store(store))
    return run.paid() if run.unpaid and confirm and confirm(run.unpaid) else run


def trace(
    run: Run,
    fact: str,
    turn: int | None = None,
    *,
    confirm: Callable[[Estimate], bool] | None = None,
) -> Trace:
    """What had become of a fact by a turn, by default the last.

    If it is not found and `confirm` agrees, the endpoint's embeddings find the closest messages.
    """
    expect("run", run, Run, "what `replay` returns")
    sought, number = run.fact(fact), run.session.turn_or_last(turn)
    found = tracing.trace(run.replay, sought, number)
    if confirm and found.source is None and run.embed_for(sought, number, confirm):
        return tracing.trace(run.replay, sought, number)
    return found


def judge_lapses(
    sessions: Callable[[], Iterable[Session]],
    store: Store,
    confirm: Callable[[Estimate], bool],
    progress: Callable[[float], object] | None = None,
) -> bool:
    """Keeps the model's reviews of these sessions' lapses. Returns whether it has them all."""
    calls = _paid_calls(store)
    if not (endpoint := calls.endpoint):
        raise InputError("Judging lapses needs an endpoint: set OPENAI_API_KEY or OPENAI_BASE_URL.")

    def work() -> None:
        for session in sessions():
            recorded = Replay(session, Policy(baseline="as-recorded"))
            reviews = judge(recorded, ModelTasks(calls, endpoint, session.id))
            if reviews and not set(reviews) <= set(store.reviews.of(session.id)):
                store.reviews.set(session.id, reviews)

    return calls.with_consent(work, confirm, progress)


def _paid_calls(store: Store) -> PaidCalls:
    return PaidCalls(Endpoint.configured(), store.results)
