"""Claude Code session files. They hold neither the system prompt nor the tool definitions."""

import re
from collections.abc import Iterator
from itertools import groupby

from ctxreplay.model import Compaction, Kind, Session
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.claude_tree import Branch, Row, live_branches
from ctxreplay.readers.logfile import LogFile
from ctxreplay.readers.reader import Reader
from ctxreplay.text.json_values import (
    Object,
    as_count,
    as_name,
    as_object,
    as_text,
    as_time,
    dig,
    first,
)
from ctxreplay.text.phrases import counted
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


def _matches(log: LogFile) -> bool:
    return any(
        row.get("type") in ("user", "assistant") and "uuid" in row and "message" in row
        for _, row in log.rows
    )


def _read(log: LogFile) -> Iterator[Session]:
    titles = (first(row, "customTitle", "aiTitle", "summary") for _, row in reversed(log.rows))
    title = next((title for title in titles if isinstance(title, str)), "")
    for branch in live_branches(log.rows):
        yield _session(branch, title)


def _session(branch: Branch, title: str) -> Session:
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


def _message(rows: list[Row]) -> Message | None:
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


def _reply(rows: list[Row]) -> Message:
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
