"""Finding the sessions that hold the same messages as others."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ctxreplay.store.database import Database

_QUERY = r"""
WITH said AS (
    SELECT session, text, bool_or(kind = 'user') AS asks
    FROM blocks WHERE kind IN ('user', 'assistant') GROUP BY ALL
),
named AS (SELECT id, regexp_replace(log_id, '~\d+$', '') AS name, started FROM sessions),
asked AS (FROM named WHERE id IN (SELECT unnest($1))),
pairs AS (
    SELECT a.id AS original, b.id, true AS is_namesake FROM asked a JOIN named b USING (name)
    WHERE a.id != b.id
    UNION
    SELECT a.id, b.id, false FROM asked a JOIN said x ON x.session = a.id AND x.asks
    JOIN said y USING (text) JOIN named b ON b.id = y.session
    WHERE a.name != b.name AND coalesce(a.started = b.started, true)
),
lines AS (
    SELECT session, line, bool_or(asks) AS asks, regexp_matches(line, $2) AS is_masked,
        regexp_replace(line, $2 || '|\S*@\S*|\PL', '', 'g') AS letters
    FROM (SELECT session, asks, unnest(string_split(texts.text, chr(10))) AS line
          FROM said JOIN texts ON hash = said.text
          WHERE session IN (SELECT unnest([original, id]) FROM pairs))
    WHERE trim(line) != '' GROUP BY session, line
),
sizes AS (SELECT session, count(*) AS size FROM lines GROUP BY 1),
shared AS (
    SELECT original, id, least(count(DISTINCT a.line), count(DISTINCT b.line)) AS size,
        sum(length(a.letters)) FILTER (a.asks OR b.asks) AS user_chars
    FROM pairs JOIN lines a ON a.session = original
    JOIN lines b ON b.session = id AND b.letters = a.letters
    WHERE a.line = b.line OR a.is_masked != b.is_masked GROUP BY ALL
)
SELECT id, is_namesake, coalesce(shared.size / least(x.size, y.size), 0), coalesce(user_chars, 0)
FROM pairs LEFT JOIN shared USING (original, id)
LEFT JOIN sizes x ON x.session = original LEFT JOIN sizes y ON y.session = id ORDER BY id
"""


class Likeness(NamedTuple):
    """How much a session has in common with another."""

    id: str
    is_namesake: bool
    """Their logs gave them the same id."""
    share: float
    """Of the shorter one's lines. A masked line counts as its original."""
    user_chars: int
    """The letters of the user's in those lines."""


def of(database: Database, ids: Sequence[str], placeholder: str) -> list[Likeness]:
    """Their namesakes, and sessions that share a user's message and began at no other time."""
    return list(map(Likeness._make, database.rows(_QUERY, [list(ids), placeholder])))


def said_by_others(database: Database, words: Collection[str], ids: Sequence[str]) -> set[str]:
    """Those of the words that are in a known end user's session besides these."""
    query = """SELECT DISTINCT word FROM unnest(?::VARCHAR[]) t(word)
        JOIN texts ON contains(texts.text, word) JOIN blocks ON blocks.text = hash
        JOIN sessions ON sessions.id = session
        WHERE user_id IS NOT NULL AND session NOT IN (SELECT unnest(?::VARCHAR[]))"""
    return {word for (word,) in database.rows(query, [list(words), list(ids)])} if words else set()
