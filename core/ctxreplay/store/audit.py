"""The audit log of who imported, viewed, exported and deleted what.

It is a file of JSON lines beside the store, so that logging a view neither waits for the store
nor changes it. It holds session ids, and no text, file name or end user's id.
"""

import json
import logging
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from ctxreplay.model import InputError
from ctxreplay.store import files
from ctxreplay.store.actor import Actor
from ctxreplay.text.phone_numbers import is_dialled

Action = Literal["import", "view", "export", "delete", "retention", "policy", "sign-in", "encrypt"]

_NUMBER = re.compile(r"(?<![^\W_])(\+?)(\d[\d ().-]{7,}\d)(?![^\W_]|-)")
_UUID_CHARS = 36


class AuditEntry(NamedTuple):
    """One line of the audit log."""

    time: str
    action: str
    session: str
    via: str
    detail: str
    who: str = ""


@dataclass(frozen=True)
class AuditLog:
    """The audit file of one store. `via` says how the store was reached."""

    path: Path
    via: str
    actor: Actor

    def record(self, action: Action, sessions: Iterable[str], detail: str = "") -> None:
        """The deed is done by now, so a failure to log it is a warning and no refusal."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        ids = ["(withheld)" if _is_personal(id) else id for id in sessions] or [""]
        entries = (
            AuditEntry(now, action, id, self.via, detail, self.actor.name)._asdict() for id in ids
        )
        lines = "".join(json.dumps(entry) + "\n" for entry in entries).encode()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with open(self.path, "a+b", opener=files.open_privately) as file:
                file.seek(max(0, file.tell() - 1))
                is_torn = file.read(1) not in (b"", b"\n")
                file.write((b"\n" if is_torn else b"") + lines)
        except OSError as error:
            logging.getLogger("ctxreplay").warning("Cannot write the audit log: %s", error)

    def entries(self, most: int | None = None) -> list[AuditEntry]:
        """The latest first."""
        try:
            with self.path.open("rb") as file:
                return list(_parsed(reversed(deque(file, most))))
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"Cannot read the audit log: {error}") from None


def _parsed(lines: Iterable[bytes]) -> Iterator[AuditEntry]:
    for line in lines:
        with suppress(ValueError, TypeError):  # a line that a crash or a full disk cut short
            yield AuditEntry(**json.loads(line))


def _is_personal(id: str) -> bool:
    """Some chat systems name a conversation by the customer's address or number."""
    numbers = ((plus, re.sub(r"\D", "", rest)) for plus, rest in _NUMBER.findall(id))
    return "@" in id or any(
        plus or (9 <= len(digits) <= 13 and (digits[0] == "0" or is_dialled(digits)))
        for plus, digits in numbers
        if len(id) < _UUID_CHARS or plus
    )
