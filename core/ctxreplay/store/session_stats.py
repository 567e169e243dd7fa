"""The table of figures about each session, by which SQL sums up the library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ctxreplay.store import rows
from ctxreplay.store.database import Database

StatsById = dict[str, tuple[float | None, bool, list[str]]]
VERSIONS = """SELECT own.id AS session, concat(own.digest, parent.digest, reviews, $2) AS digest
    FROM sessions own LEFT JOIN sessions parent ON parent.id = own.parent
    LEFT JOIN (SELECT session AS id, md5(string_agg(value ORDER BY value)) AS reviews
               FROM annotations WHERE starts_with(name, 'lapse ') GROUP BY 1) r ON r.id = own.id
    WHERE own.id IN (SELECT unnest($1))"""
"""What a session's figures depend on. A fork's bill leaves out what its parent paid for."""
_CHOSEN = f"WITH chosen AS (FROM surveys SEMI JOIN ({VERSIONS}) USING (session, digest))"


@dataclass(frozen=True)
class SessionStats:
    """One session's cost, findings and sizes, as recorded."""

    session: str
    input_cost: float | None
    is_billed: bool
    findings: list[str]
    sections: list[dict[str, Any]]
    """`section`, and its `tokens` turn by turn."""
    tools: list[dict[str, Any]]
    """`tool`, `calls`, and the `tokens` and `dollars` of those calls and their results."""


@dataclass(frozen=True)
class StatsTable:
    """Reads and writes the figures that hold under one version of the prices and rules."""

    database: Database
    version: str
    """Of the prices and rules. Figures that were worked out under another count as missing."""
    variant: str = ""
    """Of what was supplied for the sessions. The figures of each are kept side by side."""

    def of(self, ids: Sequence[str]) -> StatsById:
        """The cost, whether that was billed, and the findings of those that have figures."""
        query = f"{_CHOSEN} SELECT session, input_cost, is_billed, findings FROM chosen"
        return {row[0]: row[1:] for row in self._rows(query, ids)}

    def missing(self, ids: Sequence[str]) -> dict[str, str]:
        """The version of each session whose figures are absent or stale."""
        query = f"FROM ({VERSIONS}) ANTI JOIN surveys USING (session, digest) ORDER BY session"
        return dict(self._rows(query, ids))

    def keep(self, stats: Sequence[SessionStats], versions: Mapping[str, str]) -> None:
        """Leaves out those whose sessions have been replaced or deleted since `missing`."""
        with self.database.writing() as connection:
            ids = [one.session for one in stats]
            connection.execute(
                f"""DELETE FROM surveys USING ({VERSIONS}) now WHERE surveys.session = now.session
                    AND (surveys.digest = now.digest || $3 OR NOT surveys.digest ^@ now.digest)""",
                [ids, self.version, self.variant],
            )
            now = dict(connection.execute(VERSIONS, [ids, self.version + self.variant]).fetchall())
            current = (one for one in stats if now.get(one.session) == versions[one.session])
            rows.insert(
                connection, "surveys", [vars(one) | {"digest": now[one.session]} for one in current]
            )

    def section_sizes(self, ids: Sequence[str]) -> list[tuple[Any, ...]]:
        """Each section with its median, 90th and 99th percentile over all turns."""
        return self._rows(
            f"""{_CHOSEN} SELECT section, quantile_disc(size, [0.5, 0.9, 0.99])
                FROM (SELECT section, unnest(tokens) AS size
                      FROM (SELECT unnest(sections, max_depth := 2) FROM chosen))
                GROUP BY section HAVING max(size) > 0 ORDER BY sum(size) DESC""",
            ids,
        )

    def costliest_tools(self, ids: Sequence[str], most: int = 10) -> list[tuple[Any, ...]]:
        """Each tool with its calls, its tokens over all prompts, and any price that all have.

        The ranking is by tokens, which every session has.
        """
        return self._rows(
            f"""{_CHOSEN} SELECT tool, sum(calls), sum(tokens),
                    CASE WHEN count(dollars) = count(*) THEN sum(dollars) END
                FROM (SELECT unnest(tools, max_depth := 2) FROM chosen)
                GROUP BY tool ORDER BY 3 DESC, 1 LIMIT $3""",
            ids,
            most,
        )

    def commonest_findings(self, ids: Sequence[str]) -> list[tuple[Any, ...]]:
        """Each code with its number of sessions, and the costliest of them."""
        return self._rows(
            f"""{_CHOSEN} SELECT code, count(*), arg_max(session, coalesce(input_cost, 0))
                FROM (SELECT session, input_cost, unnest(findings) AS code FROM chosen)
                GROUP BY code ORDER BY 2 DESC, 1""",
            ids,
        )

    def _rows(self, query: str, ids: Sequence[str], *more: object) -> list[tuple[Any, ...]]:
        return self.database.rows(query, [list(ids), self.version + self.variant, *more])
