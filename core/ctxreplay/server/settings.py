"""The server's settings, which `ctxreplay serve` hands to the app through the environment."""

import os
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from ctxreplay.model import InputError
from ctxreplay.privacy import Masker
from ctxreplay.server.team import Team
from ctxreplay.store import Store

_MIN_TOKEN_CHARS = 16


@dataclass(frozen=True)
class Settings:
    """The tokens, who may sign in, the allowed hosts and the masking of received traces."""

    token: str = field(default="", repr=False)
    hosts: frozenset[str] = frozenset()
    """The names that it answers to, besides loopback's."""
    masks: bool = False
    patterns: tuple[str, ...] = field(default=(), repr=False)
    """The user's own, to mask."""
    trace_token: str = field(default="", repr=False)
    team: Team | None = None

    @classmethod
    def from_environment(cls) -> "Settings":
        names = os.environ.get("CTXREPLAY_HOSTS", "").lower().replace(",", " ").split()
        return cls(
            os.environ.get("CTXREPLAY_TOKEN", "").strip(),
            frozenset(name.rstrip(".") for name in names),
            os.environ.get("CTXREPLAY_MASK", "") not in ("", "0"),
            tuple(filter(None, os.environ.get("CTXREPLAY_MASK_PATTERNS", "").split("\n"))),
            os.environ.get("CTXREPLAY_TRACE_TOKEN", "").strip(),
            Team.from_environment(),
        )

    @property
    def asks_who(self) -> bool:
        return bool(self.token or self.team)

    def check(self, address: str) -> None:
        """Refuses settings that would leave the store open to others, or lock everyone out."""
        for name, token in (("TOKEN", self.token), ("TRACE_TOKEN", self.trace_token)):
            if not (token.isascii() and token.isprintable()):
                raise InputError(f"CTXREPLAY_{name} must be printable ASCII, to fit in a header.")
        if self.trace_token:
            self._check_trace_token()
        if self.team:
            issuer = urlsplit(self.team.issuer)
            is_local = issuer.scheme == "http" and is_loopback(issuer.hostname or "")
            if issuer.scheme != "https" and not is_local:
                raise InputError("CTXREPLAY_OIDC_ISSUER must be an address that begins https://.")
        if not address.strip():
            raise InputError("Give an address to listen on; 0.0.0.0 stands for all of them.")
        if odd := [name for name in self.hosts if set(name) & set(":/*") and not _ip(name)]:
            raise InputError(f"Give a host by its name alone, with no port or *, not {odd[0]!r}.")
        shared = [name for name in (address, *sorted(self.hosts)) if not is_loopback(name)]
        if shared and len(self.token) < _MIN_TOKEN_CHARS and (self.token or not self.team):
            raise InputError(
                f"Serving as {shared[0]!r} lets other machines in, so it needs an access token. "
                f"Set CTXREPLAY_TOKEN to {_MIN_TOKEN_CHARS} or more random characters, such as "
                "those from: openssl rand -hex 24"
            )

    def _check_trace_token(self) -> None:
        if not self.asks_who:
            raise InputError(
                "CTXREPLAY_TRACE_TOKEN limits nothing while everyone may come in. "
                "Also set CTXREPLAY_TOKEN, or set up signing in."
            )
        if len(self.trace_token) < _MIN_TOKEN_CHARS or self.trace_token == self.token:
            raise InputError(
                f"CTXREPLAY_TRACE_TOKEN needs {_MIN_TOKEN_CHARS} or more random characters, and "
                "must differ from CTXREPLAY_TOKEN."
            )

    def masker(self, store: Store) -> Masker | None:
        """A new one for each use: it remembers the originals."""
        return Masker(store, self.patterns) if self.masks or self.patterns else None

    def answers_to(self, name: str) -> bool:
        """Another site can point its name at this server. It cannot do that with an address."""
        return is_loopback(name) or bool(self.asks_who and (name in self.hosts or _ip(name)))


def is_loopback(name: str) -> bool:
    address = _ip(name)
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback if address else name == "localhost"


def _ip(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None
