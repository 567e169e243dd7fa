"""The Priorities screen's figures: the ranking that a policy acts on, at one turn."""

from dataclasses import dataclass

from ctxreplay.analysis.labels import block_name
from ctxreplay.engine.edits import Event, Piece, State
from ctxreplay.engine.replay import Replay
from ctxreplay.engine.strategy import Strategy, positions, scores
from ctxreplay.text.phrases import counted


@dataclass(frozen=True)
class RankedUnit:
    """A unit with the score of its best block."""

    piece: Piece
    name: str
    tokens: int
    score: float
    factors: dict[str, float]
    leaves: Event | None
    """The edit that takes it, at this turn or later."""
    protection: str | None


@dataclass(frozen=True)
class Ranking:
    """The units of one prompt under one strategy: gone, waiting to go, or protected."""

    strategy: Strategy
    turn: int
    gone: list[RankedUnit]
    """What left at this turn."""
    waiting: list[RankedUnit]
    protected: list[RankedUnit]

    @property
    def next_to_go(self) -> RankedUnit | None:
        leaving = [(one.leaves.turn, i) for i, one in enumerate(self.waiting) if one.leaves]
        return self.waiting[min(leaving)[1]] if leaving else None

    @property
    def headline(self) -> str:
        lead = f"{counted(len(self.gone), 'unit')} fell" if self.gone else "Nothing fell"
        lead += f" below the cut-off at turn {self.turn:,}"
        if (following := self.next_to_go) and following.leaves:
            return f"{lead}; next to go, at turn {following.leaves.turn:,}, is “{following.name}”."
        if self.waiting:
            return f"{lead}; the lowest that stays is “{self.waiting[0].name}”."
        return f"{lead}, and nothing else in the prompt may leave."


def ranking_strategies(replay: Replay) -> list[Strategy]:
    """Those that trim, with any that score by more than order first."""
    trimming = [s for s in replay.policy.strategies if type(s).trim is not Strategy.trim]
    return sorted(trimming, key=lambda strategy: strategy.ranks_by_order)


def ranking(replay: Replay, turn: int, strategy: Strategy) -> Ranking:
    """Lowest score first."""
    index = replay.index
    leaves: dict[int, Event] = {}
    for event in reversed(replay.events):
        is_ahead = event.turn >= turn and replay.delta(event.turn).lane == replay.delta(turn).lane
        is_cut = event.edit.state is not State.SHORTENED or event.strategy == strategy.kind
        if is_ahead and event.is_eviction and is_cut:
            leaves |= dict.fromkeys(event.blocks, event)
    held = {p.at: p for p in replay.pieces(turn) if p.at >= 0 and p.state is not State.RESTORED}
    held |= {at: index.pieces[at] for at, event in leaves.items() if event.turn == turn}
    pieces = [piece for _, piece in sorted(held.items()) if strategy.acts_on(piece)]
    factors = strategy.factors(replay.scoring_view(turn), positions(pieces))
    totals = scores(factors).tolist()
    units: dict[int, list[int]] = {}
    for i, piece in enumerate(pieces):
        units.setdefault(index.unit[piece.at], []).append(i)
    found = Ranking(strategy, turn, [], [], [])
    for unit, members in sorted(units.items(), key=lambda item: max(totals[i] for i in item[1])):
        best = max(members, key=totals.__getitem__)
        piece, protection = pieces[best], _protection(replay, turn, unit)
        ranked = RankedUnit(
            piece=piece,
            name=block_name(piece.block, index.blocks, 48),
            tokens=sum(pieces[i].tokens for i in members),
            score=totals[best],
            factors={name: float(points[best]) for name, points in factors.items()},
            leaves=leaves.get(piece.at),
            protection=protection,
        )
        is_gone = ranked.leaves and ranked.leaves.turn == turn
        (found.gone if is_gone else found.protected if protection else found.waiting).append(ranked)
    return found


def _protection(replay: Replay, turn: int, unit: int) -> str | None:
    delta, policy, members = replay.delta(turn), replay.policy, replay.index.members[unit]
    if delta.goal in members and policy.pin_goal:
        return "the goal"
    if any(pin.matches(replay.session.blocks[at]) for pin in policy.pins for at in members):
        return "pinned"
    if delta.request in members:
        return "the latest request"
    return "new" if unit in delta.protected else None
