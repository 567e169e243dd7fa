"""The exact values and the content words of a text."""

import re
import threading
from collections.abc import Callable
from functools import lru_cache
from itertools import chain

import Stemmer

_ESCAPE = re.compile(r"\\[nrt]")
_LINE_NUMBER = re.compile(r"\n[ \t]*\d+(?=[\t→:|]|-\D|  )")
_JSON_KEY = re.compile(r'"[A-Za-z_]+\\?":')
_TOKEN = re.compile(r"[A-Za-z0-9_](?:[A-Za-z0-9_./@+-]|(?<=\d),(?=\d{3}\b)){2,200}")
_NUMBER = re.compile(r"[\d.,]+")
_COMMONPLACE = re.compile(
    r"""\d{1,4}(st|nd|rd|th|am|pm|s|ms|m|h|k|x|px|kb|mb|gb|kg|km|min)   # ordinals, measures
      | \d{1,3}(\.\d)?[-/+]\d{1,3}(\.\d)?[a-z]{0,2}                     # ranges, fractions
      | \d{1,3}-[a-z-]+ | \d{4}-\d\d-\d\dt\d\d                          # "30-day", cut times
      | (u?int|float|utf-?|base|sha-?|md|ipv|python|http)\d+
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FILE = re.compile(r"[\w.-]{2,}\.[a-z]{1,5}")
_CODE_NAME = re.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z]{2}[A-Z][a-z]")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")
_STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but
    by can could d did do does doing don down each for from get got had has have having he her here
    hers him his how i if in into is it its just ll m me more most my no nor not now of off on once
    only or other our out over own please re s same she should so some such t than that the their
    them then there these they this those through to too under until up us ve very was we were what
    when where which while who whom why will with would you your yours""".split()  # noqa: SIM905
)
_REMEMBERED, _REMEMBERED_CHARS = 200_000, 100
_stemmers = threading.local()  # a stemmer must not be shared between threads


def literals(text: str) -> tuple[str, ...]:
    """Ids, long numbers, paths, e-mail addresses and code names, once each, in order."""
    chunks = dict.fromkeys(_LINE_NUMBER.sub(" ", "\n" + _unescaped(text)).split())
    return tuple(dict.fromkeys(chain.from_iterable(map(_literals_of.__getitem__, chunks))))


def _literals(chunk: str) -> tuple[str, ...]:
    tokens = _TOKEN.findall(_JSON_KEY.sub(" ", chunk))
    return tuple(chain.from_iterable(map(_distinctive, tokens)))


@lru_cache(maxsize=100_000)
def _distinctive(token: str) -> tuple[str, ...]:
    token = token.rstrip("./@+-")
    if len(token) < 4 or _COMMONPLACE.fullmatch(token):
        return ()
    if _NUMBER.fullmatch(token):
        is_year = len(token) == 4 and token.startswith(("19", "20"))
        is_exact = len(re.sub(r"\D", "", token).strip("0")) >= 4
        return (token,) if is_exact and not is_year else ()
    if "/" in token:
        # A file is named now by its whole path, now by a part of it; its name joins the two.
        name = token.rsplit("/", 1)[1]
        is_path = (
            _FILE.fullmatch(name) or token.count("/") > 1 or not token.replace("/", "").isalpha()
        )
        return (token, *_distinctive(name)) if is_path else ()
    is_value = "@" in token or any(map(str.isdigit, token))
    return (token,) if is_value or _FILE.fullmatch(token) or _CODE_NAME.search(token) else ()


def words(text: str) -> list[str]:
    """Its content words, stemmed as English."""
    return list(chain.from_iterable(map(_words_of.__getitem__, _unescaped(text).split())))


def distinct_words(text: str) -> frozenset[str]:
    return frozenset(chain.from_iterable(map(_words_of.__getitem__, set(_unescaped(text).split()))))


def forget() -> None:
    """Drops the pieces of text that are remembered for speed."""
    _literals_of.clear()
    _words_of.clear()


def _words(chunk: str) -> tuple[str, ...]:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    found = (word for word in _WORD.findall(chunk.lower()) if word not in _STOP_WORDS)
    return tuple(map(_stemmers.english.stemWord, found))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(" ", text) if "\\" in text else text


class _ByChunk(dict[str, tuple[str, ...]]):
    """Most of what lies between two spaces has been seen before, and is looked up."""

    def __init__(self, find: Callable[[str], tuple[str, ...]]) -> None:
        self._find = find

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        found = self._find(chunk)
        if len(self) > _REMEMBERED:
            self.clear()
        if len(chunk) <= _REMEMBERED_CHARS:
            self[chunk] = found
        return found


_literals_of, _words_of = _ByChunk(_literals), _ByChunk(_words)
