"""Reader for Gemini CLI's session files and saved chats, which lack the system prompt and tools."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ctxreplay.model import Block, Clearing, Compaction, Kind, Session, spans
from ctxreplay.readers.builder import RunningPrompt, SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import Object, as_name, as_object, as_text, dig, first, objects
from ctxreplay.text.phrases import counted
from ctxreplay.text.times import as_time
from ctxreplay.wire import gemini
from ctxreplay.wire.context_edits import NO_REASONING
from ctxreplay.wire.message import Message, Part
from ctxreplay.wire.parts import call_part
from ctxreplay.wire.usage import read_usage

_NAME = "Gemini CLI"
_SETUP = re.compile(r"\s*(<session_context>|This is the Gemini CLI\.)")
_INJECTED = re.compile(
    rf"{_SETUP.pattern}|"
    r"\s*(<hook_context>|System: |Please continue\.$|Here is .{0,30}editor context)"
)
_SUMMARY = re.compile(r"<state_snapshot>.*</state_snapshot>\W*$", re.DOTALL)
_FILES_FOLLOW = "--- Content from referenced files ---"
_ACKNOWLEDGEMENT = "Got it. Thanks for the"
_USAGE_KEYS = {
    "input": "promptTokenCount",
    "cached": "cachedContentTokenCount",
    "output": "candidatesTokenCount",
    "thoughts": "thoughtsTokenCount",
    "tool": "toolUsePromptTokenCount",
}


@dataclass
class _Record:
    place: str
    raw: Object

    @property
    def id(self) -> str:
        return as_name(self.raw.get("id")) or self.place

    @property
    def is_call(self) -> bool:
        """Replies that the CLI makes up, and its copies of old ones, are bare lists of parts."""
        is_written = first(self.raw, "tokens", "model") or isinstance(self.raw.get("content"), str)
        return bool(self.raw.get("tokens") or (self.raw.get("type") == "gemini" and is_written))


class _Rewind(NamedTuple):
    id: str


_Event = _Record | _Rewind | list[_Record]
"""A list is the whole history, written anew."""


def _is_header(row: Object) -> bool:
    return "sessionId" in row and "projectHash" in row


def _saved_chat(log: LogFile) -> list[Object]:
    """A checkpoint is in the API's shape, and is told by how the CLI opens each history."""
    value = log.records[0].value if len(log.records) == 1 else None
    history = objects(first(as_object(value), "clientHistory", "history") or value)
    return history if _SETUP.match(as_text(dig(history, 0, "parts", 0, "text"))) else []


def _matches(log: LogFile) -> bool:
    return bool(_saved_chat(log)) or any(
        _is_header(row) or (row.get("type") == "gemini" and "tokens" in row) for _, row in log.rows
    )


def _read(log: LogFile) -> Iterator[Session]:
    if history := _saved_chat(log):
        builder = SessionBuilder()
        for message in gemini.read_contents(history, "history", builder.notes):
            is_canned = any(part.text.startswith(_ACKNOWLEDGEMENT) for part in message.parts)
            builder.say(_by_author(message), is_turn=message.role == "assistant" and not is_canned)
        yield builder.build()
        return
    sessions: dict[str | None, list[tuple[str, Object]]] = defaultdict(list)
    id = None
    for place, row in log.rows:
        id = as_name(row.get("sessionId")) or id
        sessions[id].append((place, row))
    for id, rows in sessions.items():
        builder = _Chat().told(_events(rows))
        facts = {k: v for _, row in rows for k, v in (as_object(row.get("$set")) or row).items()}
        tags = ("sub-agent",) if facts.get("kind") == "subagent" else ()
        yield builder.build(id, title=as_name(facts.get("summary")) or "", tags=tags)


def _events(rows: list[tuple[str, Object]]) -> list[_Event]:
    """A message is written again as it grows. It stands at its first row, as its last has it."""
    events: list[_Event] = []
    by_id: dict[str, _Record] = {}
    for place, row in rows:
        if "$rewindTo" in row:
            events.append(_Rewind(str(row["$rewindTo"])))
        elif isinstance(dig(row, "$set", "messages"), list):
            events.append(_records(row["$set"], place))
        for record in [_Record(place, row)] if "type" in row else _records(row, place):
            if record.id in by_id:
                by_id[record.id].raw = record.raw
            elif _is_sent(record.raw):
                last = events[-1] if events else None
                if isinstance(last, _Record) and _completes(record.raw, last.raw):
                    thoughts = objects(last.raw.get("thoughts")) + objects(
                        record.raw.get("thoughts")
                    )
                    last.raw = last.raw | {
                        "toolCalls": record.raw["toolCalls"],
                        "thoughts": thoughts,
                    }
                else:
                    events.append(by_id.setdefault(record.id, record))
    return events


