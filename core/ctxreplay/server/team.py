"""The team's OpenID Connect provider, and who of its users may sign in."""

import math
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from ctxreplay.model import InputError

_NAMES = ("OIDC_ISSUER", "OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET", "VIEWERS", "ADMINS")
_ENTRY = re.compile(r"group:.+|(?:[^@\s]*@)?[\w-]+(?:\.[\w-]+)+")


@dataclass(frozen=True)
class Team:
    """Each list holds domains, e-mail addresses, and groups as `group:NAME`."""

    issuer: str
    client_id: str
    client_secret: str = field(default="", repr=False)
    viewers: frozenset[str] = frozenset()
    admins: frozenset[str] = frozenset()
    hours: float = 12
    """How long a sign-in lasts."""

    @classmethod
    def from_environment(cls) -> "Team | None":
        """Half a configuration is refused: the server would otherwise stand open."""
        issuer, id, secret, viewers, admins = (
            os.environ.get(f"CTXREPLAY_{name}", "").strip() for name in _NAMES
        )
        if not (issuer or id or secret or viewers or admins):
            return None
        if not (issuer and id and (viewers or admins)):
            raise InputError(
                "Signing in needs CTXREPLAY_OIDC_ISSUER, CTXREPLAY_OIDC_CLIENT_ID, and who may "
                "come in: CTXREPLAY_VIEWERS or CTXREPLAY_ADMINS."
            )
        return cls(issuer, id, secret, _entries(viewers), _entries(admins), _hours())

    @property
    def lists_groups(self) -> bool:
        return any(entry.startswith("group:") for entry in self.viewers | self.admins)

    def is_admin(self, email: str, groups: Collection[str]) -> bool | None:
        """None for someone who is on neither list."""
        _, at, domain = email.lower().rpartition("@")
        held = {f"group:{name}" for name in groups}
        held |= {email.lower(), f"@{domain}"} if at and email.isascii() else set()
        return True if held & self.admins else False if held & self.viewers else None


def _entries(written: str) -> frozenset[str]:
    """A domain comes out as `@example.com`. Only a group's name keeps its case."""
    given = [entry.strip() for entry in re.split(r"[,\n]", written) if entry.strip()]
    if odd := [entry for entry in given if not _ENTRY.fullmatch(entry) or entry.startswith("*")]:
        raise InputError(
            f"Cannot let {odd[0]!r} sign in. List domains, e-mail addresses or group:NAME, "
            "with commas between them."
        )
    return frozenset(
        entry if entry.startswith("group:") else ("@" * ("@" not in entry) + entry).lower()
        for entry in given
    )


def _hours() -> float:
    written = os.environ.get("CTXREPLAY_SIGN_IN_HOURS", "").strip() or str(Team.hours)
    try:
        hours = float(written)
    except ValueError:
        hours = math.nan
    if not 0 < hours <= 24 * 365:
        raise InputError(f"CTXREPLAY_SIGN_IN_HOURS must be above 0, to 8760, not {written!r}.")
    return hours
