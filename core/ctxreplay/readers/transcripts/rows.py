"""Turning rows with a message each, from a table or from JSON, into conversations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from ctxreplay.model import WARNING, InputError, NotALog
from ctxreplay.readers.logfile import LogFile
from ctxreplay.readers.options import BOTH_SIDES, Column, Side, Understood, folded
from ctxreplay.readers.transcripts import agent_signs, cells, columns, dialogue, text, times
from ctxreplay.readers.transcripts.dialogue import Conversation, Line
from ctxreplay.readers.transcripts.markup import plain_text
from ctxreplay.readers.transcripts.speakers import is_only_side, side_of
from ctxreplay.readers.transcripts.wording import is_prose
from ctxreplay.text.phrases import excerpt, listed

_YES = {"true", "yes", "y", "t", "x", "1", "1.0", "wahr", "ja", "vrai", "oui", "verdadero"}
_YES |= {"sí", "si"}
_NO = {"false", "no", "n", "f", "0", "0.0", "falsch", "nein", "faux", "non", "falso"}
_PRIVATE = re.compile(r"notes?|(private|internal|whisper|agents?[ _]only).{0,12}", re.IGNORECASE)
_KIND = re.compile(r"(message|comment|part|event|entry)?(type|kind)|visibility")
_OUTCOME = re.compile(
    r"outcome(name)?|resolved|csat|(customer)?satisfaction|rating|(ticket)?status"
)
_CONTACTS = ("contact", "lead")
_TAGS = re.compile(r"(ticket|conversation)?tags?")
_NOBODY = re.compile(r"\W*(n/?a|nan|none|null|unknown|anonymous|guest|0)?\W*", re.IGNORECASE)
_PERSON = re.compile(r"(.+?)(name|email|id)?")
_GUESSES: dict[Column, str] = {"text": "messages", "speaker": "speakers"}
_GUESSES["conversation"] = "conversations' ids"
_HTML = re.compile(r"<(p|div)[ >].*</(p|div)>", re.DOTALL)


@dataclass
class Table:
    """Rows of text under headings, each with its place in the file."""

    headings: list[str]
    rows: list[list[str]]
    """Each as wide as the headings."""
    places: list[str]
    owners: list[Conversation] = field(default_factory=list)
    """For each row its conversation, where the file's structure tells."""

    @cached_property
    def by_column(self) -> dict[int, cells.Cells]:
        return dict(enumerate(zip(*self.rows, strict=True)))


def facts(one: Conversation, fields: dict[str, str]) -> None:
    """Takes the title, end user, model, tags and outcome from the fields beside a conversation."""
    given = list(fields.values())
    one.user_ids = _user_ids(given, columns.of_end_user(list(fields))) or one.user_ids
    for heading, value in fields.items():
        name = columns.simplified(heading)
        if value and name in ("title", "subject", "shortsummary"):
            one.title = value
        elif value and name in ("model", "modelname"):
            one.model = value
        elif _TAGS.fullmatch(name):
            one.tags += tuple(
                filter(None, (tag.strip("[]'\" ") for tag in re.split("[,;|]", value)))
            )
        elif value and _OUTCOME.fullmatch(name):
            one.tags += (f"{name}={value}",)


def conversations(log: LogFile, table: Table) -> list[Conversation]:
    at = _columns(log, table)
    if not columns.is_enough(at):
        return _transcripts_in_cells(log, table, at)
    if "text" not in log.options.columns:
        agent_signs.refuse(agent_signs.in_table(table.headings, table.rows, at))
    private, parties = _private_values(table, at), _parties(table.headings, at)
    found: dict[object, tuple[Conversation, list[times.Stamp]]] = {}
    kinds = [
        i for i, name in enumerate(table.headings) if _KIND.fullmatch(columns.simplified(name))
    ]
    sides, bands = _sides_of_roles(table, at), _bands(table, at)
    user_at, names_at = _end_user_columns(log, table), _name_columns(table, at)
    theirs = [
        i
        for i in user_at
        if "user" in log.options.columns or columns.is_customers(table.headings[i])
    ]
    id, nameless, wordless = "", [], []
    for n, (place, row) in enumerate(zip(table.places, table.rows, strict=True)):
        if n in bands:
            id = bands[n]
            continue
        own = {column: row[i] for column, i in at.items()}
        lines = list(_lines(own, place, table.headings, at))
        if not all(line.speaker for line in lines):
            nameless.append(place)
            continue
        wordless += [] if lines else [place]
        id = dialogue.id_of(own.get("conversation")) or id  # a merged cell is blank but once
        key = table.owners[n].place if table.owners else id
        if key not in found:
            one = table.owners[n] if table.owners else Conversation([], place, id or None)
            facts(one, {} if table.owners else dict(zip(table.headings, row, strict=True)))
            one.user_ids = one.user_ids if table.owners else []  # any of its rows may say
            found[key] = one, []
        found[key][0].names.update(dict.fromkeys(row[i] for i in names_at))
        found[key][0].user_ids = found[key][0].user_ids or _user_ids(row, theirs)
        for line in lines:
            line.user_ids = _user_ids(row, user_at)
            named = (side for i, side in parties.items() if folded(row[i]) == folded(line.speaker))
            line.side = sides.get(own.get("role", "")) or line.side or next(named, None)
            line.is_private |= own.get("private") in private
            line.is_private |= any(_PRIVATE.fullmatch(row[i]) for i in kinds)
            found[key][0].lines.append(line)
            found[key][1].append((place, _stamp(own)))
    log.skipped(wordless, "it has no text")
    log.skipped(nameless, "it names no speaker")
    read = times.read_times(log, [stamps for _, stamps in found.values()])
    for (one, _), its_times in zip(found.values(), read, strict=True):
        for line, time in zip(one.lines, its_times, strict=True):
            line.time = time
        if "reply" not in at:  # else a question and its reply share their time
            dialogue.put_in_order(one)
    return [one for one, _ in found.values()]


