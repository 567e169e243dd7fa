"""Each block's literals, values, words, lines and rules, and which later messages use them."""

import math
import threading
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import TypeVar

import numpy as np

from ctxreplay.model import FIXED_KINDS, Block, Kind, Positions, Scores
from ctxreplay.text.bm25 import TermIndex
from ctxreplay.text.literals import caching_literals, exact_values, short_values
from ctxreplay.text.quotes import lines_in
from ctxreplay.text.rules import standing_rules
from ctxreplay.text.words import caching_words

_Found = TypeVar("_Found")
_Words = Callable[[int], frozenset[str]]
_TOPICS = 16
_USING_KINDS = (Kind.USER, Kind.ASSISTANT, Kind.REASONING, Kind.TOOL_CALL)
_CREDITED_HOLDERS = 16
"""A use counts for a literal's first holder, its first since a chain of turns last opened, and this
many of its latest, which bounds the work."""


class Lexicon:
    """The text features of a session's blocks, each worked out when first asked for."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.literals_in = caching_literals()
        self.values_in = partial(exact_values, literals_in=self.literals_in)
        self.words_in = words_in = caching_words()
        self.literals = literals = _ByBlock(blocks, self.literals_in).__getitem__
        self.values = cache(lambda at: literals(at) + short_values(blocks[at].text))
        self.words = _ByBlock(
            blocks, lambda text: frozenset(words_in(text, as_set=True))
        ).__getitem__
        self.lines = _ByBlock(blocks, lambda text: frozenset(lines_in(text))).__getitem__
        self.rules = _ByBlock(blocks, standing_rules).__getitem__
        self.holders = _Holders(blocks, literals)
        self.terms = TermIndex(blocks, words_in)
        self.uses = Uses(blocks, self.literals)
        self.mention = _Relation(blocks, partial(_mentions, self.literals, self.words))
        self.overlap = _Relation(blocks, partial(_overlap, self.words))


def _mentions(values: Callable[[int], Sequence[str]], words: _Words, topic: int, at: int) -> bool:
    """Whether they share one distinctive literal or two content words."""
    shares_value = at == topic or not set(values(topic)).isdisjoint(values(at))
    return shares_value or len(words(topic) & words(at)) >= 2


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


class _Holders:
    """For a literal, the blocks that hold it, ascending."""

    def __init__(self, blocks: Sequence[Block], literals: Callable[[int], Sequence[str]]) -> None:
        self._blocks, self._literals, self._lock = blocks, literals, threading.Lock()
        self._holders: dict[str, list[int]] = defaultdict(list)
        self._read = 0

    def __call__(self, literal: str) -> Sequence[int]:
        if self._read < len(self._blocks):
            with self._lock:
                for at in range(self._read, len(self._blocks)):
                    for one in self._literals(at):
                        self._holders[one].append(at)
                    self._read = at + 1
        return self._holders.get(literal, ())


class _ByBlock(dict[int, _Found]):
    def __init__(self, blocks: Sequence[Block], find: Callable[[str], _Found]) -> None:
        self._blocks, self._find = blocks, find

    def __missing__(self, at: int) -> _Found:
        self[at] = self._find(self._blocks[at].text)
        return self[at]


class Uses:
    """Counts how often each block's literals recur in later messages, up to any turn."""

    def __init__(self, blocks: Sequence[Block], literals: Callable[[int], Sequence[str]]) -> None:
        self._blocks, self._literals = blocks, literals
        self._holders: dict[str, list[int]] = defaultdict(list)
        self.openings: set[int] = set()
        """The first block of each chain of turns."""
        self._first_in_chain: dict[str, int] = {}
        self._last_message: list[int] = []
        self._used, self._users, self._ends = array("q"), array("q"), [0]
        self._tally, self._tallied = np.zeros((2, 0), np.int64), 0
        self._lock = threading.Lock()

    def until(self, horizon: int, at: Positions) -> tuple[Positions, Positions]:
        """How many messages before `horizon` used each block, and the last that did."""
        with self._lock:
            self._reach(horizon)
            start, stop = self._tallied, self._ends[horizon]
            if stop < start or self._tally.shape[1] < len(self._blocks):
                self._tally, start = np.zeros((2, 2 * len(self._blocks)), np.int64), 0
            if start < stop:
                used = np.array(self._used[start:stop])
                np.add.at(self._tally[0], used, 1)
                np.maximum.at(self._tally[1], used, np.array(self._users[start:stop]))
            self._tallied = stop
            return self._tally[0][at], self._tally[1][at]

    def between(self, earlier: int, horizon: int) -> Sequence[int]:
        """The blocks that the messages between two horizons used."""
        with self._lock:
            self._reach(horizon)
            return self._used[self._ends[earlier] : self._ends[horizon]]

    def _reach(self, horizon: int) -> None:
        for new in range(len(self._last_message), horizon):
            self._add(new)

    def _add(self, at: int) -> None:
        block, last = self._blocks[at], self._last_message
        last.append(block.message)
        if at in self.openings:
            self._first_in_chain = {}
        used: set[int] = set()
        for literal in () if block.kind in FIXED_KINDS else self._literals(at):
            holders, first = self._holders[literal], self._first_in_chain.setdefault(literal, at)
            if block.kind in _USING_KINDS:
                used.update(holders[:1], [first], holders[-_CREDITED_HOLDERS:])
            holders.append(at)
        for holder in used:
            if last[holder] != block.message:
                last[holder] = block.message
                self._used.append(holder)
                self._users.append(at)
        self._ends.append(len(self._used))
