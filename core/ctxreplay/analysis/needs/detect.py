"""Detecting needs: exact values that a reply used and that came from the user or a tool."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile
from typing import Literal, NamedTuple

from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.analysis.needs.presence import sweep
from ctxreplay.engine.edits import Piece, State
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.replay import Replay, once_a_session
from ctxreplay.model import FIXED_KINDS, Kind, spans
from ctxreplay.text.literals import is_context_specific
from ctxreplay.text.phrases import counted

ENOUGH = 10
"""Fewer needs than this are too few to judge a policy by."""
_SOURCES = (Kind.USER, Kind.TOOL_RESULT)
_USERS = (Kind.ASSISTANT, Kind.TOOL_CALL)
_WHOLE = (State.KEPT, State.RESTORED)
_AS_RECORDED = Policy(baseline="as-recorded")


class Need(NamedTuple):
    """Something earlier that a turn depended on, and whether its prompt held it."""

    turn: int
    value: str
    source: int
    """The position of the block in which this turn's agent first met it."""
    kind: Literal["value", "must-keep", "tool"]
    is_met: bool
    is_verbatim: bool
    """Its source is in the prompt, whole."""


@dataclass(frozen=True)
class Needs:
    """All the needs of a replay, with their totals."""

    all: list[Need]
    cut: list[Need]
    """Values of the newest unit that a reply used, and that the policy had cut out of it."""

    @cached_property
    def unmet(self) -> list[Need]:
        return [need for need in self.all if not need.is_met]

    @property
    def met(self) -> int:
        return len(self.all) - len(self.unmet)

    @property
    def verbatim(self) -> int:
        return sum(need.is_verbatim for need in self.all)

    @property
    def sentence(self) -> str:
        if not (total := len(self.all)):
            return "No needs were found: no reply repeats an exact value from further back."
        met = f"{self.met:,} of {counted(total, 'need')} met"
        if total < ENOUGH:
            return f"{met}, {self.verbatim} with the source verbatim: too few to judge by."
        return (
            f"{met} ({self.met / total:.0%}); {self.verbatim / total:.0%} have the source verbatim."
        )


@dataclass(frozen=True)
class _Wanted:
    """What is true of a session under every policy."""

    first_at: dict[str, int]
    in_block: list[tuple[str, ...]]
    by_turn: list[list[tuple[str, int, bool]]]
    """Each value that the reply used, its source, and whether it is at risk."""


def find_needs(replay: Replay, must_keep: Sequence[str] = (), window: int | None = None) -> Needs:
    """Each turn's needs, and whether its prompt met them. One that does not fit meets none."""
    wanted, refused = _find_wanted(replay), _refused(replay)
    if window:
        refused.update((replay.tokens > window).nonzero()[0] + 1)
    found, cut = [], []
    for delta, held in sweep(replay, _values_in(replay, wanted), wanted.first_at):
        turn = delta.turn.number
        for value, source, is_at_risk in wanted.by_turn[turn - 1]:
            pieces = () if turn in refused else held.get(value, ())
            is_whole = any(piece.at == source and piece.state in _WHOLE for piece in pieces)
            if is_at_risk:
                found.append(Need(turn, value, source, "value", bool(pieces), is_whole))
            elif value not in held and _is_shortened(replay, turn):
                cut.append(Need(turn, value, source, "value", False, False))
    found += (need for words in must_keep if (need := _marked(replay, words, refused)))
    return Needs(sorted([*found, *_tools_left_out(replay)]), cut)


def _is_shortened(replay: Replay, turn: int) -> bool:
    fresh = set(replay.delta(turn).fresh)
    return any(not fresh.isdisjoint(e.blocks) for e in replay.events_at(turn) if e.is_eviction)


def _refused(replay: Replay) -> set[int]:
    """The turns that did not fit. The log's own were sent, whatever a price list says."""
    was_sent = replay.policy.follows_log and not replay.limit.is_from_policy
    return set() if was_sent else set(replay.overflows)


def _values_in(replay: Replay, wanted: _Wanted) -> Callable[[Piece], Sequence[str]]:
    literals = replay.index.lexicon.literals_in
    in_text = cache(lambda text: [value for value in literals(text) if value in wanted.first_at])
    return lambda piece: (
        wanted.in_block[piece.at]
        if piece.at >= 0 and piece.state in _WHOLE
        else in_text(piece.block.text)
    )


@once_a_session
def _find_wanted(replay: Replay) -> _Wanted:
    index, blocks = replay.index, replay.session.blocks
    held = [index.lexicon.literals(at) for at in range(len(blocks))]
    given = {block.tool for block in blocks}
    given.update(*(held[at] for at, block in enumerate(blocks) if block.kind in FIXED_KINDS))
    holders: dict[str, list[int]] = {}
    for at, values in enumerate(held):
        for value in values:
            holders.setdefault(value, []).append(at)

    def sources(delta: TurnDelta) -> dict[str, int]:
        said = (at for at in spans.positions(delta.turn.reply) if blocks[at].kind in _USERS)
        return {
            value: source
            for at in said
            for value in held[at]
            if (source := _first_seen(holders[value], delta)) is not None
            if blocks[source].kind in _SOURCES and value not in given and is_context_specific(value)
        }

    used = [sources(delta) for delta in index.deltas]
    first_at = {value: holders[value][0] for values in used for value in values}
    wanted = _Wanted(first_at, [tuple(v for v in values if v in first_at) for values in held], [])
    recorded = sweep(Replay(replay.session, _AS_RECORDED), _values_in(replay, wanted), first_at)
    for (delta, there), source_of in zip(recorded, used, strict=True):
        # A path and the file name that ends it are one need.
        names = {v.rpartition("/")[2] for v in source_of if "/" in v and v in there}
        wanted.by_turn.append(
            [
                (value, source, all(index.unit[p.at] != delta.newest for p in there[value]))
                for value, source in source_of.items()
                if value in there and value not in names
            ]
        )
    return wanted


def _first_seen(holders: Sequence[int], delta: TurnDelta) -> int | None:
    """The first of these blocks that is in this turn's own history."""
    past = takewhile(lambda at: at < delta.horizon, holders)
    return next((at for at in past if spans.holds(delta.seen, at)), None)


def _marked(replay: Replay, words: str, refused: set[int]) -> Need | None:
    """The need for a must-keep fact: met if every prompt holds it from its first appearance."""
    fact = Fact.typed(words)
    if not (holders := fact.holders(replay.session.blocks)):
        return None
    need = None
    for delta, pieces in fact.follow(replay):
        if (source := _first_seen(holders, delta)) is not None:
            is_met = bool(pieces) and delta.turn.number not in refused
            is_whole = is_met and any(p.at == source and p.state in _WHOLE for p in pieces)
            need = Need(delta.turn.number, words, source, "must-keep", is_met, is_whole)
            if not is_met:
                break
    return need


def _tools_left_out(replay: Replay) -> Iterator[Need]:
    blocks = replay.session.blocks
    cut = {at for e in replay.events if e.is_eviction for at in e.blocks}
    tools = [at for at in cut if blocks[at].kind is Kind.TOOL_DEFINITION]
    for turn in replay.session.turns if tools else ():
        called = {blocks[at].tool for at in spans.positions(turn.reply)}
        for at in tools:
            is_offered = blocks[at].tool in called and spans.holds(turn.prompt, at)
            if is_offered and replay.index.pieces[at] not in replay.pieces(turn.number):
                yield Need(turn.number, blocks[at].tool or "", at, "tool", False, False)