def _records(holder: Object, place: str) -> list[_Record]:
    listed = enumerate(objects(holder.get("messages")))
    return [_Record(f"{place} messages[{i}]".strip(), raw) for i, raw in listed if _is_sent(raw)]


def _is_sent(raw: Object) -> bool:
    """Notices are for the screen, but a file that a tool read may be filed as one."""
    is_file = dig(raw, "content", 0, "inlineData")
    return raw.get("type") not in ("info", "warning", "error") or bool(is_file)


def _completes(raw: Object, before: Object) -> bool:
    """Calls that end after a notice, as cancelled ones do, are filed apart from their reply."""
    is_bare = raw.get("toolCalls") and not any(map(raw.get, ("content", "tokens")))
    return bool(is_bare and before.get("type") == "gemini" and not before.get("toolCalls"))


def _messages(record: _Record) -> list[Message]:
    """A reply is followed by the results of its calls."""
    raw, calls = record.raw, objects(record.raw.get("toolCalls"))
    role = {"gemini": "model", "info": "user"}.get(type := str(raw.get("type")), type)
    role = "model" if raw.get("tokens") else role
    message = gemini.read_content({"role": role, "parts": raw.get("content")}, record.place)
    message.time = as_time(raw.get("timestamp"))
    if role != "model":
        return [_by_author(message)]
    tokens = as_object(raw.get("tokens"))
    message.usage = read_usage({name: tokens.get(key) for key, name in _USAGE_KEYS.items()})
    message.model, message.response_id = as_name(raw.get("model")), as_name(raw.get("id"))
    message.edits = NO_REASONING  # its bills grow by a reply, but not by that reply's thoughts
    thoughts = objects(raw.get("thoughts"))
    if (thoughts or tokens.get("thoughts")) and not message.holds(Kind.REASONING):
        lines = (as_text(one.get(key)) for one in thoughts for key in ("subject", "description"))
        message.parts.insert(0, Part(Kind.REASONING, "\n".join(filter(None, lines))))
    if not message.holds(Kind.TOOL_CALL):
        message.parts += (call_part({"args": {}} | call) for call in calls)
    results = [part for call in calls for part in _result(call)]
    ended = as_time(dig(calls, -1, "timestamp"))
    return [message, Message("tool", results, ended, source=record.place)]


def _result(call: Object) -> list[Part]:
    result, id = call.get("result"), as_name(call.get("id"))
    if isinstance(result, str):
        return [Part(Kind.TOOL_RESULT, result, call_id=id)]
    parts = gemini.read_content({"parts": result}).recast(Kind.USER, Kind.DOCUMENT).parts
    return [part._replace(call_id=part.call_id or id) for part in parts]


def _by_author(message: Message) -> Message:
    parts, is_quoted = [], message.holds(Kind.TOOL_RESULT)
    for part in message.parts:
        if part.kind is Kind.USER:
            is_quoted |= part.text.lstrip().startswith(_FILES_FOLLOW)
            if is_quoted or _INJECTED.match(part.text):
                part = part._replace(kind=Kind.DOCUMENT)
            elif _SUMMARY.search(part.text):
                part = part._replace(kind=Kind.SUMMARY)
        parts.append(part)
    return replace(message, parts=parts)


def _likeness(part: Part | Block) -> tuple[object, ...]:
    """A history that is written anew may have new ids. A result stays itself when it is masked."""
    if part.kind is Kind.TOOL_RESULT and part.call_id:
        return part.kind, part.call_id
    return (
        part.kind,
        part.text.strip(),
        part.data,
        part.tool if part.kind is Kind.TOOL_CALL else None,
    )


