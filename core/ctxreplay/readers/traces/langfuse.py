"""Reader for Langfuse traces, from its download button, its API or its SDK."""

from collections.abc import Iterator

from pydantic.alias_generators import to_snake

from ctxreplay.model import Session, Usage
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.readers.traces import assembly, genai, openinference, payloads
from ctxreplay.readers.traces.attributes import with_pricing
from ctxreplay.readers.traces.call_tree import Role, TraceNode
from ctxreplay.readers.traces.span import Span
from ctxreplay.text.json_values import (
    Object,
    as_list,
    as_name,
    as_object,
    as_text,
    first,
    objects,
    unpacked,
)
from ctxreplay.text.phrases import counted
from ctxreplay.text.times import as_time
from ctxreplay.wire.usage import billed, count, fuller, read_usage

_ROLES: dict[str, Role] = {"GENERATION": "model", "TOOL": "tool", "AGENT": "agent"}
_TYPES = (*_ROLES, "SPAN", "CHAIN", "EVENT", "RETRIEVER", "EMBEDDING", "EVALUATOR", "GUARDRAIL")


def _observations(log: LogFile) -> Iterator[tuple[Object, Object]]:
    """Each observation with its trace, where the file has that."""
    for _, row in log.rows:
        for held in objects(row.get("data")) or [row]:
            trace = as_object(held.get("trace")) or held
            listed = objects(held.get("observations")) or objects(trace.get("observations"))
            for raw in listed or [held]:
                if listed or raw.keys() & {"startTime", "start_time"}:
                    type = str(raw.get("type")).strip().upper()
                    yield _snake(raw) | {"type": type}, _snake(trace) if listed else {}


def _snake(raw: Object) -> Object:
    return {key if key.islower() else to_snake(key): value for key, value in raw.items()}


def _node(raw: Object, trace: Object, number: int) -> TraceNode:
    node = TraceNode(
        as_name(raw.get("trace_id")) or as_name(trace.get("id")) or "trace",
        as_name(raw.get("id")) or str(number),
        as_name(raw.get("parent_observation_id")),
        _ROLES.get(raw["type"], "other"),
        as_name(raw.get("name")) or "",
        as_time(raw.get("start_time")),
        as_time(raw.get("end_time")),
        conversation=as_name(trace.get("session_id") or raw.get("session_id")),
        user_id=as_name(trace.get("user_id") or raw.get("user_id")),
        tags=_tags(trace),
    )
    source, metadata = f"observation {node.id}", as_object(unpacked(raw.get("metadata")))
    # What came in through OpenTelemetry keeps its attributes here.
    span = Span(node.trace_id, node.id, attributes=as_object(unpacked(metadata.get("attributes"))))
    if node.role == "tool":
        id, name = span.text("gen_ai.tool.call.id"), span.text("gen_ai.tool.name")
        payloads.add_result(node, raw.get("output"), id, name, source)
    elif node.role != "other":
        payloads.add_request(node, raw.get("input"), source)
        payloads.add_system(node, span.value("gen_ai.system_instructions"), source)
    if node.role == "agent":
        node.agent = span.text("gen_ai.agent.name") or node.name or None
    if node.role == "model":
        node.tools = node.tools or genai.read_tools(span) or openinference.read_tools(span)
        node.tools = node.tools or payloads.any_tools(metadata.get("tools"))
        payloads.add_reply(node, raw.get("output"), source)
        reply = node.reply
        reply.model = as_name(first(raw, "model", "provided_model_name")) or reply.model
        reply.usage = with_pricing(fuller(_usage(raw, reply.model), reply.usage), span)
        reply.response_id = span.text("gen_ai.response.id") or reply.response_id
    return node


def _tags(trace: Object) -> tuple[str, ...]:
    scores = [s for s in objects(trace.get("scores")) if as_name(s.get("name")) and "value" in s]
    tags = [tag for tag in as_list(trace.get("tags")) if isinstance(tag, str)]
    return (*tags, *(f"{score['name']}={as_text(score['value'])}" for score in scores))


def _usage(raw: Object, model: str | None) -> Usage | None:
    """Each `input*` figure counts tokens that the others leave out, unless the total says not."""
    details = as_object(unpacked(raw.get("usage_details"))) or as_object(raw.get("usage"))
    if "input" not in details and (provided := read_usage(details)):
        return provided

    def figures(*words: str) -> int:
        return sum(count(details, key) for key in details if any(word in key for word in words))

    sent, output, total = (count(details, key) for key in ("input", "output", "total"))
    inputs, outputs = (
        sum(count(details, key) for key in details if key.startswith(side))
        for side in ("input", "output")
    )
    if total not in (sent + output, sent + outputs) or inputs > 2 * sent:
        sent = inputs
    if total != sent + output:
        output = outputs
    sent += count(details, "cache_read_input_tokens") + count(
        details, "cache_creation_input_tokens"
    )
    return billed(
        sent=sent or count(raw, "input_usage") or count(raw, "prompt_tokens"),
        read=figures("cache_read", "cached"),
        written=figures("cache_creation", "cache_write"),
        output=output or count(raw, "output_usage") or count(raw, "completion_tokens"),
        reasoning=figures("reasoning"),
        total=total,
        lifetimes=details,
        model=model,
    )


@payloads.refusing_deep_json()
def _read(log: LogFile) -> list[Session]:
    found = list(_observations(log))
    if unknown := [raw["type"] for raw, _ in found if raw["type"] not in _TYPES]:
        skipped = counted(len(unknown), "observation")
        log.notes.append(f"Skipped {skipped} of an unknown type, the first {unknown[0]!r}.")
    nodes = (_node(raw, trace, n) for n, (raw, trace) in enumerate(found, 1))
    return assembly.file_sessions(list({(s.trace_id, s.id): s for s in nodes}.values()), log.notes)


def _matches(log: LogFile) -> bool:
    return any(raw["type"] in _TYPES and "start_time" in raw for raw, _ in _observations(log))


READER = Reader("langfuse", _matches, _read)
