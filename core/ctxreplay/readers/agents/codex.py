"""Codex rollout files. They lack the definitions of the built-in tools."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ctxreplay.model import FIXED_KINDS, Compaction, Kind, Session
from ctxreplay.readers.agents.codex_events import Compacted, Event, RolledBack, Row, read_events
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.context import Context
from ctxreplay.readers.logfile import LogFile
from ctxreplay.readers.reader import Reader
from ctxreplay.text.json_values import Object, as_count, as_name, as_object, dig, first, objects
from ctxreplay.text.phrases import counted
from ctxreplay.wire.message import Message, Part, with_tools
from ctxreplay.wire.parts import read_tools


def _matches(log: LogFile) -> bool:
    return any(
        row.get("record_type") == "state"
        or (row.get("type") in ("session_meta", "response_item") and "payload" in row)
        for _, row in log.rows
    )


def _row(place: str, raw: Object) -> Row:
    """The first versions wrote a header and then bare items."""
    if "payload" in raw or "record_type" in raw:
        return Row(place, raw.get("type"), as_object(raw.get("payload")), raw.get("timestamp"))
    return Row(place, "response_item" if "type" in raw else "session_meta", raw, None)


def _read(log: LogFile) -> Iterator[Session]:
    rows = [_row(place, raw) for place, raw in log.rows]
    # A fork's own header comes first, and those of its ancestors follow.
    headers = [row for row in rows if row.type == "session_meta"] or [Row("", None, {}, None)]
    meta = headers[0].payload
    builder = SessionBuilder(keeps_reasoning=False)
    builder.say_all(_opening(headers[0]))
    _tell(builder, read_events(rows, str(first(headers[-1].payload, "forked_from_id", "id"))))
    if origin := as_name(meta.get("forked_from_id")):
        builder.notes.append(
            f"A fork of {origin}. The turns copied from it have its bills, and the fork's time."
        )
    spawner = dig(meta, "source", "subagent", "thread_spawn", "parent_thread_id")
    yield builder.build(
        as_name(meta.get("id")),
        title=as_name(_latest(rows, "thread_name")) or "",
        parent=as_name(spawner or meta.get("parent_thread_id")) or origin,
        window=as_count(_latest(rows, "model_context_window")) or None,
    )


def _latest(rows: list[Row], key: str) -> object:
    stated = (row.payload.get(key) or dig(row.payload, "info", key) for row in reversed(rows))
    return next(filter(None, stated), None)


def _opening(header: Row) -> list[Message]:
    base = header.payload.get("base_instructions")
    text = as_name(dig(base, "text") or base)
    tools = read_tools(
        [
            {key: tool[key] for key in ("name", "description", "inputSchema") if key in tool}
            for tool in objects(header.payload.get("dynamic_tools"))
            if not tool.get("deferLoading")
        ]
    )
    system = [Message("system", [Part(Kind.SYSTEM, text)], source=header.place)] if text else []
    return with_tools(system, tools)


def _tell(builder: SessionBuilder, events: list[Event]) -> None:
    opening = builder.held()
    replies = [e for e in events if isinstance(e, Message) and e.role == "assistant"]
    is_billed = any(reply.usage for reply in replies)
    before_requests: list[Context] = []
    unbilled = 0
    for event in events:
        if isinstance(event, Compacted):
            _compact(builder, event, opening)
        elif isinstance(event, RolledBack):
            if event.requests and (undone := before_requests[-event.requests :]):
                builder.context = undone[0]
                del before_requests[-event.requests :]
                builder.notes.append(f"The user undid {counted(len(undone), 'request')}.")
        elif event.role != "assistant":
            before_requests += [builder.context] * event.holds(Kind.USER)
            builder.say(event)
        else:
            is_turn = bool(event.usage) or not is_billed or event is replies[-1]
            unbilled += not is_turn
            builder.say(event, is_turn=is_turn)
    if unbilled:
        builder.notes.append(
            f"Kept {counted(unbilled, 'reply', 'replies')} with no bill as history, not as a turn."
        )


def _compact(builder: SessionBuilder, event: Compacted, opening: list[int]) -> None:
    if event.history is None:
        builder.compact(Compaction(), builder.held(*FIXED_KINDS, Kind.USER))
        builder.say(event.summary)
        return
    held: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for at in builder.held()[len(opening) :]:
        block = builder.blocks[at]
        if block.kind is not Kind.SUMMARY:
            held[block.kind, block.text, block.data, block.call_id].append(at)
    builder.compact(Compaction(), opening)
    for message in event.history:
        for part in message.sent_parts():
            if same := held[part.kind, part.text, part.data, part.call_id]:
                builder.keep([same.pop(0)])
            else:
                builder.say(replace(message, parts=[part]), is_turn=False)


READER = Reader("codex", _matches, _read)
