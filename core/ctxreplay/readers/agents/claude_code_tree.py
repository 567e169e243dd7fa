"""Finding the live branch in a Claude Code file, whose rows are a tree linked by `parentUuid`."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import cached_property

from ctxreplay.text.json_values import Object, as_name, dig, first, objects
from ctxreplay.text.phrases import counted

_STARTS_LATE = (
    "The file starts in mid-conversation, so the unlogged band may hold earlier messages."
)


@dataclass(eq=False)
class TreeRow:
    """One line of the file, with the row that it follows."""

    place: str
    raw: Object
    parent: "TreeRow | None" = field(default=None, repr=False)
    queued: list["TreeRow"] = field(default_factory=list, repr=False)
    """What was typed while it was the latest row. Such rows may have no id, and so no parent."""

    @property
    def is_message(self) -> bool:
        return self.raw.get("type") in ("user", "assistant")

    @property
    def is_boundary(self) -> bool:
        return self.raw.get("subtype") == "compact_boundary"

    @cached_property
    def response_id(self) -> str | None:
        is_reply = self.raw.get("type") == "assistant"
        return as_name(dig(self.raw, "message", "id")) if is_reply else None

    def part_ids(self, part_type: str, key: str) -> list[str]:
        parts = objects(dig(self.raw, "message", "content"))
        return [str(part.get(key)) for part in parts if part.get("type") == part_type]


@dataclass
class Branch:
    """The rows that one agent's prompts were made of, in order."""

    rows: list[TreeRow]
    rewound: list[TreeRow]
    """The messages of branches that were given up."""
    notes: list[str]


def live_branches(raw_rows: list[tuple[str, Object]]) -> list[Branch]:
    """One for the main agent, and one for each sub-agent in the file."""
    rows = _distinct(raw_rows)
    repairs = _link(rows)
    trees: dict[TreeRow, list[TreeRow]] = defaultdict(list)
    roots: dict[TreeRow, TreeRow] = {}
    for row in rows.values():
        trees[_root(row, roots, repairs)].append(row)
    branches = []
    for tree in trees.values():
        if any(row.is_message for row in tree):
            live = _live(tree)
            notes = [repairs[row] for row in tree if row in repairs]
            if first(live[0].raw, "parentUuid", "logicalParentUuid") and live[0] not in repairs:
                notes.append(_STARTS_LATE)
            kept = set(live)
            if rewound := [row for row in tree if row.is_message and row not in kept]:
                notes.append(
                    f"Left out {counted(len(rewound), 'row')} of rewound or retried branches."
                )
            branches.append(Branch(_with_queued(live, tree), rewound, notes))
    return branches


def _distinct(raw_rows: list[tuple[str, Object]]) -> dict[str, TreeRow]:
    """Each row once: resuming and compacting append earlier rows again."""
    rows: dict[str, TreeRow] = {}
    queue = _Queue(raw_rows)
    latest, compacted, repeated, numbers = None, 0, set[str](), dict[str | None, int]()
    for place, raw in raw_rows:
        uuid = as_name(raw.get("uuid"))
        if not uuid:
            if latest and (attachment := queue.delivered(raw)):
                latest.queued.append(TreeRow(place, raw | {"attachment": attachment}))
        elif uuid in rows:
            repeated.add(uuid)
        else:
            link = "logicalParentUuid" if raw.get("logicalParentUuid") else "parentUuid"
            if (
                latest
                and (linked := as_name(raw.get(link))) in repeated
                and numbers[linked] < compacted
            ):
                raw = raw | {link: latest.raw["uuid"]}  # it goes on from the end, not from there
            numbers[uuid] = len(rows)
            latest = rows[uuid] = TreeRow(place, raw)
            if latest.is_boundary:
                compacted = numbers[uuid]
            repeated.clear()
    return rows


