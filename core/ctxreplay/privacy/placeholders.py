"""A value to mask, and what stands in for it."""

import hashlib
import ipaddress
import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple

KINDS = {
    "KEY": ("key or password", "keys and passwords"),
    "EMAIL": ("e-mail address", "e-mail addresses"),
    "PHONE": ("phone number", "phone numbers"),
    "CARD": ("card number", "card numbers"),
    "IP": ("IP address", "IP addresses"),
    "MASKED": ("match of your patterns", "matches of your patterns"),
}
PLACEHOLDER = re.compile(rf"\[({'|'.join(KINDS)})_[0-9a-f]{{12}}\]")


class Found(NamedTuple):
    start: int
    stop: int
    kind: str
    """Empty for a placeholder, which stays as it is."""
    by_context: bool = False
    """Only the words before it gave it away, so elsewhere it would pass unnoticed."""


def placeholder(secret: bytes, kind: str, value: str) -> str:
    return f"[{kind}_{keyed(secret, f'{kind}:{_canonical(kind, value)}', 6)}]"


def keyed(secret: bytes, text: str, size: int) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), key=secret, digest_size=size).hexdigest()


def _canonical(kind: str, value: str) -> str:
    """The same for each way of writing one value."""
    if kind in ("PHONE", "CARD"):
        digits = "".join(str(unicodedata.decimal(d)) for d in re.findall(r"\d", value))
        return re.sub(r"^(?:00)?(?:1(?=\d{10}$))?", "", digits)
    if kind == "IP":
        with suppress(ValueError):
            return ipaddress.ip_address(value).compressed
    return value if kind == "KEY" else value.casefold().replace("%40", "@")
