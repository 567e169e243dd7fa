"""The OpenTelemetry GenAI vocabulary: current, indexed, as events, and as Vercel's SDK has it."""

import re
from dataclasses import replace

from ctxreplay.model import Usage
from ctxreplay.readers.traces import payloads
from ctxreplay.readers.traces.attributes import (
    add_indexed,
    is_at_limit,
    new_node,
    place,
    with_pricing,
)
from ctxreplay.readers.traces.call_tree import Role, TraceNode
from ctxreplay.readers.traces.span import Span, SpanEvent, indexed, nested
from ctxreplay.text.json_values import (
    Object,
    as_count,
    as_list,
    as_object,
    dig,
    first,
    objects,
    unpacked,
)
from ctxreplay.wire.message import Part
from ctxreplay.wire.usage import billed, fuller

_OPERATIONS: dict[Role, tuple[str, ...]] = {
    "model": ("chat", "generate_content", "text_completion", "completion", "call_llm"),
    "tool": ("execute_tool", "tool", "ai.toolCall"),
    "agent": ("invoke_agent", "agent"),
    "other": ("embeddings", "embedding", "rerank", "retrieval", "create_agent", "invoke_workflow"),
}
_OPERATION_KEYS = ("gen_ai.operation.name", "llm.request.type", "traceloop.span.kind")
_INPUTS = ("gen_ai.input.messages", "ai.prompt.messages", "gcp.vertex.agent.llm_request")
_OUTPUTS = ("gen_ai.output.messages", "gen_ai.output", "gcp.vertex.agent.llm_response")
_MODELS = ("gen_ai.response.model", "gen_ai.request.model", "ai.model.id")
_RESULTS = (
    "gen_ai.tool.call.result",
    "gen_ai.output",
    "ai.toolCall.result",
    "gcp.vertex.agent.tool_response",
    "tool_response",
    "traceloop.entity.output",
)
_MESSAGE = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_CHOICE = "gen_ai.choice"
_CARRIERS = ("gen_ai.client.inference.operation.details", "gen_ai.content.")
_PART_KEYS = {"type", "text", "toolUse", "toolResult", "reasoningContent", "image", "json"}


def speaks(span: Span) -> bool:
    names = (*span.attributes, *(event.name for event in span.events))
    return any(name.startswith(("gen_ai.", "ai.")) for name in names)


def is_message(event: SpanEvent) -> bool:
    """Whether it is of a kind that holds a part of a call's prompt or reply."""
    return bool(_MESSAGE.fullmatch(event.name)) or event.name.startswith((_CHOICE, *_CARRIERS))


def read_node(span: Span) -> TraceNode:
    span = content_attributes(span)
    node = new_node(span, _role(span))
    if node.role == "tool":
        output = span.value(*_RESULTS)
        if output is None:
            output = dig(event_reply(span), "content")
        id = span.text("gen_ai.tool.call.id", "ai.toolCall.id")
        name = span.text("gen_ai.tool.name", "ai.toolCall.name", "traceloop.entity.name")
        payloads.add_result(node, output, id, name, place(span))
    elif node.role != "other":
        _add_prompt(node, span)
    if node.role == "model":
        _add_reply(node, span)
    return node


def _role(span: Span) -> Role:
    named = [span.text(key) for key in (*_OPERATION_KEYS, "ai.operationId")]
    for name in named:
        for role, names in _OPERATIONS.items():
            if name in names:
                return role
    if vercel := named[-1] or (span.name if span.name.startswith("ai.") else None):
        return "model" if vercel.endswith((".doGenerate", ".doStream")) else "other"
    if span.text("gen_ai.tool.name"):
        return "tool"
    if span.value(*_INPUTS, "gen_ai.prompt", "gen_ai.completion") or event_reply(span):
        return "model"
    usage = read_usage(span)
    has_model = span.text("gen_ai.request.model", "gen_ai.response.model")
    return "model" if has_model and usage and usage.output_tokens else "other"


def _add_prompt(node: TraceNode, span: Span) -> None:
    source, older = place(span), span.value("gen_ai.prompt")
    if whole := span.value(*_INPUTS) or event_prompt(span):
        payloads.add_request(node, whole, source)
    elif isinstance(older, dict):
        add_indexed(node, span, indexed(older), _message)
    else:
        node.incomplete = is_at_limit(span) and not older
        payloads.add_request(node, older, source)
    payloads.add_system(node, span.value("gen_ai.system_instructions", "system_prompt"), source)
    node.tools = read_tools(span) or node.tools
    node.follows = span.text("gen_ai.request.previous_response.id") or node.follows


