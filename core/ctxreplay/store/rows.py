"""Converting a session to database rows, and back."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from pydantic import TypeAdapter

from ctxreplay.model import (
    Block,
    Clearing,
    Compaction,
    Kind,
    Origin,
    Session,
    SideCall,
    Turn,
    Usage,
)
from ctxreplay.store.database import Connection

DatabaseRow = dict[str, Any]

_SESSION_FIELDS = [f.name for f in fields(Session) if f.name not in ("blocks", "turns")]
_SPAN_FIELDS = ("prompt", "reply", "replaced", "unsent")
_AS_JSON: dict[str, tuple[TypeAdapter[Any], object]] = {
    "usage": (TypeAdapter(Usage), None),
    "compaction": (TypeAdapter(Compaction), None),
    "clearings": (TypeAdapter(tuple[Clearing, ...]), ()),
    "side_calls": (TypeAdapter(tuple[SideCall, ...]), ()),
}
"""The columns that hold JSON, each with its type and with what NULL stands for."""
_schemas: dict[str, Any] = {}
"""They are the same in every store, since one is migrated before it is written."""


def text_hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def stored_time(time: datetime | None) -> datetime | None:
    return time and time.astimezone(UTC).replace(tzinfo=None)


def loaded_time(time: datetime | None) -> datetime | None:
    return time and time.replace(tzinfo=UTC)


def session_row(session: Session) -> DatabaseRow:
    return _packed({name: getattr(session, name) for name in _SESSION_FIELDS})


def block_rows(session: Session, texts: dict[str, bytes]) -> list[DatabaseRow]:
    """Adds the blocks' texts to `texts`, with the hashes that the rows refer to them by."""
    rows = []
    for position, block in enumerate(session.blocks):
        row: DatabaseRow = _as_row(block, session) | {"position": position}
        for name in ("text", "data"):
            if (text := row[name]) is not None:
                row[name] = texts.get(text) or texts.setdefault(text, text_hash(text))
        rows.append(row)
    return rows


def turn_rows(session: Session) -> list[DatabaseRow]:
    return [_packed(_as_row(turn, session)) for turn in session.turns]


def insert(
    connection: Connection, table: str, rows: Sequence[DatabaseRow], key: Sequence[str] = ()
) -> None:
    """Through Arrow, which is many times faster than statements. Skips rows whose key is held."""
    if not rows:
        return
    if table not in _schemas:
        _schemas[table] = pa.table(connection.sql(f"FROM {table} LIMIT 0")).schema
    connection.register("incoming", pa.Table.from_pylist(list(rows), _schemas[table]))
    unless_held = f" ANTI JOIN {table} USING ({', '.join(key)})" if key else ""
    connection.execute(f"INSERT INTO {table} SELECT incoming.* FROM incoming{unless_held}")
    connection.unregister("incoming")


def delete_sessions(connection: Connection, ids: list[str]) -> None:
    """To make way for later versions. Their texts stay, and so does what is kept beside them."""
    for table, column in (("sessions", "id"), ("blocks", "session"), ("turns", "session")):
        if ids:
            connection.execute(f"DELETE FROM {table} WHERE {column} IN (SELECT unnest(?))", [ids])


def load_sessions(connection: Connection, ids: Sequence[str]) -> list[Session]:
    """In the order of `ids`."""
    asked, blocks, turns = "IN (SELECT unnest(?))", defaultdict(list), defaultdict(list)
    for row in select(
        connection,
        f"""WITH own AS MATERIALIZED (FROM blocks WHERE session {asked}),
            held AS MATERIALIZED (FROM texts WHERE hash IN (SELECT unnest([text, data]) FROM own))
            SELECT b.* EXCLUDE (position) REPLACE (t.text AS text, d.text AS data)
            FROM own b JOIN held t ON t.hash = b.text LEFT JOIN held d ON d.hash = b.data
            ORDER BY position""",
        list(ids),
    ):
        blocks[row.pop("session")].append(_block(row))
    for row in select(connection, f"FROM turns WHERE session {asked} ORDER BY number", list(ids)):
        turns[row.pop("session")].append(_turn(row))
    found = {}
    for row in select(connection, f"FROM sessions WHERE id {asked}", list(ids)):
        head, id = _unpacked({name: row[name] for name in _SESSION_FIELDS}), row["id"]
        head |= {"tags": tuple(head["tags"]), "notes": tuple(head["notes"])}
        found[id] = Session(**head, blocks=tuple(blocks[id]), turns=tuple(turns[id]))
    return [found[id] for id in ids if id in found]


def select(connection: Connection, query: str, *parameters: object) -> list[DatabaseRow]:
    result = connection.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def _as_row(item: Block | Turn, session: Session) -> DatabaseRow:
    row = {name: getattr(item, name) for name in item.__dataclass_fields__}
    return row | {"session": session.id, "time": stored_time(item.time)}


def _block(row: DatabaseRow) -> Block:
    row["kind"], row["time"] = Kind(row["kind"]), loaded_time(row["time"])
    row["pixels"] = row["pixels"] and tuple(row["pixels"])
    return Block(**row)


def _turn(row: DatabaseRow) -> Turn:
    row["origin"], row["time"] = Origin(row["origin"]), loaded_time(row["time"])
    row |= {name: tuple(map(tuple, row[name])) for name in _SPAN_FIELDS}
    return Turn(**_unpacked(row))


def _packed(row: DatabaseRow) -> DatabaseRow:
    for name in row.keys() & _AS_JSON.keys():
        held, adapter = row[name], _AS_JSON[name][0]
        row[name] = adapter.dump_json(held, exclude_defaults=True).decode() if held else None
    return row


def _unpacked(row: DatabaseRow) -> DatabaseRow:
    for name in row.keys() & _AS_JSON.keys():
        adapter, empty = _AS_JSON[name]
        row[name] = adapter.validate_json(row[name]) if row[name] else empty
    return row