class _Chat:
    """Follows the CLI's history as it grows, is rewound and is written anew."""

    def __init__(self) -> None:
        self._builder = SessionBuilder()
        self._answered: set[tuple[object, ...]] = set()
        self._undone = 0

    def told(self, events: list[_Event]) -> SessionBuilder:
        history: list[_Record] = []
        # What follows the last call may turn out to be copies, made to write the history anew.
        waiting: list[Message] = []
        for event in events:
            if isinstance(event, _Record):
                history.append(event)
                messages = self._once(event)
                if event.is_call:
                    self._say(waiting)
                    self._builder.say(messages.pop(0), is_turn=True)
                    waiting = []
                waiting += messages
                continue
            if isinstance(event, _Rewind):
                ids = [record.id for record in history]
                event = history[: ids.index(event.id) if event.id in ids else 0]
            history, waiting = list(event), []
            self._become([message for record in history for message in self._once(record)])
        self._say(waiting)
        if self._undone:
            undone = counted(self._undone, "reply", "replies")
            self._builder.notes.append(f"The history was rewound past {undone}.")
        return self._builder

    def _once(self, record: _Record) -> list[Message]:
        """Newer versions write a result both in its call and in the next message."""
        messages = []
        for message in _messages(record):
            if message.role == "assistant":
                self._answered.clear()
            elif message.holds(Kind.TOOL_RESULT):
                parts = {_likeness(part): part for part in message.parts}
                message.parts = [part for key, part in parts.items() if key not in self._answered]
                self._answered.update(parts)
            if message.parts or message.role == "assistant":
                messages.append(message)
        return messages

    def _say(self, messages: list[Message]) -> None:
        for message in messages:
            self._builder.say(message, is_turn=False)

    def _become(self, history: list[Message]) -> None:
        builder, blocks = self._builder, self._builder.blocks
        found = self._find(history)
        replies = {blocks[at].message for own in found for at in own if at is not None}
        thoughts = defaultdict(list)
        for thought in builder.held(Kind.REASONING):
            thoughts[blocks[thought].message].append(thought)
        kept = {at for own in found for at in own if at is not None}
        kept.update(at for number in replies for at in thoughts[number])
        self._leave_only(kept, [part for message in history for part in message.parts])
        called = {turn.id for turn in builder.turns}
        builder.running = replace(builder.running, held=())
        for message, own in zip(history, found, strict=True):
            if all(at is None for at in own):
                builder.say(
                    message, is_turn=bool(message.usage) and message.response_id not in called
                )
                continue
            for part, at in zip(message.sent_parts(), own, strict=True):
                if at is not None:
                    builder.keep([*thoughts[blocks[at].message], at])
                    if blocks[at].text.strip() != part.text.strip():
                        builder.shorten(at, part.text)
                        mark = Clearing(part.kind, f"{_NAME} shortened it")
                        builder.running = builder.running.cleared([], mark)
                elif part.kind is not Kind.REASONING:
                    builder.say(replace(message, parts=[part]), is_turn=False)

    def _find(self, history: list[Message]) -> list[list[int | None]]:
        """The held block for each part. Of equal ones, a compaction keeps the last."""
        held = defaultdict(list)
        for at in self._builder.held():
            if self._builder.blocks[at].kind is not Kind.REASONING:
                held[_likeness(self._builder.blocks[at])].append(at)
        keys = [[_likeness(part) for part in message.sent_parts()] for message in history]
        if self._is_compacted([part for message in history for part in message.parts]):
            for key, times in Counter(key for own in keys for key in own).items():
                del held[key][:-times]
        return [[held[key].pop(0) if held[key] else None for key in own] for own in keys]

    def _is_compacted(self, parts: list[Part]) -> bool:
        known = {self._builder.blocks[at].text for at in self._builder.held(Kind.SUMMARY)}
        return any(part.kind is Kind.SUMMARY and part.text not in known for part in parts)

    def _leave_only(self, kept: set[int], parts: list[Part]) -> None:
        """Where the latest replies are gone, the next turn continues the last one that is left."""
        builder = self._builder
        if self._is_compacted(parts):
            builder.compact(Compaction(by=_NAME), [])
            return
        while number := builder.running.continues:
            turn = builder.turns[number - 1]
            if not turn.reply or kept.intersection(spans.positions(turn.reply)):
                break
            sent = builder.turns[turn.continues - 1].prompt if turn.continues else ()
            held = spans.spanning(at for at in spans.positions(turn.prompt) if at in kept)
            builder.running = RunningPrompt(held, turn.continues, sent, turn.compaction)
            self._undone += 1
        builder.clear(sorted(set(builder.held()) - kept), f"{_NAME} took it out of its history")


READER = Reader("gemini-cli", _matches, _read)
