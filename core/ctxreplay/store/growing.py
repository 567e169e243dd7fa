"""Storing sessions whose source is still being written.

An ordinary import replaces a session only with one that goes on from it. Here the caller knows
that it holds a later state of the same source, so the earlier part and the id may change too.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ctxreplay.model import Session
from ctxreplay.store import rows
from ctxreplay.store.database import Connection, Database
from ctxreplay.store.erasure import table_names
from ctxreplay.store.importing import ImportBatch, Imported
from ctxreplay.store.store import Store
from ctxreplay.store.versions import Outcome, digest

_FORMER_ID = "former-id"


class StoredVersion(NamedTuple):
    """A session's id in the store, and the digest of its content when it was stored."""

    id: str
    digest: str


class SessionSize(NamedTuple):
    """How many turns and blocks a stored session has by now."""

    id: str
    turns: int
    blocks: int


def add_later_states(
    store: Store, sessions: Sequence[Session], heirs: Mapping[StoredVersion, str]
) -> dict[str, tuple[StoredVersion, Outcome]]:
    """`write_later_states` in a transaction of its own. Its results are by log id."""
    batch = ImportBatch(sessions)
    with store.database.writing() as connection:
        imported = write_later_states(batch, connection, heirs)
    store.log_imports(imported)
    pairs = zip(sessions, imported, strict=True)
    return {s.id: (StoredVersion(one.id, digest(s)), one.outcome) for s, one in pairs}


def write_later_states(
    batch: ImportBatch, connection: Connection, heirs: Mapping[StoredVersion, str]
) -> list[Imported]:
    """Imports a batch in place of earlier versions, each given with its successor's log id.

    A version that another import has since made longer is not the caller's to remove.
    """
    query = "SELECT id, digest FROM sessions WHERE id IN (SELECT unnest(?))"
    held = connection.execute(query, [[one.id for one in heirs]]).fetchall() if heirs else []
    gone = {one.id: heirs[one] for one in map(StoredVersion._make, held) if one in heirs}
    rows.delete_sessions(connection, list(gone))
    placed = dict(zip(batch.log_ids, batch.write(connection), strict=True))
    for id, heir in gone.items():
        if placed[heir].outcome == "added":
            placed[heir] = Imported(placed[heir].id, "replaced")
        if placed[heir].id != id:
            _rename(connection, id, placed[heir].id)
    return list(placed.values())


def _rename(connection: Connection, old: str, new: str) -> None:
    """What was kept beside the session follows it, so that it is also deleted with it."""
    for table in set(table_names(connection, "session")) - {"blocks", "turns"}:
        connection.execute(f"UPDATE {table} SET session = ? WHERE session = ?", [new, old])
    rows.insert(connection, "annotations", [{"session": new, "name": _FORMER_ID, "value": old}])


def sizes(database: Database) -> dict[str, SessionSize]:
    """Each session's, under its id and under any id that it had before."""
    found = database.rows(
        """SELECT value, id, turns, blocks, 0 FROM sessions JOIN annotations ON session = id
           WHERE name = ? UNION ALL SELECT id, id, turns, blocks, 1 FROM sessions ORDER BY 5""",
        [_FORMER_ID],
    )
    return {name: SessionSize(*size) for name, *size, _ in found}
