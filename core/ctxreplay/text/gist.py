"""Recognising a statement that is made again in other words."""

import math

from ctxreplay.text.languages import language, language_of
from ctxreplay.text.phrases import common_start
from ctxreplay.text.speech import Sentence, sentences_of

_ROOT, _LEAST_ROOT_CHARS = 0.7, 4
"""The share of a word that another form of it starts with, as "allergy" does of "allergic"."""
_SAME = 0.8
"""The share of a statement's words that a sentence has if it says the same."""


class Gist:
    """A statement's content words and values, whatever their order and endings."""

    def __init__(self, text: str) -> None:
        self._language = language_of(text) or language()
        self._statement = Sentence(text, self._language)
        self._words = set(self._language.content_words(self._statement.plain))

    def is_in(self, text: str) -> bool:
        """With all its values, and neither with a "not" that it lacks nor without one it has."""
        said = self._statement
        return any(
            self._share_in(one) >= _SAME
            and not one.is_question
            and one.has("negation") == said.has("negation")
            and {value.key for value in said.values} <= one.terms
            for one in self._sentences(text)
        )

    def share_in(self, text: str, statements_only: bool = False) -> float:
        """Of its words, in the sentence that has most of them."""
        said = (one for one in self._sentences(text) if not (statements_only and one.is_question))
        return max(map(self._share_in, said), default=0)

    def _sentences(self, text: str) -> list[Sentence]:
        lines = text.split("\n") if self._words else ()
        return [one for line in lines for one in sentences_of(line, self._language)]

    def _share_in(self, sentence: Sentence) -> float:
        others = self._language.content_words(sentence.plain)
        return sum(self._found(word, others) for word in self._words) / len(self._words)

    def _found(self, word: str, others: list[str]) -> float:
        """1 if a form of the word is there. Of a compound, the share of it that is."""
        root = word[: max(_LEAST_ROOT_CHARS, math.ceil(_ROOT * len(word)))]
        if len(word) < _LEAST_ROOT_CHARS:
            return word in others
        if not self._language.has_compounds:
            return any(other.startswith(root) for other in others)
        if any(root in other for other in others):
            return 1
        at = found = 0
        while at < len(word):
            size = max((len(common_start([word[at:], other])) for other in others), default=0)
            size *= size >= _LEAST_ROOT_CHARS
            at, found = at + (size or 1), found + size
        return found / len(word)
