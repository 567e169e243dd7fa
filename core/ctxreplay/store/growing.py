"""Sessions whose source is still being written.

An ordinary import replaces a session only with one that goes on from it. Here the caller knows
that it holds a later state of the same source, so the earlier part and the id may change too.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ctxreplay.model import Session
from ctxreplay.store import rows
from ctxreplay.store.database import Connection, Database
from ctxreplay.store.erasure import table_names
from ctxreplay.store.importing import ImportBatch, Imported
from ctxreplay.store.listing import Listing
from ctxreplay.store.store import measure_with

_FORMER_ID = "former-id"


class StoredVersion(NamedTuple):
    """A session as it was stored."""

    id: str
    digest: str


class SessionSize(NamedTuple):
    id: str
    turns: int
    blocks: int


class SessionUpdate:
    """New states of some sessions. Making one is the slow part, and does not hold the store."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self._counts: dict[str, dict[str, int]] = defaultdict(dict)
        self._listed = [(one, Listing.of(one, measure_with(one, self._counts))) for one in sessions]

    def write(self, connection: Connection, heirs: Mapping[StoredVersion, str]) -> list[Imported]:
        """`heirs` gives, for each earlier version, the log's id of the session that succeeds it.

        A version that another import has since made longer is not the caller's to remove.
        """
        query = "SELECT id, digest FROM sessions WHERE id IN (SELECT unnest(?))"
        held = connection.execute(query, [[version.id for version in heirs]]).fetchall()
        gone = {
            id: heirs[StoredVersion(id, digest)] for id, digest in held if (id, digest) in heirs
        }
        rows.delete_sessions(connection, list(gone))
        batch = ImportBatch(connection, [session.id for session, _ in self._listed])
        placed = {session.id: batch.place(session, listing) for session, listing in self._listed}
        batch.write(self._counts)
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
