"""Working out the stored cost, findings and sizes that the library's screens sum up."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ctxreplay.analysis.billing.bill import billed
from ctxreplay.analysis.cost import Cost
from ctxreplay.analysis.findings import Evidence, find
from ctxreplay.analysis.needs.detect import find_needs
from ctxreplay.engine.replay import Replay
from ctxreplay.engine.services import OFFLINE, Services
from ctxreplay.model import Kind, Review, Session
from ctxreplay.policies.files import preset
from ctxreplay.store import Store
from ctxreplay.store.session_stats import SessionStats, StatsTable
from ctxreplay.tokens.prices import price_version
from ctxreplay.tokens.tokenizer import vocabularies_at_hand

_SAVED_AT_ONCE = 250


class Amendment(NamedTuple):
    """What a user supplies for logs that lack it, such as the model."""

    description: str
    apply: Callable[[Session], Session]


def stats_table(store: Store, amend: Amendment | None = None) -> StatsTable:
    """The store's figures under the present prices, rules, vocabularies and probes."""
    version = f"{rules_version()}{price_version()}{len(store.probes.all())};"
    variant = hashlib.blake2s(amend.description.encode()).hexdigest() if amend else ""
    return StatsTable(store.database, version, variant)


def update_stats(
    store: Store,
    ids: Sequence[str],
    progress: Callable[[float], object] | None = None,
    amend: Amendment | None = None,
) -> bool:
    """Works out the figures that are missing or stale. Returns whether there were any."""
    table = stats_table(store, amend)
    if not (missing := list(versions := table.missing(ids))):
        return False
    reviews, services = store.reviews.all(), Services(probes=cache(store.probes.all))
    for start in range(0, len(missing), _SAVED_AT_ONCE):
        stats = []
        logged = store.stream(missing[start : start + _SAVED_AT_ONCE])
        for session in map(amend.apply, logged) if amend else logged:
            parent = _parent(store, session)
            stats.append(session_stats(session, parent, reviews.get(session.id, ()), services))
            if progress:
                progress((start + len(stats)) / len(missing))
        table.keep(stats, versions)
    return True


def rules_version() -> str:
    return _source_digest() + str(vocabularies_at_hand())


@cache
def _source_digest() -> str:
    """A digest of the package's source, so that nobody has to remember to raise a number."""
    files = sorted(Path(__file__).parents[1].rglob("*"))
    rules = (file.read_bytes() for file in files if file.suffix in (".py", ".toml"))
    return hashlib.blake2s(b"".join(rules)).hexdigest()


def session_stats(
    session: Session,
    parent: Sequence[Session] = (),
    reviews: Sequence[Review] = (),
    services: Services = OFFLINE,
) -> SessionStats:
    """A session's figures as recorded, but for the bill of turns copied from its parent."""
    replay = Replay(session, preset("as-recorded"), services)
    seen = Evidence(replay, find_needs(replay, reviews=reviews), Cost(replay), parent, reviews)
    bill = billed(session, parent)
    is_billed = any(turn.usage for turn in session.turns)
    tokens: Counter[str] = Counter()
    for at, sent in seen.sent.items():
        if (block := session.blocks[at]).tool and block.kind is not Kind.TOOL_DEFINITION:
            tokens[block.tool] += sent
    calls = Counter(block.tool for block in session.blocks if block.kind is Kind.TOOL_CALL)
    sizes = replay.sections | {
        "unlogged": replay.bands,
        "whole prompt": replay.tokens,
    }
    return SessionStats(
        session.id,
        (bill.input_cost if bill else 0) if is_billed else seen.cost.dollars,
        is_billed,
        [finding.code for finding in find(seen)],
        [{"section": str(name), "tokens": held.tolist()} for name, held in sizes.items()],
        [
            {"tool": tool, "calls": calls[tool], "tokens": n, "dollars": seen.cost.of_tokens(n)}
            for tool, n in tokens.items()
        ],
    )


def _parent(store: Store, session: Session) -> list[Session]:
    return list(store.stream([session.parent])) if session.parent else []
