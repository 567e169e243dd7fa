"""Reader for Claude Code session files, which lack the system prompt and tool definitions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from ctxreplay.model import Compaction, Kind, Session
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import (
    Object,
    as_count,
    as_name,
    as_object,
    as_text,
    dig,
    first,
    objects,
)
from ctxreplay.text.phrases import counted
from ctxreplay.text.times import as_time
from ctxreplay.wire.message import Message, Part
from ctxreplay.wire.parts import read_message, read_parts

_HARNESS_TEXT = re.compile(
    r"\s*(<(local-command-|bash-|ide_|task-notification)|\[Request interrupted by user)"
    r"|\s*<command-(?!.*<command-args>\s*[^<\s])",  # a slash command with no words of the user's
    re.DOTALL,
)
_REJECTION = re.compile(
    r"(The user doesn't want to proceed.*?(?:the user said|reason for the rejection):)\s*(.+)",
    re.DOTALL,
)
_ATTACHED_FIELDS = ("filename", "content", "snippet", "addedLines", "addedBlocks", "skills")
_UNSENT_ATTACHMENTS = ("hook_system_message", "hook_progress")


@dataclass(eq=False)
class _Row:
    place: str
    raw: Object
    parent: "_Row | None" = field(default=None, repr=False)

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
class _Branch:
    rows: list[_Row]
    notes: list[str]


def _matches(log: LogFile) -> bool:
    return any(
        row.get("type") in ("user", "assistant") and "uuid" in row and "message" in row
        for _, row in log.rows
    )


def _read(log: LogFile) -> Iterator[Session]:
    titles = (first(row, "customTitle", "aiTitle", "summary") for _, row in reversed(log.rows))
    title = next((title for title in titles if isinstance(title, str)), "")
    for branch in _live_branches(log.rows):
        yield _session(branch, title)


def _session(branch: _Branch, title: str) -> Session:
    builder = SessionBuilder()
    builder.notes += branch.notes
    blocks_from: dict[str, int] = {}
    blocks_to: dict[str, int] = {}
    tail, invented = range(0), 0
    for _, group in groupby(branch.rows, key=lambda row: row.response_id or row):
        rows, start = list(group), len(builder.blocks)
        raw = rows[0].raw
        if raw.get("subtype") == "compact_boundary":
            mark = as_object(raw.get("compactMetadata"))
            builder.compact(
                Compaction(as_name(mark.get("trigger")), as_count(mark.get("preTokens")))
            )
            head, last = (str(dig(mark, "preservedSegment", k)) for k in ("headUuid", "tailUuid"))
            tail = range(blocks_from.get(head, start), blocks_to.get(last, 0))
        elif dig(raw, "message", "model") == "<synthetic>":
            invented += 1
        elif message := _message(rows):
            if tail and not raw.get("isCompactSummary"):
                builder.keep(tail)
                tail = range(0)
            builder.say(message)
        elif dig(raw, "message", "content"):
            builder.notes.append(f"Skipped {rows[0].place}: its type is not user or assistant.")
        for row in rows:
            blocks_from[str(row.raw["uuid"])] = start
            blocks_to[str(row.raw["uuid"])] = len(builder.blocks)
    if invented:
        builder.notes.append(f"Left out {counted(invented, 'reply', 'replies')} no model wrote.")
    last_row = branch.rows[-1].raw
    session_id = as_name(last_row.get("sessionId"))
    if not last_row.get("isSidechain"):
        return builder.build(session_id, title=title)
    agent = as_name(last_row.get("agentId")) or str(branch.rows[0].raw["uuid"])[:8]
    return builder.build(f"{session_id}.{agent}", parent=session_id)


def _message(rows: list[_Row]) -> Message | None:
    raw, place = rows[0].raw, rows[0].place
    if raw.get("type") == "assistant":
        message = _reply(rows)
    elif raw.get("type") == "user":
        message = read_message(as_object(raw.get("message")) | {"role": "user"}, place)
        message.parts = [own for part in message.parts for own in _by_author(part, raw)]
    elif parts := _attached(as_object(raw.get("attachment"))):
        message = Message("user", parts, source=place)
    else:
        return None
    message.time = as_time(raw.get("timestamp"))
    return message


def _reply(rows: list[_Row]) -> Message:
    """One response is written as a row per block, each with the usage so far."""
    pieces = [
        read_message(as_object(row.raw.get("message")) | {"role": "assistant"}, row.place)
        for row in rows
    ]
    reply = pieces[0]
    reply.parts = list(dict.fromkeys(part for piece in pieces for part in piece.parts))
    billed = (piece.usage for piece in pieces if piece.usage)
    reply.usage = max(billed, key=lambda u: (u.output_tokens, u.prompt_tokens), default=None)
    reply.response_id = rows[0].response_id
    return reply


def _by_author(part: Part, row: Object) -> list[Part]:
    """A user row also carries the harness's words, and a rejected call carries the user's."""
    if part.kind is Kind.USER and row.get("isCompactSummary"):
        return [part._replace(kind=Kind.SUMMARY)]
    if part.kind is Kind.USER and (row.get("isMeta") or _HARNESS_TEXT.match(part.text)):
        return [part._replace(kind=Kind.DOCUMENT)]
    if part.kind is Kind.TOOL_RESULT and (rejected := _REJECTION.match(part.text)):
        return [part._replace(text=rejected[1]), Part(Kind.USER, rejected[2])]
    return [part]


def _attached(attachment: Object) -> list[Part]:
    """Attachments feed the prompt in a wording that is not logged; this is their substance."""
    if attachment.get("type") == "queued_command":
        parts = read_parts(attachment.get("prompt"), Kind.USER)
        return [own for part in parts for own in _by_author(part, {})]
    lines: list[str] = []
    for value in filter(None, map(attachment.get, _ATTACHED_FIELDS)):
        value = dig(value, "file", "content") or value
        lines += map(as_text, value if isinstance(value, list) else [value])
    if not lines or attachment.get("type") in _UNSENT_ATTACHMENTS:
        return []
    return [Part(Kind.DOCUMENT, "\n".join(lines), tool=as_name(attachment.get("type")))]


READER = Reader("claude-code", _matches, _read)


def _live_branches(raw_rows: list[tuple[str, Object]]) -> list[_Branch]:
    rows: dict[str, _Row] = {}
    for place, raw in raw_rows:
        if uuid := as_name(raw.get("uuid")):
            rows.setdefault(uuid, _Row(place, raw))  # a resumed session repeats rows
    repairs = _link(rows)
    trees: dict[_Row, list[_Row]] = defaultdict(list)
    roots: dict[_Row, _Row] = {}
    for row in rows.values():
        trees[_root(row, roots, repairs)].append(row)
    branches = []
    for tree in trees.values():
        if any(row.is_message for row in tree):
            live = _live(tree)
            notes = [repairs[row] for row in tree if row in repairs]
            if rewound := sum(row.is_message for row in set(tree) - set(live)):
                notes.append(f"Left out {counted(rewound, 'row')} of rewound or retried branches.")
            branches.append(_Branch(live, notes))
    return branches


def _link(rows: dict[str, _Row]) -> dict[_Row, str]:
    """Sets each row's parent. One whose parent is missing follows the row before it."""
    repairs = {}
    latest: dict[tuple[str, ...], _Row] = {}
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


def _root(row: _Row, roots: dict[_Row, _Row], repairs: dict[_Row, str]) -> _Row:
    path: dict[_Row, None] = {}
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


def _live(tree: list[_Row]) -> list[_Row]:
    """The chain up from the last message, with the rows that parallel calls put beside it."""
    chain: list[_Row] = []
    at: _Row | None = next(row for row in reversed(tree) if row.is_message)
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


def _is_aside(row: _Row) -> bool:
    return not row.is_message or bool(row.raw.get("isMeta"))
