"""`tune`: the search over policies and rooms."""

from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from contextlib import closing
from itertools import chain, islice
from numbers import Real

import numpy as np

from ctxreplay.analysis.caveats import over_sessions, reading_caveats
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.replay import Replay
from ctxreplay.model import InputError, Session, expect
from ctxreplay.policies.files import as_policy, preset
from ctxreplay.tuning.candidates import candidates, rooms_for
from ctxreplay.tuning.result import Tuning
from ctxreplay.tuning.scoring import ScoreTable, TuningOptions, peak_room
from ctxreplay.tuning.workers import Workers, sweep

_SAMPLED = 50
"""The rooms to try are sized on this many sessions, the first."""
_WORTH_PROCESSES = 2000
"""In turns, with each 1,000 characters as one more. Less is done before processes have started."""


def tune(
    sessions: Iterable[Session],
    min_needs_met: float = 0.95,
    *,
    window: int | None = None,
    must_keep: Sequence[str] = (),
    rooms: Sequence[int] | None = None,
    designs: Sequence[str] | None = None,
    policies: Sequence[Policy] = (),
    model: str | None = None,
    tool_tokens: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int], object] | None = None,
    marks: Callable[[str], Sequence[str]] = lambda id: (),
    cache: MutableMapping[bytes, ScoreTable] | None = None,
) -> Tuning:
    """Searches for the cheapest policy that meets this share of the sessions' needs.

    It tries each of `designs` at each of `rooms`, and any `policies` of your own. No prompt may
    pass `window`, and no `must_keep` fact may leave. `model` and `tool_tokens` fill in for logs
    that lack them. `progress` is told how many sessions are done. No paid call is made.
    """
    expect("sessions", sessions, Iterable, "a list of sessions")
    for name, listed in (("rooms", rooms), ("designs", designs), ("policies", policies)):
        expect(name, listed, Iterable | None, "a list")
    if not (isinstance(min_needs_met, Real) and 0 <= min_needs_met <= 1):
        raise InputError(f"min_needs_met is a share from 0 to 1, not {min_needs_met!r}.")
    for name, count in (("window", window), ("tool_tokens", tool_tokens), ("workers", workers)):
        if count is not None and not (isinstance(count, Real) and count >= 1):
            raise InputError(f"{name} must be 1 or more, not {count!r}.")
    expect("must_keep", must_keep, Iterable, "a fact or a list of facts")
    facts = (must_keep,) if isinstance(must_keep, str) else tuple(must_keep)
    options, rest = TuningOptions(window, facts, model, tool_tokens), map(_checked, sessions)
    if not (first := list(islice(rest, _SAMPLED))):
        raise InputError("There are no sessions to tune on.")
    if workers is None and len(first) < _SAMPLED and sum(map(_work, first)) < _WORTH_PROCESSES:
        workers = 1
    tried = [
        *candidates(_rooms(first, options) if rooms is None else rooms, designs),
        *map(as_policy, policies),
    ]
    ids, rows, unseen = [], [], list(map(Fact.typed, facts))

    doubtful: dict[str, str] = {}

    def searched() -> Iterator[Session]:
        for session in chain(first, rest):
            unseen[:] = [fact for fact in unseen if not fact.holders(session.blocks)]
            if caveats := reading_caveats(session):
                doubtful[session.id] = caveats.all[0]
            yield session

    scored = sweep(searched(), tried, options, Workers(workers, scheduler), marks, cache)
    with closing(scored):
        for id, scores in scored:
            ids.append(id)
            rows.append(scores)
            if progress:
                progress(len(ids))
    absent, doubts = [fact.words for fact in unseen], over_sessions(doubtful, len(ids))
    return Tuning(ids, tried, np.array(rows), min_needs_met, absent, doubts)


def _checked(session: Session) -> Session:
    expect("Each of the sessions", session, Session, "one that `read` returns")
    return session


def _work(session: Session) -> float:
    return len(session.turns) + sum(len(block.text) for block in session.blocks) / 1000


def _rooms(sessions: list[Session], options: TuningOptions) -> list[int]:
    keep_all = preset("keep-all")
    replays = (Replay(options.applied_to(session), keep_all) for session in sessions)
    peaks, fixed = zip(*((peak_room(one), int(one.fixed.max())) for one in replays), strict=True)
    if options.window is not None and options.window <= max(fixed):
        raise InputError(
            f"A window of {options.window:,} leaves no room: the system prompt, tools and unlogged "
            f"band alone take {max(fixed):,} tokens."
        )
    return rooms_for(peaks, options.window and options.window - max(fixed))
