"""Masking by the user's own words and regular expressions, under a limit on time and size."""

import math
import re
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import regex

from ctxreplay.model import InputError
from ctxreplay.privacy.placeholders import Detection
from ctxreplay.text.phrases import excerpt

_MAX_PATTERNS = 100
_MAX_CHARS = 1000
_MAX_REPEATS = 100_000
"""Compiling unrolls counted repeats, and has no time limit of its own."""
_SPARE_SECONDS = 2.0
_SECONDS_PER_CHAR = 2e-6
_SECONDS_PER_TEXT = 1e-4
_SPARE_MATCHES = 50_000
_CHARS_PER_MATCH = 20
"""A placeholder is about this long, so masking can do little more than double a text."""
_PLAIN_WORDS = regex.compile(r"[\p{L}\p{M}\d](?:[\p{L}\p{M}\d\s'’,@_-]|\.(?=\s|$))*")
_INSIDE_WORDS_FROM = 8


class UserPatterns:
    """Compiled patterns. They share an allowance of time and matches that grows with the text."""

    def __init__(self, sources: Iterable[str]) -> None:
        wanted = [source for source in dict.fromkeys(sources) if source.strip()]
        if len(wanted) > _MAX_PATTERNS:
            raise InputError(f"At most {_MAX_PATTERNS} patterns can be masked; join some with |.")
        self._patterns = [_compiled(source) for source in wanted]
        # "Acme (UK) Ltd" is a regular expression too, and as one would not match itself.
        named = (s for s in wanted if not _PLAIN_WORDS.fullmatch(s) and regex.search(r"\p{L}", s))
        self._patterns += (regex.compile(_in_any_spelling(s), cache_pattern=False) for s in named)
        self._seconds_left = _SPARE_SECONDS
        self._matches_left = _SPARE_MATCHES

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def find(self, text: str) -> Iterator[Detection]:
        self._seconds_left += _SECONDS_PER_TEXT + len(text) * _SECONDS_PER_CHAR
        self._matches_left += len(text) // _CHARS_PER_MATCH
        for pattern in self._patterns:
            began = time.thread_time()
            try:
                matches = pattern.finditer(
                    text, timeout=max(self._seconds_left, 0), concurrent=True
                )
                found = (match.span() for match in matches if match[0].strip())
                spans = list(islice(found, self._matches_left + 1))
            except (TimeoutError, MemoryError):
                raise _refusal(pattern.pattern, "it takes too long on this text") from None
            self._seconds_left -= time.thread_time() - began
            self._matches_left -= len(spans)
            if self._matches_left < 0:
                raise _refusal(pattern.pattern, "it matches nearly everything")
            yield from (Detection(*span, "MASKED") for span in spans)


def names_pattern(names: Sequence[str]) -> regex.Pattern[str]:
    """Whole names in any case. Their parts only as written, since Will and May are words too."""
    spelt = {form for name in names for form in (name, _without_accents(name))}
    parts = {part for name in spelt for part in regex.findall(r"\p{Lu}[\p{L}\p{M}]{2,}", name)}
    alone = [rf"\b{part}(?:(?<=\p{{Cyrillic}})\p{{Ll}}{{1,3}})?\b" for part in sorted(parts)]
    unspaced = ("".join(name.split()) for name in names)
    for name in (name for name in unspaced if regex.fullmatch(r"[\p{Han}\p{Hangul}]{3,}", name)):
        alone += r"\s?".join(name), name[:2]  # the family name comes first
    whole = map(_in_any_spelling, sorted(spelt - parts, key=len, reverse=True))
    return regex.compile("|".join((*whole, *alone)), cache_pattern=False)


def _without_accents(name: str) -> str:
    return regex.sub(r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFD", name))


def _compiled(source: str) -> regex.Pattern[str]:
    if len(source) > _MAX_CHARS:
        raise _refusal(source, f"it has over {_MAX_CHARS:,} characters")
    if _PLAIN_WORDS.fullmatch(source):
        return regex.compile(_in_any_spelling(source), cache_pattern=False)
    if re.search(r"\(\?[a-zA-Z]*x", source):  # the two parsers would read `a{ 9 }` differently
        raise _refusal(source, "the flag x is not supported")
    try:
        # Python's own syntax only, whose parser also tells how far the repeats would unroll.
        if _unrolled(re._parser.parse(source)) > _MAX_REPEATS:  # type: ignore[attr-defined]
            raise _refusal(source, "it repeats too many times")
        return regex.compile(source, cache_pattern=False)
    except (re.error, regex.error, OverflowError, RecursionError, Warning) as error:
        raise _refusal(source, f"it is no regular expression ({error})") from None


def _in_any_spelling(words: str) -> str:
    """In any case, with any space between them, and with accents composed or not."""
    forms = dict.fromkeys(unicodedata.normalize(form, words) for form in ("NFC", "NFD"))
    spaced = (r"\s+".join(map(regex.escape, form.split())) for form in forms)
    either = regex.sub("['’]", "['’]", "|".join(spaced))
    # A short name such as Al stands inside many words, and must not be taken there.
    edge = r"[\p{Latin}\p{Cyrillic}\p{Greek}]" if len(words) < _INSIDE_WORDS_FROM else "(?!)"
    return rf"(?<!{edge})(?fi:{either})(?!{edge})"


def _unrolled(node: object) -> float:
    match getattr(node, "data", node):
        case (name, (int(least), _, body)) if str(name).endswith("_REPEAT"):
            return (least + 1) * _unrolled(body)
        case [*children]:
            return max(1, math.fsum(map(_unrolled, children)))
    return 0


def _refusal(source: str, cause: str) -> InputError:
    return InputError(f"Cannot mask with the pattern {excerpt(source, 60)}: {cause}.")
