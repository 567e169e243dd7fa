"""Reading a transcript's dates: day or month first, spreadsheet serials and doubtful zones."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain

from ctxreplay.model import InputError
from ctxreplay.readers.logfile import LogFile
from ctxreplay.text.phrases import counted, excerpt
from ctxreplay.text.times import as_time, doubtful_zones

_NUMERIC = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_CLOCK = re.compile(
    r"\d\d?:\d\d(:\d\d([.,]\d+)?)?\s*([ap]\.?\s?m\.?)?( (?-i:[A-Z]{2,5}))?", re.IGNORECASE
)
_YEAR_FIRST = re.compile(r"^(\d{4})(?:[^\x00-\x7f]|\.) ?(\d\d?)\D ?(\d\d?)(?:[^\x00-\x7f]|\.)?")
_DOTTED_CLOCK = re.compile(r"\d\d?[.h]\d\d(\.\d\d)?")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)

Stamp = tuple[str, str]
"""A place, and the time that is written there."""


def is_clock(text: str) -> bool:
    """A time of day with no date."""
    return bool(_CLOCK.fullmatch(text))


def read_times(
    log: LogFile, conversations: Sequence[Sequence[Stamp]]
) -> list[list[datetime | None]]:
    """The times of a whole file, since one 25/03 settles how all its dates are written."""
    day_first = _is_day_first(log, conversations)
    times = [[parse(text, day_first) for _, text in stamps] for stamps in conversations]
    each = list(zip(chain(*conversations), chain(*times), strict=True))
    unread = [
        (place, text)
        for (place, text), time in each
        if text and not time and not is_clock(text) and not text.startswith("0001")
    ]
    if unread:
        log.notes.append(
            f"Left out {counted(len(unread), 'time')} that could not be read as a whole date, "
            f"the first at {unread[0][0]}: {excerpt(unread[0][1], 40)}."
        )
    if assumed := doubtful_zones(text for (_, text), time in each if time):
        log.notes.append(f"Read the time zone {', '.join(assumed)}, which it need not mean.")
    return times


def parse(text: str, day_first: bool = False) -> datetime | None:
    if not text or len(text) > 80 or is_clock(text):
        return None
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        if 20_000 < number < 80_000:
            return _SPREADSHEET_DAY_ZERO + timedelta(seconds=round(number * 86_400))
        if text.startswith("20") and len(text) in (8, 12, 14) and text.isdigit():
            return as_time(f"{text[:4]}-{text[4:6]}-{text[6:8]}T{text[8:] or '00'}")
        return as_time(number) if number > 1e8 else None
    text = re.sub(r"(?i)\b([ap])\.\sm\.", r"\1m", _YEAR_FIRST.sub(r"\1-\2-\3 ", text))
    if found := _NUMERIC.search(text):
        day, month = (found[1], found[3]) if day_first else (found[3], found[1])
        year = found[4] if len(found[4]) == 4 else f"20{found[4]}"
        rest = f"{text[: found.start()]} {text[found.end() :]}".strip(" ,-")
        rest = re.sub("[.h]", ":", rest) if _DOTTED_CLOCK.fullmatch(rest) else rest
        if int(month) > 12:
            return None
        text = f"{year}-{month:0>2}-{day:0>2} {rest}"
    time = as_time(" ".join(text.split()))
    return time if time and time.year > 1970 else None  # earlier ones stand for "not set"


def _is_day_first(log: LogFile, conversations: Sequence[Sequence[Stamp]]) -> bool:
    proofs: dict[bool, Stamp] = {}
    unclear: Stamp | None = None
    is_dotted = spans_days = False
    for stamps in conversations:
        days = set()
        for place, text in stamps:
            if found := _NUMERIC.search(text):
                one, other = int(found[1]), int(found[3])
                days.add((one, other))
                is_dotted |= found[2] == "."
                if (one > 12) != (other > 12):
                    proofs.setdefault(one > 12, (place, found[0]))
                elif one != other and one <= 12:
                    unclear = unclear or (place, found[0])
        spans_days |= len(days) > 1
    if len(proofs) == 1 or not (unclear or proofs) or (is_dotted and not proofs):
        settled = next(iter(proofs), True)  # nobody writes the month first with dots
        return log.options.dates == "day-first" if log.options.dates and not proofs else settled
    place, date = unclear or proofs[True]
    log.understood.unclear_date = date
    if log.options.dates:
        return log.options.dates == "day-first"
    hint = log.understood.hint("--dates day-first or --dates month-first to say")
    if proofs:
        both = " but ".join(f"{text} at {where}" for where, text in proofs.values())
        raise InputError(f"its dates are written in two orders: {both}{hint}")
    doubt = f"date {date} at {place} may have the day or the month first"
    if spans_days:  # then the order of messages and the gaps between them depend on it
        raise InputError(f"the {doubt}{hint}")
    log.notes.append(f"The {doubt}; it was read as month first{hint}.")
    return False
