"""Working out which column of a table, or field of a JSON message, holds what."""

import re
from collections.abc import Callable, Iterable, Sequence

from ctxreplay.model import InputError
from ctxreplay.readers.options import Column, folded
from ctxreplay.readers.transcripts import cells, times
from ctxreplay.readers.transcripts.cells import Cells
from ctxreplay.readers.transcripts.speakers import side_of
from ctxreplay.readers.transcripts.wording import asks, is_value

_WHO = "(speaker|sender|author|from|participant|party|actor|sentby|createdby|who|absender|auteur)"
_CHAT = "(conversation|conv|convo|ticket|chat|session|thread|dialog|dialogue|case|call|interaction)"
_WHAT = "(text|content|body|message|msg|utterance)"
_CUSTOMER, _AGENT = "(customer|user|client|visitor|human)", "(agent|bot|assistant|ai|admin|support)"
_HEADINGS: dict[Column, tuple[str, ...]] = {
    # The likeliest first. A heading is matched without case, spaces and punctuation.
    "conversation": (f"{_CHAT}(id|uuid|no|nr|number|ref|key)", _CHAT),
    "role": (
        f"({_WHO}|user|message)?role|{_WHO}type|usertype|rolle|rol",
        f"(is|from|isfrom)({_CUSTOMER}|{_AGENT})(message)?|inbound|incoming|direction",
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
_OWNER = "(customer|requester|visitor|client|enduser|contact)"
_END_USER = (
    f"{_OWNER}(external)?(id|uuid)",
    f"enduser|{_OWNER}(e?mail(address)?|number|no)|kunden(id|nummer|nr)",
    "user(id|uuid|email)",
    "e?mail(address|adresse)?",
)
_ADDRESS = re.compile(r"(?:[^<>@]{0,80}<)?[^\s@]+@[^\s@]+\.\w+>?")
_STAFF = re.compile(f"{_AGENT}$|^{_AGENT}|assignee|owner|operator|staff|inbox|recipient|^(to|b?cc)")
CUSTOMER_NAME = re.compile(f"{_OWNER}((full|first|last)?name)?")
_WITHIN = re.compile(r".*(turn|round|step|exchange|message).*")
"""These number the parts of one conversation."""
_ASKER = re.compile(f"{_CUSTOMER}id")
_NOTHING = ("", "none")
_NAMING: tuple[Column, ...] = ("speaker", "role")
_SEEN = 2000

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


def of_end_user(headings: Sequence[str], held: dict[int, Cells] | None = None) -> list[int]:
    """The likeliest first. One may serve as the speaker or the conversation besides."""
    simple = [simplified(heading) for heading in headings]
    named = [i for one in _END_USER for i, name in enumerate(simple) if re.fullmatch(one, name)]
    addresses = [
        i
        for i, column in (held or {}).items()
        if cells.mostly(column[:_SEEN], _ADDRESS.fullmatch) and not _STAFF.search(simple[i])
    ]
    return list(dict.fromkeys(named + addresses))


def is_customers(heading: str) -> bool:
    """Under "Email" or "user_id", an agent's row may hold the agent's own."""
    return any(re.fullmatch(one, simplified(heading)) for one in _END_USER[:2])


def is_enough(columns: Columns) -> bool:
    return "text" in columns and bool(columns.keys() & {"speaker", "role", "reply"})


def names_sides(values: Iterable[str]) -> bool:
    """Most of them are words such as "agent", and not all the same one."""
    sides = [side_of(value) if len(value) < 30 else None for value in values if value]
    return len(set(sides) - {None}) > 1 and sides.count(None) < len(sides) / 2


def by_content(
    headings: Sequence[str], rows: Sequence[Sequence[str]], chosen: dict[Column, str] | None = None
) -> Columns:
    """As chosen, then by heading, and then by what the rows hold."""
    picked = {column: position(name, headings) for column, name in (chosen or {}).items()}
    found = {c: i for c, i in by_heading(headings).items() if c not in picked}
    found = {c: i for c, i in found.items() if i not in picked.values()}
    found |= {column: i for column, i in picked.items() if i is not None}
    held: dict[int, Cells] = dict(enumerate(zip(*rows, strict=True)))
    if (
        "text" not in found
        and not picked.keys() & {"text", *_NAMING}
        and (pair := _exchange(headings, held))
    ):
        found = {c: i for c, i in found.items() if c not in ("speaker", "role")} | pair

    def free() -> dict[int, Cells]:
        return {i: column for i, column in held.items() if i not in found.values()}

    def guess(column: Column, score: Callable[[Cells], float]) -> None:
        if column not in found and column not in picked:
            scores = {i: score(one[:_SEEN]) for i, one in free().items()}
            if any(scores.values()):
                found[column] = max(scores, key=scores.__getitem__)

    if "reply" not in picked:
        guess("role", names_sides)
    if "role" in found and "reply" not in picked:
        found.pop("reply", None)
    guess("time", lambda one: cells.mostly(one, cells.is_timed))
    if "time" in found and held and cells.mostly(held[found["time"]], times.is_clock):
        guess("date", lambda one: cells.mostly(one, cells.is_dated))
    known = dict(found)
    guess("text", cells.wordiness)
    if "text" in found and not is_enough(found):
        guess("speaker", cells.alternation)
    if is_enough(found) and "conversation" not in found and "conversation" not in picked:
        found |= _conversation(headings, held, found)
    is_sided = any(names_sides(held.get(known[c], ())[:_SEEN]) for c in _NAMING if c in known)
    is_given = is_enough(known) or (is_sided and "text" in found)
    return found if is_given or _is_talk(held, found) else known


def who_of(held: dict[int, Cells], found: Columns) -> Cells | None:
    """Each row's speaker."""
    named = [held[found[column]] for column in _NAMING if found.get(column) in held]
    return [next(filter(None, names), "") for names in zip(*named, strict=True)] or None


def _is_talk(held: dict[int, Cells], found: Columns) -> bool:
    """Reviews and orders have names and words too, but no two people who answer each other."""
    if "text" not in found or not (who := who_of(held, found)):
        return False
    is_program = all(name.isascii() and name.islower() for name in who)
    is_live = ("time" in found and not is_program) or any(map(asks, held[found["text"]]))
    ids = held[found["conversation"]] if "conversation" in found else [""] * len(who)
    return is_live and cells.alternation(who) > 0 and cells.is_between_two(who, ids)


def groupings(headings: Sequence[str], held: dict[int, Cells], found: Columns) -> list[int]:
    """The unused columns that divide the rows into dialogues, the likeliest first."""
    who = who_of(held, found)
    unused = (i for i in held if i not in found.values())
    counts = {
        i: cells.groups_in(held[i], who)
        for i in unused
        if not _WITHIN.fullmatch(simplified(headings[i]))
    }
    dividing = [i for i, count in counts.items() if count]
    return sorted(dividing, key=lambda i: (not cells.is_contiguous(held[i]), -counts[i]))


def dividing_ids(headings: Sequence[str], held: dict[int, Cells], found: Columns) -> int | None:
    """The likeliest of the groupings that holds ids."""
    return next((i for i in groupings(headings, held, found) if cells.are_ids(held[i])), None)


def _conversation(headings: Sequence[str], held: dict[int, Cells], found: Columns) -> Columns:
    for i, column in held.items():  # an id that repeats is no message's own
        ids = [cell for cell in column if cell]
        is_id = simplified(headings[i]) == "id" and i not in found.values()
        if is_id and (len(set(ids)) < len(ids) or "reply" in found):
            return {"conversation": i}
    at = dividing_ids(headings, held, found)
    if at is None and "reply" in found:  # two people never share a row's conversation
        at = next((i for i in held if _ASKER.fullmatch(simplified(headings[i]))), None)
    return {} if at is None else {"conversation": at}


def holds_ids(column: Cells) -> bool:
    """Where messages are expected."""
    return any(column) and all(is_value(cell) and " " not in cell for cell in column if cell)


def _exchange(headings: Sequence[str], held: dict[int, Cells]) -> Columns:
    """Columns headed "Customer" and "Agent" hold what they said, unless they hold their names."""
    wordy = (i for i, one in held.items() if " ".join(one).count(" ") >= 3 * len(one))
    if not any(re.fullmatch(f"{_CUSTOMER}|{_AGENT}", simplified(headings[i])) for i in wordy):
        return {}
    wanted: tuple[tuple[Column, str], ...] = (("text", _CUSTOMER), ("reply", _AGENT))
    pair = {c: i for c, side in wanted for i in held if re.fullmatch(side, simplified(headings[i]))}
    return pair if len(pair) == 2 else {}


def position(name: str, headings: Sequence[str]) -> int | None:
    for spelling in (str, simplified):
        spelt = [spelling(heading) for heading in headings]
        if spelling(name) and spelling(name) in spelt:
            return spelt.index(spelling(name))
    if name in map(str, range(1, len(headings) + 1)):
        return int(name) - 1
    if name.lower() in _NOTHING:
        return None
    raise InputError(f"it has no column {name!r}; its columns are {', '.join(headings)}")
