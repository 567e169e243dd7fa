"""The Placement screen's figures: where blocks sit, against lost-in-the-middle curves.

The published ones are from Liu et al., 2023, "Lost in the Middle" (arXiv 2307.03172): accuracy in
answering a question from 20 documents, by the place of the one that holds the answer. These are
2023 models on short prompts: a guide to risk, and no prediction for another model.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ctxreplay.analysis.depth_curves import DepthCurve, curves_near, is_same_model, speaks_for
from ctxreplay.engine.edits import Piece, State
from ctxreplay.engine.replay import Replay
from ctxreplay.engine.strategy import positions
from ctxreplay.model import Kind, Section
from ctxreplay.strategies.restate import Restate
from ctxreplay.text.phrases import counted
from ctxreplay.views.budget import room_at

SOURCE = "Liu et al., 2023 (arXiv 2307.03172)"
MEASURED_TOKENS = (1_500, 4_400)
DEPTHS = tuple(rank / 19 for rank in (0, 4, 9, 14, 19))
_SOURCE_KINDS = (Kind.USER, Kind.DOCUMENT, Kind.TOOL_RESULT)
_MOST_USED = 8


@dataclass(frozen=True)
class Curve:
    """One model's published accuracy by the depth of the answer in its prompt."""

    model: str
    accuracy: tuple[float, ...]
    """In percent, at each of `DEPTHS`."""
    second_hand: bool
    """Taken from a copy of the paper's table, and not checked against the authors' repository."""

    def at(self, depth: float) -> float:
        return float(np.interp(depth, DEPTHS, self.accuracy))

    @property
    def trough(self) -> tuple[float, float]:
        """The depths at which accuracy is in the lowest quarter of its range."""
        depths = np.linspace(0, 1, 201)
        accuracy = np.interp(depths, DEPTHS, self.accuracy)
        low = depths[accuracy <= accuracy.min() + np.ptp(accuracy) / 4]
        return float(low[0]), float(low[-1])

    @property
    def citation(self) -> str:
        copied = " The figures are second-hand." if self.second_hand else ""
        return f"Published measurement of {self.model} on 20 documents: {SOURCE}.{copied}"


CURVES = {
    curve.model: curve
    for curve in (
        Curve("GPT-3.5-Turbo", (75.8, 57.2, 53.8, 55.4, 63.2), second_hand=True),
        Curve("Claude-1.3", (59.9, 55.9, 56.8, 57.2, 60.1), second_hand=True),
        Curve("LongChat-13B 16K", (68.6, 57.4, 55.3, 52.5, 55.0), second_hand=False),
        Curve("MPT-30B-Instruct", (53.7, 51.8, 52.2, 52.7, 56.3), second_hand=False),
        Curve("Llama-2-70b-chat", (56.8, 53.3, 54.1, 59.7, 69.5), second_hand=False),
    )
}


@dataclass(frozen=True)
class PlacedBlock:
    """A piece with where it starts and ends, as shares of the prompt."""

    piece: Piece
    start: float
    end: float
    importance: str | None
    """Why it matters, if it does."""
    copy_depth: float | None = None
    """Where the prompt holds it a second time."""
    no_copy: str = ""
    """Why a policy that restates pins has not restated it."""

    @property
    def depth(self) -> float:
        return (self.start + self.end) / 2

    @property
    def depths(self) -> list[float]:
        return [self.depth] if self.copy_depth is None else [self.depth, self.copy_depth]

    @property
    def remark(self) -> str:
        copy = self.no_copy if self.copy_depth is None else f"restated at {self.copy_depth:.0%}"
        return "; ".join(filter(None, (self.importance, copy)))


@dataclass(frozen=True)
class Placement:
    """One turn's blocks laid out under a curve."""

    turn: int
    tokens: int
    unlogged_end: float
    blocks: list[PlacedBlock]
    important: list[PlacedBlock]
    """The most used first."""
    curve: Curve | DepthCurve
    model: str | None
    """The log's own."""

    @property
    def in_trough(self) -> list[PlacedBlock]:
        if not self.curve.trough:
            return []
        low, high = self.curve.trough
        return [
            placed
            for placed in self.important
            if all(low <= depth <= high for depth in placed.depths)
        ]

    @property
    def is_measured_size(self) -> bool:
        return MEASURED_TOKENS[0] <= self.tokens <= MEASURED_TOKENS[1]

    @property
    def headline(self) -> str:
        own = self.curve.sentence if isinstance(self.curve, DepthCurve) else ""
        if not self.curve.trough:
            return own
        (low, high), buried = self.curve.trough, len(self.in_trough)
        who = "this model finds least" if own else "a published test saw most misses"
        place = f"{low:.0%} to {high:.0%} of the way through the prompt, where {who}"
        count = f"{buried} of {counted(len(self.important), 'important block')}"
        said = [
            own,
            f"At turn {self.turn:,}, {count if buried else 'no important block'} "
            f"{'sit' if buried > 1 else 'sits'} {place}.",
        ]
        copies = [placed for placed in self.important if placed.copy_depth is not None]
        if in_vain := sum(placed in copies for placed in self.in_trough):
            said.append(f"Of those, {counted(in_vain, 'is', 'are')} restated, but there too.")
        if others := len(copies) - in_vain:
            which = "other" if buried else "important block"
            said.append(f"{counted(others, f'{which} is', f'{which}s are')} restated.")
        if left_out := sum(bool(placed.no_copy) for placed in self.important):
            said.append(f"{counted(left_out, 'pinned block')} could not be restated.")
        return " ".join(filter(None, said))

    @property
    def caption(self) -> str:
        if isinstance(self.curve, DepthCurve):
            is_other = self.model and not is_same_model(self.model, self.curve.model)
            return self.curve.citation + f" This log's model is another: {self.model}." * bool(
                is_other
            )
        said = f"{self.curve.citation} It is a guide to risk, not a prediction for another model."
        if self.is_measured_size:
            return said
        return (
            f"{said} It is muted because it was measured at {MEASURED_TOKENS[0]:,} to "
            f"{MEASURED_TOKENS[1]:,} tokens, and this prompt has {self.tokens:,}."
        )


