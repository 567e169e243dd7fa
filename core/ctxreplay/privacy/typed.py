"""Looking for what a user typed in sessions that hold only its placeholder."""

import re

from ctxreplay.model import Session
from ctxreplay.privacy.detectors import contacts
from ctxreplay.privacy.masking import Masker
from ctxreplay.privacy.placeholders import PLACEHOLDER, as_masked
from ctxreplay.store import Listing, Store, searching

_TELLING_SIGNS = 7


def mask_fact(store: Store, fact: str, session: Session) -> str:
    """A typed fact as a masked session has it. For any other session it is unchanged.

    A value that the session never held is masked too, or it would reach an address or a report.
    """
    texts = [block.text for block in session.blocks]
    words = as_masked(store, fact, texts)
    if not (rest := list(contacts(words))) or not any(map(PLACEHOLDER.search, texts)):
        return words
    said = _squeezed(" ".join(texts))  # an earlier release masked less
    if any(_squeezed(words[one.start : one.stop])[-_TELLING_SIGNS:] in said for one in rest):
        return words
    return Masker(store).text(words)


def search(store: Store, words: str) -> list[Listing]:
    """`Store.listings`, with the sessions in which those words were masked."""
    return store.listings(words, as_stored(store, words))


def as_stored(store: Store, words: str) -> str:
    """With a placeholder for whatever of them any session has masked."""
    held = searching.matches(store.database, PLACEHOLDER.pattern) if words.strip() else ()
    return as_masked(store, words, held)


def _squeezed(text: str) -> str:
    return re.sub(r"\W", "", text).casefold()
