"""The content words of a text, stemmed as English, for matching one text to another."""

import re
import threading
from functools import lru_cache, partial
from itertools import chain

import Stemmer

from ctxreplay.text.literals import CACHED_CHUNKS, Finder, unescaped

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")
_STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but
    by can could d did do does doing don down each for from get got had has have having he her here
    hers him his how i if in into is it its just ll m me more most my no nor not now of off on once
    only or other our out over own please re s same she should so some such t than that the their
    them then there these they this those through to too under until up us ve very was we were what
    when where which while who whom why will with would you your yours""".split()  # noqa: SIM905
)
_stemmers = threading.local()  # a stemmer must not be shared between threads


def _in_chunk(chunk: str) -> tuple[str, ...]:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english", 0)  # its own cache would keep the words
    found = [word for word in _WORD.findall(chunk.lower()) if word not in _STOP_WORDS]
    return tuple(_stemmers.english.stemWords(found))


def words(text: str, in_chunk: Finder = _in_chunk, as_set: bool = False) -> list[str]:
    """The stems of its words in order, without stop words. For a set, repeats may be left out."""
    chunks = unescaped(text).split()
    return list(chain.from_iterable(map(in_chunk, set(chunks) if as_set else chunks)))


def caching_words() -> partial[list[str]]:
    """A faster `words` for one session: it remembers what lies between two spaces."""
    return partial(words, in_chunk=lru_cache(CACHED_CHUNKS)(_in_chunk))
