"""OpenAI Chat Completions, and the many logs in its shape."""

from ctxreplay.model import Kind
from ctxreplay.readers.apis import call_log
from ctxreplay.readers.logfile import LogFile
from ctxreplay.readers.reader import Reader
from ctxreplay.text.json_values import Object, as_list, as_name, as_object, as_time, dig, first
from ctxreplay.wire.message import Message, Part, with_tools
from ctxreplay.wire.parts import is_message, read_message, read_messages, read_tools
from ctxreplay.wire.usage import read_usage

_HISTORY_KEYS = ("messages", "traj", "history", "conversation", "trajectory")


def _history_key(request: Object) -> str | None:
    held = (key for key in _HISTORY_KEYS if any(map(is_message, as_list(request.get(key))[::-1])))
    return next(held, None)


def read_request(request: Object, place: str, notes: list[str]) -> list[Message]:
    key = _history_key(request) or "messages"
    messages = read_messages(request.get(key), place + key, notes)
    system = as_name(first(request, "system", "system_prompt"))
    if system and messages and messages[0].role != "system":
        messages.insert(0, Message("system", [Part(Kind.SYSTEM, system)], source="system"))
    tools = first(request, "tools", "functions") or dig(request, "kwargs", "tools")
    return with_tools(messages, read_tools(tools))


def read_response(response: Object, place: str) -> Message:
    raw = as_object(dig(response, "choices", 0, "message"))
    raw = raw or (response if is_message(response) else {})
    reply = read_message(raw | {"role": "assistant"}, place) if raw else Message("assistant")
    reply.time = as_time(response.get("created"))
    reply.model = as_name(response.get("model"))
    reply.usage = read_usage(response.get("usage"))
    reply.response_id = as_name(response.get("id"))
    return reply


def _matches(log: LogFile) -> bool:
    return any(_history_key(call_log.request_of(entry)) for _, entry in call_log.entries(log))


DIALECT = call_log.Dialect(
    lambda body: bool(_history_key(body)), read_request, read_response, repeats_messages=True
)
READER = Reader("openai-chat", _matches, lambda log: call_log.read_entries(log, DIALECT))
