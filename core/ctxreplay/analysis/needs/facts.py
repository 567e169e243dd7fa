"""Finding a fact in text, whatever its case, spacing and punctuation."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cache
from heapq import nlargest
from itertools import pairwise

from ctxreplay.analysis.needs.presence import seen_before, sweep
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.replay import Replay
from ctxreplay.model import FIXED_KINDS, Block, InputError
from ctxreplay.text.literals import literals
from ctxreplay.text.phrases import excerpt, listed

_MAX_CHARS = 300
_GAP = r"(?:[\W_]|\\[nrt])*"
_DIGIT_GAP = r"\)?[\s,/-]?"
"""What may part the digits of one number, as in 1,250 and (555) 010-2000."""
_MAX_VALUES = 3
"""A message with more exact values than this is followed as a whole."""
_compile: Callable[[str, int], re.Pattern[str]] = re._compiler.compile  # type: ignore[attr-defined]
"""Unlike `re.compile`, it keeps no copy of the pattern, which spells out the user's words."""


@dataclass(frozen=True)
class Fact:
    """Words to look for, typed by the user or taken from a message."""

    words: str
    parts: tuple[str, ...]
    """What a text must hold to hold the fact."""
    patterns: tuple[re.Pattern[str], ...]
    at: int | None = None
    """The message that it was picked from."""
    _known: dict[str, bool] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def typed(cls, words: str) -> "Fact":
        if not (isinstance(words, str) and re.search(r"[^\W_]", words)):
            raise InputError("Give the fact as a few words, a number or an id.")
        return cls(words.strip(), (words.strip(),), (_pattern(words),))

    @classmethod
    def of_block(cls, blocks: Sequence[Block], at: int) -> "Fact":
        """A message stands for its exact values if it has a few, and else for its words."""
        text = blocks[at].text
        if 0 < len(values := literals(text)) <= _MAX_VALUES:
            by_values = cls(listed(values), values, tuple(map(_pattern, values)), at)
            if by_values.is_in(text):
                return by_values
        ends = dict.fromkeys((text[:_MAX_CHARS], text[-_MAX_CHARS:]))
        return cls(
            excerpt(text, 60),
            (text[: _MAX_CHARS + 1],) if any(map(str.isalnum, text)) else (),
            tuple(_pattern(end, is_whole=end == text) for end in ends),
            at,
        )

    def is_in(self, text: str) -> bool:
        if text not in self._known:
            self._known[text] = all(pattern.search(text) for pattern in self.patterns)
        return self._known[text]

    def holders(self, blocks: Sequence[Block]) -> list[int]:
        return [at for at, b in enumerate(blocks) if b.rewrites is None and self.is_in(b.text)]

    def follow(self, replay: Replay) -> Iterator[tuple[TurnDelta, list[Piece]]]:
        """For each turn, the pieces of its prompt that soundly hold it, in prompt order."""
        found = cache(lambda text: [self.words] if self.is_in(text) else [])
        blocks = replay.session.blocks
        first = next((at for at, block in enumerate(blocks) if found(block.text)), len(blocks))
        # The log's own replies were really written, so no copy in them is an echo.
        first_at = {} if replay.policy.follows_log else {self.words: first}
        for delta, held in sweep(replay, lambda p: found(p.block.text), seen_before(first_at)):
            yield delta, sorted(held.get(self.words, ()), key=lambda p: (p.place, p.at))

    def closest(self, replay: Replay, among: Sequence[int], most: int = 3) -> list[int]:
        """By shared words, and by values that differ in a character or two."""
        blocks, lexicon = replay.session.blocks, replay.index.lexicon
        words, literals = lexicon.words_in, lexicon.literals_in
        asked, values = set(words(self.words)), literals(self.words) or (self.words,)

        def likeness(at: int) -> float:
            text = blocks[at].text[:5000]
            alike = (
                SequenceMatcher(None, value.casefold(), other.casefold()).ratio()
                for value in values[:3]
                for other in (literals(text) or text.split())[:200]
                if abs(len(other) - len(value)) <= 2
            )
            near = max(alike, default=0)
            return len(asked.intersection(words(text))) / (len(asked) or 1) + near * (near > 0.7)

        scored = ((likeness(at), -at) for at in among if blocks[at].kind not in FIXED_KINDS)
        return [-at for score, at in nlargest(most, scored) if score]


def _pattern(words: str, is_whole: bool = True) -> re.Pattern[str]:
    """A decimal point is no punctuation; "A-118" is not in "A-1187", nor "15" in "15.99"."""
    plain = re.sub(r"\\[nrt]", " ", words[:_MAX_CHARS])
    signs = list(re.finditer(r"[^\W_]|(?<=\d)\.(?=\d)", plain))
    if not signs:
        return _compile(re.escape(words), re.NOFLAG)
    first, last = signs[0][0], signs[-1][0]
    pattern = re.escape(first)
    if is_whole and first.isascii():  # looking back only from a first sign is many times faster
        pattern += r"(?:(?<![A-Za-z0-9].)|(?<=\\[nrt].))" + (
            r"(?<!\d\..)" if first.isdigit() else ""
        )
    for before, sign in pairwise(signs):
        if not (before[0] + sign[0]).isdigit():
            pattern += _GAP
        else:
            pattern += _DIGIT_GAP if before.end() == sign.start() else rf"(?!\.\d){_GAP}"
        pattern += re.escape(sign[0])
    if is_whole and last.isascii() and len(words) <= _MAX_CHARS:
        pattern += "(?![A-Za-z0-9])" + (r"(?!\.0*[1-9])" if last.isdigit() else "")
    return _compile(pattern, re.IGNORECASE)
