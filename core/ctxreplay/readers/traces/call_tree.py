"""The tree that every trace format is read into."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from ctxreplay.model import Kind, Origin
from ctxreplay.text.json_values import Object
from ctxreplay.wire.message import Message, Part

Role = Literal["model", "tool", "agent", "other"]
_NEVER = datetime.min.replace(tzinfo=UTC)
_MAX_DEPTH = 500


@dataclass(slots=True, eq=False)
class TraceNode:
    """One span or run: a model call, a tool run, an agent or something else."""

    trace_id: str
    id: str
    parent_id: str | None
    role: Role
    name: str
    start: datetime | None
    end: datetime | None
    conversation: str | None = None
    process_conversation: str | None = None
    """What its process calls the session. It counts if no node of the trace names another."""
    user_id: str | None = None
    tags: tuple[str, ...] = ()
    agent: str | None = None
    prompt: list[Message] = field(default_factory=list)
    """As much as is recorded."""
    prompt_source: str = ""
    """The place of those of its messages that have none, as other calls share them."""
    tools: list[Part] = field(default_factory=list)
    reply: Message = field(default_factory=lambda: Message("assistant"))
    """What the model wrote, or what a tool returned."""
    follows: str | None = None
    """The id of the response whose history the provider put before this prompt."""
    origin: Origin = Origin.RECORDED
    incomplete: bool = False
    is_compacted: bool = False
    request: Object = field(default_factory=dict)
    """Those fields of its request body that tell the provider how to edit the prompt."""
    cache_seconds: int | None = None
    """The lifetime that its request asked for."""
    notes: list[str] = field(default_factory=list)
    said: list[tuple[Kind, str]] | None = None
    """Its history's content, once `joining` has worked that out."""

    @property
    def order(self) -> tuple[datetime, datetime, str]:
        """The same in whatever order nodes arrive. Without times, longer histories come later."""
        return self.start or _NEVER, self.end or _NEVER, f"{len(self.prompt):09}{self.id}"


class CallTree:
    """The nodes of one conversation in time order, with their ancestry."""

    def __init__(self, nodes: list[TraceNode]) -> None:
        self.nodes = sorted(nodes, key=lambda node: node.order)
        self._by_id = {(node.trace_id, node.id): node for node in nodes}

    def above(self, node: TraceNode) -> Iterator[TraceNode]:
        """Its ancestors, nearest first, as far as a missing parent or a cycle."""
        seen = {node}
        while len(seen) < _MAX_DEPTH:
            parent = self._by_id.get((node.trace_id, node.parent_id or ""))
            if parent is None or parent in seen:
                return
            seen.add(node := parent)
            yield node

    def owner(self, node: TraceNode) -> TraceNode | None:
        """The nearest ancestor that is a model call, a tool run or an agent."""
        return next((above for above in self.above(node) if above.role != "other"), None)
