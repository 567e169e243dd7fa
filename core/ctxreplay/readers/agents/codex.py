"""Reader for Codex rollouts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ctxreplay.model import FIXED_KINDS, Compaction, Kind, Session, Usage
from ctxreplay.readers.builder import RunningPrompt, SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import (
    Object,
    as_count,
    as_name,
    as_object,
    as_text,
    dig,
    first,
    objects,
)
from ctxreplay.text.phrases import counted
from ctxreplay.text.times import as_time
from ctxreplay.wire.message import Message, Part, with_tools
from ctxreplay.wire.parts import read_tools
from ctxreplay.wire.responses import read_item
from ctxreplay.wire.usage import count, read_tier, read_usage

_INJECTED = re.compile(r"\s*(</?([a-z]+_[a-z_]+|image|skill)[ >]|# AGENTS\.md instructions)")
_REQUEST_AFTER_CONTEXT = re.compile(r"(\s*# .*## My request for Codex:)\s*(.+)", re.DOTALL)
_SUMMARY_OPENING = "Another language model started to solve this problem"
_NEVER_SENT = ("ghost_snapshot", "other")


class _Row(NamedTuple):
    place: str
    type: object
    payload: Object
    time: object


class _Compacted(NamedTuple):
    history: list[Message] | None
    """The whole new history, where the log gives it."""
    summary: Message


class _RolledBack(NamedTuple):
    requests: int


_Event = Message | _Compacted | _RolledBack


@dataclass
class _Events:
    typed: set[str]
    """What the person is on record as having typed."""
    bills_lead: bool
    """Early versions write a call's bill before its items."""
    is_billed: bool
    events: list[_Event] = field(default_factory=list)
    reply: Message | None = None
    """The reply that the next bill or item may belong to."""
    is_open: bool = False

    def bill(self, usage: Usage, id: str, row: _Row, model: str | None) -> None:
        if self.bills_lead or self.reply is None:
            self.reply = Message("assistant", [], as_time(row.time), source=row.place, model=model)
            self.events.append(self.reply)
        self.reply.usage, self.reply.response_id = usage, id
        self.reply, self.is_open = (self.reply, True) if self.bills_lead else (None, False)

    def add(self, event: _Event) -> None:
        if not isinstance(event, Message) or event.role != "assistant":
            self.is_open &= isinstance(event, Message) and event.role == "tool"
            self.events.append(event)
        elif self.reply and self.is_open and self._goes_on(event):
            self.reply.parts += event.parts
        else:
            self.reply, self.is_open = event, True
            self.events.append(event)

    def _goes_on(self, item: Message) -> bool:
        """Parallel calls may each be written with their output, all under one bill."""
        return self.events[-1] is self.reply or (self.is_billed and item.holds(Kind.TOOL_CALL))

    def message(self, raw: Object, row: _Row) -> Message:
        message = read_item(raw, row.place)
        message.parts = [own for part in message.parts for own in self._by_author(part)]
        message.time = as_time(row.time)
        return message

    def compacted(self, row: _Row) -> _Compacted:
        text = as_text(row.payload.get("message"))
        items = objects(row.payload.get("replacement_history"))
        history = [self.message(raw, row) for raw in items if raw.get("type") not in _NEVER_SENT]
        history = [
            m.recast(Kind.USER, Kind.SUMMARY) if text and m.parts[0].text.endswith(text) else m
            for m in history
        ]
        summary = Message("user", [Part(Kind.SUMMARY, text)], as_time(row.time), source=row.place)
        return _Compacted(history or None, summary)

    def _by_author(self, part: Part) -> list[Part]:
        if part.kind is not Kind.USER:
            return [part]
        if part.text.startswith(_SUMMARY_OPENING):
            return [part._replace(kind=Kind.SUMMARY)]
        if split := _REQUEST_AFTER_CONTEXT.match(part.text):
            return [Part(Kind.DOCUMENT, split[1]), Part(Kind.USER, split[2])]
        is_injected = part.text not in self.typed and _INJECTED.match(part.text)
        return [part._replace(kind=Kind.DOCUMENT) if is_injected else part]


