"""The Decay screen's figures: scores and survival by age."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ctxreplay.analysis.labels import block_name
from ctxreplay.engine.replay import Replay
from ctxreplay.engine.scoring import Decay
from ctxreplay.engine.strategy import Strategy, positions, scores
from ctxreplay.model import FIXED_KINDS, Kind, Section, spans
from ctxreplay.strategies.recall import decay_at
from ctxreplay.text.phrases import counted, duration
from ctxreplay.views.evictions import Lifeline, arrived, departures
from ctxreplay.views.priorities import ranking_strategies

_FEW_POINTS, _MAX_POINTS = 10, 150
AgeUnit = Literal["seconds", "turns"]
USUAL_DECAYS = {f"{rate} an hour": decay_at(rate) for rate in (0.02, 0.05, 0.1)}


@dataclass(frozen=True)
class ScoreLine:
    """One block's score at each age."""

    name: str
    turns: list[int]
    ages: list[float]
    scores: list[float]
    is_held: list[bool]
    """Whether the prompt has it whole."""


def has_clock(replay: Replay) -> bool:
    return replay.index.deltas[-1].time is not None


def session_seconds(replay: Replay) -> float:
    times = [delta.time for delta in replay.index.deltas if delta.time is not None]
    turns = max(delta.depth for delta in replay.index.deltas)
    return max(times) - min(times) if times else turns * replay.policy.seconds_per_turn


def age_unit(replay: Replay, decay: Decay | None) -> AgeUnit:
    """Time, unless the session is over before the half-life."""
    by_time = decay and decay.unit == "seconds" and session_seconds(replay) >= decay.half_life
    return "seconds" if by_time else "turns"


def half_life(decay: Decay) -> str:
    return duration(decay.half_life) if decay.unit == "seconds" else f"{decay.half_life:g} turns"


def describe(decay: Decay) -> str:
    shape = {"steps": "in steps", "exponential": "exponentially", "linear": "linearly"}[decay.shape]
    return f"Recency falls {shape}, with a half-life of {half_life(decay)}"


def beside_others(decay: Decay) -> dict[str, Decay]:
    """With recall's usual rates if it is on their scale, and else with slower and faster ones."""
    if decay.unit == "seconds" and decay.half_life > 3600:
        others = {name: usual for name, usual in USUAL_DECAYS.items() if usual != decay}
    else:
        others = {
            name: replace(
                decay,
                half_life=decay.half_life * by,
                steps=tuple((age * by, weight) for age, weight in decay.steps),
            )
            for name, by in (("twice as slow", 2), ("twice as fast", 0.5))
        }
    return {"this policy": decay} | others


def scoring_strategies(replay: Replay) -> list[Strategy]:
    """Those that score the conversation's blocks, with any whose scores decay first."""
    pieces = replay.index.pieces
    scoring = [
        strategy
        for strategy in replay.policy.strategies
        if strategy in ranking_strategies(replay) or not strategy.ranks_by_order
        if any(strategy.acts_on(p) for p in pieces if p.block.kind not in FIXED_KINDS)
    ]
    return sorted(scoring, key=lambda one: (not one.decay_function(), one.ranks_by_order))


def scored_blocks(replay: Replay) -> list[int]:
    return [at for at in arrived(replay) if replay.session.blocks[at].kind not in FIXED_KINDS]


