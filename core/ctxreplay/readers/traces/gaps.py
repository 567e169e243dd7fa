"""Completing prompts that a trace records only in part, from earlier calls and tool runs.

Left as they are, they would look as if the application had dropped its history.
"""

import json
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice, takewhile

from ctxreplay.model import Kind, Origin
from ctxreplay.readers.traces.call_tree import TraceNode
from ctxreplay.text.json_values import unpacked
from ctxreplay.wire.message import SYSTEM_ROLES, Message, Part

_CANDIDATES = 8
"""How many of an agent's latest calls are tried as the one that a partial prompt continues."""


def content_key(part: Part) -> tuple[Kind, str]:
    if part.kind is Kind.TOOL_CALL:
        return part.kind, f"{part.tool}{json.dumps(unpacked(part.text) or {}, sort_keys=True)}"
    return part.kind, part.text.strip()


def has_history(call: TraceNode) -> bool:
    return any(message.role not in SYSTEM_ROLES for message in call.prompt)


def fill_gaps(call: TraceNode, earlier: list[TraceNode], tool_runs: list[TraceNode]) -> None:
    """Completes a call's prompt. `earlier` are its session's calls, already completed."""
    history = [message for message in call.prompt if message.role not in SYSTEM_ROLES]
    answers = history[0].parts[0] if history else None
    if answers and answers.kind is not Kind.TOOL_RESULT:
        answers = None
    if history and not (call.incomplete or call.follows or answers):
        return
    before = _continued(call, earlier, answers)
    if before is None:
        # A history may also open with a result because the application trimmed it badly.
        call.incomplete |= not history or bool(call.follows)
        return
    known = [message for message in before.prompt if message.role not in SYSTEM_ROLES]
    known += [before.reply] if before.reply.parts else []
    is_delta = history and not call.incomplete
    if is_delta and any(message.role == "assistant" for message in history):
        return
    new = history if is_delta else _after(known, history)
    results = _results(before, new, call, tool_runs)
    asked = sum(part.kind is Kind.TOOL_CALL for part in before.reply.parts)
    is_whole = bool(is_delta) or (0 < asked == len(results) and not call.incomplete)
    system = _system(call) or _system(before)
    call.prompt = [*system, *known, *results, *new]
    if not call.tools or (call.incomplete and len(call.tools) < len(before.tools)):
        call.tools = before.tools
    call.origin, call.incomplete = Origin.REBUILT, before.incomplete or not is_whole


def restore_call_ids(call: TraceNode, asked: dict[str, tuple[Kind, str]]) -> None:
    """A Responses item has two ids, and some traces give a call in the history the wrong one.

    `asked` holds the calls of earlier replies, by id.
    """
    call.prompt = list(call.prompt)  # other calls may share the list, and its messages
    for i, message in enumerate(call.prompt):
        if message.role != "assistant":
            continue
        after = takewhile(lambda m: m.role != "assistant", islice(call.prompt, i + 1, None))
        answers = [p.call_id for m in after for p in m.parts if p.kind is Kind.TOOL_RESULT]
        orphans = [id for id in answers if id and all(id != p.call_id for p in message.parts)]
        for at, part in enumerate(message.parts if orphans else ()):
            if part.kind is Kind.TOOL_CALL and part.call_id not in answers:
                key = content_key(part)
                if id := next((id for id in orphans if asked.get(id, key) == key), None):
                    orphans.remove(id)
                    call.prompt[i] = replace(call.prompt[i], parts=list(call.prompt[i].parts))
                    call.prompt[i].parts[at] = part._replace(call_id=id)


def _system(call: TraceNode) -> list[Message]:
    return [message for message in call.prompt if message.role in SYSTEM_ROLES]


def _continued(call: TraceNode, earlier: list[TraceNode], answers: Part | None) -> TraceNode | None:
    if call.follows:
        return next((c for c in reversed(earlier) if c.reply.response_id == call.follows), None)
    own = [c for c in earlier if call.agent in (None, c.agent)]
    if answers and not call.incomplete:
        asked = (c for c in reversed(own) if any(answers.answers(p) for p in c.reply.parts))
        return next(asked, None)
    held = set(_keys(call.prompt))
    if not held:
        # With nothing to compare, a neighbour in the tree is likelier than a sub-agent's call.
        near = [c for c in own if (c.trace_id, c.parent_id) == (call.trace_id, call.parent_id)]
        return next(reversed(near or own), None)
    latest = islice(reversed(own), _CANDIDATES)
    shared = {c: len(held.intersection(_keys([*c.prompt, c.reply]))) for c in latest}
    best = max(shared, key=shared.__getitem__, default=None)
    return best if best and shared[best] else None


def _keys(messages: list[Message]) -> list[tuple[Kind, str]]:
    return [content_key(part) for message in messages for part in message.sent_parts()]


def _after(known: list[Message], seen: list[Message]) -> list[Message]:
    """The messages that follow the last one that both hold."""
    old, new = ([tuple(_keys([message])) for message in side] for side in (known, seen))
    runs = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()[:-1]
    if not runs:
        return seen
    rest = seen[runs[-1].b + runs[-1].size :]
    # What follows a stretch that ends early is a known message with some of its fields lost.
    return rest[len(known) - runs[-1].a - runs[-1].size :]


def _results(
    before: TraceNode, new: list[Message], call: TraceNode, tool_runs: list[TraceNode]
) -> list[Message]:
    """The output of the tools that the call before asked for, where the prompt lacks it."""
    sent = [part for message in new for part in message.parts if part.kind is Kind.TOOL_RESULT]
    runs = [run for run in tool_runs if before.order[0] <= run.order[0] <= call.order[0]]
    results = []
    for asked in before.reply.parts:
        if any(part.answers(asked) for part in sent):
            continue
        if run := next((run for run in runs if run.reply.parts[0].answers(asked)), None):
            runs.remove(run)
            parts = [part._replace(call_id=asked.call_id) for part in run.reply.parts]
            results.append(replace(run.reply, parts=parts))
    return results
