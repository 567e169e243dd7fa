"""Finding the sessions that may hold the same messages as others."""

from collections.abc import Collection, Sequence

from ctxreplay.store.database import Database

_QUERY = """
WITH said AS (SELECT DISTINCT session, text FROM blocks WHERE kind IN ('user', 'assistant')),
sizes AS (SELECT id, started, count(*) AS size FROM said JOIN sessions ON id = session GROUP BY ALL)
SELECT a.id, b.id FROM sizes a JOIN said x ON x.session = a.id
JOIN said y USING (text) JOIN sizes b ON b.id = y.session
WHERE a.id IN (SELECT unnest(?)) AND a.id != b.id AND coalesce(a.started = b.started, true)
GROUP BY a.id, b.id, a.size, b.size HAVING 2 * count(*) >= least(a.size, b.size) ORDER BY ALL
"""


def alike(database: Database, ids: Sequence[str]) -> list[tuple[str, str]]:
    """Each of them with every session that shares half its messages and began at no other time."""
    return [(one, other) for one, other in database.rows(_QUERY, [list(ids)])]


def said_by_others(database: Database, words: Collection[str], ids: Sequence[str]) -> set[str]:
    """Those of the words that are in a known end user's session besides these."""
    query = """SELECT DISTINCT word FROM unnest(?::VARCHAR[]) t(word)
        JOIN texts ON contains(texts.text, word) JOIN blocks ON blocks.text = hash
        JOIN sessions ON sessions.id = session
        WHERE user_id IS NOT NULL AND session NOT IN (SELECT unnest(?::VARCHAR[]))"""
    return {word for (word,) in database.rows(query, [list(words), list(ids)])} if words else set()
