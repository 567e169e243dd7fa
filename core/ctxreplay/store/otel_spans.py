"""Storing spans and log records that arrive a few at a time, and rebuilding their sessions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pydantic import TypeAdapter

from ctxreplay.model import InputError, Session
from ctxreplay.readers.traces import Span, read_spans, session_ids
from ctxreplay.readers.traces.arriving import ArrivingSpans
from ctxreplay.readers.traces.attributes import new_node
from ctxreplay.readers.traces.otel import joining_texts
from ctxreplay.store import erasure, rows, versions
from ctxreplay.store.database import Connection, Database
from ctxreplay.store.growing import StoredVersion, write_later_states
from ctxreplay.store.importing import ImportBatch
from ctxreplay.store.store import Store

ARRIVING = ArrivingSpans()
"""It holds the text of sessions, so whoever learns of an erasure makes it forget."""
_SPAN = TypeAdapter(Span)
_RELATED = """FROM spans WHERE conversation IN (
    SELECT unnest($2) UNION SELECT conversation FROM spans WHERE trace_id IN (SELECT unnest($1))
)"""
_MOST_AKIN = 20
_DOOMED = ""
"""Erasure goes by session, and no session has this id."""


@dataclass
class Receipt:
    """What a sender should hear about its spans."""

    rejected: list[tuple[str, Span]] = field(default_factory=list)
    """Each with its cause."""
    silent_calls: int = 0
    """Model calls that were stored, and have no messages so far."""


@dataclass
class _Unreadable(Exception):
    """Once stored, a span that cannot be read would stop its conversation for good."""

    cause: str
    hashes: list[bytes]


def add_spans(store: Store, spans: Sequence[Span]) -> Receipt:
    """Stores the spans and their sessions in one transaction.

    It raises `InputError` if the store cannot be used.
    """
    return add_requests(store, [spans])[0]


def add_requests(store: Store, requests: Sequence[Sequence[Span]]) -> list[Receipt]:
    """The same for several senders' spans. They share a transaction unless some are faulty."""
    receipts = [Receipt() for _ in requests]
    each = [_as_stored(spans, receipt) for spans, receipt in zip(requests, receipts, strict=True)]
    arrived = {hash: held for one in each for hash, held in one.items()}
    while arrived:
        try:
            if (silent := _add(store, arrived)) is None:
                continue
        except _Unreadable as fault:
            if len(requests) > 1:
                return [add_spans(store, spans) for spans in requests]
            receipts[0].rejected += ((fault.cause, arrived.pop(hash)[1]) for hash in fault.hashes)
        else:
            for one, receipt in zip(each, receipts, strict=True):
                own = {(span.trace_id, span.id) for _, span in one.values()}
                receipt.silent_calls = len(own & silent)
            break
    return receipts


def _as_stored(spans: Sequence[Span], receipt: Receipt) -> dict[bytes, tuple[str, Span]]:
    arrived = {}
    for span in spans:
        try:
            text = _SPAN.dump_json(span).decode()
            arrived[rows.text_hash(text)] = text, _SPAN.validate_json(text)
        except ValueError:
            receipt.rejected.append(("it is nested too deeply, or holds half a character", span))
    return arrived


