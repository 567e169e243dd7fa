"""Joining the traces of one conversation by their content, where they carry no id."""

from collections import defaultdict
from dataclasses import dataclass

from ctxreplay.model import FIXED_KINDS, Kind
from ctxreplay.readers.call_alignment import common_start
from ctxreplay.readers.traces.call_tree import TraceNode
from ctxreplay.readers.traces.gaps import content_key
from ctxreplay.wire.message import Message

_CANDIDATES = 100
_WRITTEN = (Kind.ASSISTANT, Kind.TOOL_CALL)
_Said = list[tuple[Kind, str]]


@dataclass
class _Ending:
    """A call, which a later trace may go on from."""

    trace: str
    said: _Said
    is_taken: bool = False


def first_traces(nodes: list[TraceNode]) -> dict[str, str]:
    """For each trace that goes on from another, the first trace of its conversation.

    Its history must end with that one's reply, and with what came before that reply, or else it
    must name that response. Traces of different users are never joined.
    """
    users = {node.trace_id: node.user_id for node in nodes if node.user_id}
    endings: dict[object, list[_Ending]] = defaultdict(list)
    firsts: dict[str, str] = {}
    for call in sorted((node for node in nodes if node.role == "model"), key=lambda n: n.order):
        trace, history = call.trace_id, history_of(call)
        replies = (n for n in range(len(history), 0, -1) if history[n - 1][0] in _WRITTEN)
        told = history[: next(replies, 0)]
        if trace not in firsts and (key := call.follows or (told and told[-1])):
            others = (one for one in endings[key][: -_CANDIDATES - 1 : -1] if one.trace != trace)
            own = [one for one in others if users.get(one.trace) == users.get(trace)]
            best = max(
                own, key=lambda one: (_overlap(one.said, told), not one.is_taken), default=None
            )
            if best and (call.follows or _is_enough(best.said, told)):
                best.is_taken, firsts[trace] = True, firsts.get(best.trace, best.trace)
        if reply := _said([call.reply]):
            ending = _Ending(trace, history + reply)
            endings[reply[-1]].append(ending)
            endings[call.reply.response_id].append(ending)
    # A trace may have been continued before a later call of its own joined it to another.
    for trace in firsts:
        seen = {trace}
        while firsts[trace] in firsts and firsts[trace] not in seen:
            seen.add(firsts[trace])
            firsts[trace] = firsts[firsts[trace]]
    return firsts


def history_of(call: TraceNode) -> _Said:
    if call.said is None:
        call.said = _said(call.prompt)
    return call.said


def _said(messages: list[Message]) -> _Said:
    parts = (part for message in messages for part in message.parts if part.text.strip())
    return [content_key(part) for part in parts if part.kind not in (*FIXED_KINDS, Kind.REASONING)]


def _overlap(one: _Said, other: _Said) -> int:
    return common_start(reversed(one), reversed(other))


def _is_enough(earlier: _Said, told: _Said) -> bool:
    """Strangers often end alike, as in "Thanks" and "You are welcome", so most must be shared."""
    shared = set(told).intersection(earlier)
    return len(shared) >= 2 and 2 * len(shared) > len(set(told))
