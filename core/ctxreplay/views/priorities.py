"""The Priorities screen's figures: the ranking that a policy acts on, at one turn."""

from dataclasses import dataclass

from ctxreplay.analysis.labels import block_name
from ctxreplay.engine.edits import Drop, Event, Piece, Rewrite, State
from ctxreplay.engine.replay import Replay
from ctxreplay.engine.strategy import Strategy, positions, scores
from ctxreplay.model import FIXED_KINDS
from ctxreplay.text.phrases import counted, listed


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
    share: str = ""
    """Under an allocation, the share that it is ranked within: "tool results, 14%"."""


@dataclass(frozen=True)
class Ranking:
    """The units of one prompt under one strategy: gone, waiting to go, or protected."""

    strategy: Strategy
    turn: int
    gone: list[RankedUnit]
    """What left at this turn."""
    waiting: list[RankedUnit]
    protected: list[RankedUnit]
    is_partial: bool = False
    """The prompt has content that this strategy does not rank."""

    @property
    def next_to_go(self) -> RankedUnit | None:
        leaving = [(one.leaves.turn, i) for i, one in enumerate(self.waiting) if one.leaves]
        return self.waiting[min(leaving)[1]] if leaving else None

    @property
    def headline(self) -> str:
        gone = (
            counted(len(self.gone), "message was", "messages were") if self.gone else "Nothing was"
        )
        lead = f"{gone} evicted at turn {self.turn:,}"
        if self.is_partial:
            lead = f"Of what {self.strategy.kind} ranks, {lead[0].lower()}{lead[1:]}"
        if (following := self.next_to_go) and following.leaves:
            return f"{lead}; next to go, at turn {following.leaves.turn:,}, is “{following.name}”."
        if self.waiting:
            return f"{lead}; the lowest that stays is “{self.waiting[0].name}”."
        return f"{lead}, and nothing else may leave."

    @property
    def explanation(self) -> str:
        """Why the next to go is next."""
        if not ((one := self.next_to_go) and one.leaves):
            return "Nothing more leaves before the session ends." if self.waiting else ""
        peers = [other for other in self.waiting if other.share == one.share]
        lower = sum(other.score < one.score for other in peers)
        ties = sum(other.score == one.score for other in peers)
        rank = f"above {lower:,}" if lower else "the lowest"
        rank += f" of the {len(peers):,} that may leave" + f" in {one.share}" * bool(one.share)
        rank += f", and the oldest of {ties:,} with that score" * (one is peers[0] and ties > 1)
        points = [f"{value:.3g} for {name}" for name, value in one.factors.items()]
        made_up = f": {listed(points, len(points))}" if len(points) > 1 else ""
        edit, by = one.leaves.edit, one.leaves.strategy
        has_changed = by == self.strategy.kind and edit.score not in (None, one.score)
        then = f", when it scores {edit.score:.3g}" if has_changed else ""
        return (
            f"It now scores {one.score:.3g}{made_up}. That is {rank}. At turn "
            f"{one.leaves.turn:,}{then}, it will be {edit.state} ({by}: {edit.reason})."
        )


def ranking_strategies(replay: Replay) -> list[Strategy]:
    """Those that trim. First those that acted, then those that score by more than order."""
    trimming = [s for s in replay.policy.strategies if type(s).trim is not Strategy.trim]
    acted = {event.strategy for event in replay.events}
    return sorted(trimming, key=lambda one: (one.kind not in acted, one.ranks_by_order))


def ranking(replay: Replay, turn: int, strategy: Strategy) -> Ranking:
    """Lowest score first."""
    index = replay.index
    leaves: dict[int, Event] = {}
    # The earliest turn wins, and its last edit: what is shortened may then be dropped as well.
    for event in sorted(replay.events, key=lambda one: -one.turn):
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
    is_partial = any(
        p.block.kind not in FIXED_KINDS and not strategy.acts_on(p) for p in held.values()
    )
    found = Ranking(strategy, turn, [], [], [], is_partial)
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
            share=_share(replay, [pieces[i] for i in members], leaves.get(piece.at)),
        )
        is_gone = ranked.leaves and ranked.leaves.turn == turn
        (found.gone if is_gone else found.protected if protection else found.waiting).append(ranked)
    return found


def _share(replay: Replay, pieces: list[Piece], leaves: Event | None) -> str:
    """A call and its result draw on two shares: the one that takes it, or else holds most of it."""
    if not replay.policy.budget.allocation:
        return ""
    pool = leaves.edit.pool if leaves and isinstance(leaves.edit, Drop | Rewrite) else None
    section = max(pieces, key=lambda piece: piece.tokens).section
    pool = pool or next((p for p in replay.policy.budget.pools() if section in p.sections), None)
    return f"{pool.name(replay.sections_used)} ({pool.percent})" if pool else ""


def _protection(replay: Replay, turn: int, unit: int) -> str | None:
    delta, policy, members = replay.delta(turn), replay.policy, replay.index.members[unit]
    if delta.goal in members and policy.pin_goal:
        return "the goal"
    if any(pin.matches(replay.session.blocks[at]) for pin in policy.pins for at in members):
        return "pinned"
    if delta.request in members:
        return "the latest request"
    return "new" if unit in delta.protected else None
