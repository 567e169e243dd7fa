"""Finding the smallest policy changes that keep a lost fact. A replay confirms each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from ctxreplay.analysis.cost import Cost
from ctxreplay.analysis.forgetting.verdict import Trace
from ctxreplay.analysis.identification import identified
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.analysis.needs.presence import holds_whole
from ctxreplay.engine.budget import reallocated
from ctxreplay.engine.edits import State
from ctxreplay.engine.policy import Pin, Policy
from ctxreplay.engine.replay import Replay
from ctxreplay.engine.trimmer import shown
from ctxreplay.model import Section, spans
from ctxreplay.policies.files import preset, resized, with_budget
from ctxreplay.strategies import STRATEGIES
from ctxreplay.strategies.last_messages import LastMessages
from ctxreplay.text.literals import labelled, literals

_PRECISION = 0.02
_DOUBLINGS = 7


@dataclass(frozen=True)
class Fix:
    """A change of policy that keeps the fact, with what it costs and displaces."""

    change: str
    policy: Policy
    cost_change: float
    """As a share of the present cost, under the same cache model."""
    dollars_change: float | None
    displaced: list[int]
    """The blocks that this turn's prompt would no longer hold."""
    meaning: str = ""
    """Of a change that names a strategy, in words for someone who knows none."""


class _Option(NamedTuple):
    change: str
    policy: Policy
    meaning: str = ""


def smallest_fixes(replay: Replay, fact: Fact, found: Trace) -> list[Fix]:
    """The smallest change first: a pin, more space, then other strategies."""
    if not found.verdict.is_lost or found.source is None:
        return []
    turn, source = found.turn, found.source
    before, held, fixes = Cost(replay), _held(replay, turn), []
    for options in _families(replay, fact, turn, source):
        for change, policy, meaning in options:
            if tried := _confirmed(replay, policy, fact, turn):
                after = Cost(tried)
                dollars = after.dollars and before.dollars and after.amount - before.amount
                share, lost = after.amount / before.amount - 1, sorted(held - _held(tried, turn))
                fixes.append(Fix(change, policy, share, dollars, lost, meaning))
                break
    return fixes


def _confirmed(replay: Replay, policy: Policy, fact: Fact, turn: int) -> Replay | None:
    tried = Replay(replay.session, policy, replay.services)
    held = next(pieces for delta, pieces in fact.follow(tried) if delta.turn.number == turn)
    is_sound = turn not in tried.overflows and len(tried.overflows) <= len(replay.overflows)
    return tried if held and is_sound else None


def _held(replay: Replay, turn: int) -> set[int]:
    return {p.at for p in replay.pieces(turn) if p.at >= 0 and p.state is not State.SHORTENED}


def _families(replay: Replay, fact: Fact, turn: int, source: int) -> Iterator[list[_Option]]:
    """Each kind of change, with its variants from the smallest or most general up."""
    policy, piece = replay.policy, replay.index.pieces[source]
    lead = ""
    if policy.follows_log and (found := identified(replay)).trimmer and found.policy:
        policy = found.policy.model_copy(update={"budget": policy.budget})
    if policy.trimmers:
        yield from _other_settings(replay, policy, turn, source)
        return
    if policy.follows_log:  # the log's own rules are unknown, so a like policy takes their place
        kind = "summary" if any(t.compaction for t in replay.session.turns) else "sliding-window"
        peak = int(replay.tokens.max())
        policy, lead = resized(preset(kind), peak), f"With {kind} at {peak:,} tokens: "
        if _confirmed(replay, policy, fact, turn):  # then any further change would take its credit
            yield [
                _Option(f"Use {kind} at {peak:,} tokens, the size of the largest prompt", policy)
            ]
            return

    def changed(**fields: object) -> Policy:
        return policy.model_copy(update=fields)

    yield [
        _Option(f"{lead}Pin {what}", changed(pins=(*policy.pins, pin)))
        for what, pin in _pins(replay, fact, source)
    ]
    if shares := {str(name): share for name, share in policy.budget.allocation.items()}:
        is_own = piece.section in shares or piece.section is not Section.TOOL_RESULTS
        section = str(piece.section if is_own else Section.HISTORY)
        yield [
            _Option(
                f"Give {section.replace('_', ' ')} {tenths / 10:.0%} of the room",
                with_budget(policy, allocation=reallocated(shares, section, tenths / 10)),
            )
            for tenths in range(int(shares.get(section, 0) * 10) + 1, 11)
        ]
    yield [_Option(lead + change, larger) for change, larger in _larger(replay, policy, fact, turn)]
    yield list(_longer_windows(replay, policy, turn, source))
    kinds = [strategy.kind for strategy in policy.strategies]
    offered = [(one.remedy, kind) for kind, one in STRATEGIES.items() if one.remedy]
    for (action, meaning, _), kind in sorted(offered, key=lambda one: (one[0].action, one[0].rank)):
        if action == "add" and kind not in kinds:
            added = (*policy.strategies, STRATEGIES[kind](kind=kind))
            yield [_Option(f"{lead}Add {kind}", changed(strategies=added), meaning)]
        elif action == "switch to" and kinds != [kind]:
            swapped = changed(strategies=preset(kind).strategies)
            yield [_Option(f"Switch to {kind}", swapped, meaning)]


