"""The dashboard's cache of sessions, runs and listings, which any deletion clears."""

import gc
import uuid
import weakref
from collections.abc import Iterator
from typing import Any

import streamlit as st

from ctxreplay import privacy
from ctxreplay.analysis.forgetting import trace as tracing
from ctxreplay.analysis.forgetting.fixes import Fix, smallest_fixes
from ctxreplay.analysis.forgetting.picked import trace_message
from ctxreplay.analysis.forgetting.verdict import Trace
from ctxreplay.analysis.library_stats import Amendment, stats_table, update_stats
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.engine.index.cache import use_sizes
from ctxreplay.engine.policy import Policy
from ctxreplay.model import ProbeAnswer, Review, Session
from ctxreplay.policies.files import preset, presets, saved_policies
from ctxreplay.policies.functions import SERVED
from ctxreplay.run import Run
from ctxreplay.samples import samples
from ctxreplay.scanning import scan
from ctxreplay.scanning.summary import ScanSummary
from ctxreplay.store import Listing, Store, default_path
from ctxreplay.store.listing import SessionFilter
from ctxreplay.store.otel_spans import ARRIVING
from ctxreplay.store.session_stats import StatsTable
from ctxreplay.tokens.prices import price_version
from ctxreplay.tokens.sizes import measure
from ctxreplay.tuning.products import product_of
from ctxreplay.tuning.scoring import ScoreTable, TuningOptions
from pages.state import url_state
from pages.widgets import progress

_RUNS_OF_A_SESSION = 12
_LOADS_BETWEEN_COLLECTIONS = 4
_loaded = weakref.WeakValueDictionary[object, Session]()
_garbage: list[object] = []
"""An entry for each session that was loaded, or erasure seen, since the last collection."""
_tokens: dict[int, str] = {}
_erasures: dict[str, tuple[object, str]] = {}
"""For each store, its stamp when last looked at, and its last erasure then."""


def token(held: object) -> str:
    """Unlike an id, it never comes to mean another object."""
    if id(held) not in _tokens:
        _tokens[id(held)] = uuid.uuid4().hex
        weakref.finalize(held, _tokens.pop, id(held), None)
    return _tokens[id(held)]


_BY_IDENTITY: dict[Any, Any] = {
    Policy: Policy.model_dump_json,
    Session: token,
    Run: token,
    Fact: token,
    Trace: lambda found: found.turn,
}


def forget_erased() -> str:
    """Empties the caches if any process has erased something. Returns the last erasure."""
    held = Store()
    path, stamp = str(held.database.path), held.database.stamp
    seen_stamp, seen = _erasures.get(path, (None, None))
    if stamp != seen_stamp:
        _erasures[path] = stamp, (latest := held.settings.last_erasure)
        if seen not in (None, latest):
            _garbage.extend([latest] * _LOADS_BETWEEN_COLLECTIONS)
            _loaded.clear()
            ARRIVING.forget()
            st.cache_resource.clear()  # each session's own cache goes with it
            for sample in samples().values():  # which may have drawn on stored sessions
                sample.cache.clear()
    return _erasures[path][1]


def collect() -> None:
    """A session and its cache refer to each other, and Python seldom looks for such garbage."""
    if len(_garbage) >= _LOADS_BETWEEN_COLLECTIONS:
        _garbage.clear()
        gc.collect()


def stored(search: str = "") -> list[Listing]:
    return _stored(search, edition())


@st.cache_resource(show_spinner=False)
def sample_listings() -> list[Listing]:
    return [Listing.of(sample, measure(sample)) for sample in samples().values()]


def session(id: str) -> Session:
    """With the model and the tools' size that were given for tuning, if its log lacks them."""
    digest, given = _digest(id, Store().database.stamp), supplied()
    held = samples()[id] if digest is None and id in samples() else _in_use(id, digest)
    model = None if held.model else given.model
    return _supplied(held, model, given.tool_tokens) if model or given.tool_tokens else held


def supplied() -> TuningOptions:
    """What the user has given for logs that lack it."""
    given = url_state.current()
    return TuningOptions(
        model=given.priced_as.strip() or None, tool_tokens=given.tool_tokens or None
    )


def edition() -> object:
    """It changes whenever the stored sessions do."""
    return _edition(Store().database.stamp)


def run(session: Session, policy: Policy) -> Run:
    stamp = Store().database.stamp if policy.uses_services else None
    marked, reviewed = tuple(marks().get(session.id, ())), reviews().get(session.id, ())
    terms = marked, reviewed, (stamp, price_version(), len(probes()))
    known: dict[object, Run] = session.cached(Run, dict)  # so they last as long as it is in use
    key = policy.model_dump_json(), terms, default_path()
    known[key] = found = known.pop(key, None) or _run(session, policy, *terms)
    for old in list(known)[:-_RUNS_OF_A_SESSION]:
        known.pop(old, None)
    return found


@st.cache_resource(max_entries=16, show_spinner=False, hash_funcs=_BY_IDENTITY)
def fact(session: Session, words: str) -> Fact:
    """A fact remembers where it has been looked for."""
    return Fact.typed(privacy.mask_fact(Store(), words, session))


@st.cache_resource(max_entries=16, show_spinner="Tracing…", hash_funcs=_BY_IDENTITY)
def message_traces(run: Run, at: int, turn: int) -> list[tuple[Fact, Trace]]:
    return trace_message(run.replay, at, turn)


@st.cache_resource(max_entries=16, show_spinner="Tracing…", hash_funcs=_BY_IDENTITY)
def trace(run: Run, fact: Fact, turn: int) -> Trace:
    return tracing.trace(run.replay, fact, turn)


