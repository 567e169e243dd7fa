"""Reader for ChatGPT's data export, in which each conversation is a tree with one live branch."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ctxreplay.model import Kind, Session
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.readers.transcripts import json_shapes
from ctxreplay.readers.transcripts.json_shapes import live_branch
from ctxreplay.text.json_values import (
    Object,
    as_count,
    as_list,
    as_name,
    as_object,
    as_text,
    dig,
    first,
    objects,
)
from ctxreplay.text.phrases import counted
from ctxreplay.text.times import as_time
from ctxreplay.wire.attachments import image_part
from ctxreplay.wire.message import Message, Part
from ctxreplay.wire.parts import read_role

_CITATION = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]")
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_CONTEXT = ("user_profile", "user_instructions", "model_set_context", "repo_summary")
_KINDS = {
    "system": Kind.SYSTEM,
    "user": Kind.USER,
    "assistant": Kind.ASSISTANT,
    "tool": Kind.TOOL_RESULT,
}


def _is_conversation(row: Object) -> bool:
    nodes = as_object(row.get("mapping")).values()
    return any(isinstance(dig(node, "message", "author"), dict) for node in nodes)


def _read(log: LogFile) -> Iterator[Session]:
    blank = []
    for place, row in json_shapes.conversations(log, _is_conversation):
        builder = SessionBuilder()
        builder.say_all(_merged(_messages(row, place, builder.notes)))
        if not builder.blocks:
            blank.append(place)
            continue
        model = as_name(row.get("default_model_slug"))
        yield builder.build(
            as_name(first(row, "conversation_id", "id")),
            None if model == "auto" else model,
            title=as_name(row.get("title")) or "",
        )
    log.skipped(blank, "the conversation has no text")


def _messages(row: Object, place: str, notes: list[str]) -> Iterator[Message]:
    nodes = {id: as_object(node) for id, node in row["mapping"].items()}
    written = {id: as_time(dig(node, "message", "create_time")) for id, node in nodes.items()}
    parents = {id: as_name(node.get("parent")) for id, node in nodes.items()}
    branch = live_branch(parents, written, as_name(row.get("current_node")))
    if rest := sum(bool(nodes[id].get("message")) for id in nodes.keys() - set(branch)):
        notes.append(f"Left out {counted(rest, 'message')} of edited or regenerated branches.")
    for id in branch:
        raw = as_object(nodes[id].get("message"))
        message = _message(raw, id)
        if message.parts:
            yield replace(message, time=written[id], source=json_shapes.inside(place, f"node {id}"))


def _message(raw: Object, id: str) -> Message:
    role, content = read_role(dig(raw, "author", "role")), as_object(raw.get("content"))
    shape, recipient = as_text(content.get("content_type")), as_name(raw.get("recipient"))
    if shape.endswith("_editable_context"):  # custom instructions and memory
        text = "\n\n".join(filter(None, (as_name(content.get(key)) for key in _CONTEXT)))
        return Message("system", [Part(Kind.SYSTEM, text)] if text else [])
    text, media = _content(content)
    model = as_name(dig(raw, "metadata", "model_slug"))
    if role == "tool":
        return Message(
            role, [Part(Kind.TOOL_RESULT, text, as_name(dig(raw, "author", "name"))), *media]
        )
    if role == "assistant" and recipient not in (None, "all"):
        return Message(role, [Part(Kind.TOOL_CALL, text, recipient, id)], model=model)
    is_thought = shape in ("thoughts", "reasoning_recap")
    kind = Kind.REASONING if is_thought else _KINDS.get(role, Kind.UNKNOWN)
    return Message(role, [*([Part(kind, text)] if text.strip() else []), *media], model=model)


def _content(content: Object) -> tuple[str, list[Part]]:
    texts = [as_text(first(content, "text", "result", "content"))]
    texts += (as_text(first(one, "content", "summary")) for one in objects(content.get("thoughts")))
    media = []
    for part in as_list(content.get("parts")):
        if not isinstance(part, dict) or "text" in part:
            texts.append(as_text(part["text"] if isinstance(part, dict) else part))
        elif "image" in as_text(part.get("content_type")):
            width, height = as_count(part.get("width")), as_count(part.get("height"))
            media.append(image_part((width, height) if width and height else None))
        else:
            media.append(Part(Kind.MEDIA, "[audio]" if "audio" in as_text(part) else "[file]"))
    return _CITATION.sub("", _ENTITY.sub(r"\1", "\n".join(filter(None, texts)))), media


def _merged(messages: Iterator[Message]) -> list[Message]:
    """Joins the nodes that one call wrote, and gives each result the call that it follows."""
    merged: list[Message] = []
    waiting: list[Part] = []
    for message in messages:
        opening, last = message.parts[0], merged[-1] if merged else None
        if message.role == "tool" and waiting:
            call = next((c for c in waiting if c.tool == opening.tool), waiting[0])
            waiting.remove(call)
            message.parts = [part._replace(call_id=call.call_id) for part in message.parts]
        is_thought = last and last.parts[-1].kind is Kind.REASONING
        goes_on = is_thought or opening.kind is not Kind.ASSISTANT
        if last and last.role == message.role == "assistant" and goes_on:
            last.parts += message.parts
            last.model = last.model or message.model
        else:
            merged.append(message)
            waiting = waiting if message.role == "tool" else []
        waiting += [opening] if opening.kind is Kind.TOOL_CALL else []
    return merged


READER = Reader("chatgpt-export", lambda log: json_shapes.holds(log, _is_conversation), _read)