def _end_user_columns(log: LogFile, table: Table) -> list[int]:
    chosen, headings = log.options.columns.get("user"), table.headings
    found = columns.of_end_user(headings, table.by_column)
    if chosen is not None:
        found = [] if (at := columns.position(chosen, headings)) is None else [at]
    if found and log.understood.headings is headings:
        log.understood.columns["user"] = headings[found[0]]
    return found


def _user_ids(row: list[str], at: list[int]) -> list[str]:
    given = (row[i].strip() for i in at if not _NOBODY.fullmatch(row[i].strip()))
    return list(filter(None, map(dialogue.id_of, given)))


def _name_columns(table: Table, at: columns.Columns) -> list[int]:
    unused = ((i, heading) for i, heading in enumerate(table.headings) if i not in at.values())
    return [i for i, name in unused if columns.CUSTOMER_NAME.fullmatch(columns.simplified(name))]


def _sides_of_roles(table: Table, at: columns.Columns) -> dict[str, Side]:
    """A help desk's users are its staff, where it has another word for those who write in."""
    roles = {folded(role): role for role in table.by_column.get(at.get("role", -1), ())}
    callers = [r for r in roles.keys() - {"user"} if r in _CONTACTS or side_of(r) is Side.CUSTOMER]
    if "user" not in roles or not callers or Side.AGENT in map(side_of, roles):
        return {}
    return {roles["user"]: Side.AGENT} | {roles[role]: Side.CUSTOMER for role in callers}


def _bands(table: Table, at: columns.Columns) -> dict[int, str]:
    """Rows such as "Ticket 1001" that stand alone above each conversation, by their index."""
    if "conversation" in at or table.owners:
        return {}
    alone = {
        n: filled[0]
        for n, row in enumerate(table.rows)
        if len(filled := list(filter(None, row))) == 1 and not cells.is_dated(filled[0])
    }
    are_titles = all(not table.rows[n][at["text"]] or not is_prose(alone[n]) for n in alone)
    return alone if are_titles and 0 in alone and len({*alone.values()}) == len(alone) > 1 else {}


def _columns(log: LogFile, table: Table) -> columns.Columns:
    headings = table.headings
    # Of several sheets, the first is the one that the user is shown.
    understood = Understood() if log.understood.headings else log.understood
    understood.headings, understood.first_rows = headings, table.rows[:5]
    # Where the file's structure tells the conversations, no column need do so.
    unwanted: dict[Column, str] = {"conversation": ""} if table.owners else {}
    chosen = unwanted | {c: name for c, name in log.options.columns.items() if c != "user"}
    at = columns.by_content(headings, table.rows, chosen)
    understood.columns = {column: headings[i] for column, i in at.items()}
    named = {*columns.by_heading(headings), *chosen}
    guessed = [c for c in _GUESSES if c in at and c not in named and headings[at[c]] != "id"]
    if guessed:
        said = listed([f"the {_GUESSES[c]} are in {headings[at[c]]!r}" for c in guessed])
        log.notes.append(f"Guessed that {said}{log.understood.hint('--column to say otherwise')}.")
    doubts = list(_doubts(log, table, at, chosen)) if columns.is_enough(at) else []
    log.notes[:0] = doubts
    understood.is_text_guessed = "text" in guessed
    understood.doubts_columns = bool(guessed or doubts)
    return at