def example_blocks(replay: Replay) -> list[int]:
    """A few blocks that age differently: the goal, and the most used of each kind early on."""
    blocks = scored_blocks(replay)
    early = [replay.index.pieces[at] for at in blocks[: max(4, len(blocks) // 2)]]
    uses = replay.scoring_view(len(replay.session.turns)).use_counts(positions(early)).tolist()
    best: dict[object, int] = {}
    for _, piece in sorted(zip(uses, early, strict=True), key=lambda pair: -pair[0]):
        if piece.block.kind in (Kind.USER, Kind.ASSISTANT, Kind.TOOL_RESULT, Kind.DOCUMENT):
            best.setdefault((piece.block.kind, piece.section is Section.GOAL), piece.at)
    return sorted(best.values())[:4]


def score_lines(
    replay: Replay, strategy: Strategy, blocks: Sequence[int], unit: AgeUnit
) -> list[ScoreLine]:
    """Each block's score from its arrival on, also after it has left."""
    left, lines = departures(replay), []
    known = replay.index.shared((strategy, replay.policy.seconds_per_turn, unit))
    for at in blocks:
        if at not in known or replay.policy.uses_services:
            life = _life(replay, at)
            known[at] = [_point(replay, strategy, at, turn, unit) for turn in _thinned(life)]
            if unit == "seconds" and has_clock(replay):
                known[at] += _between_turns(replay, strategy, at, life)
        changes = [
            _point(replay, strategy, at, turn, unit) for turn in _changes(replay, left.get(at))
        ]
        turns, ages, points = map(list, zip(*sorted({*known[at], *changes}), strict=True))
        name = block_name(replay.session.blocks[at], replay.session.blocks, 44)
        is_held = [at not in left or left[at].is_held(turn) for turn in turns]
        lines.append(ScoreLine(name, turns, ages, points, is_held))
    return lines


def are_jagged(lines: Sequence[ScoreLine]) -> bool:
    """Scores that follow each request jump so much that several cannot be told apart."""
    steps = [
        np.abs(np.diff(line.scores)).mean() for line in lines if len(line.scores) > _FEW_POINTS
    ]
    return bool(steps and np.mean(steps) > 0.1 * max(max(line.scores) for line in lines))


def _changes(replay: Replay, life: Lifeline | None) -> list[int]:
    """The turns at which it left or came back."""
    if not life:
        return []
    edges = [turn for stay in life.returns for turn in (stay.first, stay.last + 1)]
    turns = [life.evicted_at, *edges[:_MAX_POINTS]]
    return [turn for turn in turns if turn <= len(replay.session.turns)]


def _between_turns(
    replay: Replay, strategy: Strategy, at: int, turns: list[int]
) -> list[tuple[int, float, float]]:
    """A score goes on falling while nobody speaks: at each of its steps, or along its curve."""
    one, decay, found = np.array([at]), strategy.decay_function(), []
    if not decay or np.isnan(born := replay.index.arrays.time[at]):
        return []
    ages = np.maximum.accumulate([replay.scoring_view(turn).seconds_old(one)[0] for turn in turns])
    steps = [age for age, _ in decay.steps]
    for age in steps or np.linspace(ages[0], ages[-1], _MAX_POINTS).tolist():
        if ages[0] < age < ages[-1]:
            view = replay.scoring_view(turn := turns[int(ages.searchsorted(age, "right")) - 1])
            later = replace(view, delta=replace(view.delta, time=born + age + 1e-3))
            found.append((turn, age, scores(strategy.factors(later, one)).item()))
    return found


def _life(replay: Replay, at: int) -> list[int]:
    holding = [delta for delta in replay.index.deltas if spans.holds(delta.seen, at)]
    return [delta.turn.number for delta in holding if delta.lane == holding[0].lane]


def _thinned(turns: list[int]) -> list[int]:
    """Scores change fastest while a block is young, so the turns thin out with age."""
    picks = np.geomspace(1, len(turns), _MAX_POINTS).round().astype(int)
    return [turns[i - 1] for i in np.unique(picks)]


def _point(
    replay: Replay, strategy: Strategy, at: int, turn: int, unit: AgeUnit
) -> tuple[int, float, float]:
    view, one = replay.scoring_view(turn), np.array([at])
    age = (view.turns_old if unit == "turns" else view.seconds_old)(one)
    return turn, age.item(), scores(strategy.factors(view, one)).item()


def survival(replay: Replay) -> dict[str, NDArray[np.float64]]:
    """By age in turns, the share of tokens that are still whole: for "all", and by section.

    A Kaplan-Meier estimate: a block that outlasts the session counts only for the ages it reached.
    Of what has left by an age, the share that is back in the prompt at that age counts as whole.
    """
    index, left = replay.index, departures(replay)
    depths = [delta.depth for delta in index.deltas]
    last = max(depths)
    by_name: dict[str, list[tuple[int, int, bool]]] = defaultdict(list)
    # By age, the changes in the tokens that have left, and in those of them that are back.
    flows: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros((2, last + 2)))
    is_any_back = any(life.returns for life in left.values())
    for at in scored_blocks(replay):
        piece, life, born = index.pieces[at], left.get(at), index.born[at]
        age = max(0, (depths[life.evicted_at - 1] if life else last) - born)
        for name in ("all", piece.section):
            by_name[name].append((age, piece.tokens, life is not None))
            if life and is_any_back:
                stretches = [(0, age, last - born)] + [
                    (
                        1,
                        depths[stay.first - 1] - born,
                        depths[min(stay.last, len(depths)) - 1] - born,
                    )
                    for stay in life.returns
                ]
                for row, first, final in stretches:
                    flows[name][row, max(0, first)] += piece.tokens
                    flows[name][row, max(0, first, final + 1)] -= piece.tokens
    shares = {}
    for name, fates in by_name.items():
        ages, tokens, is_lost = np.array(fates).T
        gone, back = flows[name].cumsum(axis=1)[:, :-1]
        at_risk = np.bincount(ages, tokens, last + 1)[::-1].cumsum()[::-1]
        lost = np.bincount(ages, tokens * is_lost, last + 1)
        stayed = np.cumprod(1 - lost / np.maximum(1, at_risk))
        whole = stayed + (1 - stayed) * np.minimum(1, back / np.maximum(1, gone))
        shares[name] = whole[at_risk + gone > 0]
    return shares


def survival_headline(shares: dict[str, NDArray[np.float64]], is_unseen: bool = False) -> str:
    """`is_unseen` is for a bare transcript as recorded."""
    overall = shares.get("all", np.ones(1))
    if not len(overall) or overall.min() == 1:
        if is_unseen:
            return "A transcript does not show what the bot was sent, or what it lost with age."
        return "Nothing ages out: every block is still whole at the end."
    if overall.min() > 0.5:
        return f"At least {overall.min():.0%} of the content is still whole at every age."
    half = int(np.argmax(overall <= 0.5))
    age = counted(half, "turn")
    said = f"{1 - overall[half]:.0%} of the content is gone by the time it is {age} old"
    if (most := overall[half:].max()) > 0.5:
        return f"{said}, but much comes back: at one later age, {most:.0%} is in the prompt."
    return f"{said}."
