"""The limit on wrong tokens from one address."""

import time
from collections import deque
from contextlib import suppress
from ipaddress import IPv6Address, ip_network

SECONDS = 60
TOO_MANY = f"Too many wrong tokens. Try again in {SECONDS} seconds."
_MOST_GUESSES = 10
_MOST_REPEATS = 30
_MOST_ADDRESSES = 10_000


class Attempts:
    """The wrong tokens of the last minute.

    Guessing locks an address out, also for the right token, or the guesser could go on. Repeating
    one wrong token does not: a forgotten exporter must not shut out the office that it stands in.
    """

    def __init__(self) -> None:
        self._wrong: dict[str, deque[tuple[float, int]]] = {}

    def is_locked_out(self, address: str) -> bool:
        return len({token for _, token in self._recent(address)}) >= _MOST_GUESSES

    def count_wrong(self, address: str, token: str) -> bool:
        """Returns whether it is one too many."""
        recent = self._recent(address)
        is_repeat = len(recent) >= _MOST_REPEATS and any(hash(token) == one for _, one in recent)
        if not is_repeat:
            recent.append((time.monotonic(), hash(token)))
        self._wrong[_network(address)] = recent
        if len(self._wrong) > _MOST_ADDRESSES:
            del self._wrong[next(iter(self._wrong))]
        return is_repeat

    def _recent(self, address: str) -> deque[tuple[float, int]]:
        recent = self._wrong.get(_network(address), deque())
        while recent and recent[0][0] < time.monotonic() - SECONDS:
            recent.popleft()
        return recent


def _network(address: str) -> str:
    """One machine can have a whole IPv6 network to itself."""
    with suppress(ValueError):
        if not IPv6Address(address).ipv4_mapped:
            return str(ip_network(f"{address}/64", strict=False))
    return address
