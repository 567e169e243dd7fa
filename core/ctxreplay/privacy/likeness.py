"""Whether two ids or two sessions are the same, where either may be masked."""

import re
from typing import NamedTuple

from ctxreplay.model import Kind, Session
from ctxreplay.privacy.detectors import contacts
from ctxreplay.privacy.placeholders import PLACEHOLDER, placeholder


class Likeness(NamedTuple):
    """What two sessions have in common."""

    share: float
    """Of the lines of the one that has fewer."""
    user_share: float
    """Of the user's lines among those."""
    user_letters: int


def identities(secret: bytes, id: str) -> set[str]:
    """The same for each way of writing an address or a number, and for its placeholder."""
    found = (one for one in contacts(id) if one.kind in ("EMAIL", "PHONE"))
    held = (match[0] for match in PLACEHOLDER.finditer(id) if match[1] in ("EMAIL", "PHONE"))
    return {id.strip(), *held, *(placeholder(secret, kind, id[at:to]) for at, to, kind, _ in found)}


def likeness(secret: bytes, one: Session, other: Session) -> Likeness:
    few, many = sorted(map(_lines, (one, other)), key=len)
    spare = many.keys() - few.keys()
    shared = {
        line
        for line in few
        if line in many
        or any(_masks(secret, line, rest) or _masks(secret, rest, line) for rest in spare)
    }
    asked = {line for line, is_users in few.items() if is_users}
    return Likeness(
        len(shared) / (len(few) or 1),
        len(asked & shared) / (len(asked) or 1),
        sum(sign.isalpha() for line in asked & shared for sign in line),
    )


def _lines(session: Session) -> dict[str, bool]:
    """Each with whether it is the user's."""
    spoken = (block for block in session.blocks if block.kind in (Kind.USER, Kind.ASSISTANT))
    lines = ((line.strip(), b.kind is Kind.USER) for b in spoken for line in b.text.split("\n"))
    return {line: is_users for line, is_users in sorted(lines) if line}


def _masks(secret: bytes, masked: str, line: str) -> bool:
    """Whether each placeholder stands for just what the line has in its place."""
    if "[" not in masked or not (marks := list(PLACEHOLDER.finditer(masked))):
        return False
    between = PLACEHOLDER.split(masked)[::2]
    if not line.startswith(between[0]) or not line.endswith(between[-1]):
        return False
    at = len(between[0])
    for mark, after in zip(marks, between[1:], strict=True):
        is_last = mark is marks[-1]
        places = (found.start() for found in re.finditer(f"(?={re.escape(after)})", line))
        stops = [len(line) - len(after)] if is_last else [stop for stop in places if stop > at]
        names = ((stop, line[at:stop]) for stop in stops)
        fits = (n for n, value in names if mark[0] in (value, placeholder(secret, mark[1], value)))
        if (stop := next(fits, None)) is None:
            return False
        at = stop + len(after)
    return True
