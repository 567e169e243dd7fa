"""OpenAI's Chat Completions API: reading, checking and writing request bodies."""

import json
from collections.abc import Mapping, Sequence
from itertools import groupby, takewhile
from typing import Any

from pydantic import BaseModel

from ctxreplay.model import Block, InputError, Kind
from ctxreplay.text.json_values import (
    Object,
    as_list,
    as_name,
    as_object,
    dig,
    first,
    objects,
    unpacked,
)
from ctxreplay.text.times import as_time
from ctxreplay.wire.message import SYSTEM_ROLES, Message, Part, with_tools
from ctxreplay.wire.parts import is_message, read_message, read_messages, read_tools
from ctxreplay.wire.usage import read_usage

_HISTORY_KEYS = ("messages", "traj", "history", "conversation", "trajectory")
_ROLES = ("system", "developer", "user", "assistant")
_ACCEPTED_ROLES = (*_ROLES, "tool", "function")
_FUNCTION_FIELDS = ("name", "description", "parameters", "strict")
_NO_RESULT = "[The log has no result.]"
_JSON_NAMES: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}


def history_key(request: Object) -> str | None:
    held = (key for key in _HISTORY_KEYS if any(map(is_message, as_list(request.get(key))[::-1])))
    return next(held, None)


def read_request(request: Object, place: str, notes: list[str]) -> list[Message]:
    key = history_key(request) or "messages"
    messages = read_messages(request.get(key), place + key, notes)
    system = as_name(first(request, "system", "system_prompt"))
    if system and messages and messages[0].role != "system":
        messages.insert(0, Message("system", [Part(Kind.SYSTEM, system)], source="system"))
    tools = first(request, "tools", "functions") or dig(request, "kwargs", "tools")
    return with_tools(messages, read_tools(tools))


def read_response(response: Object, place: str) -> Message:
    raw = as_object(dig(response, "choices", 0, "message") or response.get("message"))
    raw = raw or (response if is_message(response) else {})
    reply = read_message(raw | {"role": "assistant"}, place) if raw else Message("assistant")
    reply.time = as_time(response.get("created"))
    reply.model = as_name(response.get("model"))
    ollama = {"prompt_tokens": "prompt_eval_count", "completion_tokens": "eval_count"}
    usage = response.get("usage") or {name: response.get(key) for name, key in ollama.items()}
    reply.usage = read_usage(usage, response)
    reply.response_id = as_name(response.get("id"))
    return reply


def sendable(request: dict[str, Any], model: str | None) -> dict[str, Any]:
    """With its model, and without an empty list of tools, which the API refuses."""
    return {key: value for key, value in ({"model": model} | request).items() if value}


def openai_request(blocks: Sequence[Block]) -> dict[str, Any]:
    """Blocks as `messages` and `tools`, without what the API has no place for.

    That is reasoning, and the tools that a provider runs itself.
    """
    tools = [one for block in blocks if block.kind is Kind.TOOL_DEFINITION for one in _tools(block)]
    said = (b for b in blocks if b.kind not in (Kind.TOOL_DEFINITION, Kind.REASONING))
    # Each entry is a message and then its results, which the API wants directly after it.
    entries: list[list[Object]] = []
    open_calls: list[tuple[Block, str, list[Object]]] = []
    for _, message in groupby(said, key=lambda b: b.message if b.message >= 0 else object()):
        entry: list[Object] = []
        content, calls = [], []
        for block in message:
            if block.kind is Kind.TOOL_CALL:
                calls.append(_call(block))
                open_calls.append((block, _call_id(block), entry))
            elif (i := _answered(block, open_calls)) is not None:
                _, call_id, asker = open_calls.pop(i)
                asker.append({"role": "tool", "tool_call_id": call_id, "content": block.text})
            else:
                content.append(block)
        if content or calls:
            entry.insert(0, _message(content, calls))
            entries.append(entry)
    for _, call_id, asker in open_calls:
        asker.append({"role": "tool", "tool_call_id": call_id, "content": _NO_RESULT})
    return {"messages": [message for entry in entries for message in entry], "tools": tools}


def message_groups(blocks: Sequence[Block]) -> list[list[int]]:
    """Which of these blocks each message holds. Reasoning goes with what follows it."""
    groups: list[list[int]] = []
    thoughts: list[int] = []
    open_message: int | None = None
    for i, block in enumerate(blocks):
        if block.kind is Kind.REASONING:
            thoughts.append(i)
        elif block.kind is not Kind.TOOL_DEFINITION:
            if _is_answer(block) or block.message != open_message:
                groups.append([])
            groups[-1] += (*thoughts, i)
            thoughts = []
            open_message = None if _is_answer(block) or block.message < 0 else block.message
    if thoughts and groups:
        groups[-1] += thoughts
    return groups or [thoughts] * bool(thoughts)


def message_as_is(held: Sequence[Block], session: Sequence[Block]) -> Object:
    """One of those groups, even if it is a call or a result that lacks its partner."""
    said = [block for block in held if block.kind is not Kind.REASONING]
    if not said:
        return {"role": "assistant", "content": ""}
    if _is_answer(result := said[0]):
        asked = result if result.call is None else session[result.call]
        return {"role": "tool", "tool_call_id": _call_id(asked), "content": result.text}
    calls = [_call(block) for block in said if block.kind is Kind.TOOL_CALL]
    return _message([block for block in said if block.kind is not Kind.TOOL_CALL], calls)