@st.cache_resource(max_entries=16, show_spinner="Trying changes…", hash_funcs=_BY_IDENTITY)
def fixes(run: Run, fact: Fact, found: Trace) -> list[Fix]:
    return smallest_fixes(run.replay, fact, found)


def stats(ids: list[str]) -> StatsTable:
    """With figures for all of these stored sessions."""
    given = supplied()
    amend = Amendment(repr(given), given.applied_to) if given != TuningOptions() else None
    with progress.cancellable("Surveying new sessions…") as tell:
        update_stats(store := Store(), ids, tell, amend)
    return stats_table(store, amend)


def peaks(listings: list[Listing]) -> list[int]:
    """Each one's largest prompt, with what was supplied."""
    if supplied() == TuningOptions():
        return [one.peak_tokens for one in listings]
    return _peaks([one.id for one in listings], supplied(), edition())


def sessions(ids: list[str]) -> Iterator[Session]:
    """The stored ones, or the samples while there are none."""
    return Store().stream(ids) if stored() else (samples()[id] for id in ids)


def marks() -> dict[str, list[str]]:
    return _marks(Store().database.stamp)


def reviews() -> dict[str, tuple[Review, ...]]:
    return _reviews(Store().database.stamp)


def probes() -> list[ProbeAnswer]:
    return _probes(Store().database.stamp)


def unscanned(ids: list[str]) -> int:
    return _unscanned(ids, Store().database.stamp)


def scanned(ids: list[str]) -> ScanSummary:
    """The lapses of these stored sessions, or of the samples while there are none."""
    if not stored():
        return ScanSummary(list(scan.scan(samples().values(), preset("as-recorded"), reviews())))
    if unscanned(ids):
        with progress.cancellable("Looking for lapses…") as tell:
            scan.update_scans(Store(), ids, progress=tell)
    return _scanned(ids, Store().database.stamp)


def matching(wanted: SessionFilter) -> set[str]:
    return set(Store().matching(wanted))


@st.cache_resource(ttl=6 * 3600, show_spinner=False)
def scores() -> dict[bytes, ScoreTable]:
    """The figures of the sessions that searches have replayed. They hold no text."""
    return {}


def saved() -> dict[str, Policy]:
    return _saved(Store().database.stamp)


def policy(name: str) -> Policy:
    """A saved policy, a preset, or a function that `serve` was given. A browser names no file."""
    return SERVED.get(name) or saved().get(name) or preset(name)


def policy_names() -> list[str]:
    return [*SERVED, *saved(), *presets()]


def product(ids: list[str]) -> str:
    return _product(ids, repr(edition()))


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={list: "\n".join})
def _product(ids: list[str], edition: str) -> str:
    return product_of(sessions(ids))


@st.cache_resource(max_entries=2, show_spinner="Replaying…", hash_funcs=_BY_IDENTITY)
def _run(
    session: Session,
    policy: Policy,
    marked: tuple[str, ...],
    reviewed: tuple[Review, ...],
    stamp: object,
) -> Run:
    made = Run(session, policy, probes=probes)
    made.must_keep, made.reviews = marked, reviewed  # so a new budget need not look into the store
    return made


@st.cache_resource(max_entries=1, show_spinner=False)
def _marks(stamp: object) -> dict[str, list[str]]:
    return Store().marks.all()


@st.cache_resource(max_entries=1, show_spinner=False)
def _probes(stamp: object) -> list[ProbeAnswer]:
    return Store().probes.all()


@st.cache_resource(max_entries=1, show_spinner=False)
def _reviews(stamp: object) -> dict[str, tuple[Review, ...]]:
    return Store().reviews.all()


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={list: "\n".join})
def _unscanned(ids: list[str], stamp: object) -> int:
    return scan.unscanned(Store(), ids)


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={list: "\n".join})
def _scanned(ids: list[str], stamp: object) -> ScanSummary:
    return ScanSummary(scan.stored_scans(Store(), ids))


@st.cache_resource(max_entries=1, show_spinner=False)
def _saved(stamp: object) -> dict[str, Policy]:
    return saved_policies(Store())


@st.cache_resource(max_entries=1, show_spinner=False)
def _edition(stamp: object) -> object:
    return Store().edition()


@st.cache_resource(max_entries=16, show_spinner=False)
def _stored(search: str, edition: object) -> list[Listing]:
    return privacy.search(Store(), search)


@st.cache_resource(max_entries=64, show_spinner=False)
def _digest(id: str, stamp: object) -> str | None:
    """So that a session stays loaded while others come and go."""
    return Store().digest(id)


def _in_use(id: str, digest: str | None) -> Session:
    """Each browser holds on to its own, so however many there are, none loads it twice."""
    key = default_path(), id, digest
    held = _loaded[key] = _loaded.get(key) or _session(id, digest)
    if st.runtime.exists():
        st.session_state["in_use"] = held
    return held


@st.cache_resource(max_entries=6, show_spinner="Loading the session…")
def _session(id: str, digest: str | None) -> Session:
    _garbage.append(None)
    store = Store()
    loaded = store.load(id)
    use_sizes(loaded, store.sizes(loaded))
    return loaded


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs=_BY_IDENTITY)
def _supplied(session: Session, model: str | None, tool_tokens: int | None) -> Session:
    return TuningOptions(model=model, tool_tokens=tool_tokens).applied_to(session)


@st.cache_resource(max_entries=4, show_spinner="Measuring the sessions…")
def _peaks(ids: list[str], options: TuningOptions, edition: object) -> list[int]:
    amended = map(options.applied_to, sessions(ids))
    return [Listing.of(one, measure(one)).peak_tokens for one in amended]
