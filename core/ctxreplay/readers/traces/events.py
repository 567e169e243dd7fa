"""Messages that OpenTelemetry records as a span's events, or as log records beside it."""

import re
from dataclasses import replace

from ctxreplay.readers.traces.span import Event, Span, nested
from ctxreplay.text.json_values import (
    Object,
    as_count,
    as_list,
    as_object,
    first,
    objects,
    unpacked,
)

_MESSAGE = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_CARRIERS = ("gen_ai.client.inference.operation.details", "gen_ai.content.")
_PART_KEYS = {"type", "text", "toolUse", "toolResult", "reasoningContent", "image", "json"}


def content_attributes(span: Span) -> Span:
    """The span with the attributes that its events carry for it."""
    carried = [event.fields for event in span.events if event.name.startswith(_CARRIERS)]
    attributes = {key: value for fields in carried for key, value in fields.items()}
    return replace(span, attributes=attributes | span.attributes) if carried else span


def event_prompt(span: Span) -> list[Object]:
    messages = []
    for event in _events(span):
        if named := _MESSAGE.fullmatch(event.name):
            fields = _fields(event)
            message = {"role": named[1], "tool_call_id": fields.get("id")} | fields
            messages.append(message | {"content": _content(fields.get("content"))})
    return messages if any(m["content"] or m.get("tool_calls") for m in messages) else []


def event_reply(span: Span) -> Object | None:
    for event in _events(span):
        if event.name == "gen_ai.choice" and not as_count(event.fields.get("index")):
            fields = _fields(event)
            held = first(fields, "message", "content")
            message = as_object(unpacked(held))
            if not message.keys() & {"role", "content", "tool_calls", "parts"}:
                message = {"content": _content(held or None)}
            return {"role": "assistant", "tool_calls": fields.get("tool_calls")} | message
    return None


def _events(span: Span) -> list[Event]:
    """In time order. One with no time stays after the one before it."""
    # Logfire keeps them in an attribute.
    listed = objects(unpacked(span.attributes.get("events")))
    events = [*span.events, *(Event(str(raw.get("event.name")), None, raw) for raw in listed)]
    seconds = [0.0]
    for event in events:
        seconds.append(event.time.timestamp() if event.time else seconds[-1])
    return [event for _, event in sorted(enumerate(events, 1), key=lambda e: seconds[e[0]])]


def _fields(event: Event) -> Object:
    """Azure's SDK puts the body in one attribute."""
    return nested(event.fields) | as_object(unpacked(event.fields.get("gen_ai.event.content")))


def _content(value: object) -> object:
    """A span's event can hold only strings, so parts are saved as JSON."""
    parts = as_list(unpacked(value))
    return parts if parts and all(as_object(p).keys() & _PART_KEYS for p in parts) else value
