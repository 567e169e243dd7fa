"""Finding values that the user gave and later corrected."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ctxreplay.model import Block, Kind, Session
from ctxreplay.strategies.memory.profile import Profile
from ctxreplay.text.literals import literals
from ctxreplay.text.statements import FIELDS, Mention, mentions

_MAX_CHARS = 2000
"""A longer message is pasted material, not something that the user states."""
_OWN_FIELD = re.compile(
    r"\b(?:my|our) (?:new )?(\w+(?: \w+)?) (?:is|has changed to|should be)\b", re.I
)
_CORRECTION = re.compile(
    r"\b(?:actually|correction|I meant?|typo|my mistake|instead|changed to"
    r"|sorry(?! (?:for|about|to|if)\b))\b",
    re.IGNORECASE,
)
_ADDITION = re.compile(r"\b(?:also|another|other|second|too|as well)\b", re.IGNORECASE)
_LABEL = re.compile(
    r"\b(?!(?:the|my|that|this|right|correct|wrong|new)\b)(\w+) (?:number|id|code)\b", re.IGNORECASE
)


class Correction(NamedTuple):
    """An old value and the new one, each with the position of its block."""

    old: str
    old_at: int
    new: str
    new_at: int


def corrections(session: Session, among: Iterable[int]) -> list[Correction]:
    blocks = session.blocks
    said = [
        at for at in among if blocks[at].kind is Kind.USER and len(blocks[at].text) <= _MAX_CHARS
    ]
    found = {
        correction.old: correction
        for correction in (*_by_shape(blocks, said), *_by_field(session, said))
    }
    standing = (one for one in found.values() if not _is_undone(one, blocks, said))
    return sorted(standing, key=lambda correction: correction.new_at)


def _is_undone(correction: Correction, blocks: Sequence[Block], said: list[int]) -> bool:
    """The user's last word on it names the old value alone."""
    later = (blocks[at].text for at in reversed(said) if at > correction.new_at)
    last = next(
        (text for text in later if correction.old in text or correction.new in text), correction.new
    )
    return correction.new not in last


def _mentions(text: str) -> tuple[Mention, ...]:
    own = sorted({field.lower() for field in _OWN_FIELD.findall(text)})
    plain = re.sub(r"(?i)\b(my|our) new ", r"\1 ", text)
    return tuple(mentions(plain, list(dict.fromkeys([*FIELDS, *own]))))


def _by_field(session: Session, said: list[int]) -> Iterator[Correction]:
    """ "My address is ...", said twice."""
    profile, blocks = Profile(), session.blocks
    mentions_in = session.cached(_mentions, lambda: cache(_mentions))
    for at in said:
        for mention in mentions_in(blocks[at].text):
            profile = profile.told(mention, blocks[at], blocks[at].speaker or "", None)
    position = {blocks[at].id: at for at in said}
    for entity in profile.entities:
        *earlier, last = entity.versions
        for old in earlier:
            is_fuller = old.value.casefold() in last.value.casefold()
            if not entity.flag and not is_fuller and old.block != last.block:
                yield Correction(old.value, position[old.block], last.value, position[last.block])


def _by_shape(blocks: Sequence[Block], said: list[int]) -> Iterator[Correction]:
    """ "Sorry, I meant A-1178": a correction, with a new value shaped like an earlier one."""
    by_shape: dict[str, dict[str, int]] = {}
    for at in said:
        text = blocks[at].text
        corrects = _CORRECTION.search(text) and not _ADDITION.search(text)
        for value in literals(text):
            shape = "@" if "@" in value else re.sub(r"\d", "0", re.sub(r"[^\W\d]", "a", value))
            alike = by_shape.setdefault(shape, {})
            if corrects and value not in alike and re.search("[@0]", shape):
                earlier = [
                    old
                    for old, old_at in alike.items()
                    if old_at < at and not _names_another(text, blocks[old_at].text)
                ]
                for old in ([old for old in earlier if old in text] or earlier)[-1:]:
                    yield Correction(old, alike[old], value, at)
            alike.setdefault(value, at)


def _names_another(text: str, earlier: str) -> bool:
    """A receipt number does not replace an order number, however alike they look."""
    labels = _LABEL.findall(text)
    is_said = any(label.casefold() in earlier.casefold() for label in labels)
    return bool(labels) and not is_said