def curves_for(replay: Replay, turn: int) -> dict[str, Curve | DepthCurve]:
    """By name, the default first: one measured for this session, or else a published one."""
    session = replay.session
    near = curves_near(replay.services.probes(), int(replay.tokens[turn - 1]))
    own = [curve for curve in near if speaks_for(curve, session)]
    own += [curve for curve in near if any(one.session == session.id for one in curve.answers)]
    first, rest = ({f"{curve.model}, measured": curve for curve in some} for some in (own, near))
    return {**first, **CURVES, **rest}


def placement(replay: Replay, turn: int, curve: Curve | DepthCurve) -> Placement:
    prompt = replay.prompt(turn)
    importance = _importance(replay, turn, [p for p in prompt.pieces if p.at >= 0])
    copies = dict(zip((p.copy_of for p in prompt.pieces), prompt.depths.tolist(), strict=True))
    refused = _not_restated(replay, turn, [p for p in prompt.pieces if p.at not in copies])
    blocks = [
        PlacedBlock(p, start, end, importance.get(p.at), copies.get(p.at), refused.get(p.at, ""))
        for p, (start, end) in zip(prompt.pieces, pairwise(prompt.edges.tolist()), strict=True)
    ]
    by_position = {placed.piece.at: placed for placed in blocks}
    important = [by_position[at] for at in importance]
    return Placement(
        turn,
        prompt.tokens,
        prompt.unlogged / prompt.tokens,
        blocks,
        important,
        curve,
        replay.session.model,
    )


def _not_restated(replay: Replay, turn: int, pieces: list[Piece]) -> dict[int, str]:
    policy, new = replay.policy, set(replay.delta(turn).fresh)
    return {
        piece.at: strategy.why_not(piece, room_at(replay, turn))
        for strategy in policy.strategies
        if isinstance(strategy, Restate) and strategy.blocks == "pinned"
        for piece in pieces
        if piece.at >= 0 and piece.at not in new
        if any(pin.matches(piece.block) for pin in policy.pins)
    }


def _importance(replay: Replay, turn: int, pieces: list[Piece]) -> dict[int, str]:
    """The goal, pins, the request, and the sources whose exact values were repeated most."""
    sources = [
        p for p in pieces if p.block.kind in _SOURCE_KINDS and p.state is not State.SHORTENED
    ]
    counts = replay.scoring_view(turn).use_counts(positions(sources)).tolist()
    used = sorted(zip(counts, sources, strict=True), key=lambda pair: -pair[0])[:_MOST_USED]
    found = {piece.at: f"its values recur in {uses:,} messages" for uses, piece in used if uses > 1}
    for piece in pieces:
        if piece.section is Section.GOAL:
            found[piece.at] = "the goal"
        elif any(pin.matches(piece.block) for pin in replay.policy.pins):
            found[piece.at] = "pinned"
        elif piece.at == replay.delta(turn).request:
            found[piece.at] = "the latest request"
    return found


def drift(replay: Replay, at: int, turn: int) -> NDArray[np.float64]:
    """A block's depth at each turn of this turn's lane, and NaN where it is absent."""
    lane, turns = replay.delta(turn).lane, len(replay.session.turns)
    place = (replay.index.pieces[at].place, at)
    ahead, there = np.zeros((2, turns + 1))
    for piece, stay_lane, first, last in replay.stays:
        if stay_lane == lane and (piece.at == at or (piece.place, piece.at) < place):
            share = 0.5 if piece.at == at else 1
            for i, sign in ((first - 1, 1), (min(last, turns), -1)):
                ahead[i] += sign * share * piece.tokens
                there[i] += sign * (piece.at == at)
    depths = (ahead.cumsum()[:turns] + replay.framing + replay.bands) / replay.tokens
    in_lane = np.array([delta.lane == lane for delta in replay.index.deltas])
    return np.where(in_lane & (there.cumsum()[:turns] > 0), depths, np.nan)
