"""Reader for LangSmith runs from its API or SDK, whole or as posts and patches."""

from collections.abc import Iterator

from ctxreplay.model import Session
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.readers.traces import assembly, payloads
from ctxreplay.readers.traces.call_tree import Role, TraceNode
from ctxreplay.text.json_values import Object, as_name, as_object, dig, first, objects
from ctxreplay.text.phrases import counted
from ctxreplay.text.times import as_time
from ctxreplay.wire.usage import count, detailed_usage, fuller, langchain_usage, with_facts

_ROLES: dict[str, Role] = {"llm": "model", "chat_model": "model", "tool": "tool"}
_LISTS_OF_RUNS = ("post", "patch", "runs", "child_runs")
_UUID_CHARS = 36


def _rows(log: LogFile) -> Iterator[tuple[str, Object]]:
    waiting = log.rows[::-1]
    while waiting:
        place, row = waiting.pop()
        if row.keys() & {"run_type", "dotted_order"} or row.get("operation") == "patch":
            yield place, row
        for key in reversed(_LISTS_OF_RUNS):
            held = enumerate(objects(row.get(key)))
            waiting += reversed([(f"{place} {key}[{i}]".strip(), run) for i, run in held])


def _runs(log: LogFile) -> dict[str, Object]:
    """A patch has the outputs, and may come before its post."""
    runs: dict[str, Object] = {}
    for place, row in sorted(_rows(log), key=lambda found: "run_type" not in found[1]):
        if id := as_name(row.get("id")) or dig(_path(row), -1):
            runs.setdefault(id, {}).update((key, value) for key, value in row.items() if value)
        else:
            log.notes.append(f"Skipped the run at {place or 'the top'}: it has no id.")
    if lost := [id for id, run in runs.items() if "run_type" not in run]:
        updates = counted(len(lost), "run")
        log.notes.append(f"Skipped {updates} whose start is not in the file, the first {lost[0]}.")
    return runs


def _path(run: Object) -> list[str]:
    """The ids from the trace's root down to this run."""
    order = as_name(run.get("dotted_order"))
    return [step[-_UUID_CHARS:] for step in order.split(".")] if order else []


def _node(id: str, run: Object, runs: dict[str, Object]) -> TraceNode:
    metadata = as_object(dig(run, "extra", "metadata")) or as_object(run.get("metadata"))
    node = TraceNode(
        _trace_id(id, runs),
        id,
        as_name(run.get("parent_run_id")) or dig(_path(run), -2),
        _ROLES.get(str(run.get("run_type")), "other"),
        as_name(run.get("name")) or "",
        as_time(run.get("start_time")),
        as_time(run.get("end_time")),
        # The run's own `session_id` is its project.
        conversation=as_name(first(metadata, "thread_id", "session_id", "conversation_id")),
        user_id=as_name(metadata.get("user_id")),
        agent=as_name(metadata.get("lc_agent_name")),
    )
    source, outputs = f"run {id}", run.get("outputs")
    if node.role == "tool":
        output = as_object(outputs).get("output", outputs)
        payloads.add_result(node, output, dig(run, "extra", "tool_call_id"), None, source)
    elif node.role == "model":
        settings = as_object(dig(run, "extra", "invocation_params"))
        node.tools = payloads.any_tools(first(settings, "tools", "functions"))
        payloads.add_request(node, run.get("inputs"), source)
        payloads.add_reply(node, outputs, source)
        reply = node.reply
        model = metadata.get("ls_model_name") or dig(run, "inputs", "model")
        reply.model = reply.model or as_name(model or first(settings, "model", "model_name"))
        sent, written = count(run, "prompt_tokens"), count(run, "completion_tokens")
        details = (run.get(f"{side}_token_details") for side in ("prompt", "completion"))
        totals = detailed_usage(sent, written, *details)
        own = reply.usage or langchain_usage(metadata)
        if totals and (not own or totals.cache_read_tokens > own.cache_read_tokens):
            own = fuller(totals, own)
        reply.usage = with_facts(own, provider=as_name(metadata.get("ls_provider")))
    return node


def _trace_id(id: str, runs: dict[str, Object]) -> str:
    """Old runs name only their parent."""
    seen = {id}
    while not (
        trace := as_name(runs.get(id, {}).get("trace_id")) or dig(_path(runs.get(id, {})), 0)
    ):
        parent = as_name(dig(runs, id, "parent_run_id"))
        if not parent or parent in seen:
            return id
        seen.add(id := parent)
    return str(trace)


@payloads.refusing_deep_json()
def _read(log: LogFile) -> list[Session]:
    runs = _runs(log)
    return assembly.file_sessions([_node(id, run, runs) for id, run in runs.items()], log.notes)


def _matches(log: LogFile) -> bool:
    return any(row.get("run_type") in (*_ROLES, "chain") for _, row in _rows(log))


READER = Reader("langsmith", _matches, _read)
