"""Following what was said through a replay's prompts, whether it is kept, quoted or restated."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache

from ctxreplay.analysis.needs.presence import Holders, is_whole, sweep
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind
from ctxreplay.text.rules import is_negative
from ctxreplay.text.statements import sentences

_RESTATED = 0.75
"""The share of a sentence's content words that one line of a summary must have."""
_MIN_QUOTED_CHARS = 12
"""Anything shorter, such as "yes", is found by chance."""
_RETELLING = (Kind.SUMMARY, Kind.MEMORY)
_UNREADABLE, _SUMMARY = "\0unreadable", "\0summary"
"""Held by a summary that only its provider can read, and by any other."""


def follow(
    replay: Replay, said_in: Mapping[int, Collection[str]]
) -> Iterator[tuple[TurnDelta, Holders]]:
    """For each turn, the pieces that hold each passage. `said_in` has those of each block."""
    passages = {passage for some in said_in.values() for passage in some}
    retold = _retelling(replay, passages)

    def held_by(piece: Piece) -> Collection[str]:
        block = piece.block
        if block.is_unreadable_summary:
            return (_UNREADABLE,)
        if piece.at < 0 or (block.kind in _RETELLING and piece.at not in said_in):
            return [*retold(block.text), *[_SUMMARY] * (block.kind is Kind.SUMMARY)]
        own = said_in.get(piece.at, ())
        return own if is_whole(piece) else [one for one in own if one in block.text]

    return sweep(replay, held_by, lambda passage, at: False) if passages else iter(())


def cannot_tell(replay: Replay, passage: str, held: Holders) -> bool:
    """Whether a summary may hold it unseen: it is unreadable, or the passage is a bare "yes"."""
    if passage in held:
        return False
    return _UNREADABLE in held or (
        _SUMMARY in held and len(set(replay.index.lexicon.words_in(passage))) < 2
    )


def _retelling(replay: Replay, passages: Collection[str]) -> Callable[[str], list[str]]:
    words = replay.index.lexicon.words_in
    claims = cache(lambda text: [(set(words(s)), is_negative(s)) for s in sentences(text)])
    of_line = cache(lambda line: (set(words(line)), is_negative(line)))

    def is_restated(passage: str, lines: list[tuple[set[str], bool]]) -> bool:
        """Each of its sentences is in some line, and none has lost its "not"."""
        said = [(stems, denies) for stems, denies in claims(passage) if stems]
        return any(len(stems) > 1 for stems, _ in said) and all(
            any(_is_mostly(stems, held) and no >= denies for held, no in lines)
            for stems, denies in said
        )

    @cache
    def looked_for() -> list[tuple[str, str, set[str]]]:
        """Each passage, as a quote, and the words of its longest sentence."""
        return [
            (
                passage,
                " ".join(passage.split()) if len(passage) >= _MIN_QUOTED_CHARS else "",
                max((stems for stems, _ in claims(passage)), key=len, default=set()),
            )
            for passage in passages
        ]

    @cache
    def retold(text: str) -> list[str]:
        lines, flat = list(map(of_line, text.split("\n"))), " ".join(text.split())
        anywhere = set[str]().union(*(stems for stems, _ in lines))
        return [
            passage
            for passage, quote, stems in looked_for()
            if (quote and quote in flat)
            or (_is_mostly(stems, anywhere) and is_restated(passage, lines))
        ]

    return retold


def _is_mostly(stems: set[str], held: set[str]) -> bool:
    return len(stems & held) >= _RESTATED * len(stems)
