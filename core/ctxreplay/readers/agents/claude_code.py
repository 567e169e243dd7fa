"""Reader for Claude Code session files, which lack the system prompt and tool definitions."""

import re
from collections.abc import Iterator
from itertools import groupby

from ctxreplay.model import Block, Compaction, InputError, Kind, Session, SideCall
from ctxreplay.readers.agents.claude_code_tree import Branch, TreeRow, live_branches
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import (
    Object,
    as_count,
    as_list,
    as_name,
    as_object,
    as_text,
    dig,
    first,
)
from ctxreplay.text.phrases import counted
from ctxreplay.text.times import as_time
from ctxreplay.wire.context_edits import NO_EDITS
from ctxreplay.wire.message import Message, Part
from ctxreplay.wire.parts import read_message, read_parts

_NAME, NO_MODEL = "Claude Code", "<synthetic>"
_CLEARED = "[Old tool result content cleared]"
_HARNESS_TEXT = re.compile(
    r"\s*(<(local-command-|bash-|ide_|(task|agent)-notification)|\[Request interrupted by user)"
    r"|\s*<command-(?!.*<command-args>\s*[^<\s])",  # a slash command with no words of the user's
    re.DOTALL,
)
_REJECTION = re.compile(
    r"(The user doesn't want to proceed.*?(?:the user said|reason for the rejection):)\s*(.+)",
    re.DOTALL,
)
_ATTACHED_FIELDS = ("filename", "content", "snippet", "addedLines", "addedBlocks", "skills")
_UNSENT_ATTACHMENTS = ("hook_system_message", "hook_progress")


def _matches(log: LogFile) -> bool:
    return any(
        row.get("type") in ("user", "assistant") and "uuid" in row and "message" in row
        for _, row in log.rows
    )


def _read(log: LogFile) -> Iterator[Session]:
    if sum("message" in row for _, row in log.rows) > 1 and not any(
        "parentUuid" in row for _, row in log.rows
    ):
        raise InputError("it is like a Claude Code session, but no row has a `parentUuid`")
    titles = (first(row, "customTitle", "aiTitle", "summary") for _, row in reversed(log.rows))
    title = next((title for title in titles if isinstance(title, str)), "")
    for branch in live_branches(log.rows):
        yield read_branch(branch, title)


def read_branch(branch: Branch, title: str = "") -> Session:
    builder = SessionBuilder()
    builder.notes += branch.notes
    blocks_of: dict[str, range] = {}
    tail: list[int] = []
    invented = 0
    for rows in _messages(branch.rows):
        raw, start = rows[0].raw, len(builder.blocks)
        if rows[0].is_boundary:
            mark = as_object(raw.get("compactMetadata"))
            trigger, before = as_name(mark.get("trigger")), as_count(mark.get("preTokens"))
            held = builder.held()
            builder.compact(Compaction(trigger, before, _NAME))
            tail = _preserved(mark, blocks_of, held, builder.blocks)
        elif raw.get("subtype") == "microcompact_boundary":
            _clear(builder, as_object(raw.get("microcompactMetadata")), blocks_of)
        elif dig(raw, "message", "model") == NO_MODEL:
            invented += 1
        elif message := _message(rows):
            if tail and not raw.get("isCompactSummary"):
                builder.keep(tail)
                tail = []
            builder.say(message)
        elif dig(raw, "message", "content"):
            builder.notes.append(f"Skipped {rows[0].place}: its type is not user or assistant.")
        blocks_of |= {str(row.raw.get("uuid")): range(start, len(builder.blocks)) for row in rows}
    if invented:
        builder.notes.append(f"Left out {counted(invented, 'reply', 'replies')} no model wrote.")
    last_row = next(row.raw for row in reversed(branch.rows) if row.is_message)
    paid = _rewound_calls(branch.rewound)
    session_id = as_name(last_row.get("sessionId"))
    if not last_row.get("isSidechain"):
        origins = (
            as_name(dig(row.raw, "forkedFrom", "sessionId")) for row in reversed(branch.rows)
        )
        origin = next((id for id in origins if id and id != session_id), None)
        if origin:
            builder.notes.append(f"A fork of {origin}. The turns copied from it have its bills.")
        return builder.build(session_id, title=title, parent=origin, side_calls=paid)
    agent = as_name(last_row.get("agentId")) or str(branch.rows[0].raw["uuid"])[:8]
    return builder.build(f"{session_id}.{agent}", parent=session_id, side_calls=paid)


def _messages(rows: list[TreeRow]) -> list[list[TreeRow]]:
    return [list(group) for _, group in groupby(rows, key=lambda row: row.response_id or row)]


def _preserved(
    mark: Object, blocks_of: dict[str, range], held: list[int], blocks: list[Block]
) -> list[int]:
    """What a compaction kept, in the form that it last had. The list supersedes the segment."""
    if "preservedMessages" in mark:
        uuids = as_list(dig(mark, "preservedMessages", "uuids"))
        kept = [at for uuid in uuids for at in blocks_of.get(str(uuid), ())]
    else:
        ends = (str(dig(mark, "preservedSegment", key)) for key in ("headUuid", "tailUuid"))
        head, last = map(blocks_of.get, ends)
        kept = [] if head is None or last is None else list(range(head.start, last.stop))
    now = {at if blocks[at].rewrites is None else blocks[at].rewrites: at for at in held}
    return [now[at] for at in dict.fromkeys(kept) if at in now]


def _clear(builder: SessionBuilder, mark: Object, blocks_of: dict[str, range]) -> None:
    """A micro-compaction leaves a placeholder for each result, and nothing of attachments."""
    calls = set(map(str, as_list(mark.get("compactedToolIds"))))
    uuids = as_list(mark.get("clearedAttachmentUUIDs"))
    attached = {at for uuid in uuids for at in blocks_of.get(str(uuid), ())}
    for at in builder.held():
        block = builder.blocks[at]
        is_output = block.call_id in calls and block.kind is not Kind.TOOL_CALL
        if (is_output or at in attached) and block.rewrites is None:
            if block.kind is Kind.TOOL_RESULT:
                builder.shorten(at, _CLEARED)
            builder.clear([at], f"{_NAME} cleared it, in a micro-compaction")


def _rewound_calls(rewound: list[TreeRow]) -> tuple[SideCall, ...]:
    responses: dict[str, list[TreeRow]] = {}
    for row in rewound:
        if row.response_id and dig(row.raw, "message", "model") != NO_MODEL:
            responses.setdefault(row.response_id, []).append(row)
    replies = filter(None, map(_message, responses.values()))
    return tuple(
        SideCall("rewound", one.usage, one.model, one.time) for one in replies if one.usage
    )


def _message(rows: list[TreeRow]) -> Message | None:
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


def _reply(rows: list[TreeRow]) -> Message:
    """One response is written as a row per block, each with the usage so far."""
    pieces = [
        read_message(as_object(row.raw.get("message")) | {"role": "assistant"}, row.place)
        for row in rows
    ]
    reply = pieces[0]
    reply.parts = list(dict.fromkeys(part for piece in pieces for part in piece.parts))
    billed = (piece.usage for piece in pieces if piece.usage)
    reply.usage = max(
        billed, key=lambda u: (len(u.passes), u.output_tokens, u.prompt_tokens), default=None
    )
    reply.edits = max((piece.edits for piece in pieces), key=lambda edits: edits is not NO_EDITS)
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
