"""The server's settings, which `ctxreplay serve` hands to the app through the environment."""

import os
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address

from ctxreplay.model import InputError
from ctxreplay.privacy import Masker
from ctxreplay.store import Store

_MIN_TOKEN_CHARS = 16


@dataclass(frozen=True)
class Settings:
    """The access token, the allowed hosts and the masking of received traces."""

    token: str = field(default="", repr=False)
    hosts: frozenset[str] = frozenset()
    """The names that it answers to, besides loopback's."""
    masks: bool = False
    patterns: tuple[str, ...] = field(default=(), repr=False)
    """The user's own, to mask."""

    @classmethod
    def from_environment(cls) -> "Settings":
        names = os.environ.get("CTXREPLAY_HOSTS", "").lower().replace(",", " ").split()
        return cls(
            os.environ.get("CTXREPLAY_TOKEN", "").strip(),
            frozenset(name.rstrip(".") for name in names),
            os.environ.get("CTXREPLAY_MASK", "") not in ("", "0"),
            tuple(filter(None, os.environ.get("CTXREPLAY_MASK_PATTERNS", "").split("\n"))),
        )

    def check(self, address: str) -> None:
        """Refuses settings that would leave the store open to others, or lock everyone out."""
        if not (self.token.isascii() and self.token.isprintable()):
            raise InputError("CTXREPLAY_TOKEN must be printable ASCII, to fit in a header.")
        if not address.strip():
            raise InputError("Give an address to listen on; 0.0.0.0 stands for all of them.")
        if odd := [name for name in self.hosts if set(name) & set(":/*") and not _ip(name)]:
            raise InputError(f"Give a host by its name alone, with no port or *, not {odd[0]!r}.")
        shared = [name for name in (address, *sorted(self.hosts)) if not is_loopback(name)]
        if shared and len(self.token) < _MIN_TOKEN_CHARS:
            raise InputError(
                f"Serving as {shared[0]!r} lets other machines in, so it needs an access token. "
                f"Set CTXREPLAY_TOKEN to {_MIN_TOKEN_CHARS} or more random characters, such as "
                "those from: openssl rand -hex 24"
            )

    def masker(self, store: Store) -> Masker | None:
        """A new one for each use: it remembers the originals."""
        return Masker(store, self.patterns) if self.masks or self.patterns else None

    def answers_to(self, name: str) -> bool:
        """Another site can point its name at this server. It cannot do that with an address."""
        return is_loopback(name) or bool(self.token and (name in self.hosts or _ip(name)))


def is_loopback(name: str) -> bool:
    address = _ip(name)
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback if address else name == "localhost"


def _ip(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None
