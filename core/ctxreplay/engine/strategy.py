"""The base classes of strategies, which read the context and yield edits.

The engine applies each edit before asking for the next, so the context is always current.
"""

import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from ctxreplay.engine.config import ConfigModel
from ctxreplay.engine.edits import Drop, Insert, Note, Piece, Restore, Rewrite, Where
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.scoring import Decay, ScoringView
from ctxreplay.model import FIXED_KINDS, Positions, Scores, spans

if TYPE_CHECKING:
    from ctxreplay.engine.context import Context

Factors = dict[str, Scores]
"""For each named factor, the points of each block. They sum to its score; lowest goes first."""

Trigger = Annotated[float, Field(ge=0, le=1, description="The share of the room at which it acts.")]
TrimTo = Annotated[float, Field(ge=0, le=1, description="The share of the room it cuts down to.")]
MaxTokens = Annotated[int, Field(ge=0, description="The most tokens that it adds; 0 for no limit.")]
MaxShare = Annotated[float, Field(gt=0, le=1, description="The most of the room that it takes.")]
Placing = Annotated[
    Where, Field(description="Where it goes. Just before the newest message spares the cache.")
]


class Remedy(NamedTuple):
    """How a strategy is offered as a fix for a forgotten fact."""

    action: Literal["add", "switch to"]
    meaning: str
    """What it does, for someone who knows no strategy."""
    rank: int = 1
    """Among those with the same action, the lowest is offered first."""


class Strategy(ConfigModel):
    """One way of making room in a prompt or bringing things back. Its fields are settings."""

    kind: str

    ranks_by_order: ClassVar[bool] = True
    """False where `factors` is overridden with a ranking of its own."""
    keeps_verbatim: ClassVar[bool] = True
    """False if it stands in for messages with extracts of them, which flatters needs met."""
    memory_name: ClassVar[str] = "added text"
    """What a verdict calls the content that it inserts."""
    remedy: ClassVar[Remedy | None] = None
    tunable: ClassVar[Mapping[str, float]] = {}
    """The numeric settings that tuning may vary, each with its largest value."""
    decay_settings: ClassVar[tuple[str, ...]] = ()
    """Those that set how fast its scores fall with age."""
    waits: ClassVar[bool] = False
    """It edits nothing before its trigger, or a full room. A subclass must say so again."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.waits = vars(cls).get("waits", False)

    def is_idle(self, peak: int, room: int) -> bool:
        """Whether it is sure to make no edit in a session whose content peaks within the room."""
        return self.waits

    @property
    def uses_services(self) -> bool:
        """Whether it may draw on a model's answers or on other sessions."""
        return False

    @property
    def ignored_settings(self) -> set[str]:
        """Those that have no effect, given the others."""
        return set()

    @property
    def gist(self) -> str:
        """What it does, in a sentence."""
        return (self.__doc__ or "").partition("\n")[0]

    def observe(self, context: "Context") -> Iterable[Note]:
        """Takes in what is new at this turn, before anything is trimmed."""
        return ()

    def reserve(self, context: "Context") -> int:
        """The tokens to keep free for what `fill` will add. Asked again after each trim."""
        return 0

    def trim(self, context: "Context") -> Iterable[Drop | Rewrite | Restore | Note]:
        return ()

    def fill(self, context: "Context", space: int) -> Iterable[Insert | Restore | Note]:
        """All that it adds to this turn's prompt, in at most `space` tokens."""
        return ()

    def factors(self, view: ScoringView, at: Positions) -> Factors:
        """The ranking that it acts on. By default a block's place in the conversation so far."""
        return {"order": 100 * (at + 1) / view.delta.horizon}

    @property
    def has_steady_scores(self) -> bool:
        """Whether few scores change from one turn to the next, and `rescored` names them."""
        return False

    def rescored(self, view: ScoringView, before: TurnDelta) -> Iterable[int]:
        """At least the blocks whose factors differ from those at the turn before."""
        return spans.positions(before.seen)

    def acts_on(self, piece: Piece) -> bool:
        """Whether it would ever edit this piece, and so ranks it."""
        return piece.block.kind not in FIXED_KINDS

    def decay_function(self) -> Decay | None:
        """How its scores fall with age, if they do."""
        return None


class Trimming(Strategy):
    """A strategy that cuts between two thresholds. Large, rare cuts spare the provider's cache."""

    tunable: ClassVar[Mapping[str, float]] = {"trim_to": 1}

    trigger: Trigger = 1.0
    trim_to: TrimTo = 1.0
    joins_batch: bool = Field(
        False, description="Also act whenever an earlier strategy has trimmed at this turn."
    )

    def is_idle(self, peak: int, room: int) -> bool:
        return self.waits and peak <= self.trigger * room

    def thresholds(self, context: "Context") -> tuple[float, float]:
        """The shares of the room at which it starts and stops at this turn."""
        stop = min(self.trigger, self.trim_to)
        return (stop if self.joins_batch and context.trimmed else self.trigger), stop


class Adding(Strategy):
    """A strategy that adds content to the `memory` section, within a cap."""

    max_tokens: MaxTokens = 0
    max_share: MaxShare = 0.3

    def cap(self, context: "Context") -> int:
        return int(min(self.max_tokens or sys.maxsize, context.share(self.max_share)))


def scores(factors: Factors) -> Scores:
    """The sum of the factors, rounded so that a tie goes by age and not by noise."""
    return sum(factors.values(), np.zeros(1)).round(9) if factors else np.zeros(0)


def positions(pieces: Iterable[Piece]) -> Positions:
    return np.array([piece.at for piece in pieces], np.int64)
