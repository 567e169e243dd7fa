"""Finding what was masked, given the original value as someone types it."""

import re
from collections.abc import Iterable

from ctxreplay.model import Session
from ctxreplay.privacy.placeholders import PLACEHOLDER, placeholder
from ctxreplay.store import Store

_MAX_FACT_SIGNS = 200
_NUMBERS = ("PHONE", "CARD")


def mask_fact(store: Store, fact: str, session: Session) -> str:
    """A typed fact as a masked session has it. For any other session it is unchanged."""
    return as_masked(store, fact, (block.text for block in session.blocks))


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
            if name := next(filter(held.__contains__, names), None):
                parts += words[done : first.start()], name
                done = last.end()
                break
    return "".join((*parts, words[done:]))
