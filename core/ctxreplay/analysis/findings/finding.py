"""The input and the output of a check."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from ctxreplay.analysis.billing.parts import Account, account
from ctxreplay.analysis.cost import Cost
from ctxreplay.analysis.labels import block_name
from ctxreplay.analysis.needs.need import Needs
from ctxreplay.engine.edits import State
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Review, Session


class Severity(IntEnum):
    """How bad a finding is. The higher, the worse."""

    WASTE = 1
    RISK = 2
    FAULT = 3


@dataclass(frozen=True)
class Finding:
    """All the cases of one kind of fault, risk or waste in a session."""

    code: str
    severity: Severity
    title: str
    remedy: str
    turns: list[int]
    tokens: int
    """At stake."""
    block: int | None = None
    """The position of the worst case."""
    fact: str = ""
    """A value to trace."""
    dollars: float | None = None
    turn: int = 0
    """Of the case that `block` and `fact` belong to; by default the first of `turns`."""
    is_summed: bool = False
    """`tokens` counts a block again in every prompt that holds it, not only in `turns`."""
    brief: str = ""
    """For a headline, if the title quotes too much for one."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "turn", self.turn or next(iter(self.turns), 0))


@dataclass(frozen=True)
class Evidence:
    """A replay with its needs and cost: all that a check looks at."""

    replay: Replay
    needs: Needs
    cost: Cost
    relatives: Sequence[Session] = ()
    reviews: Sequence[Review] = ()

    @cached_property
    def account(self) -> Account:
        """Of the session's own calls. Empty for a simulation, which has no bill."""
        if not self.replay.policy.follows_log:
            return Account([], [])
        parent = [one for one in self.relatives if one.id == self.replay.session.parent]
        return account(self.replay, parent)

    @cached_property
    def came_at(self) -> dict[int, int]:
        """For each block that was ever in a prompt, the first such turn."""
        stays = sorted(self.replay.stays, key=lambda stay: -stay.first)
        return {stay.piece.at: stay.first for stay in stays if stay.piece.at >= 0}

    @cached_property
    def sent(self) -> Counter[int]:
        """For each block, its tokens summed over the turns in which it was whole."""
        sent: Counter[int] = Counter()
        lanes: dict[int, list[int]] = {}
        for delta in self.replay.index.deltas:
            lanes.setdefault(delta.lane, []).append(delta.turn.number)
        for piece, lane, first, last in self.replay.stays:
            if piece.at >= 0 and piece.state is not State.SHORTENED:
                sent[piece.at] += piece.tokens * (
                    bisect_right(lanes[lane], last) - bisect_left(lanes[lane], first)
                )
        return sent

    def turns_of(self, blocks: Iterable[int]) -> list[int]:
        return sorted({self.came_at[at] for at in blocks if at in self.came_at})

    def name(self, at: int) -> str:
        return f"“{block_name(self.replay.session.blocks[at], self.replay.session.blocks, 50)}”"
