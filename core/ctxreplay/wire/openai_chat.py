"""Blocks as an OpenAI Chat Completions request."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from ctxreplay.model import Block, Kind
from ctxreplay.text.json_values import Object, as_object, unpacked

_ROLES = ("system", "developer", "user", "assistant")


def sendable(request: dict[str, Any], model: str | None) -> dict[str, Any]:
    """With its model, and without an empty list of tools, which the API refuses."""
    return {key: value for key, value in ({"model": model} | request).items() if value}


def openai_request(blocks: Sequence[Block], parts: Mapping[str, Object] = {}) -> dict[str, Any]:
    """Reasoning is left out, as the API has no place for it.

    `parts` has the attachments that go back exactly as they came, by block id.
    """
    tools = [_tool(block) for block in blocks if block.kind is Kind.TOOL_DEFINITION]
    said = (b for b in blocks if b.kind not in (Kind.TOOL_DEFINITION, Kind.REASONING))
    # Each entry is a message and then its results, which the API wants directly after it.
    entries: list[list[Object]] = []
    open_calls: list[tuple[Block, str, list[Object]]] = []
    for _, message in groupby(said, key=lambda b: b.message if b.message >= 0 else object()):
        entry: list[Object] = []
        content, calls = [], []
        for block in message:
            if block.kind is Kind.TOOL_CALL:
                call_id = block.call_id or f"call_{block.id}"
                function = {"name": block.tool, "arguments": block.text}
                calls.append({"id": call_id, "type": "function", "function": function})
                open_calls.append((block, call_id, entry))
            elif (i := _answered(block, open_calls)) is not None:
                _, call_id, asker = open_calls.pop(i)
                asker.append({"role": "tool", "tool_call_id": call_id, "content": block.text})
            else:
                content.append(block)
        if content or calls:
            entry.insert(0, _message(content, calls, parts))
            entries.append(entry)
    return {"messages": [message for entry in entries for message in entry], "tools": tools}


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


def _message(content: list[Block], calls: list[Object], given: Mapping[str, Object]) -> Object:
    role = "assistant" if calls else content[0].role if content[0].role in _ROLES else "user"
    parts = [given.get(block.id) or _part(block, role) for block in content]
    message: Object = {"role": role, "content": parts or None}
    if parts and all(part.get("type") == "text" for part in parts):
        message["content"] = "\n\n".join(part["text"] for part in parts)
    if content and (name := content[0].sent_name):
        message["name"] = name
    return message | {"tool_calls": calls} if calls else message


def _part(block: Block, role: str) -> Object:
    if role == "user" and block.data and block.text.startswith("[image"):
        detail = {"detail": "low"} if "low detail" in block.text else {}
        return {"type": "image_url", "image_url": {"url": block.data} | detail}
    return {"type": "text", "text": block.text}


def _tool(block: Block) -> Object:
    schema = as_object(unpacked(block.text)) or {"name": block.tool, "description": block.text}
    return schema if "type" in schema else {"type": "function", "function": schema}
