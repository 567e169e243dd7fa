"""Several conversations in one list of chat messages, as a database's table of them is saved."""

from collections import defaultdict
from collections.abc import Iterator

from ctxreplay.model import WARNING
from ctxreplay.readers.logfile import LogFile
from ctxreplay.readers.options import Understood
from ctxreplay.readers.transcripts import cells, columns
from ctxreplay.text.json_values import Object, as_list, as_object, as_text, dig
from ctxreplay.wire.parts import is_message

_Columns = dict[str, list[str]]
_OF_THE_API = {"role", "content", "name", "model", "type", "id", "tool_call_id", "call_id"}


def divided(log: LogFile, place: str, entry: Object) -> Iterator[tuple[str, Object]]:
    """The entry, or one for each conversation that its messages name."""
    messages = as_list(entry.get("messages"))
    held = _columns(messages)
    headings = list(held)
    named = columns.by_heading(headings)
    if "private" in named and len(set(held[flag := headings[named["private"]]])) > 1:
        _doubt(log, f"{flag!r} sets some messages apart; they are in the prompts", "private", flag)
    if "conversation" in log.options.columns:
        at = columns.position(log.options.columns["conversation"], headings)
    elif (at := named.get("conversation")) is None and held:
        who = [as_text(as_object(message).get("role")) for message in messages]
        table: dict[int, cells.Cells] = dict(enumerate([*held.values(), who]))
        if (i := columns.dividing_ids(headings, table, {"role": len(held)})) is not None:
            doubt = f"read as one conversation, but {headings[i]!r} may tell several apart"
            _doubt(log, f"{WARNING}all messages were {doubt}", "conversation", headings[i])
    if held and (at is not None or log.options.columns or log.understood.doubts_columns):
        _offer(log.understood, messages, held, None if at is None else headings[at])
    if at is None or len(set(held[headings[at]]) - {""}) < 2:
        yield place, entry
        return
    ids = cells.filled_down(held[headings[at]])
    opening = next(filter(None, ids))
    by_id: dict[str, list[object]] = defaultdict(list)
    for id, message in zip(ids, messages, strict=True):
        by_id[id or opening].append(message)
    for id, own in by_id.items():
        yield f"{place} {id}".strip(), entry | {"messages": own, "session_id": id}


def _columns(messages: list[object]) -> _Columns:
    """The plain fields that an application added to its messages."""
    rows = [as_object(message) if is_message(message) else {} for message in messages]
    own = {key for row in rows for key in row} - _OF_THE_API
    return {
        key: [as_text(row.get(key)) for row in rows]
        for key in sorted(own)
        if not any(isinstance(row.get(key), dict | list) for row in rows)
    }


def _offer(
    understood: Understood, messages: list[object], held: _Columns, chosen: str | None
) -> None:
    """Lets the user choose the columns, as of a table."""
    understood.headings = names = ["role", "content", *held]
    understood.first_rows = [[as_text(dig(one, name)) for name in names] for one in messages[:5]]
    understood.columns = {"role": "role", "text": "content"}
    if chosen:
        understood.columns["conversation"] = chosen


def _doubt(log: LogFile, doubt: str, column: str, name: str) -> None:
    note = f"{doubt}{log.understood.hint(f'--column {column}={name} if so')}."
    log.understood.doubts_columns = True
    if note not in log.notes:
        log.notes.insert(0, note)
