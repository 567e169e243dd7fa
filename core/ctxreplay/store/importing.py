"""Writing files' sessions: each is new, a longer version of a stored one, or held already."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count, islice

from ctxreplay.model import Session
from ctxreplay.model.session import MADE_ID
from ctxreplay.store import rows
from ctxreplay.store.database import Connection
from ctxreplay.store.listing import Listing
from ctxreplay.store.versions import SPOKEN, Outcome, SpokenTexts, as_version, digest, spoken
from ctxreplay.text.phrases import listed
from ctxreplay.tokens.counter import TokenCounter
from ctxreplay.tokens.sizes import Sizes, measure

_FEW_NAMESAKES = 4
_SESSIONS_AT_ONCE = 2000


@dataclass(frozen=True)
class Imported:
    """What an import did with one session."""

    id: str
    """The id in the store, which has a suffix if another session had the log's id."""
    outcome: Outcome


def kept_beside(sessions: Sequence[Session], imported: Sequence[Imported]) -> str:
    """A sentence on those that did not get their log's id; empty if all did."""
    pairs = zip(sessions, imported, strict=True)
    named = ((one, session.id) for session, one in pairs if not MADE_ID.fullmatch(session.id))
    ids = [one.id for one, id in named if one.outcome == "added" and one.id != id]
    said = f"A stored session has the same id but other messages, so both are kept: {listed(ids)}."
    return said if ids else ""