def _doubts(
    log: LogFile, table: Table, at: columns.Columns, chosen: dict[Column, str]
) -> Iterator[str]:
    """Of unused columns that would change what the prompts hold."""
    headings, held = table.headings, table.by_column
    if "conversation" not in at and "conversation" not in chosen:
        for i in columns.groupings(headings, held, at)[:1]:
            hint = log.understood.hint("--column conversation=NAME to divide them")
            yield (
                f"{WARNING}all rows were read as one conversation, but {headings[i]!r} "
                f"may tell several apart{hint}."
            )
    if "reply" in at:
        unused = (i for i in held if i not in at.values() and cells.wordiness(held[i]))
        said = [i for i in unused if side_of(headings[i]) in BOTH_SIDES]
        if names := [repr(headings[i]) for i in said]:
            yield f"{WARNING}a row was read as one exchange, without its {listed(names)}."
    if "private" in at or "private" in chosen or not (who := columns.who_of(held, at)):
        return
    for i, column in held.items():
        is_unused = i not in at.values() and not any(map(_PRIVATE.fullmatch, set(column)))
        if is_unused and cells.may_mark_private(column, who):
            hint = log.understood.hint("--column private=NAME if they are private notes")
            yield f"{headings[i]!r} sets some messages apart; they are in the prompts{hint}."


def _private_values(table: Table, at: columns.Columns) -> set[str]:
    """What marks a private row. Where the words do not tell, it is what fewer speakers have."""
    if "private" not in at or not table.rows:
        return set()
    column, heading = table.by_column[at["private"]], table.headings[at["private"]].lower()
    values = set(column)
    is_flag = {value.lower() for value in values} <= {*_YES, *_NO, ""}
    if is_flag and re.search("public|priv|intern|note", heading):
        return {v for v in values if v.lower() in (_NO if "public" in heading else _YES)}
    if named := set(filter(_PRIVATE.fullmatch, values)):
        return named
    mark = cells.rarer(column, columns.who_of(table.by_column, at) or column)
    return set() if mark is None else {mark}


def _parties(headings: list[str], at: columns.Columns) -> dict[int, Side]:
    """Columns such as "Customer name", which show the side of the speaker that they name."""
    names = {i: _PERSON.fullmatch(columns.simplified(h)) for i, h in enumerate(headings)}
    words = {i: name[1] for i, name in names.items() if name and i not in at.values()}
    sides = {i: side_of(word) for i, word in words.items() if is_only_side(word) and word != "user"}
    return {i: side for i, side in sides.items() if side in BOTH_SIDES}


def _lines(
    own: dict[Column, str], place: str, headings: list[str], at: columns.Columns
) -> Iterator[Line]:
    said = plain_text(own["text"]) if _HTML.match(own["text"]) else own["text"]
    if "reply" in own and not own.keys() & {"role", "speaker"}:
        yield Line("Customer", said, place)
        yield Line("Agent", own["reply"], place)
    elif said:
        role = own.get("role", "")
        if role.lower() in _YES | _NO and (role_of_yes := _flagged(headings[at["role"]])):
            other = Side.AGENT if role_of_yes is Side.CUSTOMER else Side.CUSTOMER
            role = (role_of_yes if role.lower() in _YES else other).capitalize()
        speaker = own.get("speaker") or role
        is_private = bool(_PRIVATE.fullmatch(role or speaker))
        yield Line(speaker, said, place, side_of(role), is_private=is_private)


def _flagged(heading: str) -> Side | None:
    """The side that a heading such as IsCustomerMessage asks about."""
    return side_of(re.sub(r"(?<=[a-z])(?=[A-Z])|^(?i:is)", " ", heading))


def _stamp(own: dict[Column, str]) -> str:
    date, time = own.get("date", ""), own.get("time", "")
    if date and times.is_clock(time):
        return f"{re.sub(r'[T ]00:00:00$', '', date)} {time}"
    return time or date


def _transcripts_in_cells(log: LogFile, table: Table, at: columns.Columns) -> list[Conversation]:
    """A row for each conversation, with its whole transcript in one cell."""
    for i in [at["text"]] if "text" in at else range(len(table.headings)):
        if any(text.is_transcript(row[i].split("\n"), log.options) for row in table.rows[:5]):
            break
    else:
        lacking = "speaker" if "text" in at else "text"
        raise (InputError if "text" in at else NotALog)(
            f"it is a table, but which column holds the {lacking} is unclear (its columns are "
            f"{excerpt(', '.join(table.headings), 200)})"
            + log.understood.hint(f"--column {lacking}=NAME to say")
        )
    log.understood.columns.setdefault("text", table.headings[i])
    ids = at.get(
        "conversation", next((n for n, h in enumerate(table.headings) if h.lower() == "id"), i)
    )
    texts = [
        (f"{p} ".lstrip(), row[i].split("\n"))
        for p, row in zip(table.places, table.rows, strict=True)
    ]
    found, user_at, names_at = [], _end_user_columns(log, table), _name_columns(table, at)
    for held, row in zip(text.conversations(log, texts), table.rows, strict=True):
        for one in held:
            facts(one, dict(zip(table.headings, row, strict=True)))
            one.user_ids = _user_ids(row, user_at)
            one.names.update(dict.fromkeys(row[n] for n in names_at if n != i))
            found.append(replace(one, id=row[ids] or None) if ids != i else one)
    return found
