"""Scores that are carried from turn to turn, for a strategy that can say which of them change.

What changes at a turn is the same under every budget, so a session's replays share it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ctxreplay.engine.context import Context
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.scoring import ScoringView
from ctxreplay.engine.strategy import Strategy, scores
from ctxreplay.model import spans
from ctxreplay.model.arrays import Positions, Scores


def current_scores(context: Context, strategy: Strategy, at: Positions) -> Scores:
    """The sum of the strategy's factors at this turn."""
    if not strategy.has_steady_scores:
        return scores(strategy.factors(context.scoring_view, at))
    if (board := context.memo.get(key := (strategy, "scores"))) is None:
        changes = context.index.shared((strategy, context.policy.seconds_per_turn))
        board = context.memo[key] = _ScoreBoard(strategy, changes, np.zeros(0))
    return board.advanced(context.scoring_view)[at]


@dataclass(slots=True)
class _ScoreBoard:
    strategy: Strategy
    changes: dict[int, tuple[Positions, Scores]]
    """By turn."""
    points: Scores
    """By block, as of `turn`."""
    turn: int | None = None

    def __copy__(self) -> "_ScoreBoard":
        return replace(self, points=self.points.copy())

    def advanced(self, view: ScoringView) -> Scores:
        index, missed = view.index, []
        if len(self.points) < len(index.blocks):
            self.points = np.pad(self.points, (0, len(index.blocks)))
        delta: TurnDelta | None = view.delta
        while delta and delta.turn.number != self.turn:
            missed.append(delta)
            delta = index.parent(delta.turn)
        for delta in reversed(missed):
            self.turn = delta.turn.number
            if self.turn not in self.changes:
                self.changes[self.turn] = self._rescored(replace(view, delta=delta))
            at, points = self.changes[self.turn]
            self.points[at] = points
        return self.points

    def _rescored(self, view: ScoringView) -> tuple[Positions, Scores]:
        delta, before = view.delta, view.index.parent(view.delta.turn)
        due = set(spans.without(delta.seen, before.seen if before else ()))
        due.update(self.strategy.rescored(view, before) if before else ())
        at = np.fromiter(due, np.int64, len(due))
        at = at[at < delta.horizon]
        return at, scores(self.strategy.factors(view, at))
