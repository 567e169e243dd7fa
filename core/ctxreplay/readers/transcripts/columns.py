"""Working out which column of a table, or field of a JSON message, holds what."""

import re
from collections.abc import Iterable, Sequence

from ctxreplay.model import InputError
from ctxreplay.readers.options import Column, folded
from ctxreplay.readers.transcripts.speakers import side_of

_WHO = "(speaker|sender|author|from|participant|party|actor|sentby|createdby|who|absender|auteur)"
_CHAT = "(conversation|conv|convo|ticket|chat|session|thread|dialog|dialogue|case|call|interaction)"
_WHAT = "(text|content|body|message|msg|utterance)"
_CUSTOMER, _AGENT = "(customer|user|client|visitor|human)", "(agent|bot|assistant|ai|admin|support)"
_HEADINGS: dict[Column, tuple[str, ...]] = {
    # The likeliest first. A heading is matched without case, spaces and punctuation.
    "conversation": (f"{_CHAT}(id|uuid|no|nr|number|ref|key)", _CHAT),
    "role": (
        f"({_WHO}|user|message)?role|{_WHO}type|usertype|rolle|rol",
        f"(is|from|isfrom)({_CUSTOMER}|{_AGENT})(message)?|inbound|direction",
    ),
    "speaker": (f"{_WHO}(name)?", f"(user|display)?name|user|person|nom|nombre|{_WHO}(id|email)"),
    "reply": (f"{_AGENT}({_WHAT}|reply|response|answer)", "reply|response|answer|completion"),
    "text": (
        f"(message|comment|chat|plain)?{_WHAT}",
        f"comment|transcript|nachricht|mensaje|texte|texto|{_CUSTOMER}({_WHAT}|query|input|question)",
        "question|prompt|query|value|line|said|sentence",
    ),
    "time": (
        "(message)?(timestamp|datetime|time|ts|created|sent|posted)(at|on|date|time)?(utc|ms)?",
        "dateandtime|start(time)?|when|zeit|uhrzeit|zeitstempel|heure|hora",
    ),
    "date": ("(message)?date|day|datum|fecha",),
    "private": (
        "(is)?(private|internal)(note|comment)?|(comment)?(is)?public|isnote",
        "visibility",
    ),
}
_NOTHING = ("", "none")

Columns = dict[Column, int]


def simplified(heading: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", folded(heading)[:80])


def by_heading(headings: Sequence[str]) -> Columns:
    found: Columns = {}
    simple = [simplified(heading) for heading in headings]
    for column, patterns in _HEADINGS.items():
        for pattern in patterns:
            free = (i for i in range(len(simple)) if i not in found.values())
            if matching := [i for i in free if re.fullmatch(pattern, simple[i])]:
                found[column] = matching[0]
                break
    if "speaker" in found or "role" in found:
        found.pop("reply", None)
    return found


def is_enough(columns: Columns) -> bool:
    return "text" in columns and bool(columns.keys() & {"speaker", "role", "reply"})


def names_sides(values: Iterable[str]) -> bool:
    """Most of them are words such as "agent", and not all the same one."""
    sides = [side_of(value) if len(value) < 30 else None for value in values if value]
    return len(set(sides) - {None}) > 1 and sides.count(None) < len(sides) / 2


def by_content(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Columns:
    """By heading, and then by what the first rows hold."""
    found = by_heading(headings)
    cells = dict(enumerate(zip(*rows[:2000], strict=True)))
    if "text" not in found and (pair := _exchange(headings, cells)):
        found = {column: i for column, i in found.items() if column not in ("speaker", "role")}
        return found | pair
    free = {i: held for i, held in cells.items() if i not in found.values()}
    sided = next((i for i, held in free.items() if names_sides(held)), None)
    if "role" not in found and sided is not None:
        found["role"] = sided
        found.pop("reply", None)
        del free[sided]
    if "text" not in found and free and found.keys() & {"role", "speaker"}:
        wordiest = max(free, key=lambda i: sum(cell.count(" ") for cell in free[i]))
        if "role" in found and names_sides(cells.get(found["role"], ())):
            found["text"] = wordiest
    for i, held in free.items():  # an id that repeats is no message's own
        ids = [cell for cell in held if cell]
        if simplified(headings[i]) == "id" and (len(set(ids)) < len(ids) or "reply" in found):
            found.setdefault("conversation", i)
    return found


def _exchange(headings: Sequence[str], cells: dict[int, tuple[str, ...]]) -> Columns:
    """Columns headed "Customer" and "Agent" hold what they said, unless they hold their names."""
    wordy = (i for i, held in cells.items() if " ".join(held).count(" ") >= 3 * len(held))
    if not any(re.fullmatch(f"{_CUSTOMER}|{_AGENT}", simplified(headings[i])) for i in wordy):
        return {}
    wanted: tuple[tuple[Column, str], ...] = (("text", _CUSTOMER), ("reply", _AGENT))
    pair = {
        c: i for c, side in wanted for i in cells if re.fullmatch(side, simplified(headings[i]))
    }
    return pair if len(pair) == 2 else {}


def as_chosen(found: Columns, headings: Sequence[str], chosen: dict[Column, str]) -> Columns:
    picked = {column: _position(name, headings) for column, name in chosen.items()}
    kept = {c: at for c, at in found.items() if c not in picked and at not in picked.values()}
    return kept | {column: at for column, at in picked.items() if at is not None}


def _position(name: str, headings: Sequence[str]) -> int | None:
    for spelling in (str, simplified):
        spelt = [spelling(heading) for heading in headings]
        if spelling(name) and spelling(name) in spelt:
            return spelt.index(spelling(name))
    if name in map(str, range(1, len(headings) + 1)):
        return int(name) - 1
    if name.lower() in _NOTHING:
        return None
    raise InputError(f"it has no column {name!r}; its columns are {', '.join(headings)}")
