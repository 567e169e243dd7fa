"""Reading conversations again and again as their spans arrive, without starting over each time."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace

from ctxreplay.model import Session
from ctxreplay.readers.traces import assembly, openinference, otel
from ctxreplay.readers.traces.call_tree import TraceNode
from ctxreplay.readers.traces.joining import history_of
from ctxreplay.readers.traces.payloads import refusing_deep_json
from ctxreplay.readers.traces.span import Span, once_each
from ctxreplay.wire.message import Message

_MOST_BYTES = 100_000_000
_NODE_BYTES, _MESSAGE_BYTES = 2000, 1000
"""Roughly, besides the text, and with the blocks and checkpoints that are made of them."""
Load = Callable[[Collection[bytes]], Mapping[bytes, Span]]


@dataclass(frozen=True, eq=False)
class _ReadSpan:
    """A span's node, which nothing may change, and the hashes of the parts that it was made of."""

    hashes: tuple[bytes, ...]
    node: TraceNode
    is_inferred: bool
    size: int


@dataclass
class _Remembered:
    spans: list[_ReadSpan] = field(default_factory=list)
    checkpoints: assembly.Checkpoints = field(default_factory=list)
    size: int = 0


@dataclass(frozen=True)
class Assembled:
    """What some spans amount to."""

    sessions: list[Session]
    ids: dict[str, str]
    """For each trace, its conversation."""
    silent_calls: set[tuple[str, str]]
    """The model calls of traces in which none has a message, by their trace's id and their own."""


class ArrivingSpans:
    """Gives what `read_spans` gives. It remembers the latest conversations, for any thread."""

    def __init__(self) -> None:
        self._known: OrderedDict[str, _Remembered] = OrderedDict()
        self._lock, self._size = threading.Lock(), 0

    def forget(self) -> None:
        with self._lock:
            self._known.clear()
            self._size = 0

    @refusing_deep_json()
    def read(self, hashes: Sequence[bytes], formerly: Collection[str], load: Load) -> Assembled:
        """`hashes` are in order of arrival, and `formerly` names the conversations they were in."""
        with self._lock:
            before = {id: self._known[id] for id in formerly if id in self._known}
        spans = _read(hashes, [one for held in before.values() for one in held.spans], load)
        nodes = [_copied(one.node) for one in spans]
        ids = assembly.session_ids(nodes)
        after = {id: _Remembered() for id in ids.values()}
        for one in spans:
            after[ids[one.node.trace_id]].spans.append(one)
        for id in after.keys() & before.keys():
            after[id].checkpoints += before[id].checkpoints
        calls = [node for node in nodes if node.role == "model"]
        heard = {call.trace_id for call in calls if otel.has_messages(call)}
        silent = {(call.trace_id, call.id) for call in calls if call.trace_id not in heard}
        made = assembly.sessions(nodes, ids, {id: held.checkpoints for id, held in after.items()})
        inferred = {ids[one.node.trace_id] for one in spans if one.is_inferred}
        self._remember(after, formerly)
        return Assembled(otel.with_formats(made, inferred), ids, silent)

    def _remember(self, read: dict[str, _Remembered], formerly: Collection[str]) -> None:
        with self._lock:
            for id in {*formerly, *read}.intersection(self._known):
                self._size -= self._known.pop(id).size
            for id, held in read.items():
                held.size = sum(one.size for one in held.spans)
                self._known[id], self._size = held, self._size + held.size
            while self._size > _MOST_BYTES:
                self._size -= self._known.popitem(last=False)[1].size


def _read(hashes: Sequence[bytes], known: list[_ReadSpan], load: Load) -> list[_ReadSpan]:
    """A span that has gained a part is read again, whole."""
    wanted = set(hashes)
    kept = {(one.node.trace_id, one.node.id): one for one in known if wanted.issuperset(one.hashes)}
    loaded = dict(load(wanted.difference(*(one.hashes for one in kept.values()))))
    grown = [kept.pop(key) for key in {(s.trace_id, s.id) for s in loaded.values()} & kept.keys()]
    loaded |= load([hash for one in grown for hash in one.hashes])
    parts: dict[tuple[str, str], list[bytes]] = defaultdict(list)
    for hash in filter(loaded.__contains__, hashes):
        parts[loaded[hash].trace_id, loaded[hash].id].append(hash)
    latest = next((one.node for one in reversed(kept.values()) if one.node.prompt), None)
    for key, own in parts.items():
        (span,) = once_each(map(loaded.pop, own))
        node = otel.read_node(span)
        size = _share_history(node, latest) if node.role == "model" else _size(node.prompt)
        if not (node.conversation or node.process_conversation):
            known_keys = {key: key for key in (latest and latest.said) or ()}
            node.said = [known_keys.get(key, key) for key in history_of(node)]
        kept[key] = _ReadSpan(
            tuple(own), node, openinference.speaks(span), size + _size([node.reply]) + _NODE_BYTES
        )
        latest = node if node.prompt else latest
    return list(kept.values())


def _share_history(call: TraceNode, earlier: TraceNode | None) -> int:
    """Takes the messages that it repeats from an earlier call. Returns the size of the others."""
    if not call.prompt:
        return 0
    held = {tuple(message.parts): message for message in (earlier.prompt if earlier else ())}
    call.prompt_source, new = call.prompt[0].source, []
    for i, message in enumerate(call.prompt):
        if message.source == call.prompt_source:
            message.source = ""
        if (same := held.get(tuple(message.parts))) and same == message:
            call.prompt[i] = same
        else:
            new.append(message)
    is_retooled = not earlier or earlier.tools != call.tools
    call.tools = call.tools if is_retooled or not earlier else earlier.tools
    return _size([*new, Message("", call.tools * is_retooled)]) + 40 * len(call.prompt)


def _size(messages: list[Message]) -> int:
    parts = (part for message in messages for part in message.parts)
    return sum(len(part.text) + len(part.data or "") + _MESSAGE_BYTES for part in parts)


def _copied(node: TraceNode) -> TraceNode:
    return replace(node, reply=copy(node.reply), notes=list(node.notes))
