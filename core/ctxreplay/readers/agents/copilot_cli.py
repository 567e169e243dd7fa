"""Reader for GitHub Copilot CLI's `events.jsonl`, which lacks the tools and each call's bill."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ctxreplay.model import FIXED_KINDS, Compaction, Kind, Session, Usage, spans
from ctxreplay.readers.builder import RunningPrompt, SessionBuilder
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
    unpacked,
)
from ctxreplay.text.phrases import counted
from ctxreplay.text.times import as_time
from ctxreplay.wire.attachments import media_part
from ctxreplay.wire.message import Message, Part
from ctxreplay.wire.parts import call_part, read_messages
from ctxreplay.wire.usage import billed, count

_NAME = "Copilot CLI"
_OF_A_CALL = ("assistant.message", "assistant.reasoning", "assistant.usage")
_AMID_A_CALL = re.compile(r"assistant\.(?!turn_)|model\.|hook\.")
_MOST_QUOTED, _MOST_QUOTED_CHARS = 20, 30_000
"""How much of the user's own messages it quotes beside a summary."""
_ENDING_CHARS = 200


class _Event(NamedTuple):
    place: str
    raw: Object

    @property
    def type(self) -> str:
        return str(self.raw.get("type"))

    @property
    def data(self) -> Object:
        return as_object(self.raw.get("data"))

    def message(self, role: str, parts: list[Part]) -> Message:
        return Message(role, parts, as_time(self.raw.get("timestamp")), source=self.place)


def _matches(log: LogFile) -> bool:
    return any(
        row.get("type") in ("session.start", "user.message", "assistant.message")
        and "data" in row
        and "parentId" in row
        for _, row in log.rows
    )


def _read(log: LogFile) -> Iterator[Session]:
    sessions: dict[str | None, dict[object, _Event]] = defaultdict(dict)
    id = None
    for place, raw in log.rows:
        if raw.get("type") == "session.start":
            id = as_name(dig(raw, "data", "sessionId"))
        key = (as_name(raw.get("id")) or place, str(raw.get("type")), as_text(raw.get("data")))
        sessions[id].setdefault(key, _Event(place, raw))
    for id, events in sessions.items():
        yield from _sessions(id, list(events.values()))


def _sessions(id: str | None, events: list[_Event]) -> Iterator[Session]:
    """The main agent's, and one for each sub-agent, named after the call that started it."""
    agents: dict[str | None, list[_Event]] = {None: []}
    names: dict[str | None, str | None] = {}
    tasks: dict[str | None, tuple[str | None, _Event, Object]] = {}
    for event in events:
        own, call = as_name(event.raw.get("agentId")), as_name(event.data.get("parentToolCallId"))
        if event.type == "subagent.started":
            call = as_name(event.data.get("toolCallId"))
        agent = names.setdefault(own, call or own) if own else call
        agents.setdefault(agent, []).append(event)
        for request in objects(event.data.get("toolRequests")):
            arguments = as_object(unpacked(request.get("arguments")))
            tasks[as_name(request.get("toolCallId"))] = agent, event, arguments
    builder = _Agent(agents.pop(None)).builder
    builder.notes += _total(events)
    titles = (e.data.get("title") for e in reversed(events) if e.type == "session.title_changed")
    yield (main := builder.build(id, title=as_name(next(titles, None)) or ""))
    for agent, own_events in agents.items():
        if any(event.type == "assistant.message" for event in own_events):
            starter, event, arguments = tasks.get(agent, (None, own_events[0], {}))
            task = event.message("user", [Part(Kind.USER, as_text(arguments.get("prompt")))])
            yield _Agent(own_events, task).builder.build(
                f"{main.id}.{agent}",
                title=as_name(arguments.get("description")) or "",
                parent=f"{main.id}.{starter}" if starter else main.id,
            )


def _total(events: list[_Event]) -> list[str]:
    """A total is no call's bill: it can be neither shared out nor priced by a prompt's length."""
    if any(event.type == "assistant.usage" for event in events):
        return []
    totals = [as_object(e.data.get("modelMetrics")) for e in events if e.type == "session.shutdown"]
    if not (models := next(filter(None, reversed(totals)), None)):
        is_billed = any(event.data.get("compactionTokensUsed") for event in events)
        return ["Left out the bill, which the log has only for its summaries."] * is_billed
    sent, read, output = (
        sum(count(as_object(one), "usage", key) for one in models.values())
        for key in ("inputTokens", "cacheReadTokens", "outputTokens")
    )
    return [
        f"Left out the bill, which is only a total. At the last shutdown it was {sent:,} prompt "
        f"tokens ({read:,} of them cached) and {output:,} of output."
    ]


