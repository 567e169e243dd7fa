"""Erasing sessions from the store's file for good, for `privacy.export_delete`.

DELETE, CHECKPOINT and VACUUM all leave the text in a DuckDB file, so what stays is copied into a
new one.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from ctxreplay.store import rows
from ctxreplay.store.database import DRAFT, Connection, Database

_STAYS = "NOT IN (SELECT id FROM doomed)"
_IS_USED = f"hash IN (SELECT text FROM {DRAFT}.blocks UNION SELECT data FROM {DRAFT}.blocks)"
_TOMBSTONE = "'erased ' || left(md5({}), 6)"
"""Too short to tell which id it was, since an id can be a phone number."""
_TOMBSTONE_SECONDS = 7 * 24 * 3600


def erase(database: Database, ids: Sequence[str]) -> None:
    """From every table with a `session` column, and with them all texts that no block uses."""

    def fill(connection: Connection) -> None:
        connection.execute("CREATE TEMP TABLE doomed AS SELECT unnest(?::VARCHAR[]) id", [ids])
        kept = dict.fromkeys(table_names(connection), "true")
        kept |= dict.fromkeys(
            table_names(connection, "session"), f"coalesce(session {_STAYS}, true)"
        )
        kept["sessions"] = f"id {_STAYS} ORDER BY rowid"
        for table in ("texts", "token_counts"):  # last, when it is known which blocks stay
            del kept[table]
            kept[table] = _IS_USED
        for table, condition in kept.items():
            connection.execute(f'INSERT INTO {DRAFT}."{table}" FROM "{table}" WHERE {condition}')
        connection.execute(
            f"""DELETE FROM {DRAFT}.settings WHERE name = 'erasure'
                OR starts_with(name, 'erased ') AND try_cast(value AS DOUBLE) < ?""",
            [time.time() - _TOMBSTONE_SECONDS],
        )
        connection.execute(
            f"""INSERT INTO {DRAFT}.settings SELECT 'erasure', uuid()::VARCHAR
                UNION ALL SELECT {_TOMBSTONE.format("id")}, ? FROM doomed""",
            [str(time.time())],
        )

    database.rewrite(fill)


def was_erased(connection: Connection, id: str, since: float) -> bool:
    """Whether work that began then is about a session which has been deleted meanwhile."""
    query = f"""FROM settings WHERE name = {_TOMBSTONE.format("$1")}
                AND try_cast(value AS DOUBLE) >= $2 AND $1 NOT IN (SELECT id FROM sessions)"""
    return bool(connection.execute(query, [id, since]).fetchall())


def holds(database: Database, id: str) -> bool:
    """Replaying a log file can leave summaries under an id that no stored session has."""
    if not database.exists:
        return False
    with database.reading() as connection:
        others = (f'SELECT session FROM "{table}"' for table in table_names(connection, "session"))
        ids = " UNION ALL ".join(("SELECT id FROM sessions", *others))
        return bool(connection.execute(f"FROM ({ids}) WHERE id = ? LIMIT 1", [id]).fetchall())


def with_descendants(database: Database, ids: Sequence[str]) -> tuple[str, ...]:
    """Two logs can share an id, so another end user's session is never taken for a child."""
    children = defaultdict(list)
    for parent, child in database.rows(
        """SELECT p.id, c.id FROM sessions p JOIN sessions c ON c.parent = p.id
           WHERE coalesce(c.user_id = p.user_id, true)
           UNION SELECT p.id, c.id FROM sessions p JOIN sessions c ON c.parent = p.log_id
           WHERE c.user_id = p.user_id ORDER BY 2"""
    ):
        children[parent].append(child)
    family = list(ids)
    for id in family:
        family += children.pop(id, ())
    return tuple(dict.fromkeys(family))


def imported_before(database: Database, when: datetime) -> list[str]:
    query = "SELECT id FROM sessions WHERE imported < ? ORDER BY rowid"
    return [id for (id,) in database.rows(query, [rows.stored_time(when)])]


def table_names(connection: Connection, with_column: str | None = None) -> list[str]:
    query = """SELECT DISTINCT table_name FROM duckdb_columns()
               WHERE database_name = current_database() AND NOT internal
               AND column_name = coalesce(?, column_name) ORDER BY 1"""
    return [name for (name,) in connection.execute(query, [with_column]).fetchall()]
