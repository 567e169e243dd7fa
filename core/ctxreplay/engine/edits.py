"""Edits, and the log of them that is a replay. Blocks are named by position in the session."""

import sys
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

from ctxreplay.engine.budget import Pool
from ctxreplay.engine.services import Completion
from ctxreplay.model import Block, Kind, Section

Where = Literal["start", "in-order", "before-newest"]
"""Where added content goes. Just before the newest unit spares the provider's cache."""
STILL_THERE = sys.maxsize


class State(StrEnum):
    """What has become of a block in a prompt."""

    KEPT = "kept"
    SHORTENED = "shortened"
    SUMMARISED = "summarised"
    DROPPED = "dropped"
    RESTORED = "restored"
    REPLACED = "replaced"


@dataclass(slots=True, eq=False)
class Piece:
    """A block in the form that it takes in a prompt. Never changed once it is in one."""

    block: Block
    at: int
    """The position of the session's block that it stands for; -1 for inserted content."""
    tokens: int
    section: Section
    place: float
    """Sorts a prompt."""
    state: State = State.KEPT
    added_by: str = ""
    """For inserted content, the kind of its strategy."""
    copy_of: int | None = None


@dataclass(slots=True)
class Drop:
    """Removes a block's whole unit."""

    at: int
    reason: str
    score: float | None = None
    state: State = State.DROPPED
    alone: bool = False
    """Removes this block only, which is allowed for reasoning and tool definitions."""
    pool: Pool | None = None
    """Under an allocation, the share that had to give way. The engine fills it in."""


@dataclass(slots=True)
class Rewrite:
    """Puts a shorter text in a block's place."""

    at: int
    text: str
    reason: str
    score: float | None = None
    state: State = State.SHORTENED
    pool: Pool | None = None


@dataclass(slots=True)
class Insert:
    """Adds content for this turn. Proposed again unchanged, it stays with no new record."""

    text: str
    reason: str
    where: Where = "start"
    kind: Kind = Kind.MEMORY
    after: int | None = None
    """For `in-order`, the block that it follows."""
    score: float | None = None
    state: State = State.KEPT
    copy_of: int | None = None
    """The block that it repeats whole, if any."""


@dataclass(slots=True)
class Restore:
    """Brings back a block that has left, for this turn. A tool definition returns to stay."""

    at: int
    reason: str
    where: Where = "in-order"
    score: float | None = None
    state: State = State.RESTORED


Edit = Drop | Rewrite | Insert | Restore


class Note:
    """The base class of what a strategy logs without changing the prompt."""

    __slots__ = ()

    @property
    def gist(self) -> str:
        """One line for lists and the command line."""
        raise NotImplementedError

    def about(self, at: int) -> str:
        """A sentence on why a block is not in this turn's prompt, if the note knows."""
        return ""

    @property
    def model_call(self) -> Completion | None:
        """The call that it took, or would have taken with a model. It adds to the cost."""
        return None


class Event(NamedTuple):
    """An edit that was applied."""

    turn: int
    strategy: str
    edit: Edit
    blocks: tuple[int, ...]
    tokens: int
    """What it added to the prompt; negative for what it freed."""

    @property
    def is_eviction(self) -> bool:
        return self.edit.state in (State.DROPPED, State.SUMMARISED, State.SHORTENED)


class Stay(NamedTuple):
    """A piece is in every prompt of one lane from turn `first` to turn `last`."""

    piece: Piece
    lane: int
    first: int
    last: int


@dataclass
class ReplayLog:
    """All that a replay did: its edits, its notes and the stays of its pieces."""

    events: list[Event] = field(default_factory=list)
    notes: list[tuple[int, Note]] = field(default_factory=list)
    """Each with its turn."""
    used: list[tuple[int, ...]] = field(default_factory=list)
    """For each turn, its tokens in each `Section`."""
    _ended: list[tuple[Piece, int, int, int]] = field(default_factory=list)
    _since: dict[int, dict[Piece, int]] = field(default_factory=dict)

    def lane(self, lane: int) -> dict[Piece, int]:
        """The pieces now in a lane's prompt, each with the turn it came in. Add to it to enter."""
        return self._since.setdefault(lane, {})

    def leave(self, piece: Piece, lane: int, turn: int) -> None:
        first = self._since[lane].pop(piece)
        if first < turn:
            self._ended.append((piece, lane, first, turn - 1))

    def stays(self) -> list[Stay]:
        return list(map(Stay._make, self._ended)) + [
            Stay(piece, lane, first, STILL_THERE)
            for lane, pieces in self._since.items()
            for piece, first in pieces.items()
        ]