def _add_reply(node: TraceNode, span: Span) -> None:
    output = next(filter(None, map(span.attributes.get, _OUTPUTS)), None) or event_reply(span)
    older = span.value("gen_ai.completion")
    if not output and isinstance(older, dict):
        said = map(_message, indexed(older).values())
        output = [{"role": "assistant"} | m for m in said if m.get("content") or m["tool_calls"]]
    elif not output:
        output = older or _vercel_reply(span)
    payloads.add_reply(node, output, place(span))
    reply = node.reply
    reply.model = span.text(*_MODELS) or reply.model
    reply.response_id = span.text("gen_ai.response.id", "ai.response.id") or reply.response_id
    reply.usage = with_pricing(fuller(read_usage(span), reply.usage), span)


def _message(item: Object) -> Object:
    """Content that had parts is saved as JSON, and so may be a person's own words."""
    parts = as_list(unpacked(item.get("content")))
    has_parts = parts and all(isinstance(dig(part, "type"), str) for part in parts)
    content = parts if has_parts and item.get("role") != "tool" else item.get("content")
    calls = list(indexed(item.get("tool_calls")).values())
    return item | {"content": content, "tool_calls": calls}


def _vercel_reply(span: Span) -> Object | None:
    text = span.text("ai.response.text", "ai.response.object", "ai.result.text")
    calls = unpacked(span.value("ai.response.toolCalls", "ai.result.toolCalls"))
    thought = span.text("ai.response.reasoning")
    reply = {"role": "assistant", "content": text, "tool_calls": calls, "reasoning": thought}
    return reply if text or calls else None


def read_tools(span: Span) -> list[Part]:
    pydantic_ai = as_object(unpacked(span.value("model_request_parameters")))
    return payloads.any_tools(
        span.value("gen_ai.tool.definitions", "ai.prompt.tools")
        or list(indexed(span.value("llm.request.functions")).values())
        or objects(pydantic_ai.get("function_tools")) + objects(pydantic_ai.get("output_tools"))
    )


def read_usage(span: Span) -> Usage | None:
    def count(*names: str) -> int:
        spaces = ("gen_ai", "llm", "ai")
        return span.count(*(f"{space}.usage.{name}" for space in spaces for name in names))

    def cached(*ways: str) -> int:
        spellings = ("cache_{}.input_tokens", "cache_{}_input_tokens", "details.cache_{}_tokens")
        return count(*(spelling.format(way) for way in ways for spelling in spellings))

    return billed(
        sent=count("input_tokens", "prompt_tokens", "inputTokens", "promptTokens"),
        read=cached("read") or count("input_tokens.cached", "cachedInputTokens"),
        written=cached("creation", "write"),
        output=count("output_tokens", "completion_tokens", "outputTokens", "completionTokens"),
        reasoning=count("reasoning.output_tokens", "reasoning_tokens", "reasoningTokens"),
        total=count("total_tokens", "totalTokens"),
        lifetimes=span.value("gen_ai.usage.cache_creation"),
        model=span.text(*_MODELS),
    )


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
        if event.name == _CHOICE and not as_count(event.fields.get("index")):
            fields = _fields(event)
            held = first(fields, "message", "content")
            message = as_object(unpacked(held))
            if not message.keys() & {"role", "content", "tool_calls", "parts"}:
                message = {"content": _content(held or None)}
            return {"role": "assistant", "tool_calls": fields.get("tool_calls")} | message
    return None


def _events(span: Span) -> list[SpanEvent]:
    """In time order. One with no time stays after the one before it."""
    # Logfire keeps them in an attribute.
    listed = objects(unpacked(span.attributes.get("events")))
    events = [*span.events, *(SpanEvent(str(raw.get("event.name")), None, raw) for raw in listed)]
    seconds = [0.0]
    for event in events:
        seconds.append(event.time.timestamp() if event.time else seconds[-1])
    return [event for _, event in sorted(enumerate(events, 1), key=lambda e: seconds[e[0]])]


def _fields(event: SpanEvent) -> Object:
    """Azure's SDK puts the body in one attribute."""
    return nested(event.fields) | as_object(unpacked(event.fields.get("gen_ai.event.content")))


def _content(value: object) -> object:
    """A span's event can hold only strings, so parts are saved as JSON."""
    parts = as_list(unpacked(value))
    return parts if parts and all(as_object(p).keys() & _PART_KEYS for p in parts) else value
