"""Anthropic's Messages API: reading a request. Its content parts are read by `parts`."""

from ctxreplay.model import Kind
from ctxreplay.text.json_values import Object, dig, objects
from ctxreplay.wire import openai_chat
from ctxreplay.wire.message import Message, with_tools
from ctxreplay.wire.parts import read_messages, read_parts, read_tools

_OWN_PARTS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "document", "image")


def read_request(request: Object, place: str, notes: list[str]) -> list[Message]:
    if "messages" not in request:
        return openai_chat.read_request(request, place, notes)
    messages = read_messages(request["messages"], f"{place}messages", notes)
    if system := read_parts(request.get("system") or None, Kind.SYSTEM):
        messages.insert(0, Message("system", system, source=f"{place}system"))
    return with_tools(messages, read_tools(request.get("tools")))


def has_own_fields(request: Object) -> bool:
    """Whether it shows itself as Anthropic's: plain text alone is the same in OpenAI's shape."""
    parts = (part for m in objects(request.get("messages")) for part in objects(m.get("content")))
    return (
        "system" in request
        or dig(request, "tools", 0, "input_schema") is not None
        or any(part.get("type") in _OWN_PARTS for part in parts)
    )
