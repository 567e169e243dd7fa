"""The keyed placeholders that stand for masked values, and finding one by its value."""

import hashlib
import ipaddress
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from ctxreplay.store import Store
from ctxreplay.text.phone_numbers import other_diallings

KINDS = {
    "KEY": ("key or password", "keys and passwords"),
    "EMAIL": ("e-mail address", "e-mail addresses"),
    "PHONE": ("phone number", "phone numbers"),
    "CARD": ("card number", "card numbers"),
    "BANK": ("bank number", "bank numbers"),
    "IP": ("IP address", "IP addresses"),
    "NAME": ("name", "names"),
    "MASKED": ("match of your patterns", "matches of your patterns"),
}
PLACEHOLDER = re.compile(rf"\[({'|'.join(KINDS)})_[0-9a-f]{{12}}\]")
_MAX_FACT_SIGNS = 200
_NUMBERS = ("PHONE", "CARD")


class Detection(NamedTuple):
    """A stretch of text to mask."""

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


def digits_of(value: str) -> str:
    digits = re.sub(r"\D", "", value)
    return digits if digits.isascii() else "".join(str(unicodedata.decimal(d)) for d in digits)


def _canonical(kind: str, value: str) -> str:
    """The same for each way of writing one value."""
    if kind in _NUMBERS:
        return re.sub(r"^(?:00)?(?:1(?=\d{10}$))?", "", digits_of(value))
    if kind == "BANK":
        return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", value))).upper()
    if kind == "IP":
        with suppress(ValueError):
            return ipaddress.ip_address(value).compressed
    return value if kind == "KEY" else value.casefold().replace("%40", "@")


def as_masked(store: Store, words: str, texts: Iterable[str]) -> str:
    """Replaces each stretch of the words whose placeholder is in one of the texts.

    Trying every stretch needs neither the value's context nor the user's patterns, which are not
    kept: a pattern may be the very name that it hides.
    """
    held = {match[0]: match[1] for text in texts for match in PLACEHOLDER.finditer(text)}
    if not held:
        return words
    secret, kinds = store.settings.secret(), set(held.values())
    signs = list(re.finditer(r"[A-Za-z]+|\d+|\S", words))[:_MAX_FACT_SIGNS]
    parts: list[str] = []
    done = 0
    for i, first in enumerate(signs):
        for last in reversed(signs[i:] if first.start() >= done else ()):
            value = words[first.start() : last.end()]
            is_number = re.fullmatch(r"[\d+(][\W\d]*\d", value)
            names = (placeholder(secret, k, value) for k in kinds if is_number or k not in _NUMBERS)
            dialled = (placeholder(secret, "PHONE", other) for other in other_diallings(value))
            if name := next(filter(held.__contains__, chain(names, dialled)), None):
                parts += words[done : first.start()], name
                done = last.end()
                break
    return "".join((*parts, words[done:]))
