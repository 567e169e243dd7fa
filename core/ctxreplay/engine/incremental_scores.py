"""Scores that are carried from turn to turn, for a strategy that can say which of them change.

What changes at a turn is the same under every budget, so a session's replays share it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ctxreplay.engine.context import Context
from ctxreplay.engine.index.session_index import Step
from ctxreplay.engine.scoring import Moment
from ctxreplay.engine.strategy import Strategy, scores
from ctxreplay.model import spans
from ctxreplay.model.arrays import Positions, Scores


def current_scores(context: Context, strategy: Strategy, at: Positions) -> Scores:
    """The sum of the strategy's factors at this turn."""
    if not strategy.has_steady_scores:
        return scores(strategy.factors(context.moment, at))
    if (board := context.memo.get(key := (strategy, "scores"))) is None:
        changes = context.layout.shared((strategy, context.policy.seconds_per_turn))
        board = context.memo[key] = _Board(strategy, changes, np.zeros(0))
    return board.advanced(context.moment)[at]


@dataclass(slots=True)
class _Board:
    strategy: Strategy
    changes: dict[int, tuple[Positions, Scores]]
    """By turn."""
    points: Scores
    """By block, as of `turn`."""
    turn: int | None = None

    def __copy__(self) -> "_Board":
        return replace(self, points=self.points.copy())

    def advanced(self, moment: Moment) -> Scores:
        layout, missed = moment.layout, []
        if len(self.points) < len(layout.blocks):
            self.points = np.pad(self.points, (0, len(layout.blocks)))
        step: Step | None = moment.step
        while step and step.turn.number != self.turn:
            missed.append(step)
            step = layout.parent(step.turn)
        for step in reversed(missed):
            self.turn = step.turn.number
            if self.turn not in self.changes:
                self.changes[self.turn] = self._rescored(replace(moment, step=step))
            at, points = self.changes[self.turn]
            self.points[at] = points
        return self.points

    def _rescored(self, moment: Moment) -> tuple[Positions, Scores]:
        step, before = moment.step, moment.layout.parent(moment.step.turn)
        due = set(spans.without(step.seen, before.seen if before else ()))
        due.update(self.strategy.rescored(moment, before) if before else ())
        at = np.fromiter(due, np.int64, len(due))
        at = at[at < step.horizon]
        return at, scores(self.strategy.factors(moment, at))
