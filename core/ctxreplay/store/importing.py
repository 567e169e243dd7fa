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
from ctxreplay.model.block import FIXED_KINDS
from ctxreplay.model.session import MADE_ID, TICKET_FORMATS
from ctxreplay.store import rows
from ctxreplay.store.database import Connection
from ctxreplay.store.listing import Listing
from ctxreplay.text.phrases import listed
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


def kept_beside(sessions: Sequence[Session], imported: Sequence[Imported]) -> str:
    """A sentence on those that did not get their log's id; empty if all did."""
    pairs = zip(sessions, imported, strict=True)
    ids = [one.id for session, one in pairs if one.outcome == "added" and one.id != session.id]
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

    def write(self, connection: Connection) -> list[Imported]:
        self._connection = connection
        self._taken = {id for (id,) in connection.execute("SELECT id FROM sessions").fetchall()}
        self._namesakes: dict[str, dict[str, str]] = defaultdict(dict)
        # An export has the id in the store where a log has its own.
        query = """SELECT * FROM (SELECT unnest([log_id, id]) AS name, digest, id FROM sessions)
                   WHERE name IN (SELECT unnest(?))"""
        for log_id, held, id in connection.execute(query, [self.log_ids]).fetchall():
            self._namesakes[log_id][held] = id
        self._users: dict[str, str | None] = {}
        """Of updated tickets, which stay their customer's if the new export names none."""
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
            user = session.user_id or self._users.get(imported.id)
            stored = replace(session, id=imported.id, user_id=user)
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
            if held and _updates(session, held):
                self._users[id] = held.user_id
                return Imported(id, "replaced")
            if held and (_goes_on_from(held, session) or _is_earlier_export(session, held)):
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


def _updates(new: Session, held: Session) -> bool:
    """Whether it is the same ticket, with another status, other speakers or more messages."""
    if not _may_be_one_ticket(new, held):
        return False
    mine, theirs = _words(new), _words(held)
    if _is_within(theirs, mine):
        return True
    # Lines may since have been made private. Were they only missing at the end, it would be older.
    is_corrected = mine != theirs[: len(mine)] or set(new.notes) - set(held.notes)
    kinds, former = ({block.kind for block in one.blocks} for one in (new, held))
    is_most = 2 * len(mine) > len(theirs) and former & FIXED_KINDS <= kinds
    return bool(is_corrected) and is_most and _is_within(mine, theirs)


def _is_earlier_export(new: Session, held: Session) -> bool:
    mine = _words(new)
    return _may_be_one_ticket(new, held) and mine == _words(held)[: len(mine)]


def _may_be_one_ticket(one: Session, other: Session) -> bool:
    users = {one.user_id, other.user_id} - {None}
    are_tickets = one.format in TICKET_FORMATS and other.format in TICKET_FORMATS
    return are_tickets and len(users) < 2 and not MADE_ID.fullmatch(one.id)


def _words(session: Session) -> list[str]:
    return [word for block in session.blocks for word in block.text.split()]


def _is_within(some: list[str], others: list[str]) -> bool:
    rest = iter(others)
    return all(word in rest for word in some)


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