class ImportBatch:
    """Decides where each incoming session goes, then writes them together."""

    def __init__(
        self, sessions: Sequence[Session], progress: Callable[[float], object] | None = None
    ) -> None:
        """Counts their tokens. That is the slow part, and is done before the store is locked."""
        self.log_ids = [session.id for session in sessions]
        self._counts: dict[str, dict[str, int]] = defaultdict(dict)
        self._listed = []
        for done, session in enumerate(sessions, 1):
            self._listed.append((session, Listing.of(session, measure_with(session, self._counts))))
            if progress:
                progress(done / len(sessions))

    def write(self, connection: Connection, files: Sequence[int] = ()) -> list[Imported]:
        """`files` gives the number of sessions from each, if they are not all from one."""
        self._connection, self._stored = connection, set[str]()
        self._namesakes: dict[str, dict[str, str]] = defaultdict(dict)
        """For each id of a log, the sessions that have it: their digests, by their stored ids."""
        # An export has the id in the store where a log has its own.
        query = r"""SELECT log_id, id, digest FROM sessions WHERE log_id IN (SELECT unnest($1))
            OR id IN (SELECT unnest($1)) OR regexp_replace(id, '~\d+$', '') IN (SELECT unnest($1))
            ORDER BY rowid"""
        self._by_digest: dict[tuple[str, str], str] = {}
        for log_id, id, held in connection.execute(query, [list(set(self.log_ids))]).fetchall():
            self._stored.add(id)
            for name in (log_id, id):
                self._namesakes[name][id], self._by_digest[name, held] = held, id
        self._spoken: dict[str, SpokenTexts] = {}
        self._suffixes: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._pending: dict[str, tuple[Session, rows.DatabaseRow]] = {}
        imported, waiting = list[Imported](), iter(self._listed)
        for size in files or [len(self._listed)]:
            self._of_this_file: set[str] = set()
            placed = [(one.id, self._place(one, listing)) for one, listing in islice(waiting, size)]
            stored_ids = {log_id: one.id for log_id, one in placed}
            for row in (
                self._pending[one.id][1] for _, one in placed if one.outcome != "unchanged"
            ):
                row["parent"] = stored_ids.get(row["parent"], row["parent"])
            imported += (one for _, one in placed)
        rows.delete_sessions(connection, list(self._stored.intersection(self._pending)))
        pending, now = list(self._pending.values()), rows.stored_time(datetime.now(UTC))
        for start in range(0, len(pending), _SESSIONS_AT_ONCE):
            self._insert(pending[start : start + _SESSIONS_AT_ONCE], now)
        return imported

    def _place(self, session: Session, listing: Listing) -> Imported:
        name, own, user = session.id, digest(session), session.user_id
        same = self._by_digest.get((name, own))
        if same and same not in self._of_this_file and self._namesakes[name][same] == own:
            return Imported(same, "unchanged")
        for held in self._candidates(session):
            if outcome := as_version(session, held):
                # An updated ticket stays its customer's if the new export names none.
                imported, user = Imported(held.id, outcome), user or held.user_id
                break
        else:
            ids = (name if n == 1 else f"{name}~{n}" for n in self._suffixes[name])
            free = (id for id in ids if id not in self._stored and id not in self._pending)
            imported = Imported(next(free), "added")
        if imported.outcome != "unchanged":
            stored = replace(session, id=imported.id, user_id=user)
            row = vars(listing) | rows.session_row(stored)
            row["started"] = rows.stored_time(listing.started)
            self._pending[stored.id] = stored, row | {"log_id": name, "digest": own}
            self._of_this_file.add(stored.id)
            self._namesakes[name][stored.id], self._by_digest[name, own] = own, stored.id
            if name in self._spoken:
                self._spoken[name].add(stored.id, spoken(session))
        return imported

    def _candidates(self, session: Session) -> Iterator[Session]:
        """The namesakes that it may be a version of."""
        ids: Collection[str] = self._namesakes[session.id]
        if len(ids) > _FEW_NAMESAKES:
            related = self._texts_of(session.id).related(spoken(session))
            ids = sorted(related, key=lambda id: (len(id), id))
        for id in (id for id in ids if id not in self._of_this_file):
            if id in self._pending:
                yield self._pending[id][0]
            else:
                yield from rows.load_sessions(self._connection, [id])

    def _texts_of(self, name: str) -> SpokenTexts:
        if name not in self._spoken:
            self._spoken[name] = texts = SpokenTexts()
            incoming = [spoken(session) for session, _ in self._listed if session.id == name]
            # Only one that says nothing besides these, or as much of them as one does.
            query = """SELECT session, list(text) FROM (
                    SELECT DISTINCT session, text, text IN (SELECT unnest($3)) AS is_shared
                    FROM blocks WHERE session IN (SELECT unnest($2)) AND list_contains($1, kind)
                ) GROUP BY session HAVING bool_and(is_shared) OR count_if(is_shared) >= $4"""
            asked = [list(map(str, SPOKEN)), list(self._namesakes[name])]
            shared = [list(frozenset().union(*incoming)), min(map(len, incoming))]
            stored = dict(self._connection.execute(query, [*asked, *shared]).fetchall())
            for id in self._namesakes[name]:
                if id in self._pending or id in stored:
                    texts.add(
                        id, spoken(self._pending[id][0]) if id in self._pending else stored[id]
                    )
        return self._spoken[name]

    def _insert(self, pending: list[tuple[Session, rows.DatabaseRow]], now: object) -> None:
        connection, sessions = self._connection, [session for session, _ in pending]
        texts: dict[str, bytes] = {}
        rows.insert(connection, "blocks", [r for s in sessions for r in rows.block_rows(s, texts)])
        rows.insert(connection, "turns", [row for s in sessions for row in rows.turn_rows(s)])
        rows.insert(connection, "sessions", [row | {"imported": now} for _, row in pending])
        distinct = [{"hash": hash, "text": text} for text, hash in texts.items()]
        rows.insert(connection, "texts", distinct, key=["hash"])
        counted = [
            {"hash": hash, "tokenizer": name, "tokens": known[text]}
            for name, known in self._counts.items()
            for text, hash in texts.items()
            if text in known
        ]
        rows.insert(connection, "token_counts", counted, key=["hash", "tokenizer"])


def measure_with(session: Session, counts: dict[str, dict[str, int]]) -> Sizes:
    counter = TokenCounter.for_model(session.model)
    remembering = counter.tokenizer.remembering(counts[counter.tokenizer.name])
    sizes = measure(session, replace(counter, tokenizer=remembering))
    sizes.counter = counter
    return sizes
