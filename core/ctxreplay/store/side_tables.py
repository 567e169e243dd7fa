"""The tables beside the immutable sessions: policies, marks, reviews, answers and settings."""

import json
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ctxreplay.model import ProbeAnswer, Review
from ctxreplay.store import rows
from ctxreplay.store.audit import AuditLog
from ctxreplay.store.database import Connection, Database
from ctxreplay.store.erasure import was_erased


@dataclass(frozen=True)
class SavedPolicies:
    """Policies that users have saved, as TOML by name."""

    database: Database
    audit: AuditLog

    def all(self) -> dict[str, str]:
        """Each one's TOML, by name."""
        return dict(self.database.rows("SELECT name, toml FROM policies ORDER BY name"))

    def save(self, name: str, toml: str | None) -> None:
        """None removes it."""
        self.audit.actor.must_be_admin("change the saved policies")
        with self.database.writing() as connection:
            connection.execute("DELETE FROM policies WHERE name = ?", [name])
            rows.insert(connection, "policies", [{"name": name, "toml": toml}] if toml else [])
        self.audit.record("policy", (), f"{'saved' if toml else 'removed'} {name}")


@dataclass(frozen=True)
class _BesideSessions:
    """Rows that hold a session's words, and so are not written once it has been deleted."""

    database: Database
    opened: float = field(default_factory=time.time)

    def _insert(
        self, connection: Connection, table: str, new: list[rows.DatabaseRow], *key: str
    ) -> None:
        ids = {row["session"] for row in new}
        gone = {id for id in ids if was_erased(connection, id, self.opened)}
        rows.insert(connection, table, [row for row in new if row["session"] not in gone], key)


class Marks(_BesideSessions):
    """Facts that a user has said must stay in a session's prompts."""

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
            self._insert(connection, "annotations", marks if is_marked else [])


class Reviews(_BesideSessions):
    """What users and models have said of lapses: for each reply, the last word of each."""

    def of(self, session: str) -> tuple[Review, ...]:
        return self.all(session).get(session, ())

    def all(self, only: str | None = None) -> dict[str, tuple[Review, ...]]:
        query = """SELECT session, list(value ORDER BY name) FROM annotations
                   WHERE starts_with(name, 'lapse ') AND session = coalesce(?, session)
                   GROUP BY session"""
        return {
            session: tuple(Review(**json.loads(value)) for value in values)
            for session, values in self.database.rows(query, [only])
        }

    def set(self, session: str, reviews: Sequence[Review], is_kept: bool = True) -> None:
        """Each takes the place of any earlier one. Unless `is_kept`, it only takes that back."""
        new = [
            {
                "session": session,
                "name": f"lapse {one.reply} {one.by}",
                "value": json.dumps(one._asdict()),
            }
            for one in reviews
        ]
        with self.database.writing() as connection:
            query = "DELETE FROM annotations WHERE session = ? AND name IN (SELECT unnest(?))"
            connection.execute(query, [session, [row["name"] for row in new]])
            self._insert(connection, "annotations", new if is_kept else [])


class Probes(_BesideSessions):
    """How models answered about facts that were planted in a session's prompts."""

    def all(self) -> list[ProbeAnswer]:
        query = "SELECT session, value FROM annotations WHERE name = 'probe' ORDER BY ALL"
        found = self.database.rows(query)
        return [ProbeAnswer(session, *json.loads(value)) for session, value in found]

    def keep(self, answers: Sequence[ProbeAnswer]) -> None:
        """A question counts once, however often it is asked."""
        known = {one[:3] for one in self.all()}
        new = [
            {"session": one.session, "name": "probe", "value": json.dumps(one[1:])}
            for one in answers
            if one[:3] not in known
        ]
        if new:
            with self.database.writing() as connection:
                self._insert(connection, "annotations", new)


class ModelResults(_BesideSessions):
    """Cached model answers, by request hash. They are deleted with their session."""

    def of(self, session: str) -> dict[bytes, bytes]:
        query = "SELECT key, value FROM model_results WHERE session = ?"
        return dict(self.database.rows(query, [session]))

    def find(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        query = "SELECT key, value FROM model_results WHERE key IN (SELECT unnest(?))"
        return dict(self.database.rows(query, [list(keys)]))

    def keep(self, session: str, results: Mapping[bytes, bytes]) -> None:
        new = [{"session": session, "key": key, "value": value} for key, value in results.items()]
        with self.database.writing() as connection:
            self._insert(connection, "model_results", new, "session", "key")


@dataclass(frozen=True)
class StoreSettings:
    """Named values for the whole store, such as the retention period and the masking key."""

    database: Database
    _secrets: dict[object, bytes] = field(default_factory=dict, repr=False, compare=False)
    """By the store's stamp, since a masker is made for each file of a folder."""

    def get(self, name: str) -> str:
        found = self.database.rows("SELECT value FROM settings WHERE name = ?", [name])
        return str(found[0][0]) if found else ""

    def set(self, name: str, value: str) -> None:
        with self.database.writing() as connection:
            connection.execute("DELETE FROM settings WHERE name = ?", [name])
            rows.insert(connection, "settings", [{"name": name, "value": value}])

    def secret(self) -> bytes:
        """The key of the placeholders. The first process to ask makes it."""
        if (stamp := self.database.stamp) not in self._secrets and (held := self.get("secret")):
            self._secrets.clear()
            self._secrets[stamp] = bytes.fromhex(held)
        if known := self._secrets.get(stamp):
            return known
        with self.database.writing() as connection:
            new = {"name": "secret", "value": secrets.token_hex(32)}
            rows.insert(connection, "settings", [new], key=["name"])
        return self.secret()

    @property
    def last_erasure(self) -> str:
        """Differs after each erasure, so that other processes know to empty their caches."""
        return self.get("erasure")
