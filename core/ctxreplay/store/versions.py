"""Telling whether a session is another state of a stored one that has the same id."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import starmap
from operator import attrgetter
from typing import Literal

from ctxreplay.model import Block, Kind, Origin, Session, Turn
from ctxreplay.model.block import FIXED_KINDS
from ctxreplay.model.session import MADE_ID, TICKET_FORMATS
from ctxreplay.store.rows import text_hash

Outcome = Literal["added", "replaced", "unchanged"]
SPOKEN = (Kind.USER, Kind.ASSISTANT, Kind.TOOL_CALL)
_LABEL = re.compile(r"^(?:[^\W\d][\w ]{0,30}: )+")


def as_version(new: Session, held: Session) -> Outcome | None:
    """What importing it does to the stored one. None if they are different sessions."""
    if digest(held) == digest(new):  # an earlier release's digest differs
        return "unchanged"
    if _goes_on_from(new, held) or _updates(new, held):
        return "replaced"
    return "unchanged" if _goes_on_from(held, new) or _is_earlier_export(new, held) else None


class SpokenTexts:
    """What was said in many namesakes, as chats that open alike are.

    One state of a session holds all that another says, so few need be loaded and compared.
    """

    def __init__(self) -> None:
        self._said: dict[str, frozenset[bytes]] = {}
        self._holders: dict[bytes, list[str]] = defaultdict(list)
        self._by_rarest: dict[bytes | None, list[str]] = defaultdict(list)

    def add(self, id: str, hashes: Iterable[bytes]) -> None:
        self._said[id] = said = frozenset(hashes)
        self._by_rarest[self._rarest(said)].append(id)
        for hash in said:
            self._holders[hash].append(id)

    def related(self, said: frozenset[bytes]) -> set[str]:
        """Those that hold all of these texts, or none besides."""
        rarest = self._rarest(said)
        longer = self._holders.get(rarest, ()) if rarest else self._said
        shorter = (id for hash in (*said, None) for id in self._by_rarest.get(hash, ()))
        return {id for id in longer if said <= self._said[id]} | {
            id for id in shorter if self._said[id] <= said
        }

    def _rarest(self, said: frozenset[bytes]) -> bytes | None:
        return min(said, key=lambda hash: len(self._holders.get(hash, ())), default=None)


def spoken(session: Session) -> frozenset[bytes]:
    return frozenset(text_hash(block.text) for block in session.blocks if block.kind in SPOKEN)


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
    pairs = zip(earlier.turns, later.turns, strict=False)
    return len(later.turns) >= len(earlier.turns) and all(starmap(_may_be_one_call, pairs))


def _may_be_one_call(earlier: Turn, later: Turn) -> bool:
    """Two runs of one task can say the same, and differ only in what was sent, or to whom."""
    bills = [turn.usage and turn.usage.prompt_tokens for turn in (earlier, later)]
    are_whole = all(
        turn.origin is Origin.RECORDED and not turn.incomplete for turn in (earlier, later)
    )
    return (
        (not earlier.usage or bills[0] == bills[1])
        and len({earlier.model, later.model} - {None}) < 2
        and len({earlier.id, later.id} - {None}) < 2
        and (not are_whole or earlier.prompt == later.prompt)
    )


def _updates(new: Session, held: Session) -> bool:
    """Whether it is the same ticket, with another status, other speakers or more messages."""
    if not _may_be_one_ticket(new, held):
        return False
    mine, theirs = _lines(new), _lines(held)
    if _is_within(theirs, mine):
        return True
    # Lines may since have been made private. Were they only missing at the end, it would be older.
    is_corrected = mine != theirs[: len(mine)] or set(new.notes) - set(held.notes)
    kinds, former = ({block.kind for block in one.blocks} for one in (new, held))
    is_most = 2 * len(mine) > len(theirs) and former & FIXED_KINDS <= kinds
    return bool(is_corrected) and is_most and _is_within(mine, theirs)


def _is_earlier_export(new: Session, held: Session) -> bool:
    mine = _lines(new)
    return _may_be_one_ticket(new, held) and mine == _lines(held)[: len(mine)]


def _may_be_one_ticket(one: Session, other: Session) -> bool:
    users = {one.user_id, other.user_id} - {None}
    are_tickets = one.format in TICKET_FORMATS and other.format in TICKET_FORMATS
    return are_tickets and len(users) < 2 and not MADE_ID.fullmatch(one.id)


def _lines(session: Session) -> list[str]:
    """Without a label at the start, which is part of the text or not as speakers are corrected."""
    lines = (line for block in session.blocks for line in block.text.split("\n"))
    return [_LABEL.sub("", line).strip() for line in lines if line.strip()]


def _is_within(some: list[str], others: list[str]) -> bool:
    rest = iter(others)
    return all(line in rest for line in some)


def _has_same_calls(later: Session, earlier: Session) -> bool:
    """A better reader may find more in a log, or size its prompts otherwise. It is the same log."""
    if not all(turn.id for turn in earlier.turns):
        return False
    old, new = (
        {turn.id for turn in one.turns}
        | {turn.number for turn in one.turns if turn.usage}
        | {_content(block) for block in one.blocks if block.kind in SPOKEN}
        for one in (earlier, later)
    )
    return old <= new and len(later.blocks) >= len(earlier.blocks)


def _content(block: Block) -> tuple[object, ...]:
    return block.kind, block.text, block.data, block.tool, block.time
