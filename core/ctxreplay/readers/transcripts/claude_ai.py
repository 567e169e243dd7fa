"""Reader for Claude.ai's data export."""

import re
from collections.abc import Iterator
from itertools import groupby

from ctxreplay.model import Kind, Session
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.readers.transcripts import json_shapes
from ctxreplay.readers.transcripts.dialogue import attachment
from ctxreplay.readers.transcripts.json_shapes import live_branch
from ctxreplay.text.json_values import Object, as_list, as_name, as_text, dig, objects
from ctxreplay.text.phrases import counted
from ctxreplay.text.times import as_time
from ctxreplay.wire.message import Message, Part
from ctxreplay.wire.parts import read_parts, read_role

_THINKING = re.compile(r"<antThinking>((?:(?!<antThinking>).)*?)</antThinking>", re.DOTALL)
_NOT_PROMPT = ("token_budget", "flag")
_Placed = tuple[int, Object]


def _is_conversation(row: Object) -> bool:
    held = row.get("chat_messages")
    senders = (message.get("sender") for message in objects(held))
    return (held == [] and "uuid" in row) or any(s in ("human", "assistant") for s in senders)


def _read(log: LogFile) -> Iterator[Session]:
    blank = []
    for place, row in json_shapes.conversations(log, _is_conversation):
        builder, empty = SessionBuilder(), []
        for i, raw in _in_order(row, builder.notes):
            messages = _messages(raw, json_shapes.inside(place, f"chat_messages[{i}]"))
            builder.say_all(messages)
            empty += [] if messages else [f"chat_messages[{i}]"]
        if not any(block.kind is not Kind.MEDIA for block in builder.blocks):
            blank.append(place)
            continue
        if empty:
            builder.notes.append(f"Skipped {', '.join(empty)}: the message has no text.")
        yield builder.build(
            as_name(row.get("uuid")),
            as_name(row.get("model")),
            title=as_name(row.get("name")) or "",
            user_id=as_name(dig(row, "account", "uuid")),
        )
    log.skipped(blank, "the conversation has no text")


def _in_order(row: Object, notes: list[str]) -> list[_Placed]:
    listed = [(i, m if isinstance(m, dict) else {}) for i, m in enumerate(row["chat_messages"])]
    by_id = {as_name(raw.get("uuid")) or str(i): (i, raw) for i, raw in listed}
    parents = {id: as_name(raw.get("parent_message_uuid")) for id, (_, raw) in by_id.items()}
    if all(parents.values()) and any(parent in by_id for parent in parents.values()):
        times = {id: as_time(raw.get("created_at")) for id, (_, raw) in by_id.items()}
        branch = live_branch(parents, times, as_name(row.get("current_leaf_message_uuid")))
        if rest := len(listed) - len(branch):
            notes.append(f"Left out {counted(rest, 'message')} of edited or retried branches.")
        return [by_id[id] for id in branch]
    written = {i: time for i, raw in listed if (time := as_time(raw.get("created_at")))}
    if len(written) < len(listed):
        return listed
    ordered: list[_Placed] = []
    listed.sort(key=lambda item: written[item[0]])
    for _, group in groupby(listed, key=lambda item: written[item[0]]):
        tied = list(group)
        if len(tied) == 2:  # a question and its answer can share their time
            tied.sort(key=lambda item: item[1].get("sender") != "human")
        ordered += tied
    return ordered


def _messages(raw: Object, place: str) -> list[Message]:
    """One reply holds its tool results too; what follows a result took another call."""
    role = read_role(raw.get("sender"))
    kind = {"user": Kind.USER, "assistant": Kind.ASSISTANT}.get(role, Kind.UNKNOWN)
    blocks = [b for b in as_list(raw.get("content")) if dig(b, "type") not in _NOT_PROMPT]
    read = [(_is_result(block), _said(read_parts([block], kind))) for block in blocks]
    if not any(parts for _, parts in read):
        read = [(False, _said([Part(kind, as_text(raw.get("text")))]))]
    read.append((False, _attached(raw)))
    time = as_time(raw.get("created_at"))
    return [
        Message("tool" if is_result else role, [p for _, ps in run for p in ps], time, source=place)
        for is_result, run in groupby((item for item in read if item[1]), key=lambda item: item[0])
    ]


def _is_result(block: object) -> bool:
    return bool(dig(block, "type") == "tool_result")


def _said(parts: list[Part]) -> list[Part]:
    """Without blank text, and with inline thinking split off."""
    said = []
    for part in parts:
        if part.kind is Kind.ASSISTANT and len(pieces := _THINKING.split(part.text)) > 1:
            kinds = (Kind.ASSISTANT, Kind.REASONING)
            said += [Part(kinds[i % 2], p.strip()) for i, p in enumerate(pieces) if p.strip()]
        elif part.text.strip() or part.kind in (Kind.TOOL_CALL, Kind.TOOL_RESULT):
            said.append(part)
    return said


def _attached(raw: Object) -> list[Part]:
    texts = [f for f in objects(raw.get("attachments")) if as_name(f.get("extracted_content"))]
    names = [file.get("file_name") for file in texts]
    files = objects(raw.get("attachments")) + objects(raw.get("files") or raw.get("files_v2"))
    return [
        *(Part(Kind.DOCUMENT, as_text(file["extracted_content"])) for file in texts),
        *(attachment(f.get("file_name")) for f in files if f.get("file_name") not in names),
    ]


READER = Reader("claude-ai-export", lambda log: json_shapes.holds(log, _is_conversation), _read)
