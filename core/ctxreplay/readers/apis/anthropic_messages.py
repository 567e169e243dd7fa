"""The Anthropic Messages API."""

from ctxreplay.model import Kind
from ctxreplay.readers.apis import call_log, openai_chat
from ctxreplay.readers.logfile import LogFile
from ctxreplay.readers.reader import Reader
from ctxreplay.text.json_values import Object, dig, objects
from ctxreplay.wire.message import Message, with_tools
from ctxreplay.wire.parts import read_messages, read_parts, read_tools

_OWN_PARTS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "document", "image")


def _read_request(request: Object, place: str, notes: list[str]) -> list[Message]:
    if "messages" not in request:
        return openai_chat.read_request(request, place, notes)
    messages = read_messages(request["messages"], f"{place}messages", notes)
    if system := read_parts(request.get("system") or None, Kind.SYSTEM):
        messages.insert(0, Message("system", system, source=f"{place}system"))
    return with_tools(messages, read_tools(request.get("tools")))


def _is_anthropic(entry: Object) -> bool:
    """A request of plain text with no system prompt is the same in OpenAI's shape."""
    request = call_log.request_of(entry)
    messages = objects(request.get("messages"))
    return bool(messages) and (
        "system" in request
        or dig(entry, "response", "type") == "message"
        or dig(request, "tools", 0, "input_schema") is not None
        or any(p.get("type") in _OWN_PARTS for m in messages for p in objects(m.get("content")))
    )


def _matches(log: LogFile) -> bool:
    return any(_is_anthropic(entry) for _, entry in call_log.entries(log)[:20])


DIALECT = call_log.Dialect(
    openai_chat.DIALECT.holds_request,
    _read_request,
    openai_chat.read_response,
    repeats_messages=True,
)
READER = Reader("anthropic-messages", _matches, lambda log: call_log.read_entries(log, DIALECT))
