"""What each block says. Worked out once, when first asked for."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from ctxreplay.engine.uses import Uses
from ctxreplay.model import Block
from ctxreplay.text.bm25 import Index, Positions, Scores
from ctxreplay.text.literals import distinct_words, literals

_Found = TypeVar("_Found")
_Words = Callable[[int], frozenset[str]]
_TOPICS = 16


class Lexicon:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks, self.index = blocks, Index(blocks)
        self.literals = _Each(blocks, literals).__getitem__
        self.words = _Each(blocks, distinct_words).__getitem__
        self.uses = Uses(blocks, self.literals)
        self.mention = _Relation(blocks, partial(_mentions, self.literals, self.words))
        self.overlap = _Relation(blocks, partial(_overlap, self.words))


def _mentions(values: Callable[[int], Sequence[str]], words: _Words, topic: int, at: int) -> bool:
    """Whether they share one distinctive literal or two content words."""
    return (
        at == topic
        or not set(values(topic)).isdisjoint(values(at))
        or len(words(topic) & words(at)) >= 2
    )


def _overlap(words: _Words, topic: int, at: int) -> float:
    """The cosine between their content words."""
    asked, held = words(topic), words(at)
    return len(asked & held) / math.sqrt(len(asked) * len(held) or 1)


class _Relation:
    """Of many blocks to one, the topic. The answers for the latest few topics are kept."""

    def __init__(self, blocks: Sequence[Block], relate: Callable[[int, int], float]) -> None:
        self._blocks, self._relate = blocks, relate
        self._known = lru_cache(_TOPICS)(lambda topic, size: np.full(size, np.nan))

    def __call__(self, topic: int, at: Positions) -> Scores:
        known = self._known(topic, 1 << len(self._blocks).bit_length())  # a live session grows
        for one in at[np.isnan(known[at])].tolist():
            known[one] = self._relate(topic, one)
        found: Scores = known[at]
        return found


class _Each(dict[int, _Found]):
    def __init__(self, blocks: Sequence[Block], find: Callable[[str], _Found]) -> None:
        self._blocks, self._find = blocks, find

    def __missing__(self, at: int) -> _Found:
        self[at] = self._find(self._blocks[at].text)
        return self[at]
