"""From the rows of a Codex rollout to what happened: messages, billed replies and marks."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ctxreplay.model import Kind, Usage
from ctxreplay.text.json_values import (
    Object,
    as_count,
    as_name,
    as_object,
    as_text,
    as_time,
    objects,
)
from ctxreplay.wire.message import Message, Part
from ctxreplay.wire.responses import read_item
from ctxreplay.wire.usage import count, read_usage

_INJECTED = re.compile(r"\s*(</?([a-z]+_[a-z_]+|image|skill)[ >]|# AGENTS\.md instructions)")
_REQUEST_AFTER_CONTEXT = re.compile(r"(\s*# .*## My request for Codex:)\s*(.+)", re.DOTALL)
_SUMMARY_OPENING = "Another language model started to solve this problem"
_NEVER_SENT = ("ghost_snapshot", "other")


class Row(NamedTuple):
    place: str
    type: object
    payload: Object
    time: object


class Compacted(NamedTuple):
    history: list[Message] | None
    """The whole new history, where the log gives it."""
    summary: Message


class RolledBack(NamedTuple):
    requests: int


Event = Message | Compacted | RolledBack


@dataclass
class _Events:
    typed: set[str]
    """What the person is on record as having typed."""
    bills_lead: bool
    """Early versions write a call's bill before its items."""
    is_billed: bool
    events: list[Event] = field(default_factory=list)
    reply: Message | None = None
    """The reply that the next bill or item may belong to."""
    is_open: bool = False

    def bill(self, usage: Usage, id: str, row: Row, model: str | None) -> None:
        if self.bills_lead or self.reply is None:
            self.reply = Message("assistant", [], as_time(row.time), source=row.place, model=model)
            self.events.append(self.reply)
        self.reply.usage, self.reply.response_id = usage, id
        self.reply, self.is_open = (self.reply, True) if self.bills_lead else (None, False)

    def add(self, event: Event) -> None:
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

    def message(self, raw: Object, row: Row) -> Message:
        message = read_item(raw, row.place)
        message.parts = [own for part in message.parts for own in self._by_author(part)]
        message.time = as_time(row.time)
        return message

    def compacted(self, row: Row) -> Compacted:
        text = as_text(row.payload.get("message"))
        items = objects(row.payload.get("replacement_history"))
        history = [self.message(raw, row) for raw in items if raw.get("type") not in _NEVER_SENT]
        history = [
            m.recast(Kind.USER, Kind.SUMMARY) if text and m.parts[0].text.endswith(text) else m
            for m in history
        ]
        summary = Message("user", [Part(Kind.SUMMARY, text)], as_time(row.time), source=row.place)
        return Compacted(history or None, summary)

    def _by_author(self, part: Part) -> list[Part]:
        if part.kind is not Kind.USER:
            return [part]
        if part.text.startswith(_SUMMARY_OPENING):
            return [part._replace(kind=Kind.SUMMARY)]
        if split := _REQUEST_AFTER_CONTEXT.match(part.text):
            return [Part(Kind.DOCUMENT, split[1]), Part(Kind.USER, split[2])]
        is_injected = part.text not in self.typed and _INJECTED.match(part.text)
        return [part._replace(kind=Kind.DOCUMENT) if is_injected else part]


def read_events(rows: list[Row], thread: str) -> list[Event]:
    """A call's id is made from `thread` and the running totals, so a fork's copy shares it."""
    bills = _bills(rows)
    written = (i for i, row in enumerate(rows) if _is_models(row))
    typed = (
        row.payload.get("message") for row in rows if row.payload.get("type") == "user_message"
    )
    found = _Events(
        set(map(as_text, typed)), min(bills, default=len(rows)) < next(written, 0), bool(bills)
    )
    model = None
    for i, row in enumerate(rows):
        if i in bills:
            usage, totals = bills[i]
            found.bill(usage, f"{thread}:{totals}", row, model)
        elif row.type == "turn_context":
            model = as_name(row.payload.get("model")) or model
        elif row.type == "response_item" and row.payload.get("type") not in _NEVER_SENT:
            message = found.message(row.payload, row)
            message.model = model
            found.add(message)
        elif row.type == "compacted":
            found.add(found.compacted(row))
        elif row.payload.get("type") == "thread_rolled_back":
            found.add(RolledBack(as_count(row.payload.get("num_turns")) or 0))
    return found.events


def _is_models(row: Row) -> bool:
    return row.type == "response_item" and read_item(row.payload, "").role == "assistant"


def _bills(rows: list[Row]) -> dict[int, tuple[Usage, str]]:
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
