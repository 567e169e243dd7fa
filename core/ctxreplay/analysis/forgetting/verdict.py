"""The verdicts on a fact, and the record of one with its evidence."""

from dataclasses import dataclass, field
from enum import StrEnum

from ctxreplay.engine.edits import Event
from ctxreplay.model import Origin
from ctxreplay.tokens.calibration import Basis


class Verdict(StrEnum):
    """What had become of a fact by a turn."""

    PRESENT = "present"
    PRESENT_IN_SUMMARY = "present_in_summary"
    SUPERSEDED = "superseded"
    EVICTED = "evicted"
    LOST_IN_SUMMARY = "lost_in_summary"
    NEVER_SEEN = "never_seen"
    CANNOT_TELL = "cannot_tell"

    @property
    def is_lost(self) -> bool:
        return self in (Verdict.EVICTED, Verdict.LOST_IN_SUMMARY)


VERDICT_NAMES = {
    Verdict.PRESENT: "The bot had it",
    Verdict.PRESENT_IN_SUMMARY: "Kept in short form",
    Verdict.SUPERSEDED: "Replaced by a newer value",
    Verdict.EVICTED: "Dropped from the bot's memory",
    Verdict.LOST_IN_SUMMARY: "Lost in a summary",
    Verdict.NEVER_SEEN: "Not found",
    Verdict.CANNOT_TELL: "Cannot tell from this log",
}


@dataclass(frozen=True)
class Trace:
    """A verdict with its evidence, in words and as positions."""

    fact: str
    turn: int
    origin: Origin
    basis: Basis
    verdict: Verdict
    sentence: str
    """The verdict in plain words."""
    details: list[str] = field(default_factory=list)
    certainty: str = ""
    source: int | None = None
    """The position of the block that gave the fact."""
    events: list[Event] = field(default_factory=list)
    """The edits to the blocks that held it."""
    left_at: int | None = None
    """The first turn without it."""
    depth: float | None = None
    """From 0 at the start of the prompt to 1 at its end."""
    break_even: int | None = None
    """The fewest messages that a bot had to keep to have it."""
    closest: list[int] = field(default_factory=list)
    """Where it was not found, the positions of the blocks most like it."""
    note: str = ""
    """To copy to engineering."""
