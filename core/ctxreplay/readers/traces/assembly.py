"""Assembling the nodes of any number of traces into sessions."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from typing import Any, TypeVar

from ctxreplay.model import Block, InputError, Kind, Origin, Session, Turn
from ctxreplay.readers.call_matching import Call, Threader
from ctxreplay.readers.traces.call_tree import CallTree, TraceNode
from ctxreplay.readers.traces.duplicates import distinct_calls
from ctxreplay.readers.traces.gaps import content_key, fill_gaps, has_history, restore_call_ids
from ctxreplay.readers.traces.joining import first_traces
from ctxreplay.text.encoding import without_surrogates
from ctxreplay.text.phrases import counted
from ctxreplay.wire.message import SYSTEM_ROLES, TOOLS_ROLE, with_tools
from ctxreplay.wire.usage import with_lifetime

_Item = TypeVar("_Item", Block, Turn, Session)
_FIELDS = attrgetter(*(one.name for one in fields(TraceNode)))
_QUICK_CALLS = 8
"""As few take no longer to thread again than to copy."""
_CHECKPOINTS = 3


@dataclass
class _Progress:
    """A conversation, as far as some of its calls."""

    basis: list[object] = field(default_factory=list)
    calls: list[TraceNode] = field(default_factory=list)
    asked: dict[str, tuple[Kind, str]] = field(default_factory=dict)
    threader: Threader = field(default_factory=lambda: Threader(keeps_reasoning=True))

    def fork(self, basis: list[object]) -> "_Progress":
        own = basis[: len(self.calls)]
        return _Progress(own, list(self.calls), dict(self.asked), self.threader.fork())


Checkpoints = list[_Progress]


def session_ids(nodes: list[TraceNode]) -> dict[str, str]:
    """For each trace, the conversation that its earliest node names, or its process.

    One that has neither is known by the id of the first trace that it goes on from, or by its own.
    """
    ids = {node.trace_id: node.trace_id for node in nodes}
    latest_first = sorted(nodes, key=lambda node: node.order)[::-1]
    ids |= {node.trace_id: id for node in latest_first if (id := node.process_conversation)}
    ids |= {node.trace_id: id for node in latest_first if (id := node.conversation)}
    unnamed = [node for node in nodes if ids[node.trace_id] == node.trace_id]
    return ids | first_traces(unnamed) if len({node.trace_id for node in unnamed}) > 1 else ids


def sessions(
    nodes: list[TraceNode], ids: Mapping[str, str], checkpoints: Mapping[str, Checkpoints]
) -> list[Session]:
    """One for each conversation that has a model call, earliest first.

    A conversation that is given a list of checkpoints goes on from those, and adds to them.
    """
    grouped: dict[str, list[TraceNode]] = defaultdict(list)
    for node in sorted(nodes, key=lambda node: node.order):
        grouped[ids[node.trace_id]].append(node)
    made = (_session(id, CallTree(held), checkpoints.get(id)) for id, held in grouped.items())
    return list(filter(None, made))


def file_sessions(nodes: list[TraceNode], notes: list[str]) -> list[Session]:
    """The sessions of a whole file, which should have some."""
    found = sessions(nodes, session_ids(nodes), {})
    if not found:
        raise InputError(f"its trace has {counted(len(nodes), 'span')}, but no model call")
    empty = [session for session in found if not session.blocks]
    if len(empty) == len(found):
        raise InputError(
            "its model calls record no messages; turn on content capture in the instrumentation, "
            "or put the log records that hold them in the same file"
        )
    if empty:
        notes.append(
            f"Skipped {counted(len(empty), 'session')} whose calls record no messages, "
            f"the first being {empty[0].id}."
        )
    return found


def _session(id: str, tree: CallTree, checkpoints: Checkpoints | None) -> Session | None:
    tool_runs = [node for node in tree.nodes if node.role == "tool" and node.reply.parts]
    if not (calls := distinct_calls(tree)):
        return None
    for node in calls:
        node.agent = node.agent or next((s.agent for s in tree.above(node) if s.agent), None)
    is_kept = checkpoints is not None and len(calls) > _QUICK_CALLS
    basis = _basis(calls, tree, tool_runs) if is_kept else []
    sound = [one for one in checkpoints or () if one.basis == basis[: len(one.basis)]]
    done = sound[-1].fork(basis) if sound else _Progress()
    # What comes late is mostly a part of the last call, or the agent's span of the last trace.
    opening = next(n for n, node in enumerate(calls) if node.trace_id == calls[-1].trace_id)
    for n, node in enumerate(calls[(start := len(done.calls)) :], start):
        if is_kept and n > start and n in (opening, len(calls) - 1):
            sound.append(done.fork(basis))
        restore_call_ids(node, done.asked)
        done.asked |= {part.call_id: content_key(part) for part in node.reply.parts if part.call_id}
        fill_gaps(node, done.calls, tool_runs)
        _add_agents_instructions(node, tree.owner(node))
        done.calls.append(node)
        done.threader.add(_call(node, id))
        done.threader.forget_messages()
    if checkpoints is not None:
        traces = [node.trace_id for node in calls]
        between = (c for c in sound[:-1] if traces[len(c.calls) - 1] != traces[len(c.calls)])
        checkpoints[:] = [*between, *sound[-1:]][-_CHECKPOINTS:]
    nodes, builder = done.calls, done.threader.conversations[0].builder
    builder.notes += dict.fromkeys(note for node in nodes for note in node.notes)
    builder.notes += _notes(nodes, tool_runs)
    user_id = next((node.user_id for node in tree.nodes if node.user_id), None)
    tags = tuple(dict.fromkeys(tag for node in tree.nodes for tag in node.tags))
    return _mended(builder.build(id, user_id=user_id, tags=tags))


def _basis(calls: list[TraceNode], tree: CallTree, tool_runs: list[TraceNode]) -> list[object]:
    """For each call, all that its turn is made from, besides the calls before it."""
    starts, done, basis = [run.order[0] for run in tool_runs], 0, list[object]()
    for call in calls:
        runs, owner = tool_runs[done : bisect_right(starts, call.order[0])], tree.owner(call)
        done += len(runs)
        ran = [(run.start, run.reply) for run in runs]
        basis.append((_FIELDS(call), owner and (owner.role, owner.prompt), ran))
    return basis


def _add_agents_instructions(call: TraceNode, agent: TraceNode | None) -> None:
    """Some frameworks record the system prompt once, on the agent."""
    if agent is None or agent.role != "agent" or not has_history(call):
        return
    system = [message for message in agent.prompt if message.role in SYSTEM_ROLES]
    if system and not any(message.role in SYSTEM_ROLES for message in call.prompt):
        call.prompt, call.origin = system + call.prompt, Origin.REBUILT


def _call(node: TraceNode, conversation: str) -> Call:
    sent = with_tools(node.prompt, node.tools)
    prompt = [replace(m, time=node.start, source=m.source or node.prompt_source) for m in sent]
    for message in prompt:
        if message.role == TOOLS_ROLE:
            message.source = node.reply.source
    usage = with_lifetime(node.reply.usage, node.cache_seconds)
    reply = replace(node.reply, time=node.start, usage=usage)
    return Call(
        prompt,
        reply,
        conversation,
        node.agent,
        node.incomplete,
        origin=node.origin,
        is_compacted=node.is_compacted,
    )


def _notes(calls: list[TraceNode], tool_runs: list[TraceNode]) -> list[str]:
    rebuilt = [n for n, c in enumerate(calls, 1) if c.origin is Origin.REBUILT and not c.incomplete]
    partial = [n for n, call in enumerate(calls, 1) if call.incomplete]
    silent = [n for n, call in enumerate(calls, 1) if not call.reply.parts]
    notes = [
        f"{sentence.format(counted(len(turns), noun))}, the first at turn {turns[0]}."
        for turns, noun, sentence in (
            (rebuilt, "prompt", "Rebuilt {} from other spans of the trace"),
            (partial, "prompt", "The trace holds only part of {}"),
            (silent, "call", "The trace holds no reply to {}"),
        )
        if turns
    ]
    if unseen := sum(run.order[0] > calls[-1].order[0] for run in tool_runs):
        notes.append(f"Left out {counted(unseen, 'tool result')} that no model call followed.")
    return notes


def _mended(session: Session) -> Session:
    """JSON within a string can hide half a character from the repair of the file as a whole."""
    blocks, turns = tuple(map(_whole, session.blocks)), tuple(map(_whole, session.turns))
    mended = replace(_whole(session), blocks=blocks, turns=turns)
    if mended == session:
        return session
    return replace(mended, notes=(*session.notes, "Repaired half a character with U+FFFD."))


def _whole(item: _Item) -> _Item:
    held = ((name, getattr(item, name)) for name in item.__dataclass_fields__)
    texts = {name: value for name, value in held if type(value) is str and not value.isascii()}
    mended: dict[str, Any] = {
        k: new for k, v in texts.items() if (new := without_surrogates(v)) != v
    }
    return replace(item, **mended) if mended else item
