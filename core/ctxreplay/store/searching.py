"""Finding sessions by the words in their messages and fields."""

import re
from collections.abc import Sequence

from ctxreplay.store.database import Database

_FIELDS = "concat_ws(' ', id, title, source, user_id, array_to_string(tags, ' '))"
_MOST_WORDS = 12


def with_words(searches: Sequence[str]) -> tuple[str, list[str]]:
    """A condition on `sessions` and its parameters: it holds all the words of any one search.

    Case and accents make no difference. Words in double quotes must stand together.
    """
    each, parameters = [], list[str]()
    for search in dict.fromkeys(searches):
        terms = [phrase or word for phrase, word in re.findall(r'"([^"]+)"(?!\S)|(\S+)', search)]
        terms = sorted(terms, key=len, reverse=True)[:_MOST_WORDS]
        numbers = range(len(parameters) + 1, len(parameters) + len(terms) + 1)
        tests = (
            _anywhere(f"contains({_folded('{0}')}, {_folded(f'${n}::VARCHAR')})") for n in numbers
        )
        each += [" AND ".join(tests)] if terms else []
        parameters += terms
    return " OR ".join(each) or "true", parameters


def mentioning(database: Database, names: Sequence[str]) -> list[str]:
    """The sessions with no end user that hold one of these, and not as part of a longer word."""
    either = "|".join(re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", name) for name in names)
    test = _anywhere("regexp_matches({0}, $1, 'i')")
    query = f"SELECT id FROM sessions WHERE user_id IS NULL AND {test} ORDER BY rowid"
    pattern = rf"(^|[^A-Za-z0-9._-]|\\[nrt])({either})($|[^A-Za-z0-9_-])"
    return [id for (id,) in database.scanned(query, [pattern])]


def matches(database: Database, pattern: str) -> list[str]:
    """Each distinct match, in any session, of a regular expression that needs a `[`."""
    query = f"""SELECT DISTINCT unnest(regexp_extract_all(text, $1)) FROM (
        SELECT text FROM texts WHERE contains(text, '[') UNION ALL SELECT {_FIELDS} FROM sessions
        UNION ALL SELECT DISTINCT speaker FROM blocks)"""
    return [match for (match,) in database.scanned(query, [pattern])]


def _anywhere(test: str) -> str:
    return f"""({test.format(_FIELDS)} OR id IN (
        SELECT session FROM blocks WHERE {test.format("speaker")}
        OR text IN (SELECT hash FROM texts WHERE {test.format("texts.text")})))"""


def _folded(value: str) -> str:
    """ASCII, which is most text, needs only the first step."""
    plain = f"lower(strip_accents({value}))"
    spelt = f"replace(replace(replace({plain}, '\u0131', 'i'), 'ß', 'ss'), '’', chr(39))"
    return f"if(strlen({value}) = length({value}), lower({value}), {spelt})"