class _Agent:
    """One agent's events, told to a builder."""

    def __init__(self, events: list[_Event], task: Message | None = None) -> None:
        """A sub-agent's `task` is its first message, unless its events have one."""
        self.builder = SessionBuilder()
        self._task = task
        self._model: str | None = None
        self._open_calls: set[str | None] = set()
        self._skills: list[_Event] = []
        self._before: dict[str, RunningPrompt] = {}
        self._summarised: int | None = None
        """How many blocks there were when a compaction began. The agent goes on meanwhile."""
        self._doubt = ""
        self._strays = 0
        call: list[_Event] = []
        for event in events:
            if not _AMID_A_CALL.match(event.type):
                self._reply(call)
                call = []
            if event.type in _OF_A_CALL:
                call.append(event)
            else:
                self._take(event)
        self._reply(call)
        if self._strays:
            strays = counted(self._strays, "tool result")
            self.builder.notes.append(f"Left out {strays} that no reply was waiting for.")

    def _take(self, event: _Event) -> None:
        builder, data = self.builder, event.data
        self._before[str(event.raw.get("id"))] = builder.running
        text = as_text(data.get("content"))
        match event.type:
            case "session.start" | "subagent.started" | "session.resume" | "session.model_change":
                self._model = (
                    as_name(first(data, "newModel", "selectedModel", "model")) or self._model
                )
                thoughts = builder.held(Kind.REASONING)
                builder.clear(thoughts, f"{_NAME} drops it on resuming or changing model")
            case "system.message" if data.get("role") != "developer":
                builder.instruct(event.message("system", [Part(Kind.SYSTEM, text)]))
            case "system.message" | "system.notification":
                builder.say(event.message("user", [Part(Kind.DOCUMENT, text)]))
            case "user.message":
                builder.say(event.message("user", _user_parts(data, is_task=bool(self._task))))
                self._task = None
            case "tool.execution_complete" if not data.get("isUserRequested"):
                self._answer(event)
            case "skill.invoked":
                self._skills.append(event)
            case "session.compaction_start":
                self._summarised = len(builder.blocks)
            case "session.compaction_complete":
                if data.get("success"):
                    self._compact(event)
                self._summarised = None
            case "session.truncation":
                self._doubt = f"{_NAME} cut messages that the log does not name"
            case "session.context_cleared":
                builder.running = RunningPrompt(spans.spanning(builder.held(*FIXED_KINDS)))
                self._doubt = ""
            case "session.snapshot_rewind":
                builder.running = self._before.get(str(data.get("upToEventId")), builder.running)
            case "session.import_legacy":
                history = dig(data, "legacySession", "chatMessages")
                builder.say_all(
                    read_messages(history, f"{event.place} chatMessages", builder.notes)
                )

    def _reply(self, call: list[_Event]) -> None:
        """One call's events. A response may be written in several chunks."""
        if not (chunks := [event for event in call if event.type == "assistant.message"]):
            return
        builder = self.builder
        self._say_unsaid()
        thought = [e.data.get("content") for e in call if e.type == "assistant.reasoning"]
        parts = [part for chunk in chunks for part in _reply_parts(chunk.data)]
        if thought and not any(part.kind is Kind.REASONING for part in parts):
            parts.insert(0, Part(Kind.REASONING, "\n".join(map(as_text, thought))))
        reply = chunks[0].message("assistant", parts or [Part(Kind.ASSISTANT, "")])
        named = (as_name(event.data.get("model")) for event in call)
        reply.model = self._model = next(filter(None, named), self._model)
        bills = [_usage(event.data) for event in call if event.type == "assistant.usage"]
        reply.usage = bills[0] if len(bills) == 1 else None
        builder.say(reply)
        self._open_calls = {part.call_id for part in parts if part.kind is Kind.TOOL_CALL}
        if self._doubt:
            if not any(turn.incomplete for turn in builder.turns[-2:]):
                builder.notes.append(
                    f"Prompts from turn {len(builder.turns):,} are in doubt: {self._doubt}."
                )
            builder.turns[-1] = replace(builder.turns[-1], incomplete=True)

    def _say_unsaid(self) -> None:
        """Only some versions repeat a sub-agent's task, or a skill's text, in a message."""
        builder = self.builder
        if self._task and self._task.parts[0].text:
            builder.say(self._task)
        elif self._task:
            self._doubt = "the log lacks this sub-agent's task"
        for skill in self._skills:
            text = as_text(skill.data.get("content")).strip()
            if not any(text[-_ENDING_CHARS:] in builder.blocks[at].text for at in builder.held()):
                builder.say(skill.message("user", [Part(Kind.DOCUMENT, text, "skill")]))
        self._task, self._skills = None, []

    def _answer(self, event: _Event) -> None:
        data, id = event.data, as_name(event.data.get("toolCallId"))
        if id not in self._open_calls:
            self._strays += 1
            return
        self._open_calls.remove(id)
        if model := as_name(data.get("model")):  # some versions name it nowhere else
            self._model = model
            self.builder.turns[-1] = replace(self.builder.turns[-1], model=model)
        text = dig(data, "error", "message") or dig(data, "result", "content")
        files = objects(dig(data, "result", "binaryResultsForLlm"))
        parts = [Part(Kind.TOOL_RESULT, as_text(text)), *map(_attached, files)]
        self.builder.say(event.message("tool", [part._replace(call_id=id) for part in parts]))

    def _compact(self, event: _Event) -> None:
        """The user's messages stay, and what came while the summary was being written."""
        builder, blocks = self.builder, self.builder.blocks
        start = len(blocks) if self._summarised is None else self._summarised
        # A reply stays with the results that it was still waiting for.
        waiting = {
            block.call_id for block in blocks[start:] if block.call is not None
        } | self._open_calls
        replies = {block.message for block in blocks if block.call_id and block.call_id in waiting}
        start = next((at for at in range(start) if blocks[at].message in replies), start)
        tail = [at for at in builder.held() if at >= start]
        quoted = [at for at in builder.held(Kind.USER) if at < start]
        before = as_count(event.data.get("preCompactionTokens"))
        builder.compact(Compaction(as_name(event.data.get("trigger")), before, _NAME))
        builder.keep(quoted)
        summary = as_text(event.data.get("summaryContent"))
        builder.say(event.message("user", [Part(Kind.SUMMARY, summary)] if summary else []))
        builder.keep(tail)
        chars = sum(len(blocks[at].text) for at in quoted)
        self._doubt = "" if summary else "the log lacks a summary"
        if len(quoted) > _MOST_QUOTED or chars > _MOST_QUOTED_CHARS:
            self._doubt = f"{_NAME} kept only some of the user's messages beside its summary"