def _add(store: Store, arrived: dict[bytes, tuple[str, Span]]) -> set[tuple[str, str]] | None:
    """Returns the silent calls among the new spans; None if another writer came between."""
    spans = [span for _, span in arrived.values()]
    named = {id for span in spans for id in session_ids([span]).values()}
    about = [list({span.trace_id for span in spans}), [*named, *_akin(store.database, spans)]]
    # In order of arrival, since messages that were logged at one instant have no other.
    query = f"SELECT hash, trace_id, session, digest, conversation {_RELATED} ORDER BY rowid"
    held = store.database.rows(query, about)
    known = dict.fromkeys(hash for hash, *_ in held)
    if not (new := {hash: span for hash, (_, span) in arrived.items() if hash not in known}):
        return set()

    def load(hashes: Collection[bytes]) -> dict[bytes, Span]:
        query = "SELECT hash, span FROM spans WHERE hash IN (SELECT unnest(?))"
        old = [hash for hash in hashes if hash not in new]
        texts = store.database.rows(query, [old]) if old else []
        own = {hash: new[hash] for hash in hashes if hash in new}
        return own | {hash: _SPAN.validate_json(text) for hash, text in texts}

    try:
        read = ARRIVING.read([*known, *new], {name for *_, name in held}, load)
    except InputError as error:
        if error.__cause__:  # the store's own
            raise
        faulty = [hash for hash, span in new.items() if not _is_readable(span)]
        raise _Unreadable(str(error), faulty or list(new)) from None
    sessions, conversations, batch = read.sessions, read.ids, ImportBatch(read.sessions)
    built = {session.id for session in sessions}
    heirs = {
        # A session that only loses a trace to another keeps its marks.
        StoredVersion(session, digest): former if former in built else heir
        for _, trace, session, digest, former in held
        if session and (heir := conversations.get(trace, "")) in built
    }
    now = rows.stored_time(datetime.now(UTC))
    incoming = [
        {"trace_id": span.trace_id, "hash": hash, "span": arrived[hash][0], "received": now}
        | {"conversation": conversations[span.trace_id], "user_id": new_node(span, "other").user_id}
        for hash, span in new.items()
    ]
    with store.database.writing(is_frequent=True) as connection:
        hashes = connection.execute(f"SELECT hash {_RELATED}", about).fetchall()
        if {hash for (hash,) in hashes} != known.keys():
            return None
        imported = write_later_states(batch, connection, heirs)
        rows.insert(connection, "spans", incoming)
        stored = {
            session.id: (one.id, session) for session, one in zip(sessions, imported, strict=True)
        }
        _label(connection, conversations, stored)
    store.log_imports(imported)
    return read.silent_calls & {(span.trace_id, span.id) for span in new.values()}


def _akin(database: Database, spans: Sequence[Span]) -> set[str]:
    """The latest conversations with no id that hold a reply that these spans also hold."""
    try:
        hashes = list(map(rows.text_hash, joining_texts(spans)))
    except (InputError, UnicodeError):  # which reading them will report
        return set()
    query = f"""SELECT conversation FROM spans WHERE conversation = trace_id AND session IN (
        SELECT session FROM blocks WHERE role = 'assistant' AND text IN (SELECT unnest(?))
    ) GROUP BY 1 ORDER BY max(received) DESC LIMIT {_MOST_AKIN}"""
    return {name for (name,) in database.rows(query, [hashes])} if hashes else set()


def _label(
    connection: Connection, conversations: dict[str, str], stored: dict[str, tuple[str, Session]]
) -> None:
    """Gives each span its conversation and its session, by which it is found and deleted."""
    labels = {name: (id, versions.digest(session)) for name, (id, session) in stored.items()}
    table = [
        (trace, name, *labels.get(name, (None, None))) for trace, name in conversations.items()
    ]
    connection.execute(
        """UPDATE spans SET conversation = new.conversation,
               session = coalesce(new.session, spans.session),
               digest = coalesce(new.digest, spans.digest)
           FROM (SELECT unnest(?) AS trace_id, unnest(?) AS conversation,
                        unnest(?::VARCHAR[]) AS session, unnest(?::VARCHAR[]) AS digest) AS new
           WHERE spans.trace_id = new.trace_id""",
        [list(column) for column in zip(*table, strict=True)],
    )


def _is_readable(span: Span) -> bool:
    try:
        read_spans([span])
    except InputError:
        return False
    return True


def stray_users(database: Database) -> list[str]:
    query = "SELECT DISTINCT user_id FROM spans WHERE session IS NULL AND user_id IS NOT NULL"
    return [user for (user,) in database.rows(query)]


def erase_strays_of(database: Database, stray_users: Sequence[str]) -> None:
    _erase_strays(database, "bool_or(list_contains(?, user_id))", list(stray_users))


def erase_idle_strays(database: Database, since: datetime) -> None:
    _erase_strays(database, "max(received) < ?", rows.stored_time(since))


def _erase_strays(database: Database, condition: str, value: object) -> None:
    chosen = f"""coalesce(session, '{_DOOMED}') = '{_DOOMED}' AND conversation IN
                 (SELECT conversation FROM spans GROUP BY conversation HAVING {condition})"""
    if database.rows(f"SELECT 1 FROM spans WHERE {chosen} LIMIT 1", [value]):
        with database.writing() as connection:
            connection.execute(f"UPDATE spans SET session = '{_DOOMED}' WHERE {chosen}", [value])
        erasure.erase(database, [_DOOMED])