def _other_settings(
    replay: Replay, policy: Policy, turn: int, source: int
) -> Iterator[list[_Option]]:
    """An application's own rule can be set differently, and no more.

    The source must stay whole: what a stand-in summary holds, a real one may not.
    """

    def option(place: int, changes: dict[str, Any]) -> _Option:
        old, strategies = policy.trimmers[place], list(policy.strategies)
        strategies[place] = new = old.changed(**changes)
        said = (f"{k} from {shown(getattr(old, k))} to {shown(v)}" for k, v in changes.items())
        changed = policy.model_copy(update={"strategies": tuple(strategies)})
        return _Option(f"Change {' and '.join(said)}", changed, f"It then {new.rule}.")

    def works(place: int, name: str, value: int) -> bool:
        tried = Replay(replay.session, option(place, {name: value}).policy)
        return holds_whole(tried.pieces(turn), source)

    for place, trimmer in enumerate(policy.trimmers):
        remedies = (option(place, one) for one in trimmer.remedies(replay.session.blocks[source]))
        yield [
            one
            for one in remedies
            if holds_whole(Replay(replay.session, one.policy).pieces(turn), source)
        ]
        for name in trimmer.keeps_more:
            if value := _least_above(getattr(trimmer, name), partial(works, place, name)):
                yield [option(place, {name: value})]


def _least_above(low: int, works: Callable[[int], bool]) -> int | None:
    """By doubling and then bisection. A value that the product refuses ends the search."""
    high = low
    try:
        for _ in range(_DOUBLINGS if low else 0):
            if works(high := 2 * high):
                break
        else:
            return None
    except ValueError:
        return None
    return _bisected(high // 2, high, works)


def _bisected(low: int, high: int, works: Callable[[int], object]) -> int:
    """Close to the least value that works, given that `high` does."""
    while high - low > max(1, _PRECISION * high):
        middle = (low + high) // 2
        low, high = (low, middle) if works(middle) else (middle, high)
    return high


def _pins(replay: Replay, fact: Fact, source: int) -> Iterator[tuple[str, Pin]]:
    """The words beside the value first, since such a pin also works in other conversations."""
    block = replay.session.blocks[source]
    for value, phrase in labelled(block.text, literals(block.text)):
        words = " ".join([w for w in phrase.split()[:-1] if w.lower() not in ("is", "was")][-2:])
        if fact.is_in(value) and len(words) > 6:
            yield f"messages that contain “{words}”", Pin(contains=words)
            break
    yield "this message" if not block.tool else "this result", Pin(block=block.id)


def _longer_windows(replay: Replay, policy: Policy, turn: int, source: int) -> Iterator[_Option]:
    blocks, seen = replay.session.blocks, spans.positions(replay.delta(turn).seen)
    reach = len({blocks[at].message for at in seen if at >= replay.index.unit[source]})
    if any(isinstance(one, LastMessages) for one in policy.strategies):
        strategies = tuple(
            one.model_copy(update={"keep_messages": reach})
            if isinstance(one, LastMessages)
            else one
            for one in policy.strategies
        )
        longer = policy.model_copy(update={"strategies": strategies})
        yield _Option(f"Keep the last {reach:,} messages", longer)


def _larger(replay: Replay, policy: Policy, fact: Fact, turn: int) -> list[tuple[str, Policy]]:
    """By bisection, up to the size at which nothing needs to leave."""
    by_room = policy.budget.room is not None
    low = policy.budget.room if by_room else policy.budget.limit_for(replay.session).tokens
    everything = Replay(replay.session, preset("keep-all"))
    high = 2 * int(everything.tokens.max())

    def sized(tokens: int) -> Policy:
        return resized(policy, room=tokens) if by_room else resized(policy, budget=tokens)

    if low is None or low >= high or not _confirmed(replay, sized(high), fact, turn):
        return []
    high = _bisected(low, high, lambda tokens: _confirmed(replay, sized(tokens), fact, turn))
    return [(f"Raise the {'room' if by_room else 'budget'} to {high:,} tokens", sized(high))]
