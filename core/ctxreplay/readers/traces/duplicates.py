"""Merging the records of one call that a framework and the client beneath it both traced."""

from collections import defaultdict

from ctxreplay.readers.traces.call_tree import CallTree, TraceNode
from ctxreplay.readers.traces.gaps import content_key, has_history
from ctxreplay.wire.context_edits import NO_EDITS
from ctxreplay.wire.message import Message
from ctxreplay.wire.usage import fuller


def distinct_calls(tree: CallTree) -> list[TraceNode]:
    """The model calls in time order, each with what any of its records holds."""
    calls = [node for node in tree.nodes if node.role == "model"]
    inside: dict[TraceNode, list[TraceNode]] = defaultdict(list)
    kept = set(calls)
    for call in sorted(calls, key=lambda call: -len(list(tree.above(call)))):
        inner = inside[call]
        twin = next((other for other in inner if _is_proven(call, other)), None)
        if not twin and len(inner) == 1 and not _is_apart(call, inner[0]):
            twin = inner[0]
        if twin:
            _fill(twin, call)
        if twin or (inner and not all(_is_apart(call, other) for other in inner)):
            kept.remove(call)
        # A call within a tool or a sub-agent is never a record of the call that started it.
        if (owner := tree.owner(call)) and owner.role == "model":
            inside[owner] += [call] if call in kept else inner
    return _without_siblings([call for call in calls if call in kept])


def _without_siblings(calls: list[TraceNode]) -> list[TraceNode]:
    """Two instrumentations that know nothing of each other record a call side by side."""
    distinct: list[TraceNode] = []
    running: dict[str, list[TraceNode]] = defaultdict(list)
    for call in calls:
        others = running[call.trace_id]
        others[:] = [o for o in others if o.end and call.start and call.start < o.end]
        if twin := next((other for other in others if _is_sibling(call, other)), None):
            _fill(twin, call)
        else:
            others.append(call)
            distinct.append(call)
    return distinct


def _is_sibling(one: TraceNode, other: TraceNode) -> bool:
    """Parallel samples can agree in all but their ids, and mock servers repeat one id."""
    ids, bills, replies = _agreement(one, other)
    if False in (ids, bills, replies):
        return False
    return bool(ids or (bills and replies and one.name != other.name))


def _is_proven(outer: TraceNode, inner: TraceNode) -> bool:
    ids, bills, _ = _agreement(outer, inner)
    return bool(ids or bills)


def _is_apart(outer: TraceNode, inner: TraceNode) -> bool:
    """A wrapper's usage can be wrong, or the sum of its calls, so that alone shows nothing."""
    ids, bills, replies = _agreement(outer, inner)
    if ids is False or (outer.end and inner.start and inner.start > outer.end):
        return True
    asked, sent = _content(outer.prompt), _content(inner.prompt)
    return bills is replies is False and bool(asked and sent) and not {*asked} <= {*sent}


def _agreement(one: TraceNode, other: TraceNode) -> list[bool | None]:
    """Whether their response ids, bills and replies agree; None where either lacks it."""
    facts = [
        (r.response_id, r.usage and (r.usage.prompt_tokens, r.usage.output_tokens), _content([r]))
        for r in (one.reply, other.reply)
    ]
    return [a == b if a and b else None for a, b in zip(*facts, strict=True)]


def _content(messages: list[Message]) -> list[object]:
    return [content_key(part) for message in messages for part in message.parts if part.text]


def _fill(call: TraceNode, twin: TraceNode) -> None:
    """The record nearest the wire is believed, and the other gives what it lacks."""
    if has_history(twin) and (not has_history(call) or call.incomplete > twin.incomplete):
        call.prompt, call.incomplete = twin.prompt, twin.incomplete
        call.tools, call.prompt_source = twin.tools or call.tools, twin.prompt_source
    call.tools = call.tools or twin.tools
    call.agent = call.agent or twin.agent
    call.follows = call.follows or twin.follows
    call.is_compacted |= twin.is_compacted
    call.notes += twin.notes
    reply, other = call.reply, twin.reply
    if not _content([reply]) and other.parts:
        reply.parts, reply.source = other.parts, other.source
    reply.model = reply.model or other.model
    reply.usage = fuller(reply.usage, other.usage)
    reply.edits = other.edits if reply.edits is NO_EDITS else reply.edits
    reply.response_id = reply.response_id or other.response_id