def request_as_is(blocks: Sequence[Block], session: Sequence[Block]) -> dict[str, Any]:
    """As `openai_request`, with nothing repaired."""
    groups = ([blocks[i] for i in group] for group in message_groups(blocks))
    return openai_request(blocks) | {"messages": [message_as_is(one, session) for one in groups]}


def _is_answer(block: Block) -> bool:
    is_paired = block.kind is Kind.TOOL_RESULT and block.call is not None
    return is_paired or (block.role == "tool" and block.kind is not Kind.MEDIA)


def _call_id(block: Block) -> str:
    return block.call_id or f"call_{block.id}"


def _call(block: Block) -> Object:
    function = {"name": block.tool, "arguments": block.text}
    return {"id": _call_id(block), "type": "function", "function": function}


def split_system(messages: list[Object]) -> tuple[str, list[Object]]:
    """The text of the system messages that come first, and the other messages."""
    lead = list(takewhile(lambda message: message["role"] in SYSTEM_ROLES, messages))
    return "\n\n".join(message["content"] for message in lead), messages[len(lead) :]


def texts_and_images(message: Object) -> list[tuple[str, str]]:
    """Each part that is not blank, as its text or else its image's address."""
    content = message["content"] or ""
    parts = [{"text": content}] if isinstance(content, str) else content
    found = ((part.get("text", ""), dig(part, "image_url", "url") or "") for part in parts)
    return [(text, image) for text, image in found if image or text.strip()]


def _answered(block: Block, open_calls: list[tuple[Block, str, list[Object]]]) -> int | None:
    """The first matching call of the latest message that has one."""
    if block.kind is not Kind.TOOL_RESULT or block.call is None:
        return None
    matching = [
        (call.message, -i)
        for i, (call, _, _) in enumerate(open_calls)
        if call.tool == block.tool
        and (call.call_id == block.call_id or not call.call_id or not block.call_id)
    ]
    return -max(matching)[1] if matching else None


def _message(content: list[Block], calls: list[Object]) -> Object:
    role = "assistant" if calls else content[0].role if content[0].role in _ROLES else "user"
    parts = [_part(block, role) for block in content]
    message: Object = {"role": role, "content": parts or None}
    if parts and all(part.get("type") == "text" for part in parts):
        message["content"] = "\n\n".join(part["text"] for part in parts)
    if content and (name := content[0].sent_name):
        message["name"] = name
    return message | {"tool_calls": calls} if calls else message


def is_sent_as_image(block: Block) -> bool:
    """Of any other attachment, a request holds only a line of text."""
    return bool(block.data and block.image_detail) and block.role not in ("system", "assistant")


def _part(block: Block, role: str) -> Object:
    if role == "user" and is_sent_as_image(block):
        detail = {} if block.image_detail == "auto" else {"detail": block.image_detail}
        return {"type": "image_url", "image_url": {"url": block.data} | detail}
    return {"type": "text", "text": block.text}


def _tools(block: Block) -> list[Object]:
    """A namespace's tools stand alone, and one that takes free text becomes a function."""
    schema = as_object(unpacked(block.text)) or {"name": block.tool, "description": block.text}
    found = []
    for one in objects(schema.get("tools")) if schema.get("type") == "namespace" else [schema]:
        one = as_object(one.get("custom")) or one
        if one.get("type") in (None, "function", "custom"):
            function = {
                key: one[key] for key in one if key in _FUNCTION_FIELDS and one[key] is not None
            }
            found.append({"type": "function", "function": {"name": block.tool} | function})
    return found


def checked_body(request: object) -> Object:
    """A caller's request as plain JSON. Raises `InputError` for what a reader would skip."""
    if not isinstance(request, Mapping):
        raise InputError(f'it must be an object with "messages", not {type(request).__name__}')
    fields = ("model", "messages", "system", "tools", "functions", "tool_choice", "response_format")
    try:
        text = json.dumps({key: request.get(key) for key in fields}, default=_dumped)
        body: Object = json.loads(text)
    except (TypeError, ValueError) as error:
        raise InputError(f"it is not JSON ({error})") from None
    _expect(body["model"], "model", str)
    _expect(body["system"], "system", str)
    _expect(body["response_format"], "response_format", dict)
    if dig(body, "response_format", "type") == "json_schema":
        _require(body["response_format"].get("json_schema"), "response_format.json_schema", dict)
    for key in ("messages", "tools", "functions"):
        _expect_objects(body[key], key)
    if not body["messages"]:
        raise InputError("it has no messages")
    for i, message in enumerate(body["messages"]):
        if message.get("role") not in _ACCEPTED_ROLES:
            raise InputError(f"messages[{i}].role must be one of {', '.join(_ACCEPTED_ROLES)}")
        _expect(message.get("content"), f"messages[{i}].content", str, list)
        _expect_objects(message.get("tool_calls"), f"messages[{i}].tool_calls")
    return body


def _dumped(value: object) -> object:
    """Callers append the OpenAI client's own reply objects to their messages."""
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_none=True)
    raise TypeError(f"it holds {type(value).__name__}")


def _require(value: object, place: str, *types: type) -> None:
    if not isinstance(value, types):
        raise InputError(f"{place} must be {' or '.join(_JSON_NAMES[one] for one in types)}")


def _expect(value: object, place: str, *types: type) -> None:
    if value is not None:
        _require(value, place, *types)


def _expect_objects(value: object, place: str) -> None:
    _expect(value, place, list)
    for i, item in enumerate(as_list(value)):
        _require(item, f"{place}[{i}]", dict)