def _user_parts(data: Object, is_task: bool) -> list[Part]:
    """The model got `transformedContent`: what was typed, amid the CLI's own words."""
    typed = as_text(data.get("content")).strip()
    sent = as_text(first(data, "transformedContent", "content"))
    is_injected = data.get("source") not in (None, "user") or data.get("isAutopilotContinuation")
    before, found, after = f"\n{sent}".partition(f"\n{typed}")
    if not typed or (is_injected and not is_task):
        parts = [Part(Kind.DOCUMENT, sent)]
    elif found:
        around = [Part(Kind.DOCUMENT, text.strip()) for text in (before, after)]
        parts = [around[0], Part(Kind.USER, typed), around[1]]
    else:  # a command, which was expanded
        parts = [Part(Kind.USER, sent)]
    return [
        part for part in (*parts, *map(_attached, objects(data.get("attachments")))) if part.text
    ]


def _attached(raw: Object) -> Part:
    """Of a file, the model is told only where it is."""
    is_image = str(raw.get("mimeType")).startswith("image/")
    if is_image or "data" in raw:
        return media_part(raw, "image" if is_image else "file")
    return Part(Kind.DOCUMENT, as_text(first(raw, "text", "path", "url", "displayName")))


def _reply_parts(data: Object) -> Iterator[Part]:
    if any(map(data.get, ("reasoningText", "reasoningOpaque", "encryptedContent"))):
        yield Part(Kind.REASONING, as_text(data.get("reasoningText")))
    if text := as_text(data.get("content")):
        yield Part(Kind.ASSISTANT, text)
    yield from (call_part({"input": {}} | one) for one in objects(data.get("toolRequests")))


def _usage(data: Object) -> Usage | None:
    """A call's own bill is never saved, but a program that uses the SDK can log it."""
    return billed(
        sent=count(data, "inputTokens"),
        read=count(data, "cacheReadTokens"),
        written=count(data, "cacheWriteTokens"),
        output=count(data, "outputTokens"),
        reasoning=count(data, "reasoningTokens"),
    )


READER = Reader("copilot-cli", _matches, _read)
