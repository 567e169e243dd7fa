"""Sessions, their turns, and the marks of what left a prompt."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from numbers import Integral

from ctxreplay.model.block import Block, Kind
from ctxreplay.model.cache import CacheOwner
from ctxreplay.model.errors import InputError, expect
from ctxreplay.model.spans import Spans
from ctxreplay.model.usage import SideCall, Usage

WARNING = "Warning: "
"""Opens a note which says that much of the file was not read."""
MADE_ID = re.compile(r"(?:chat-|[bm])[0-9a-f]{8,12}(?:-\d+)?")
"""An id that ctxreplay made from the content, for a session or a block that had none."""
TICKET_FORMATS = ("support-text", "support-csv", "support-json", "zendesk", "intercom", "livechat")
"""Those of help desks, where one id is one ticket however often it is exported."""
ALIAS = "alias="
"""Opens a tag that holds another id of the end user, such as their address beside their number."""


def aliases(tags: Iterable[str]) -> list[str]:
    return [tag.removeprefix(ALIAS) for tag in tags if tag.startswith(ALIAS)]


def shared_tags(tags: Iterable[str]) -> list[str]:
    """Those that sessions can be grouped by."""
    return [tag for tag in tags if not tag.startswith(ALIAS)]


class Origin(StrEnum):
    """How a prompt is known."""

    RECORDED = "recorded"
    REBUILT = "rebuilt"
    SIMULATED = "simulated"


@dataclass(frozen=True, slots=True)
class Compaction:
    """The log's own mark that history was compacted just before a turn."""

    trigger: str | None = None
    tokens_before: int | None = None
    by: str | None = None
    """Who did it, where the log says: "the provider", "Claude Code"."""


@dataclass(frozen=True, slots=True)
class Clearing:
    """The log's own mark that blocks of one kind were taken out just before a turn."""

    kind: Kind
    reason: str
    """Who did it, and by what rule."""


@dataclass(frozen=True, slots=True)
class Turn:
    """One model call."""

    number: int
    """From 1."""
    prompt: Spans
    reply: Spans = ()
    continues: int | None = None
    """The number of the earlier turn that it continues."""
    origin: Origin = Origin.REBUILT
    time: datetime | None = None
    model: str | None = None
    usage: Usage | None = None
    id: str | None = None
    """The provider's id for the response."""
    agent: str | None = None
    compaction: Compaction | None = None
    replaced: Spans = ()
    """Blocks that no policy would keep either: those supplied for one turn, and old reasoning."""
    unsent: Spans = ()
    """Blocks that came after the continued turn's prompt but were gone before this one."""
    incomplete: bool = False
    """The log holds only part of the request, so the prompt is partly a guess."""
    clearings: tuple[Clearing, ...] = ()

    @property
    def is_bare(self) -> bool:
        """With neither a request nor a bill, the log shows what was said, not what was sent."""
        return self.origin is Origin.REBUILT and not self.usage


@dataclass(frozen=True, slots=True, weakref_slot=True, repr=False)
class Session(CacheOwner):
    """One imported conversation."""

    id: str
    blocks: tuple[Block, ...]
    turns: tuple[Turn, ...]
    title: str = ""
    user_id: str | None = None
    """The end user's id."""
    tags: tuple[str, ...] = ()
    parent: str | None = None
    """For a sub-agent or a fork, the id of the session that started it."""
    model: str | None = None
    window: int | None = None
    """The context window, where the log states it."""
    format: str = ""
    source: str = ""
    """The name of the file that it was read from."""
    notes: tuple[str, ...] = ()
    """What was skipped, repaired or guessed."""
    side_calls: tuple[SideCall, ...] = ()
    """Calls that were paid for and belong to no turn, such as those of a rewound branch."""

    def __repr__(self) -> str:
        return f"<Session {self.id}: {len(self.turns)} turns, {len(self.blocks)} blocks>"

    @property
    def first_request(self) -> str:
        asked = (b.text for b in self.blocks if b.kind is Kind.USER and b.text.strip())
        return next(asked, "")

    @property
    def started(self) -> datetime | None:
        times = (item.time for items in (self.blocks, self.turns) for item in items if item.time)
        return min(times, default=None)

    def turn_or_last(self, number: int | None) -> int:
        return len(self.turns) if number is None else number

    @property
    def is_transcript(self) -> bool:
        """It shows what was said, and nothing of what the model was sent."""
        return all(turn.is_bare for turn in self.turns)

    def turn(self, number: int) -> Turn:
        expect("turn", number, Integral, "a whole number")
        if not 1 <= number <= len(self.turns):
            raise InputError(f"There is no turn {number}: the turns are 1 to {len(self.turns)}.")
        return self.turns[number - 1]
