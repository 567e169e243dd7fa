"""Writing one file's sessions: each is new, a longer version of a stored one, or held already."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count
from operator import attrgetter
from typing import Literal

from ctxreplay.model import Block, Kind, Session
from ctxreplay.store import rows
from ctxreplay.store.database import Connection
from ctxreplay.store.listing import Listing
from ctxreplay.tokens.counter import TokenCounter
from ctxreplay.tokens.sizes import Sizes, measure

Outcome = Literal["added", "replaced", "unchanged"]
_SPOKEN = (Kind.USER, Kind.ASSISTANT, Kind.TOOL_CALL)


@dataclass(frozen=True)
class Imported:
    """What an import did with one session."""

    id: str
    """The id in the store, which has a suffix if another session had the log's id."""
    outcome: Outcome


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

    def write(self, connection: Connection) -> list[Imported]:
        self._connection = connection
        self._taken = {id for (id,) in connection.execute("SELECT id FROM sessions").fetchall()}
        self._namesakes: dict[str, dict[str, str]] = defaultdict(dict)
        # An export has the id in the store where a log has its own.
        query = """SELECT * FROM (SELECT unnest([log_id, id]) AS name, digest, id FROM sessions)
                   WHERE name IN (SELECT unnest(?))"""
        for log_id, held, id in connection.execute(query, [self.log_ids]).fetchall():
            self._namesakes[log_id][held] = id
        self._pending: dict[str, tuple[Session, rows.DatabaseRow]] = {}
        imported = [self._place(session, listing) for session, listing in self._listed]
        if self._pending:
            self._insert({id: one.id for id, one in zip(self.log_ids, imported, strict=True)})
        return imported

    def _place(self, session: Session, listing: Listing) -> Imported:
        own, namesakes = digest(session), self._namesakes[session.id]
        if own in namesakes:
            return Imported(namesakes[own], "unchanged")
        imported = self._version_of(session, list(namesakes.values()))
        if imported is None:
            ids = (session.id if n == 1 else f"{session.id}~{n}" for n in count(1))
            imported = Imported(next(id for id in ids if id not in self._taken), "added")
        if imported.outcome != "unchanged":
            self._taken.add(imported.id)
            stored = replace(session, id=imported.id)
            row = vars(listing) | rows.session_row(stored)
            row["started"] = rows.stored_time(listing.started)
            self._pending[imported.id] = stored, row | {"log_id": session.id, "digest": own}
        return imported

    def _version_of(self, session: Session, ids: list[str]) -> Imported | None:
        for id in ids:
            held = None if id in self._pending else rows.load_session(self._connection, id)
            if held and digest(held) == digest(session):  # an earlier release's digest differs
                return Imported(id, "unchanged")
            if held and _goes_on_from(session, held):
                return Imported(id, "replaced")
            if held and _goes_on_from(held, session):
                return Imported(id, "unchanged")
        return None

    def _insert(self, stored_ids: dict[str, str]) -> None:
        connection, now = self._connection, rows.stored_time(datetime.now(UTC))
        rows.delete_sessions(connection, list(self._pending))
        texts: dict[str, bytes] = {}
        sessions = [session for session, _ in self._pending.values()]
        rows.insert(connection, "blocks", [r for s in sessions for r in rows.block_rows(s, texts)])
        rows.insert(connection, "turns", [row for s in sessions for row in rows.turn_rows(s)])
        heads = [
            row | {"imported": now, "parent": stored_ids.get(row["parent"], row["parent"])}
            for _, row in self._pending.values()
        ]
        rows.insert(connection, "sessions", heads)
        distinct = [{"hash": hash, "text": text} for text, hash in texts.items()]
        rows.insert(connection, "texts", distinct, key=["hash"])
        counted = [
            {"hash": texts[text], "tokenizer": name, "tokens": tokens}
            for name, known in self._counts.items()
            for text, tokens in known.items()
            if text in texts
        ]
        rows.insert(connection, "token_counts", counted, key=["hash", "tokenizer"])


def digest(session: Session) -> str:
    """Equal for the same session, whichever file it came in and wherever in it."""
    facts = attrgetter("title", "user_id", "tags", "model", "window", "turns", "side_calls")(
        session
    )
    content = [_content(block) for block in session.blocks]
    return hashlib.blake2b(repr((facts, content)).encode(), digest_size=16).hexdigest()


def _goes_on_from(later: Session, earlier: Session) -> bool:
    """Whether `later` holds all that `earlier` does, as a log does when it has grown."""
    if later.user_id != earlier.user_id or not set(earlier.tags) <= set(later.tags):
        return False
    if _has_same_calls(later, earlier):
        return True
    # The last reply may have been half written, and what follows it may still change places.
    settled = max((stop for _, stop in earlier.turns[-1].prompt), default=0)
    old, new = ([_content(block) for block in s.blocks] for s in (earlier, later))
    if old[:settled] != new[:settled] or not set(old[settled:]) <= set(new[settled:]):
        return False
    return len(later.turns) >= len(earlier.turns) and all(
        not one.usage or (other.usage and one.usage.prompt_tokens == other.usage.prompt_tokens)
        for one, other in zip(earlier.turns, later.turns, strict=False)
    )


def _has_same_calls(later: Session, earlier: Session) -> bool:
    """A better reader may find more in a log, or size its prompts otherwise. It is the same log."""
    if not all(turn.id for turn in earlier.turns):
        return False
    old, new = (
        {turn.id for turn in one.turns}
        | {turn.number for turn in one.turns if turn.usage}
        | {_content(block) for block in one.blocks if block.kind in _SPOKEN}
        for one in (earlier, later)
    )
    return old <= new and len(later.blocks) >= len(earlier.blocks)


def _content(block: Block) -> tuple[object, ...]:
    return block.kind, block.text, block.data, block.tool, block.time


def measure_with(session: Session, counts: dict[str, dict[str, int]]) -> Sizes:
    counter = TokenCounter.for_model(session.model)
    remembering = counter.tokenizer.remembering(counts[counter.tokenizer.name])
    sizes = measure(session, replace(counter, tokenizer=remembering))
    sizes.counter = counter
    return sizes
