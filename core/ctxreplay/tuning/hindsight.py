"""What hindsight would save: a replay that drops each thing once no later turn needs it."""

from collections.abc import Iterator
from typing import Literal

from ctxreplay.analysis.cost import Cost
from ctxreplay.analysis.needs.quotes import quoted_lines
from ctxreplay.analysis.needs.requests import resting_on
from ctxreplay.analysis.needs.values import used_values
from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop, Rewrite, State
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.replay import Replay
from ctxreplay.engine.strategy import Strategy
from ctxreplay.model import Kind

HINDSIGHT = Policy(name="hindsight", description="It knows what each later turn will need.")
"""Stands for `with_hindsight` among the policies to score. No agent could run it."""
_BATCHES = (0.03, 0.15, 0.3, 0.6)
"""The shares of the session's peak that may lie unneeded before a cut. The cheapest is taken."""


class _AfterLastUse(Strategy):
    kind: Literal["hindsight"] = "hindsight"
    last_use: dict[int, int]
    batch_tokens: float

    def trim(self, context: Context) -> Iterator[Drop | Rewrite]:
        if context.content < self.batch_tokens:
            return
        turn, freed, edits = context.delta.turn.number, 0, list[Drop | Rewrite]()
        for unit in context.droppable():
            pieces = context.unit_pieces(unit)
            spent = [
                piece
                for piece in pieces
                if piece.block.kind is not Kind.USER and self.last_use.get(piece.at, 0) < turn
            ]
            if len(spent) == len(pieces):
                edits.append(Drop(unit, "no later turn needs it"))
            else:
                spent = [piece for piece in spent if piece.state is State.KEPT]
                edits += (Rewrite(piece.at, "{}", "no later turn needs it") for piece in spent)
            freed += sum(piece.tokens for piece in spent)
        if freed >= self.batch_tokens:
            yield from edits


def with_hindsight(untouched: Replay) -> Replay:
    """It keeps the user's words, and for each need the latest block that meets it."""
    last_use: dict[int, int] = {}
    uses = (used_values(untouched).by_turn, quoted_lines(untouched).by_turn)
    for turn, request in enumerate(resting_on(untouched), 1):
        nearest = (at for some in uses for use in some.get(turn, ()) for at in use.nearest)
        last_use |= dict.fromkeys((*request, *nearest), turn)
    peak = int((untouched.tokens - untouched.fixed).max())
    replays = [untouched]
    for share in _BATCHES:
        oracle = _AfterLastUse(last_use=last_use, batch_tokens=share * peak)
        replays.append(Replay(untouched.session, Policy(strategies=(oracle,))))
    return min(replays, key=lambda replay: Cost(replay).amount)
