"""The rows of a Claude Code log form trees. This finds the live branch of each, in order."""

from collections import defaultdict
from dataclasses import dataclass, field

from ctxreplay.text.json_values import Object, as_name, dig, first, objects
from ctxreplay.text.phrases import counted


@dataclass(eq=False)
class Row:
    place: str
    raw: Object
    parent: "Row | None" = field(default=None, repr=False)

    @property
    def is_message(self) -> bool:
        return self.raw.get("type") in ("user", "assistant")

    @property
    def response_id(self) -> str | None:
        is_reply = self.raw.get("type") == "assistant"
        return as_name(dig(self.raw, "message", "id")) if is_reply else None

    def part_ids(self, part_type: str, key: str) -> list[str]:
        parts = objects(dig(self.raw, "message", "content"))
        return [str(part.get(key)) for part in parts if part.get("type") == part_type]


@dataclass
class Branch:
    rows: list[Row]
    notes: list[str]


def live_branches(raw_rows: list[tuple[str, Object]]) -> list[Branch]:
    rows: dict[str, Row] = {}
    for place, raw in raw_rows:
        if uuid := as_name(raw.get("uuid")):
            rows.setdefault(uuid, Row(place, raw))  # a resumed session repeats rows
    repairs = _link(rows)
    trees: dict[Row, list[Row]] = defaultdict(list)
    roots: dict[Row, Row] = {}
    for row in rows.values():
        trees[_root(row, roots, repairs)].append(row)
    branches = []
    for tree in trees.values():
        if any(row.is_message for row in tree):
            live = _live(tree)
            notes = [repairs[row] for row in tree if row in repairs]
            if rewound := sum(row.is_message for row in set(tree) - set(live)):
                notes.append(f"Left out {counted(rewound, 'row')} of rewound or retried branches.")
            branches.append(Branch(live, notes))
    return branches


def _link(rows: dict[str, Row]) -> dict[Row, str]:
    """Sets each row's parent. One whose parent is missing follows the row before it."""
    repairs = {}
    latest: dict[tuple[str, ...], Row] = {}
    for row in rows.values():
        window = tuple(str(row.raw.get(key)) for key in ("sessionId", "agentId", "isSidechain"))
        parent = as_name(first(row.raw, "parentUuid", "logicalParentUuid"))
        is_boundary = row.raw.get("subtype") == "compact_boundary"
        row.parent = rows.get(parent or "")
        if row.parent is None and (parent or is_boundary) and window in latest:
            row.parent = latest[window]
            if not is_boundary:
                repairs[row] = f"The parent of {row.place} is missing; it follows the row before."
        latest[window] = row
    return repairs


def _root(row: Row, roots: dict[Row, Row], repairs: dict[Row, str]) -> Row:
    path: dict[Row, None] = {}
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


def _live(tree: list[Row]) -> list[Row]:
    """The chain up from the last message, with the rows that parallel calls put beside it."""
    chain: list[Row] = []
    at: Row | None = next(row for row in reversed(tree) if row.is_message)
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


def _is_aside(row: Row) -> bool:
    return not row.is_message or bool(row.raw.get("isMeta"))
