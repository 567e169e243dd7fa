"""The store's interface."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from itertools import chain, islice, starmap
from typing import Any

from ctxreplay.model import InputError, Session
from ctxreplay.store import files, rows, searching
from ctxreplay.store.actor import Actor
from ctxreplay.store.audit import AuditLog
from ctxreplay.store.database import Database
from ctxreplay.store.importing import ImportBatch, Imported, measure_with
from ctxreplay.store.listing import Listing, SessionFilter
from ctxreplay.store.side_tables import (
    Marks,
    ModelResults,
    Probes,
    Reviews,
    SavedPolicies,
    StoreSettings,
)
from ctxreplay.tokens.counter import TokenCounter
from ctxreplay.tokens.sizes import Sizes

_LOADED_AT_ONCE = 50


class Store:
    """A library of sessions in one DuckDB file: importing, listing and loading them."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, via: str = "", actor: Actor | None = None
    ) -> None:
        """`via` and `actor` tell the audit log how the store was reached, and by whom."""
        self.database, self.actor = Database(path), actor or Actor.of_this_process()
        self.settings = StoreSettings(self.database)
        self.audit = AuditLog(files.beside(self.database.path, "audit.jsonl"), via, self.actor)
        self.results = ModelResults(self.database)
        self.policies = SavedPolicies(self.database, self.audit)
        self.marks, self.reviews = Marks(self.database), Reviews(self.database)
        self.probes = Probes(self.database)

    def acting_as(self, actor: Actor) -> "Store":
        return Store(self.database.path, self.audit.via, actor)

    def add(
        self, sessions: Sequence[Session], progress: Callable[[float], object] | None = None
    ) -> list[Imported]:
        """Imports one file's sessions in one transaction."""
        return self.add_files([sessions], progress)[0]

    def add_files(
        self, groups: Sequence[Sequence[Session]], progress: Callable[[float], object] | None = None
    ) -> list[list[Imported]]:
        """Several files' sessions, as if one file after the other, but in one transaction."""
        batch, sizes = ImportBatch(list(chain(*groups)), progress), list(map(len, groups))
        with self.database.writing() as connection:
            imported = batch.write(connection, sizes)
        self.log_imports(imported)
        each = iter(imported)
        return [list(islice(each, size)) for size in sizes]

    def log_imports(self, imported: Sequence[Imported]) -> None:
        """In the audit log, once the transaction is through."""
        for outcome in ("added", "replaced"):
            if ids := [one.id for one in imported if one.outcome == outcome]:
                self.audit.record("import", ids, outcome)

    def listings(self, search: str = "", *others: str) -> list[Listing]:
        """The latest import first. A search looks in ids, titles, tags, names and every message."""
        columns = ", ".join(f'"{field.name}"' for field in fields(Listing))
        matching, words = searching.with_words((search, *others))
        found = (self.database.scanned if words else self.database.rows)(
            f"SELECT {columns} FROM sessions WHERE {matching} ORDER BY imported DESC, rowid", words
        )
        dated: Iterator[Any] = ((*row, rows.loaded_time(started)) for *row, started in found)
        return list(starmap(Listing, dated))

    def matching(self, wanted: SessionFilter) -> list[str]:
        """The ids of the sessions that pass, the latest import first."""
        query = """SELECT id FROM sessions
            WHERE ($1::VARCHAR IS NULL OR list_contains(tags, $1))
              AND ($2::VARCHAR IS NULL OR model = $2) AND ($3::VARCHAR IS NULL OR source = $3)
              AND ($4::DATE IS NULL OR started::DATE >= $4)
              AND ($5::DATE IS NULL OR started::DATE <= $5)
            ORDER BY imported DESC, rowid"""
        return [id for (id,) in self.database.rows(query, list(vars(wanted).values()))]

    def first_notes(self, ids: Sequence[str]) -> dict[str, str]:
        """The first note from reading of each of these sessions that has any."""
        query = """SELECT id, notes[1] FROM sessions
            WHERE len(notes) > 0 AND id IN (SELECT unnest(?)) ORDER BY imported DESC, rowid"""
        return dict(self.database.rows(query, [list(ids)]))

    def load(self, id: str) -> Session:
        for session in self.stream([id]):
            return session
        raise not_stored(id)

    def edition(self) -> object:
        """It changes when a session comes, goes or is replaced, and for no other write."""
        query = "SELECT count(*), bit_xor(hash(id, digest, imported)) FROM sessions"
        return str(self.database.path), self.database.rows(query)

    def digest(self, id: str) -> str | None:
        """It changes when the session is replaced."""
        found = self.database.rows("SELECT digest FROM sessions WHERE id = ?", [id])
        return found[0][0] if found else None

    def stream(self, ids: Sequence[str]) -> Iterator[Session]:
        """These sessions in order, a few in memory at a time. Any that are gone are left out."""
        for start in range(0, len(ids) if self.database.exists else 0, _LOADED_AT_ONCE):
            with self.database.reading() as connection:
                loaded = rows.load_sessions(connection, ids[start : start + _LOADED_AT_ONCE])
            yield from loaded

    def earlier(self, session: Session) -> list[Session]:
        """The same user's sessions that began before this one, oldest first."""
        if not session.user_id or not (started := rows.stored_time(session.started)):
            return []
        query = "SELECT id FROM sessions WHERE user_id = ? AND started < ? ORDER BY started, id"
        found = self.database.rows(query, [session.user_id, started])
        return list(self.stream([id for (id,) in found]))

    def relatives(self, session: Session) -> list[Session]:
        """Its stored parent, and the sessions that it started, with theirs."""
        query = "SELECT id FROM sessions WHERE parent IN (SELECT unnest(?)) AND format = ?"
        ids, latest = {session.id: None}, [session.id]
        while latest:
            found = self.database.rows(query, [latest, session.format])
            latest = [id for (id,) in found if id not in ids]
            ids |= dict.fromkeys(latest)
        return list(self.stream([*filter(None, [session.parent]), *list(ids)[1:]]))

    def sizes(self, session: Session) -> Sizes:
        """A session's sizes, from the counts kept at import if the tokenizer is the same."""
        name = TokenCounter.for_model(session.model).tokenizer.name
        kept = self.database.rows(
            """SELECT text, tokens FROM token_counts JOIN texts USING (hash)
               WHERE tokenizer = ? AND hash IN (SELECT text FROM blocks WHERE session = ?)""",
            [name, session.id],
        )
        return measure_with(session, defaultdict(dict, {name: dict(kept)}))


def not_stored(id: str | None) -> InputError:
    return InputError(f"No stored session has the id {id!r}; `ctxreplay sessions` lists them.")
