"""Finding the sessions that may hold the same messages as others."""

from collections.abc import Collection, Sequence

from ctxreplay.store.database import Database

_QUERY = """
WITH spoken AS NOT MATERIALIZED (FROM blocks WHERE kind IN ('user', 'assistant')),
own AS (SELECT DISTINCT session, text FROM spoken WHERE session IN (SELECT unnest(?))),
shared AS (
    SELECT own.session AS one, spoken.session AS other, count(DISTINCT text) AS size
    FROM own JOIN spoken USING (text) WHERE one != other GROUP BY ALL
),
sizes AS (
    SELECT session AS id, started, count(DISTINCT text) AS size
    FROM spoken JOIN sessions ON sessions.id = session
    WHERE session IN (SELECT unnest([one, other]) FROM shared) GROUP BY ALL
)
SELECT one, other FROM shared JOIN sizes a ON a.id = one JOIN sizes b ON b.id = other
WHERE coalesce(a.started = b.started, true) AND 2 * shared.size >= least(a.size, b.size)
ORDER BY ALL
"""


def alike(database: Database, ids: Sequence[str]) -> list[tuple[str, str]]:
    """Each of them with every session that shares half its messages and began at no other time."""
    return [(one, other) for one, other in database.scanned(_QUERY, [list(ids)])]


def said_by_others(database: Database, words: Collection[str], ids: Sequence[str]) -> set[str]:
    """Those of the words that are in a known end user's session besides these."""
    query = """SELECT DISTINCT word FROM unnest(?::VARCHAR[]) t(word)
        JOIN texts ON contains(texts.text, word) JOIN blocks ON blocks.text = hash
        JOIN sessions ON sessions.id = session
        WHERE user_id IS NOT NULL AND session NOT IN (SELECT unnest(?::VARCHAR[]))"""
    return (
        {word for (word,) in database.scanned(query, [list(words), list(ids)])} if words else set()
    )
