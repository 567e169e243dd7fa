"""Reading one message in the shape of LangChain, Vercel, Bedrock or OpenTelemetry."""

from typing import Any

from ctxreplay.model import Kind
from ctxreplay.text.json_values import (
    Object,
    as_list,
    as_name,
    as_object,
    as_text,
    dig,
    first,
    objects,
    unpacked,
)
from ctxreplay.wire import gemini, responses
from ctxreplay.wire.context_edits import read_edits
from ctxreplay.wire.message import Message, Part
from ctxreplay.wire.parts import read_message, read_role
from ctxreplay.wire.usage import langchain_usage

_LANGCHAIN_ROLES = ("human", "ai", "system", "tool", "function", "chat")
_CALLS = ("tool_call", "tool-call", "server_tool_call", "function_call", "invalid_tool_call")
_RESULTS = ("tool_call_response", "server_tool_call_response", "tool-result")


def from_langchain(value: object) -> Object | None:
    """A LangChain message's own fields with a `role`, from any of the ways it is saved."""
    raw = as_object(value)
    type = dig(raw, "id", -1) if "lc" in raw else raw.get("type")
    role = str(type).lower().removesuffix("chunk").removesuffix("message")
    fields = as_object(first(raw, "kwargs", "data")) or raw
    if role not in _LANGCHAIN_ROLES or not fields.keys() & {"content", "tool_calls"}:
        return None
    return {"role": role} | fields


def read_any(value: object, source: str) -> Message | None:
    """None if it is no message."""
    raw = from_langchain(value) or as_object(value)
    if gemini.is_content(raw):
        return _tidied(gemini.read_content(raw, source))
    if not isinstance(raw.get("role"), str):
        is_item = responses.is_item(raw) or str(raw.get("type")).endswith("_call")
        return _tidied(responses.read_item(raw, source)) if is_item else None
    extra, said = as_object(raw.get("additional_kwargs")), as_object(raw.get("response_metadata"))
    content = first(raw, "parts", "content")
    if isinstance(content, list):
        content = [_common(part) for part in content]
    calls = objects(unpacked(raw.get("tool_calls"))) + objects(raw.get("invalid_tool_calls"))
    common = {"content": content, "tool_calls": calls or extra.get("tool_calls")}
    if raw["role"] == "thinking":
        common |= {"role": "assistant", "content": [{"type": "thinking", "text": content}]}
    if read_role(raw["role"]) == "tool":
        common["tool_call_id"] = first(raw, "tool_call_id", "toolCallId")
    message = read_message(extra | raw | common, source)
    message.model = message.model or as_name(first(said, "model_name", "model", "model_id"))
    message.usage = langchain_usage(raw) or message.usage
    message.response_id = as_name(said.get("id"))
    if "context_management" in said or "reasoning" in said:
        message.edits = read_edits({}, said)
    return _tidied(message)


def _common(part: object) -> Any:
    """A part of OpenTelemetry, Vercel, LangChain or Bedrock, as `parts` knows it."""
    if not isinstance(part, dict):
        return part
    type = part.get("type")
    if type in _CALLS or "toolUse" in part:
        call = as_object(part.get("toolUse")) or part
        known = {"type": "tool_use", "id": first(call, "toolUseId", "id")}
        return {"args": call.get("server_tool_call")} | call | known
    if type in _RESULTS or "toolResult" in part:
        result = as_object(part.get("toolResult")) or part
        held = first(result, "response", "result", "output", "content", "server_tool_call_response")
        id = first(result, "toolUseId", "id")
        return result | {"type": "tool_result", "id": id, "content": _output(held)}
    if type in ("blob", "uri"):
        return part | {"type": "audio" if part.get("modality") == "audio" else _visual(part)}
    if type is None and "reasoningContent" in part:
        return {"type": "reasoning", "text": dig(part, "reasoningContent", "reasoningText", "text")}
    if type is None and (key := next((k for k in ("image", "document") if k in part), None)):
        data = dig(part, key, "source", "bytes")
        return {"type": "image" if key == "image" else "file", "data": data}
    if type is None and part.keys() & {"text", "json", "cachePoint"}:
        return {"type": "text", "text": as_text(first(part, "text", "json"))}
    return part


def _visual(part: Object) -> str:
    is_image = part.get("modality") == "image" or str(part.get("mime_type")).startswith("image/")
    return "image" if is_image else "file"


def _output(held: object) -> object:
    """Vercel wraps a result with its type; Bedrock lists parts that have none."""
    if isinstance(held, dict) and held.keys() == {"type", "value"}:
        return held["value"]
    parts = as_list(held)
    keys = ({"text"}, {"json"}, {"image"}, {"document"})
    if parts and all(as_object(part).keys() in keys for part in parts):
        return [_common(part) for part in parts]
    return held


def _tidied(message: Message) -> Message:
    """LangChain lists a call both in the content and beside it. No arguments are `{}` when sent."""
    parts: list[Part] = []
    for part in message.parts:
        if part.kind is Kind.TOOL_CALL:
            twins = (i for i, p in enumerate(parts) if p.kind is part.kind and _is_twin(p, part))
            if (twin := next(twins, None)) is not None:
                del parts[twin]
            part = part._replace(text=part.text or "{}")
        parts.append(part)
    message.parts = parts
    return message


def _is_twin(one: Part, other: Part) -> bool:
    if not one.call_id or (one.call_id, one.tool) != (other.call_id, other.tool):
        return False
    # A streamed content block is left without its arguments.
    return one.text == "{}" or unpacked(one.text) == unpacked(other.text)
