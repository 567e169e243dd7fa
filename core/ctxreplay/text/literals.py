"""Finding literals in text: the exact values, such as ids, long numbers and paths."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain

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
CACHED_CHUNKS = 200_000
_FILE_TYPES = frozenset(
    """c cc cfg conf cpp cs css csv db docx env gif go h html ini ipynb java jpg js json jsonl jsx
    kt lock log md mjs pdf php png proto py rb rs rst scss sh sql svg swift tf toml ts tsx txt vue
    xlsx xml yaml yml zip com org net io dev""".split()  # noqa: SIM905
)
_CONVENTIONAL = re.compile(
    r"""__\w+__(\.py)? | assert[A-Z]\w+ | set[Uu]p\w* | tearDown\w* | \w+(Error|Exception|Warning)
      | (readme|claude|agents|changelog|license|contributing)\.md
      | (setup|manage|conftest|main|index|settings|models|tests?|utils|urls|views)\.(py|go|js|ts)
      | (package|tsconfig)\.json | pyproject\.toml | requirements\.txt | go\.(mod|sum)
      | node_modules | dev/null | github\.com | example\.com | origin/\w+
      | (snake|camel|pascal|kebab)[-_]?case | (a-z|a-f|0-9)+ | \d\d\.\d+z | [\W_]+
      | [a-z]+[-/][a-z-]+ | [a-z_]+\+\d
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BUILT_IN = frozenset(
    """NotImplemented KeyboardInterrupt StopIteration StopAsyncIteration SystemExit GeneratorExit
    ExceptionGroup BaseExceptionGroup""".split()  # noqa: SIM905
)
_DOTTED = re.compile(r"[A-Za-z_][\w.]*\.(\w+)")
_SHORT_VALUE = re.compile(
    r"""(?=[$€£¥\dA-Z]) (?<![\w$.:\[-]) (?:
        [$€£¥]\d(?:[\d,]*\d(?:\.\d\d)?|\.\d\d)                          # a price, not "$1"
      | (?:[01]?\d|2[0-3]):[0-5]\d                                       # a time
      | (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}[ ][1-3]?\d
      | [1-9]\d[A-J]                                                     # a seat
      | (?=[A-Z]{0,4}[^\W\d_AEIOUYa-z]{4})[A-Z]{6,8}                      # a code that is no word
    ) (?![\w-])""",
    re.VERBOSE,
)
_SIGN_OF_VALUE = re.compile(r"[\d_/@.A-Z](?:(?<![.A-Z])|(?<=\.)[a-z]|(?<=[A-Za-z][A-Z]))")
"""Every value has a digit, one of `_/@`, a file's ending or an inner capital. Prose has none."""
_LOOK_BACK_CHARS = 60
_NEAR_CHARS = 100
_LEAD_WORDS = 4
_BREAK = re.compile(r"\\[nrt]|[\n,;{}\[\]()|]|[.!?]\s")
_LEAD_WORD = re.compile(r"(?<![\w./@+-])[^\W\d][^\W\d]*(?![\w/@+-]|\.\w)")

Finder = Callable[[str], tuple[str, ...]]


def _distinctive(token: str) -> tuple[str, ...]:
    token = token.rstrip("./@+-")
    is_word = token.isalpha() and token[1:].islower()  # as most are
    if is_word or len(token) < 4 or _COMMONPLACE.fullmatch(token):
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


def literals(text: str, in_token: Finder = _distinctive) -> tuple[str, ...]:
    """Ids, long numbers, paths, e-mail addresses and code names, once each, in order."""
    chunks = dict.fromkeys(_LINE_NUMBER.sub(" ", "\n" + unescaped(text)).split())
    rest = " ".join(chunks)
    tokens = _TOKEN.findall(_JSON_KEY.sub(" ", rest) if '":' in rest else rest)
    return tuple(dict.fromkeys(chain.from_iterable(map(in_token, tokens))))


def short_values(text: str) -> tuple[str, ...]:
    """Prices, times, days, seats and booking codes: exact, but too common to link two messages."""
    return tuple(one for one in dict.fromkeys(_SHORT_VALUE.findall(text)) if not literals(one))


def exact_values(text: str, literals_in: Finder = literals) -> tuple[str, ...]:
    """Its literals, then its short values."""
    return literals_in(text) + short_values(text) if _SIGN_OF_VALUE.search(text) else ()


def caching_literals() -> Finder:
    """A faster `literals` for one session: it remembers what each token holds."""
    return partial(literals, in_token=lru_cache(CACHED_CHUNKS)(_distinctive))


def unescaped(text: str) -> str:
    """With a space for each line break or tab that JSON has escaped."""
    return _ESCAPE.sub(" ", text) if "\\" in text else text


def is_context_specific(value: str) -> bool:
    """False for what any model knows: a language's own names, and conventional file names."""
    if _CONVENTIONAL.fullmatch(value) or value in _BUILT_IN:
        return False
    if dotted := _DOTTED.fullmatch(value):
        is_library = value.partition(".")[0] in sys.stdlib_module_names
        is_own_name = bool(re.search(r"\w_\w|[a-z][A-Z][a-z]+[A-Z]|\d", dotted[1]))
        return dotted[1] in _FILE_TYPES or (is_own_name and not is_library)
    return True


def around(value: str, text: str, with_heading: bool = False) -> Iterator[str]:
    """For each place of a value in a text, what stands near it on its line.

    The heading of an indented line is the last line before it that is not indented.
    """
    at = text.find(value)
    while at >= 0:
        start, stop = text.rfind("\n", 0, at) + 1, at + len(value)
        before = text[max(start, at - _NEAR_CHARS) : at]
        near = before + " " + text[stop : stop + _NEAR_CHARS].partition("\n")[0]
        while with_heading and start and text[start] == " ":
            start = text.rfind("\n", 0, start - 1) + 1
        if "\n" in text[start:at]:
            near += " " + text[start : text.find("\n", start)]
        yield near
        at = text.find(value, stop)


def labelled(text: str, literals: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each literal with a phrase such as "order number is A-1187" or "user_id mia_3668".

    The literals come in the text's order. One that is part of the one before shares its phrase.
    """
    at, previous = 0, ""
    for literal in literals:
        if previous.endswith(f"/{literal}"):
            continue
        found = text.find(literal, at)
        at, previous = found if found >= 0 else max(0, text.find(literal)), literal
        before = text[max(0, at - _LOOK_BACK_CHARS) : at]
        clauses = _BREAK.split(before.rstrip("\"'[ "))
        # A window that opens in mid-word must not contribute half of it.
        cut = 1 if len(clauses) == 1 and at > _LOOK_BACK_CHARS else 0
        lead = _LEAD_WORD.findall(clauses[-1])[cut:][-_LEAD_WORDS:]
        yield literal, " ".join([*lead, literal])
