"""Reading a traced call's input, output and tools, in any API's or framework's shape."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ctxreplay.model import InputError, Kind
from ctxreplay.readers.traces.call_tree import TraceNode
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
from ctxreplay.wire import gemini
from ctxreplay.wire.attachments import unknown_parts
from ctxreplay.wire.context_edits import read_edits
from ctxreplay.wire.frameworks import from_langchain, read_any
from ctxreplay.wire.message import Message, Part
from ctxreplay.wire.parts import read_tools, result_parts
from ctxreplay.wire.usage import asked_lifetime, fuller, langchain_usage, read_usage

_HISTORY_KEYS = ("messages", "contents", "input", "prompt", "prompts")
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_BROKEN_JSON = re.compile(r"""\s*(\[\s*)*\{\s*["']""")
_CUT_MESSAGES = re.compile(r"""\s*(\[\s*)*\{\s*"(role|parts|choices|id)"\s*:""")


@contextmanager
def refusing_deep_json() -> Iterator[None]:
    """JSON within a string escapes the check that the file as a whole has passed."""
    try:
        yield
    except RecursionError:
        raise InputError("its JSON is nested too deeply") from None


def add_request(node: TraceNode, value: object, source: str) -> None:
    """Gives the node the prompt and tools that a request body, messages or a string hold."""
    held = unpacked(value)
    if isinstance(held, str) and _BROKEN_JSON.match(held):
        node.incomplete = True
        return
    body = as_object(held)
    body = as_object(body.get("config")) | as_object(body.get("kwargs")) | body
    if "role" not in body and body.keys() & _HISTORY_KEYS:
        held = first(body, *_HISTORY_KEYS)
    node.prompt = read_history(held, source, node.notes)
    add_system(node, first(body, *_SYSTEM_KEYS), source)
    # Langfuse's LangChain handler appends the definitions to the messages.
    appended = [raw["content"] for raw in objects(held) if _is_definition(raw)]
    node.tools = node.tools or any_tools(
        first(body, "tools", "functions", "toolConfig") or appended
    )
    add_settings(node, body)


def add_settings(node: TraceNode, body: Object) -> None:
    """What a request body says of how its provider is to extend, edit and cache the prompt."""
    node.follows = node.follows or as_name(body.get("previous_response_id"))
    node.request |= {key: body[key] for key in ("context_management", "reasoning") if key in body}
    node.cache_seconds = asked_lifetime(body) or node.cache_seconds


def add_system(node: TraceNode, value: object, source: str) -> None:
    """Puts instructions that were recorded apart before the prompt, unless it has them too."""
    held = unpacked(value)
    content = dig(held, "parts") or (held if objects(held) or as_list(value) else value)
    system = read_any({"role": "system", "content": content}, source) if content else None
    texts = {part.text for message in node.prompt[:2] for part in message.parts}
    if system and not texts >= {part.text for part in system.parts}:
        node.prompt.insert(0, system)


def read_history(value: object, source: str, notes: list[str]) -> list[Message]:
    items: list[Any] = value if isinstance(value, list) else [value]
    if items and all(isinstance(item, list) for item in items):
        if len(items) > 1:
            notes.append(f"Read only the first of a batch of prompts at {source}.")
        items = items[0]
    messages: list[Message] = []
    for raw in items:
        if isinstance(raw, list) and len(raw) == 2:
            raw = {"role": raw[0], "content": raw[1]}
        if isinstance(raw, str):
            raw = {"role": "user", "content": raw}
        if raw and not _is_definition(raw):
            _append(messages, read_any(raw, source) or _unknown(raw, source))
    return messages


def _unknown(raw: object, source: str) -> Message:
    return Message("user", unknown_parts(raw, Kind.UNKNOWN), source=source)


def _append(messages: list[Message], message: Message) -> None:
    last = messages[-1] if messages else Message("")
    kinds = {part.kind for part in last.parts}
    if last.role == message.role == "assistant":
        # Instrumentations split one reply into a message for each of its items.
        if Kind.TOOL_CALL in kinds | {p.kind for p in message.parts} or kinds == {Kind.REASONING}:
            last.parts += message.parts
            return
    elif (last.role, message.role) == ("assistant", "user") and _is_observation(message):
        message.parts[0] = message.parts[0]._replace(kind=Kind.TOOL_RESULT)
    elif Kind.TOOL_RESULT in kinds and message.role == "user":
        # Bedrock logs a result as a tool message, and again in the user message that carried it.
        answered = set()
        for earlier in reversed(messages):
            if earlier.role != "tool":
                break
            answered |= {part.call_id for part in earlier.parts if part.call_id}
        message.parts = [part for part in message.parts if part.call_id not in answered]
    if message.parts:
        messages.append(message)


def _is_observation(message: Message) -> bool:
    """smolagents and other ReAct loops return a tool's output as the user's text."""
    return any(p.kind is Kind.USER and p.text.startswith("Observation:") for p in message.parts[:1])


def _is_definition(raw: object) -> bool:
    if dig(raw, "role") != "tool" or dig(raw, "tool_call_id"):
        return False
    tool = as_object(dig(raw, "content"))
    return "function" in tool or ("name" in tool and bool({"parameters", "input_schema"} & {*tool}))


def add_reply(node: TraceNode, value: object, source: str) -> None:
    """Gives the node the reply in a response body, messages or a string, and what else it says."""
    held = unpacked(value)
    body, reply = as_object(held), Message("assistant", source=source)
    # A structured answer can have a `role` of its own.
    read = (read_any(raw, source) for raw in _reply_items(held))
    said = [m for m in read if m and (m.role in ("assistant", "tool") or m.holds(Kind.SUMMARY))]
    usage = first(body, "usage", "usageMetadata", "usage_metadata")
    usage = read_usage(usage or dig(body, "llm_output", "token_usage"), body)
    if len(said) > 1 and all(
        any(p.kind is Kind.ASSISTANT and p.text for p in m.parts) for m in said
    ):
        node.notes.append(f"Read only the first of several choices at {source}.")
        del said[1:]
    if said:
        reply = replace(said[0], role="assistant", parts=[p for m in said for p in m.parts])
    elif isinstance(held, str) and _CUT_MESSAGES.match(held):
        node.notes.append(f"Left out the reply at {source}: its JSON is cut off.")
    elif value and held and not usage and body.get("object") != "response":
        reply.parts = [Part(Kind.ASSISTANT, as_text(value))]
    reply.usage = fuller(langchain_usage(body) or reply.usage, usage)
    reply.edits = read_edits(node.request, _metadata(held) or body)
    reply.model = reply.model or as_name(first(body, "model", "modelVersion", "model_version"))
    if body.keys() & {"choices", "output", "stop_reason"}:
        reply.response_id = as_name(body.get("id"))
    node.reply = reply
    if body.get("object") == "response":
        # The Responses API repeats the request's settings, and some traces have them only here.
        add_system(node, body.get("instructions"), source)
        node.tools = node.tools or any_tools(body.get("tools"))
        node.follows = node.follows or as_name(body.get("previous_response_id"))


def _metadata(held: object) -> Object:
    """What LangChain passes on of the provider's response."""
    message = dig(_reply_items(held), 0)
    return as_object(dig(from_langchain(message) or message, "response_metadata"))


def _reply_items(held: object) -> list[Any]:
    body = as_object(held)
    generation = dig(body, "generations", 0, 0) or dig(body, "generations", 0)
    choice = as_object(dig(body, "choices", 0) or generation)
    if choice.keys() & {"message", "text"}:
        message = as_object(choice.get("message")) or {"content": choice.get("text")}
        return [from_langchain(message) or {"role": "assistant"} | message]
    if content := as_object(dig(body, "candidates", 0, "content")):
        return [{"role": "model"} | content]
    if dig(body, "content", "parts"):
        return [{"role": "model"} | body["content"]]
    if "role" not in body and body.keys() & {"tool_calls", "toolCalls"}:
        calls = first(body, "tool_calls", "toolCalls")
        return [
            {"role": "assistant", "content": first(body, "content", "text"), "tool_calls": calls}
        ]
    inner = dig(body, "output", "message") or first(body, "output", "messages", "message") or held
    items = inner if isinstance(inner, list) else [inner]
    calls = [raw for raw in objects(items) if raw.keys() & {"toolName", "function", "tool.name"}]
    return [{"role": "assistant", "tool_calls": list(map(_call, calls))}] if calls else items


def _call(raw: Object) -> Object:
    return {"name": raw.get("tool.name"), "args": raw.get("tool.args")} | raw


def any_tools(value: object) -> list[Part]:
    held = unpacked(value)
    tools: list[Part] = []
    for raw in objects([unpacked(item) for item in as_list(dig(held, "tools") or held)]):
        if raw.keys() & {"function_declarations", "functionDeclarations"}:
            tools += gemini.read_declarations(raw)
            continue
        tool = as_object(raw.get("toolSpec")) or raw
        if schema := dig(tool, "inputSchema", "json") or tool.get("parameters_json_schema"):
            tool = {key: tool[key] for key in ("name", "description") if tool.get(key)}
            tool["parameters"] = schema
        elif "parameters" in tool:
            tool = tool | {"parameters": unpacked(tool["parameters"])}
        tools += read_tools([tool])
    return tools


def add_result(
    node: TraceNode, value: object, call_id: object, tool: str | None, source: str
) -> None:
    """Gives a tool's node its output, which may be wrapped in the message that carried it."""
    held = unpacked(value)
    if message := from_langchain(held):
        value, call_id = message.get("content"), call_id or message.get("tool_call_id")
    if value is not None:
        parts = result_parts(value, as_name(call_id), tool or node.name)
        node.reply = Message("tool", parts, source=source)
