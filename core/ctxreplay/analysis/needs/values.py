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
from ctxreplay.analysis.needs.uses import Use, judged
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.index.session_index import SessionIndex, TurnDelta
from ctxreplay.engine.replay import Replay, once_a_session
from ctxreplay.model import FIXED_KINDS, Kind, spans
from ctxreplay.text.literals import around, is_context_specific, short_values

_SOURCES = (Kind.USER, Kind.TOOL_RESULT, Kind.DOCUMENT, Kind.ASSISTANT)
_USERS = (Kind.ASSISTANT, Kind.TOOL_CALL)
_TELLING_WORDS = 2
"""How many of the words that stood around a value must still stand with it."""
_MAX_HOLDERS = 40


@dataclass(frozen=True)
class UsedValues:
    """The values that a session's replies used, and the blocks that hold them."""

    holders: dict[str, Sequence[int]]
    is_copy: IsCopy
    in_block: list[list[str]]
    by_turn: dict[int, list[Use]] = field(default_factory=dict)


def find(trial: Trial) -> Iterator[Need]:
    used = used_values(trial.replay)
    return judged(trial, "value", used.by_turn, _values_in(trial.replay, used), used.is_copy)


@once_a_session
def used_values(replay: Replay) -> UsedValues:
    index, blocks = replay.index, replay.session.blocks
    lexicon, given = index.lexicon, {block.tool for block in blocks}
    given.update(*(lexicon.values(at) for at, b in enumerate(blocks) if b.kind in FIXED_KINDS))
    said_in = {at: lexicon.values(at) for at, block in enumerate(blocks) if block.kind in _USERS}
    said_values = {v for v in set().union(*said_in.values()) - given if is_context_specific(v)}
    short = {value for value in said_values if not lexicon.holders(value)}
    short_holders: dict[str, list[int]] = {value: [] for value in short}
    for at, block in enumerate(blocks if short else ()):
        for value in short.intersection(short_values(block.text)):
            short_holders[value].append(at)
    holders = {value: short_holders.get(value) or lexicon.holders(value) for value in said_values}

    def sources(delta: TurnDelta) -> dict[str, int]:
        return {
            value: source
            for at in spans.positions(delta.turn.reply)
            for value in said_in.get(at, ())
            if (source := first_seen(holders.get(value, ()), delta)) is not None
            if blocks[source].kind in _SOURCES
        }

    by_turn = [sources(delta) for delta in index.deltas]
    wanted = {value: holders[value] for values in by_turn for value in values}
    in_block: list[list[str]] = [[] for _ in blocks]
    for value, held in wanted.items():
        for at in held:
            in_block[at].append(value)
    used = UsedValues(wanted, seen_before({v: at[0] for v, at in wanted.items()}), in_block)
    recorded = sweep(replay.recorded, _values_in(replay, used), used.is_copy)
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
            holders = [holders[0], *holders[1:][-_MAX_HOLDERS:]]
            known[value] = {_telling_words(replay.index, value, at) for at in holders}
        for passage in around(value, text, with_heading=True):
            said = set(lexicon.words_in(passage))
            if any(len(said & told) >= min(_TELLING_WORDS, len(told)) for told in known[value]):
                return True
        return False

    @cache
    def in_text(text: str) -> list[str]:
        return [v for v in lexicon.values_in(text) if v in used.holders and is_explained(v, text)]

    by_line: dict[tuple[str, str], dict[str, bool]] = replay.index.shared("values in lines")

    @cache
    def in_memory(text: str) -> list[str]:
        """A ledger or a summary is written again and again, mostly with the same lines."""
        explained, others, heading = dict[str, None](), dict[str, None](), ""
        for line in text.split("\n"):
            heading = heading if line.startswith(" ") else ""
            if (key := (heading, line)) not in by_line:
                said = (v for v in lexicon.values_in(line) if v in used.holders)
                by_line[key] = {v: is_explained(v, f"{heading}\n{line}") for v in said}
            for value, is_so in by_line[key].items():
                (explained if is_so else others)[value] = None
            heading = heading if line.startswith(" ") else line
        # Another line may hold it inside a longer value, and say what it is.
        return [*explained, *(v for v in others if v not in explained and is_explained(v, text))]

    def values_in(piece: Piece) -> Sequence[str]:
        if is_whole(piece):
            return used.in_block[piece.at]
        return (in_memory if piece.at < 0 else in_text)(piece.block.text)

    return values_in


def _telling_words(index: SessionIndex, value: str, at: int) -> frozenset[str]:
    """The words around it. For a value that stood alone, those of the call or question before."""
    block, words = index.blocks[at], index.lexicon.words_in
    if near := frozenset(words(next(around(value, block.text), ""))):
        return near
    asking = index.blocks[max(0, at - 1) if block.call is None else block.call]
    return frozenset(words(f"{asking.tool or ''} {asking.text[-300:]}")) or frozenset({""})
