"""Reader for Harbor's Agent Trajectory Interchange Format, whose prompts are approximate."""

import re
from collections.abc import Iterator

from ctxreplay.model import Compaction, Kind, Session, Usage
from ctxreplay.readers.apis.call_log import outcome_tags
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import (
    Object,
    as_count,
    as_list,
    as_name,
    as_object,
    as_text,
    dig,
    first,
    objects,
)
from ctxreplay.text.times import as_time
from ctxreplay.wire.message import Message, Part, with_tools
from ctxreplay.wire.parts import read_message, read_role, read_tools, result_parts
from ctxreplay.wire.usage import count

_CONTINUATION = re.compile(r"-cont-(\d+)$")
_HANDOFF = ("You are picking up work from a previous", "Here are the answers the other agent")
"""How Terminus opens the messages that stand for the history it summarised."""


def _is_trajectory(raw: Object) -> bool:
    steps = objects(raw.get("steps"))
    is_named = str(raw.get("schema_version")).startswith("ATIF")
    return is_named or any("step_id" in step and "source" in step for step in steps)


def _read(log: LogFile) -> Iterator[Session]:
    for place, raw in log.rows:
        if _is_trajectory(raw):
            yield from _sessions(raw, f"{place} ".lstrip(), None)
        else:
            log.notes.append(f"Skipped {place}: it holds no steps.")


def _sessions(raw: Object, place: str, owner: str | None) -> Iterator[Session]:
    builder, agent = SessionBuilder(), as_object(raw.get("agent"))
    _tell(builder, as_list(raw.get("steps")), agent, place)
    if following := as_name(raw.get("continued_trajectory_ref")):
        builder.notes.append(f"The run goes on in {following}, which is a session of its own.")
    extra = as_object(agent.get("extra")) | as_object(raw.get("extra"))
    id = as_name(first(raw, "trajectory_id", "session_id") if owner else raw.get("session_id"))
    parent = owner or as_name(extra.get("parent_session_id"))
    if id and id == parent:
        id = f"{id}.{as_name(raw.get('trajectory_id') or agent.get('name')) or 'agent'}"
    if id and (index := count(extra, "continuation_index")):
        parent = _CONTINUATION.sub("", id)
        id = f"{parent}-cont-{index}"
    model = as_name(first(agent, "model_name", "model"))
    session = builder.build(id, model, parent=parent, tags=outcome_tags(extra))
    yield session
    for i, child in enumerate(objects(raw.get("subagent_trajectories"))):
        yield from _sessions(child, f"{place}subagent_trajectories[{i}].", session.id)


def _tell(builder: SessionBuilder, steps: list[object], agent: Object, place: str) -> None:
    placed = [
        (f"{place}steps[{i}]", step | {"source": read_role(step.get("source"))})
        for i, step in enumerate(map(as_object, steps))
    ]
    opening = []
    while placed and _is_system_prompt(placed[0][1]):
        source, step = placed.pop(0)
        opening.append(_message(step, source))
    builder.say_all(with_tools(opening, read_tools(agent.get("tool_definitions"))))
    calls = [part.call_id for _, step in placed for part in _calls(step) if part.call_id]
    to_come = set(calls)
    early: dict[str | None, Message] = {}
    for source, step in placed:
        results = _results(step, source, calls)
        if step.get("source") not in ("system", "user", "agent"):
            builder.notes.append(f"Skipped {source}: it is not a system, user or agent step.")
        elif _is_compaction(step):
            is_terminus = str(agent.get("name")).startswith("terminus")
            task = builder.held(Kind.USER)[:1] if is_terminus else []
            builder.compact(Compaction())
            builder.keep(task)
            builder.say_all(result.recast(Kind.TOOL_RESULT, Kind.SUMMARY) for result in results)
        elif step["source"] == "agent":
            is_call = not step.get("is_copied_context") and step.get("llm_call_count") != 0
            reply = _message(step, source)
            builder.say(reply, is_turn=is_call)
            made = [part.call_id for part in reply.parts]
            to_come.difference_update(made)
            results = [early.pop(id) for id in made if id in early] + results
            builder.say_all(results)
        else:
            if step.get("message") and not any(r.parts[0].call_id for r in results):
                builder.say(_message(step, source).recast(Kind.SYSTEM, Kind.DOCUMENT))
            for result in results:
                # Some writers log a result before the step that holds its call.
                if (id := result.parts[0].call_id) in to_come and id not in early:
                    early[id] = result
                else:
                    builder.say(result)


def _is_system_prompt(step: Object) -> bool:
    return step.get("source") == "system" and not step.get("observation")


def _is_compaction(step: Object) -> bool:
    if dig(step, "extra", "context_management", "boundary") == "replace":
        return True
    said = as_text(step.get("message"))
    return step.get("source") == "system" and said.startswith("Performed context summarization")


def _message(step: Object, source: str) -> Message:
    role = "assistant" if step["source"] == "agent" else step["source"]
    raw = {"content": step.get("message"), "reasoning": step.get("reasoning_content")}
    message = read_message(raw | {"role": role, "timestamp": step.get("timestamp")}, source)
    message.parts += _calls(step)
    message.model = as_name(step.get("model_name"))
    message.usage = _usage(as_object(step.get("metrics")))
    is_handoff = message.parts[0].text.startswith(_HANDOFF)
    return message.recast(Kind.USER, Kind.SUMMARY) if is_handoff else message


def _calls(step: Object) -> list[Part]:
    return [
        Part(
            Kind.TOOL_CALL,
            as_text(raw.get("arguments")),
            as_name(first(raw, "function_name", "name")) or "unknown",
            as_name(first(raw, "tool_call_id", "id")),
        )
        for raw in objects(step.get("tool_calls"))
    ]


def _results(step: Object, source: str, calls: list[str]) -> list[Message]:
    observation = as_object(step.get("observation"))
    held = objects(observation.get("results"))
    if "content" in observation:  # off the specification: one result, named in the message
        named = as_text(step.get("message")).rpartition(" ")[2]
        held = [{"source_call_id": named if named in calls else None} | observation]
    return [
        Message(
            "tool" if raw.get("source_call_id") else "user",
            result_parts(raw.get("content"), as_name(raw.get("source_call_id"))),
            as_time(step.get("timestamp")),
            source=source,
        )
        for raw in held
        if first(raw, "content", "source_call_id") is not None
    ]


def _usage(metrics: Object) -> Usage | None:
    extra = as_object(metrics.get("extra"))
    usage = Usage(
        prompt_tokens=count(metrics, "prompt_tokens"),
        cache_read_tokens=count(metrics, "cached_tokens"),
        cache_write_tokens=count(extra, "cache_creation_input_tokens"),
        output_tokens=count(metrics, "completion_tokens"),
        reasoning_tokens=as_count(first(extra, "reasoning_tokens", "reasoning_output_tokens")),
    )
    return usage if usage.prompt_tokens else None


READER = Reader("atif", lambda log: any(_is_trajectory(raw) for _, raw in log.rows), _read)
