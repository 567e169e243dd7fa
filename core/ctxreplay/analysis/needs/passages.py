"""Following what was said through a replay's prompts, whether it is kept, quoted or restated."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, lru_cache

from ctxreplay.analysis.needs.presence import Holders, holds_whole, is_whole, sweep
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.replay import Replay, once_a_session
from ctxreplay.model import Kind
from ctxreplay.text.rules import is_negative
from ctxreplay.text.statements import sentences

_RESTATED = 0.75
"""The share of a sentence's content words that one line of a summary must have."""
_MIN_QUOTED_CHARS = 12
"""Anything shorter, such as "yes", is found by chance."""
_RETELLING = (Kind.SUMMARY, Kind.MEMORY)
_UNREADABLE, _SUMMARY, _RETOLD = "\0unreadable", "\0summary", "\0retold"
"""Held by a summary that only its provider can read, by any other, and by that or a memory."""
_LINES, _TEXTS = 50_000, 2000


class Passages:
    """The passages that one turn's prompt holds. Summaries are read only for those asked about."""

    def __init__(self, replay: Replay, held: Holders) -> None:
        self._replay, self._held = replay, held

    def __contains__(self, passage: str) -> bool:
        if passage in self._held:
            return True
        retells = _retelling(self._replay).retells
        return any(retells(piece.block.text, passage) for piece in self._held.get(_RETOLD, ()))

    def holds_whole(self, passage: str, source: int) -> bool:
        return holds_whole(self._held.get(passage, ()), source)

    def cannot_tell(self, passage: str) -> bool:
        """Whether a summary may hold it unseen: it is unreadable, or the passage a bare "yes"."""
        held, words = self._held, self._replay.index.lexicon.words_in
        return passage not in self and (
            _UNREADABLE in held or (_SUMMARY in held and len(set(words(passage))) < 2)
        )


def follow(
    replay: Replay, said_in: Mapping[int, Collection[str]]
) -> Iterator[tuple[TurnDelta, Passages]]:
    """For each turn, what it holds. `said_in` has the passages of each block."""

    def held_by(piece: Piece) -> Collection[str]:
        block = piece.block
        if piece.at < 0 or (block.kind in _RETELLING and piece.at not in said_in):
            if block.is_unreadable_summary:
                return (_UNREADABLE,)
            return (_RETOLD, _SUMMARY) if block.kind is Kind.SUMMARY else (_RETOLD,)
        own = said_in.get(piece.at, ())
        return own if not own or is_whole(piece) else [one for one in own if one in block.text]

    for delta, held in sweep(replay, held_by, None) if said_in else ():
        yield delta, Passages(replay, held)


class _Retelling:
    """Whether a summary or a memory quotes or restates a passage."""

    def __init__(self, words: Callable[[str], list[str]]) -> None:
        claim = lru_cache(_LINES)(lambda s: (set(words(s)), is_negative(s)))
        self._claims = cache(lambda text: [one for one in map(claim, sentences(text)) if one[0]])
        self._read = lru_cache(_TEXTS)(
            lambda text: (" ".join(text.split()), list(map(claim, text.split("\n"))))
        )
        self.retells = lru_cache(_LINES)(self._retells)

    def _retells(self, text: str, passage: str) -> bool:
        """Restated, each of its sentences is in some line, and none has lost its "not"."""
        (flat, lines), said = self._read(text), self._claims(passage)
        if len(passage) >= _MIN_QUOTED_CHARS and " ".join(passage.split()) in flat:
            return True
        return any(len(stems) > 1 for stems, _ in said) and all(
            any(len(stems & held) >= _RESTATED * len(stems) and no >= denies for held, no in lines)
            for stems, denies in said
        )


@once_a_session
def _retelling(replay: Replay) -> _Retelling:
    return _Retelling(replay.index.lexicon.words_in)