def _read_events(rows: list[_Row], thread: str) -> list[_Event]:
    """A call's id is made from `thread` and the running totals, so a fork's copy shares it."""
    bills = _bills(rows)
    written = (i for i, row in enumerate(rows) if _is_models(row))
    typed = (
        row.payload.get("message") for row in rows if row.payload.get("type") == "user_message"
    )
    found = _Events(
        set(map(as_text, typed)), min(bills, default=len(rows)) < next(written, 0), bool(bills)
    )
    model = tier = None
    for i, row in enumerate(rows):
        if i in bills:
            usage, totals = bills[i]
            found.bill(replace(usage, tier=tier), f"{thread}:{totals}", row, model)
        elif row.type == "turn_context":
            model = as_name(row.payload.get("model")) or model
            tier = read_tier(row.payload.get("service_tier"))
        elif row.type == "response_item" and row.payload.get("type") not in _NEVER_SENT:
            message = found.message(row.payload, row)
            message.model = model
            found.add(message)
        elif row.type == "compacted":
            found.add(found.compacted(row))
        elif row.payload.get("type") == "thread_rolled_back":
            found.add(_RolledBack(as_count(row.payload.get("num_turns")) or 0))
    return found.events


def _is_models(row: _Row) -> bool:
    return row.type == "response_item" and read_item(row.payload, "").role == "assistant"


def _bills(rows: list[_Row]) -> dict[int, tuple[Usage, str]]:
    """By row. Counts are repeated, so only one whose running total has moved is a call."""
    bills, before = {}, None
    for i, row in enumerate(rows):
        info = as_object(row.payload.get("info"))
        usage = read_usage(info.get("last_token_usage"))
        if usage and row.payload.get("type") == "token_count":
            total = as_object(info.get("total_token_usage") or info["last_token_usage"])
            totals = f"{count(total, 'input_tokens')}+{count(total, 'output_tokens')}"
            if totals != before:
                bills[i], before = (usage, totals), totals
    return bills


def _matches(log: LogFile) -> bool:
    return any(
        row.get("record_type") == "state"
        or (row.get("type") in ("session_meta", "response_item") and "payload" in row)
        for _, row in log.rows
    )


def _row(place: str, raw: Object) -> _Row:
    """The first versions wrote a header and then bare items."""
    if "payload" in raw or "record_type" in raw:
        return _Row(place, raw.get("type"), as_object(raw.get("payload")), raw.get("timestamp"))
    return _Row(place, "response_item" if "type" in raw else "session_meta", raw, None)


def _read(log: LogFile) -> Iterator[Session]:
    rows = [_row(place, raw) for place, raw in log.rows]
    # A fork's own header comes first, and those of its ancestors follow.
    headers = [row for row in rows if row.type == "session_meta"] or [_Row("", None, {}, None)]
    meta = headers[0].payload
    builder = SessionBuilder(keeps_reasoning=False)
    builder.say_all(_opening(headers[0]))
    _tell(builder, _read_events(rows, str(first(headers[-1].payload, "forked_from_id", "id"))))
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


def _latest(rows: list[_Row], key: str) -> object:
    stated = (row.payload.get(key) or dig(row.payload, "info", key) for row in reversed(rows))
    return next(filter(None, stated), None)


def _opening(header: _Row) -> list[Message]:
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


def _tell(builder: SessionBuilder, events: list[_Event]) -> None:
    opening = builder.held()
    replies = [e for e in events if isinstance(e, Message) and e.role == "assistant"]
    is_billed = any(reply.usage for reply in replies)
    before_requests: list[RunningPrompt] = []
    unbilled = 0
    for event in events:
        if isinstance(event, _Compacted):
            _compact(builder, event, opening)
        elif isinstance(event, _RolledBack):
            if event.requests and (undone := before_requests[-event.requests :]):
                builder.running = undone[0]
                del before_requests[-event.requests :]
                builder.notes.append(f"The user undid {counted(len(undone), 'request')}.")
        elif event.role != "assistant":
            if event.holds(Kind.USER):
                before_requests.append(builder.running)
            builder.say(event)
        else:
            is_turn = bool(event.usage) or not is_billed or event is replies[-1]
            unbilled += not is_turn
            builder.say(event, is_turn=is_turn)
    if unbilled:
        builder.notes.append(
            f"Kept {counted(unbilled, 'reply', 'replies')} with no bill as history, not as a turn."
        )


def _compact(builder: SessionBuilder, event: _Compacted, opening: list[int]) -> None:
    if event.history is None:
        builder.compact(Compaction(by="Codex"), builder.held(*FIXED_KINDS, Kind.USER))
        builder.say(event.summary)
        return
    held: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for at in builder.held()[len(opening) :]:
        block = builder.blocks[at]
        if block.kind is not Kind.SUMMARY:
            held[block.kind, block.text, block.data, block.call_id].append(at)
    builder.compact(Compaction(by="Codex"), opening)
    for message in event.history:
        for part in message.sent_parts():
            if same := held[part.kind, part.text, part.data, part.call_id]:
                builder.keep([same.pop(0)])
            else:
                builder.say(replace(message, parts=[part]), is_turn=False)


READER = Reader("codex", _matches, _read)
