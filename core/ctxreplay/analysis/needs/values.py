"""Value needs: exact values, such as ids and paths, that a reply used.

One is met if the prompt holds it with the words that say what it is.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from ctxreplay.analysis.needs.need import Need
from ctxreplay.analysis.needs.presence import (
    IsCopy,
    Trial,
    first_seen,
    is_whole,
    seen_before,
    sweep,
)
from ctxreplay.analysis.needs.uses import AS_RECORDED, Use, judged
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.index.session_index import SessionIndex, TurnDelta
from ctxreplay.engine.replay import Replay, once_a_session
from ctxreplay.model import FIXED_KINDS, Kind, spans
from ctxreplay.text.literals import around, is_context_specific

_SOURCES = (Kind.USER, Kind.TOOL_RESULT, Kind.DOCUMENT, Kind.ASSISTANT)
_USERS = (Kind.ASSISTANT, Kind.TOOL_CALL)
_TELLING_WORDS = 2
"""How many of the words that stood around a value must still stand with it."""
_MAX_HOLDERS = 40


@dataclass(frozen=True)
class UsedValues:
    """The values that a session's replies used, and the blocks that hold them."""

    holders: dict[str, list[int]]
    is_copy: IsCopy
    in_block: list[tuple[str, ...]]
    by_turn: dict[int, list[Use]] = field(default_factory=dict)


def find(trial: Trial) -> Iterator[Need]:
    used = used_values(trial.replay)
    return judged(trial, "value", used.by_turn, _values_in(trial.replay, used), used.is_copy)


@once_a_session
def used_values(replay: Replay) -> UsedValues:
    index, blocks = replay.index, replay.session.blocks
    held = [index.lexicon.values(at) for at in range(len(blocks))]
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
            if (source := first_seen(holders[value], delta)) is not None
            if blocks[source].kind in _SOURCES and value not in given and is_context_specific(value)
        }

    by_turn = [sources(delta) for delta in index.deltas]
    wanted = {value: holders[value] for values in by_turn for value in values}
    used = UsedValues(
        wanted,
        seen_before({value: at[0] for value, at in wanted.items()}),
        [tuple(value for value in values if value in wanted) for values in held],
    )
    recorded = sweep(Replay(replay.session, AS_RECORDED), _values_in(replay, used), used.is_copy)
    for (delta, there), source_of in zip(recorded, by_turn, strict=True):
        # A path and the file name that ends it are one need.
        names = {v.rpartition("/")[2] for v in source_of if "/" in v and v in there}
        used.by_turn[delta.turn.number] = [
            Use((value,), source, frozenset({max(piece.at for piece in there[value])}))
            for value, source in source_of.items()
            if value in there and value not in names
        ]
    return used


def _values_in(replay: Replay, used: UsedValues) -> Callable[[Piece], Sequence[str]]:
    lexicon, known = replay.index.lexicon, replay.index.shared("telling words")

    def is_explained(value: str, text: str) -> bool:
        if value not in known:
            holders = used.holders[value]
            holders = holders[:1] + holders[1:][-_MAX_HOLDERS:]
            known[value] = {_telling_words(replay.index, value, at) for at in holders}
        for passage in around(value, text, with_heading=True):
            said = set(lexicon.words_in(passage))
            if any(len(said & told) >= min(_TELLING_WORDS, len(told)) for told in known[value]):
                return True
        return False

    @cache
    def in_text(text: str) -> list[str]:
        return [v for v in lexicon.values_in(text) if v in used.holders and is_explained(v, text)]

    return lambda piece: used.in_block[piece.at] if is_whole(piece) else in_text(piece.block.text)


def _telling_words(index: SessionIndex, value: str, at: int) -> frozenset[str]:
    """The words around it. For a value that stood alone, those of the call or question before."""
    block, words = index.blocks[at], index.lexicon.words_in
    if near := frozenset(words(next(around(value, block.text), ""))):
        return near
    asking = index.blocks[max(0, at - 1) if block.call is None else block.call]
    return frozenset(words(f"{asking.tool or ''} {asking.text[-300:]}")) or frozenset({""})