class _Queue:
    """Messages typed during a tool call. Some versions log them only as they pass the queue."""

    def __init__(self, raw_rows: list[tuple[str, Object]]) -> None:
        self._waiting: deque[object] = deque()
        self._is_only_record = not any(_is_queued(raw) for _, raw in raw_rows)

    def delivered(self, raw: Object) -> Object | None:
        """The attachment that this row hands to the model, if any."""
        if _is_queued(raw):
            return dict(raw["attachment"])
        operation = raw.get("operation") if raw.get("type") == "queue-operation" else None
        if operation == "enqueue":
            self._waiting.append(raw.get("content"))
        elif operation == "popAll":  # taken back to be edited
            self._waiting.clear()
        elif operation in ("dequeue", "remove") and self._waiting:
            typed = self._waiting.popleft()  # one that is dequeued becomes a row of its own
            if operation == "remove" and typed and self._is_only_record:
                return {"type": "queued_command", "prompt": typed}
        return None


def _is_queued(raw: Object) -> bool:
    return bool(dig(raw, "attachment", "type") == "queued_command")


def _with_queued(live: list[TreeRow], tree: list[TreeRow]) -> list[TreeRow]:
    """What was typed comes before the next reply, also if the row before it is off the branch."""
    kept = set(live)
    ahead: dict[TreeRow | None, list[TreeRow]] = defaultdict(list)
    waiting: list[TreeRow] = []
    answered: set[str] = set()
    for row in tree:
        if row.response_id and row.response_id not in answered:
            answered.add(row.response_id)
            ahead[row], waiting = waiting if row in kept else [], []
        waiting += row.queued
    return [*(one for row in live for one in (*ahead.get(row, ()), row)), *waiting]


def _link(rows: dict[str, TreeRow]) -> dict[TreeRow, str]:
    """Sets each row's parent. One whose parent is missing follows the row before it."""
    repairs = {}
    latest: dict[tuple[str, ...], TreeRow] = {}
    for row in rows.values():
        window = tuple(str(row.raw.get(key)) for key in ("sessionId", "agentId", "isSidechain"))
        parent = as_name(first(row.raw, "parentUuid", "logicalParentUuid"))
        row.parent = rows.get(parent or "")
        if row.parent is None and (parent or row.is_boundary) and window in latest:
            row.parent = latest[window]
            if not row.is_boundary:
                repairs[row] = f"The parent of {row.place} is missing; it follows the row before."
        latest[window] = row
    return repairs


def _root(row: TreeRow, roots: dict[TreeRow, TreeRow], repairs: dict[TreeRow, str]) -> TreeRow:
    path: dict[TreeRow, None] = {}
    while row not in roots and row.parent:
        if row in path:
            # Rows are met in file order, so this is the first of the cycle or its entrance.
            repairs[row] = f"The parents of {row.place} form a cycle, which was cut there."
            row.parent = None
            break
        path[row] = None
        row = row.parent
    root = roots.get(row, row)
    roots |= dict.fromkeys([*path, row], root)
    return root


def _live(tree: list[TreeRow]) -> list[TreeRow]:
    """The chain up from the last message, with the rows that parallel calls put beside it."""
    chain: list[TreeRow] = []
    at: TreeRow | None = next(row for row in reversed(tree) if row.is_message)
    while at:
        chain.append(at)
        at = at.parent
    order = {row: float(i) for i, row in enumerate(reversed(chain))}
    responses = {row.response_id: order[row] for row in chain if row.response_id}
    calls: dict[str, float] = {}
    off_chain = {row for row in tree if row not in order}
    for row in tree:
        answered = [calls[id] for id in row.part_ids("tool_result", "tool_use_id") if id in calls]
        if row.response_id in responses:
            order[row] = responses[row.response_id or ""]
            calls |= dict.fromkeys(row.part_ids("tool_use", "id"), order[row])
        elif answered:
            order[row] = answered[0] + 0.25
        elif row.parent in off_chain and row.parent in order and _is_aside(row):
            order[row] = int(order[row.parent]) + 0.5
    return sorted((row for row in tree if row in order), key=order.__getitem__)


def _is_aside(row: TreeRow) -> bool:
    return not row.is_message or bool(row.raw.get("isMeta"))
