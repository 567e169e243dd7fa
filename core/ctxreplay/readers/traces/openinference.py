"""The OpenInference vocabulary, which Phoenix and Arize use."""

from ctxreplay.readers.traces import genai, payloads
from ctxreplay.readers.traces.attributes import add_indexed, new_node, place, with_pricing
from ctxreplay.readers.traces.call_tree import Role, TraceNode
from ctxreplay.readers.traces.span import Span, indexed
from ctxreplay.text.json_values import Object, as_name, as_object, dig, first, unpacked
from ctxreplay.wire.message import Part
from ctxreplay.wire.usage import billed, fuller

_ROLES: dict[str, Role] = {"LLM": "model", "TOOL": "tool", "AGENT": "agent"}
_KINDS = {
    *_ROLES,
    "CHAIN",
    "RETRIEVER",
    "EMBEDDING",
    "RERANKER",
    "GUARDRAIL",
    "EVALUATOR",
    "PROMPT",
}
_ATTACHMENTS = ("image", "audio", "video", "document", "file")
_MESSAGES = ("llm.input_messages", "llm.output_messages")


def speaks(span: Span) -> bool:
    return _kind(span) in _KINDS or any(key.startswith(_MESSAGES) for key in span.attributes)


def _kind(span: Span) -> str:
    return (span.text("openinference.span.kind") or "").upper()


def read_node(span: Span) -> TraceNode:
    # The attribute limit can take the kind itself.
    node = new_node(span, _ROLES.get(_kind(span), "other") if _kind(span) in _KINDS else "model")
    if node.role == "agent":
        node.agent = node.agent or span.text("graph.node.id") or span.name
    elif node.role == "tool":
        id, name = span.text("tool.id", "tool_call.id"), span.text("tool.name")
        payloads.add_result(node, span.value("output.value"), id, name, place(span))
    elif node.role == "model":
        _add_prompt(node, span)
        _add_reply(node, span)
    return node


def _add_prompt(node: TraceNode, span: Span) -> None:
    """`input.value` can be a Python repr, so it serves only where the indexed keys fall short."""
    add_indexed(node, span, indexed(span.value("llm.input_messages")), _message)
    if node.incomplete or not node.prompt:
        whole, held = new_node(span, "model"), span.value("input.value", "llm.prompts")
        if not node.prompt or not isinstance(unpacked(held), str):
            payloads.add_request(whole, held, place(span))
        if whole.prompt and len(whole.prompt) >= len(node.prompt):
            node.prompt, node.tools, node.incomplete = whole.prompt, whole.tools, False
    node.tools = node.tools or read_tools(span)
    for key in ("llm.invocation_parameters", "input.value"):
        payloads.add_settings(node, as_object(unpacked(span.value(key))))


def read_tools(span: Span) -> list[Part]:
    listed = [
        dig(tool, "tool", "json_schema") for tool in indexed(span.value("llm.tools")).values()
    ]
    settings = as_object(unpacked(span.value("llm.invocation_parameters")))
    return payloads.any_tools(listed or settings.get("tools") or settings.get("functions"))


def _add_reply(node: TraceNode, span: Span) -> None:
    said = [
        {"role": "assistant"} | _message(item)
        for item in indexed(span.value("llm.output_messages")).values()
    ]
    whole = new_node(span, "model")
    whole.request = node.request
    payloads.add_reply(whole, span.value("output.value"), place(span))
    payloads.add_reply(node, said, place(span))
    reply = node.reply = node.reply if said else whole.reply
    node.follows = node.follows or whole.follows
    reply.response_id = whole.reply.response_id or span.text("gen_ai.response.id")
    reply.model = span.text("llm.model_name", "gen_ai.request.model") or whole.reply.model
    counted = billed(
        sent=span.count("llm.token_count.prompt"),
        read=span.count("llm.token_count.prompt_details.cache_read"),
        written=span.count("llm.token_count.prompt_details.cache_write"),
        output=span.count("llm.token_count.completion"),
        reasoning=span.count("llm.token_count.completion_details.reasoning"),
        total=span.count("llm.token_count.total"),
        model=reply.model,
    )
    reply.usage = with_pricing(fuller(counted or genai.read_usage(span), whole.reply.usage), span)
    reply.edits = whole.reply.edits


def _message(item: Object) -> Object:
    message = dict(as_object(item.get("message")))
    contents = indexed(message.get("contents")).values()
    parts = [part for one in contents for part in _parts(as_object(one.get("message_content")))]
    calls = [dig(one, "tool_call") for one in indexed(message.get("tool_calls")).values()]
    if name := message.get("function_call_name"):
        calls.append({"name": name, "arguments": message.get("function_call_arguments_json")})
    return message | {"content": parts or message.get("content"), "tool_calls": calls}


def _parts(part: Object) -> list[Object]:
    """An attachment's fields are under its type, for some twice. Its words count as text."""
    type = next((type for type in _ATTACHMENTS if type in part), None)
    if type is None:
        return [{"type": "text"} | part if part.keys() - {"type"} else {"type": "text", "text": ""}]
    held = as_object(dig(part, type, type)) or as_object(part[type])
    if words := as_name(first(held, "content", "text")):
        return [{"type": "document", "content": words}]
    attached = {"type": type if type in ("image", "audio") else "file", "url": held.get("url")}
    transcript = as_name(held.get("transcript"))
    return [attached, {"type": "text", "text": transcript}] if transcript else [attached]
