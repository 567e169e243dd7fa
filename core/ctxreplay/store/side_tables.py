"""What is kept beside the immutable sessions: saved policies, marks and models' answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ctxreplay.store import rows
from ctxreplay.store.database import Database


@dataclass(frozen=True)
class SavedPolicies:
    database: Database

    def all(self) -> dict[str, str]:
        """Each one's TOML, by name."""
        return dict(self.database.rows("SELECT name, toml FROM policies ORDER BY name"))

    def save(self, name: str, toml: str | None) -> None:
        """None removes it."""
        with self.database.writing() as connection:
            connection.execute("DELETE FROM policies WHERE name = ?", [name])
            rows.insert(connection, "policies", [{"name": name, "toml": toml}] if toml else [])


@dataclass(frozen=True)
class Marks:
    """Facts that a user has said must stay in a session's prompts."""

    database: Database

    def of(self, session: str) -> tuple[str, ...]:
        query = "SELECT value FROM annotations WHERE session = ? AND name = 'must-keep' ORDER BY 1"
        return tuple(value for (value,) in self.database.rows(query, [session]))

    def all(self) -> dict[str, list[str]]:
        query = """SELECT session, list(value ORDER BY value) FROM annotations
                   WHERE name = 'must-keep' GROUP BY session"""
        return dict(self.database.rows(query))

    def set(self, session: str, facts: Sequence[str], is_marked: bool) -> None:
        marks = [{"session": session, "name": "must-keep", "value": fact} for fact in facts]
        with self.database.writing() as connection:
            query = "DELETE FROM annotations WHERE session = ? AND name = ? AND value = ?"
            for mark in marks:
                connection.execute(query, list(mark.values()))
            rows.insert(connection, "annotations", marks if is_marked else [])


@dataclass(frozen=True)
class ModelResults:
    """By a hash of the request, under the session whose text it was: they are deleted together."""

    database: Database

    def of(self, session: str) -> dict[bytes, bytes]:
        query = "SELECT key, value FROM model_results WHERE session = ?"
        return dict(self.database.rows(query, [session]))

    def find(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        query = "SELECT key, value FROM model_results WHERE key IN (SELECT unnest(?))"
        return dict(self.database.rows(query, [list(keys)]))

    def keep(self, session: str, results: Mapping[bytes, bytes]) -> None:
        new = [{"session": session, "key": key, "value": value} for key, value in results.items()]
        with self.database.writing() as connection:
            rows.insert(connection, "model_results", new, key=["session", "key"])
