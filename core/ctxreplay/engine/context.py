"""The working state of a replay, which strategies are handed."""

import copy
import math
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from ctxreplay.engine.budget import Pool
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.index.session_index import SessionIndex, TurnDelta
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.scoring import ScoringView
from ctxreplay.engine.services import Services
from ctxreplay.model import Section


@dataclass(slots=True)
class Context:
    """The prompt in the middle of a turn. Strategies read it, and write only to `memo`."""

    index: SessionIndex
    policy: Policy
    pools: tuple[Pool, ...]
    delta: TurnDelta
    services: Services
    pieces: dict[int, Piece] = field(default_factory=dict)
    """The session's blocks that are in the prompt, whole or shortened, by position."""
    units: dict[int, list[int]] = field(default_factory=dict)
    """The same by unit, oldest first, without the system prompt and tools."""
    added: dict[object, Piece] = field(default_factory=dict)
    """What strategies have inserted or restored."""
    tools: set[int] = field(default_factory=set)
    """The tool definitions that the application supplied for this call."""
    gone: set[int] = field(default_factory=set)
    """The blocks that have been dropped, summarised or shortened."""
    trimmed: list[int] = field(default_factory=list)
    """Positions evicted during this turn."""
    pinned: set[int] = field(default_factory=set)
    pinned_units: set[int] = field(default_factory=set)
    used: dict[Section, int] = field(default_factory=lambda: dict.fromkeys(Section, 0))
    """The tokens of `pieces` by section."""
    content: int = 0
    """The tokens of `units`."""
    room: float = math.inf
    reserved: int = 0
    """Room that is being kept free for strategies that add content."""
    giving_way: Pool | None = None
    """The share of an allocation that a strategy is now cutting."""
    memo: dict[object, Any] = field(default_factory=dict)
    """What strategies carry from turn to turn. A fork gets a shallow copy of each value."""

    @property
    def scoring_view(self) -> ScoringView:
        return ScoringView(self.index, self.delta, self.policy.seconds_per_turn, self.services)

    # The names under which released strategies read these.
    layout, step, moment = (property(attrgetter(n)) for n in ("index", "delta", "scoring_view"))

    def share(self, fraction: float) -> float:
        """Tokens in a share of the room, which may be endless."""
        return fraction * self.room if fraction else 0

    def is_protected(self, unit: int) -> bool:
        return unit in self.delta.protected or unit in self.pinned_units

    def droppable(self) -> list[int]:
        """The units that may leave, oldest first."""
        new, pinned = self.delta.protected, self.pinned_units
        return [unit for unit in self.units if unit not in new and unit not in pinned]

    def unit_pieces(self, unit: int) -> list[Piece]:
        return [self.pieces[at] for at in self.units.get(unit, ())]

    def load(self, pool: Pool) -> int:
        held = sum(self.used[section] for section in pool.sections)
        return held + (self.reserved if Section.MEMORY in pool.sections else 0)

    def count(self, text: str) -> int:
        """Tokens of a text, on the same scale as the pieces."""
        return self.index.sizes.scaled(self.index.count(text))

    def fork(self) -> "Context":
        """A copy for another branch of the conversation."""
        twin = copy.copy(self)
        for name in ("pieces", "added", "tools", "gone", "pinned", "pinned_units", "used"):
            setattr(twin, name, getattr(self, name).copy())
        twin.units = {unit: members.copy() for unit, members in self.units.items()}
        twin.memo = {key: copy.copy(value) for key, value in self.memo.items()}
        return twin
