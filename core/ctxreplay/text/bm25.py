"""BM25 search over blocks. The statistics come only from the blocks that are asked about."""

import threading
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ctxreplay.model import Block, Kind, Positions, Scores, Spans

_SEARCHED = (Kind.USER, Kind.ASSISTANT, Kind.TOOL_RESULT, Kind.DOCUMENT)
_K1, _B = 1.2, 0.75


class TermIndex:
    """An inverted index of blocks' words, built as far as it is asked to be."""

    def __init__(self, blocks: Sequence[Block], words: Callable[[str], list[str]]) -> None:
        self._blocks, self._words = blocks, words
        self._lengths = array("q")
        self._postings: dict[str, tuple[array[int], array[float]]] = defaultdict(_no_postings)
        self._lock = threading.Lock()

    def documents(self, within: Spans) -> Positions:
        """The blocks in these spans that have words to match, ascending."""
        with self._lock:
            for at in range(len(self._lengths), within[-1][1] if within else 0):
                block = self._blocks[at]
                is_searched = block.kind in _SEARCHED and block.rewrites is None
                terms = self._words(block.text) if is_searched else []
                self._lengths.append(len(terms))
                for term, times in Counter(terms).items():
                    self._postings[term][0].append(at)
                    self._postings[term][1].append(times)
        asked = np.concatenate([np.arange(0), *(np.arange(*span) for span in within)])
        return asked[self.lengths(asked) > 0]

    def lengths(self, documents: Positions) -> Positions:
        with self._lock:
            return np.array(self._lengths, np.int64)[documents]

    def postings(self, term: str, stop: int) -> tuple[Positions, Scores]:
        """The blocks before `stop` that hold a term, and how many times each does."""
        with self._lock:
            held, times = self._postings.get(term) or _no_postings()
            count = bisect_left(held, stop)
            return np.frombuffer(held[:count], np.int64), np.frombuffer(times[:count])


def bm25(query: Sequence[str], parts: Sequence[tuple[TermIndex, Positions]]) -> Scores:
    """A score for each document of each part, taking the parts as one collection."""
    by_part = [index.lengths(documents) for index, documents in parts]
    lengths = np.concatenate(by_part)
    if not len(lengths):
        return np.zeros(0)
    dampings = []  # by position; an endless one gives no points, as to a block that is no document
    mean = lengths.mean()
    for (_, documents), own_lengths in zip(parts, by_part, strict=True):
        dampings.append(np.full(documents.max(initial=-1) + 1, np.inf))
        dampings[-1][documents] = _K1 * (1 - _B + _B * own_lengths / mean)
    scores = [np.zeros(len(damping)) for damping in dampings]
    for term in query:
        found = []
        for (index, _), damping in zip(parts, dampings, strict=True):
            held, times = index.postings(term, len(damping))
            found.append((held, times, times + damping[held]))
        if holders := sum(np.count_nonzero(damped < np.inf) for _, _, damped in found):
            rarity = np.log(1 + (len(lengths) - holders + 0.5) / (holders + 0.5))
            for own, (held, times, damped) in zip(scores, found, strict=True):
                own[held] += rarity * times * (_K1 + 1) / damped
    return np.concatenate(
        [own[documents] for own, (_, documents) in zip(scores, parts, strict=True)]
    )


def _no_postings() -> "tuple[array[int], array[float]]":
    return array("q"), array("d")
