"""Reader for the session files of the pi coding agent: a list of entries, or a tree of them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from ctxreplay.model import FIXED_KINDS, Compaction, Kind, Session, SideCall, Usage, spans
from ctxreplay.readers.builder import RunningPrompt, SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import Object, as_count, as_name, as_object, as_text, dig, first
from ctxreplay.text.phrases import counted, listed
from ctxreplay.text.times import as_time
from ctxreplay.wire.attachments import unknown_parts
from ctxreplay.wire.message import TOOLS_ROLE, Message, Part
from ctxreplay.wire.parts import read_message, read_parts, read_tools, result_parts, split_parts
from ctxreplay.wire.usage import count, with_writes

_NAME = "pi"
_ATTACHED = re.compile(r'^(?P<held><(skill|file) name=".*?</\2>)$', re.DOTALL | re.MULTILINE)
_ID_IN_PATH = re.compile(r"(?:\dZ_|[/\\]|\A)([^/\\_]+)\.jsonl\Z")
_DROPS_FAILED_FROM = datetime(2026, 1, 19, tzinfo=UTC)
"""Until this release, 0.49.2, pi sent the text of a failed reply again."""
_KIND_OF_TYPE = {
    "compaction": Kind.SUMMARY,
    "branch_summary": Kind.SUMMARY,
    "branchSummary": Kind.SUMMARY,
    "compactionSummary": Kind.SUMMARY,
    "custom_message": Kind.DOCUMENT,
    "custom": Kind.DOCUMENT,
    "hookMessage": Kind.DOCUMENT,
}
"""Entries' types and messages' roles that are sent in the user's role."""

_Rows = list[tuple[str, Object]]


def _is_header(row: Object) -> bool:
    return row.get("type") == "session" and "id" in row and "cwd" in row


def _matches(log: LogFile) -> bool:
    """Without its header, a reply's own fields give it away."""
    return any(
        _is_header(row)
        or (row.get("type") == "message" and dig(row, "message", "usage", "cacheRead") is not None)
        for _, row in log.rows[:20]
    )


def _read(log: LogFile) -> Iterator[Session]:
    sessions: list[_Rows] = []
    for place, row in log.rows:
        if not sessions or _is_header(row):
            sessions.append([])
        sessions[-1].append((place or "line 1", row))
    return (_Tree(rows).session() for rows in sessions)


class _Tree:
    """Follows each entry from the prompt that its parent left, so every branch has its turns."""

    def __init__(self, rows: _Rows) -> None:
        self._rows = rows
        self._builder = SessionBuilder()
        self._index_of: dict[str | None, int] = {}
        self._after: dict[int, RunningPrompt] = {}
        self._entry_of: dict[int, int] = {}
        """The entry of each block that a compaction may keep."""
        self._section_of: dict[int, str] = {}
        self._paid: list[SideCall] = []
        self._seen: Counter[str] = Counter()

    def session(self) -> Session:
        builder = self._builder
        for index, (place, row) in enumerate(self._rows):
            if (id := as_name(row.get("id"))) and id in self._index_of:
                builder.notes.append(f"Skipped {place}: it repeats an earlier entry.")
                continue
            self._rewind(index)
            self._follow(index)
            self._after[index] = builder.running
            self._index_of |= {id: index} if id else {}
        if failed := self._seen["failed"]:
            builder.notes.append(
                f"{counted(failed, 'call')} failed or stopped early. As in pi, later prompts lack "
                "their tool calls, and from January 2026 their text too."
            )
        if branches := self._seen["branch"]:
            builder.notes.append(
                f"The conversation went back {counted(branches, 'time')}. Every branch has its "
                "turns, and a prompt holds only its own branch."
            )
        header = self._rows[0][1] if _is_header(self._rows[0][1]) else {}
        origin = _ID_IN_PATH.search(as_text(first(header, "parentSession", "branchedFrom")))
        if origin:
            builder.notes.append(f"It began from {origin[1]}. Turns copied from it have its bills.")
        names = [row.get("name") for _, row in self._rows if row.get("type") == "session_info"]
        return builder.build(
            as_name(header.get("id")),
            as_name(header.get("modelId")),
            title=as_name(dig(names, -1)) or "",
            parent=origin[1] if origin else None,
            side_calls=tuple(self._paid),
        )

    def _rewind(self, index: int) -> None:
        """An entry of version 1 has no `parentId`, and follows the one before it."""
        builder, (place, row) = self._builder, self._rows[index]
        if "parentId" not in row:
            return
        parent = self._index_of.get(as_name(row["parentId"]))
        if parent is None and row["parentId"] is not None:
            builder.notes.append(f"The entry before {place} is missing; file order was used.")
            return
        running = RunningPrompt() if parent is None else self._after[parent]
        self._seen["branch"] += running != builder.running
        builder.running = running

    def _follow(self, index: int) -> None:
        builder, (place, row) = self._builder, self._rows[index]
        type, raw = row.get("type"), as_object(row.get("message"))
        if usage := _usage(row.get("usage")):
            purpose = as_text(row.get("kind") or type).replace("_", " ")
            model, time = as_name(row.get("model")), as_time(row.get("timestamp"))
            self._paid.append(SideCall(purpose, usage, model, time))
        if type == "compaction":
            self._compact(row, place)
        elif type == "context_edit":
            self._edit(row, place)
        elif raw.get("role") == "system":
            self._instruct(raw, place)
        elif message := _message(row, place):
            has_failed = raw.get("stopReason") in ("aborted", "error")
            said = self._say_failed(message) if has_failed else builder.say(message)
            self._entry_of |= dict.fromkeys(said, index)
        elif type == "message" and not raw.get("role"):
            builder.notes.append(f"Skipped {place}: it is not a message with a role.")
        elif type != "message" and raw.get("role"):
            builder.notes.append(f"Skipped {place}: its type is unknown.")

    def _say_failed(self, reply: Message) -> list[int]:
        builder = self._builder
        self._seen["failed"] += 1
        written = spans.positions(builder.close_turn(reply).reply)
        is_resent = reply.time is not None and reply.time < _DROPS_FAILED_FROM
        kept = [at for at in written if is_resent and builder.blocks[at].kind is not Kind.TOOL_CALL]
        builder.running = builder.running.extended(kept)
        return kept

    def _compact(self, row: Object, place: str) -> None:
        builder = self._builder
        start = self._index_of.get(as_name(row.get("firstKeptEntryId")))
        start = as_count(row.get("firstKeptEntryIndex")) if start is None else start
        if start is None and row.get("firstKeptEntryId") != row.get("id", ""):
            builder.notes.append(f"The entry that the compaction at {place} kept from is missing.")
        tail = [
            at for at in builder.held() if start is not None and self._entry_of.get(at, -1) >= start
        ]
        builder.compact(Compaction(tokens_before=as_count(row.get("tokensBefore")), by=_NAME))
        if not builder.held():  # else it repeats what is there
            self._instruct(as_object(row.get("systemMessage")), place)
        if summary := _message(row, place):
            builder.say(summary)
        builder.keep(tail)

    def _edit(self, row: Object, place: str) -> None:
        """Omits an earlier entry, or replaces its content."""
        builder = self._builder
        if (target := self._index_of.get(as_name(row.get("targetId")))) is None:
            builder.notes.append(f"Skipped {place}: the entry that it edits is missing.")
            return
        texts: dict[tuple[Kind, str | None], list[str]] = {}
        if new := as_object(row.get("replacement")):
            old = self._rows[target][1]
            edited = _message(old | new | {"message": as_object(old.get("message")) | new}, place)
            for part in edited.sent_parts() if edited else ():
                texts.setdefault((part.kind, part.call_id), []).append(part.text)
        for at in [at for at in builder.held() if self._entry_of.get(at) == target]:
            block = builder.blocks[at]
            text = "\n".join(texts.pop((block.kind, block.call_id), ()))
            if text != block.text or not new:
                if text:
                    self._entry_of[builder.shorten(at, text)] = target
                builder.clear([at], f"{_NAME} edited the context")
        if texts:
            kinds = listed([kind.value for kind, _ in texts])
            builder.notes.append(f"Left out what the edit at {place} adds ({kinds}).")

    def _instruct(self, raw: Object, place: str) -> None:
        """A system message adds text, and replaces or removes sections and tools by name."""
        builder, sections = self._builder, as_object(raw.get("sections"))
        tools = read_tools(raw.get("toolsAdded"))
        changed = {part.tool for part in tools + read_tools(raw.get("toolsRemoved"))}
        builder.running = builder.running.cleared(
            at
            for at in builder.held(*FIXED_KINDS)
            if builder.blocks[at].tool in changed or self._section_of.get(at) in sections
        )
        for name, text in ((None, raw.get("content")), *sections.items()):
            said = builder.say(
                Message("system", read_parts(text or None, Kind.SYSTEM), source=place)
            )
            self._section_of |= dict.fromkeys(said, name) if name else {}
        builder.say(Message(TOOLS_ROLE, tools, source=place))
        rank = {Kind.SYSTEM: 0, Kind.TOOL_DEFINITION: 1}
        held = sorted(builder.held(), key=lambda at: rank.get(builder.blocks[at].kind, 2))
        builder.running = replace(builder.running, held=spans.spanning(held))


def _message(row: Object, place: str) -> Message | None:
    """None for what is never sent, such as a label or an extension's state."""
    is_entry = row.get("type") != "message"
    raw = row if is_entry else as_object(row.get("message"))
    role = as_name(row.get("type") if is_entry else raw.get("role"))
    message = Message("user", source=place)
    if not role or raw.get("excludeFromContext"):
        return None
    if kind := _KIND_OF_TYPE.get(role):
        message.parts = read_parts(first(raw, "summary", "content") or None, kind)
    elif is_entry:
        return None
    elif role == "bashExecution":  # the user ran it, so it answers no call
        shown = f"$ {as_text(raw.get('command'))}\n{as_text(raw.get('output'))}"
        message.parts = [Part(Kind.DOCUMENT, shown, tool="bash")]
    elif role == "toolResult":
        call = as_name(raw.get("toolCallId")), as_name(raw.get("toolName"))
        message = Message("tool", result_parts(raw.get("content"), *call), source=place)
    elif role in ("user", "assistant"):
        message = _spoken(raw, place)
    else:
        message.parts = unknown_parts(raw, Kind.UNKNOWN)
    message.time = as_time(row.get("timestamp")) or message.time
    return message if message.parts or role == "assistant" else None


def _spoken(raw: Object, place: str) -> Message:
    if isinstance(content := raw.get("content"), list):
        content = [p | {"type": "tool_use"} if dig(p, "type") == "toolCall" else p for p in content]
    message = read_message(raw | {"content": content}, place)
    message.parts = [own for part in message.parts for own in _by_author(part)] if content else []
    message.model = as_name(raw.get("responseModel")) or message.model
    message.usage = _usage(raw.get("usage"))
    message.response_id = as_name(raw.get("responseId"))
    return message


def _by_author(part: Part) -> list[Part]:
    if part.kind is Kind.USER and _ATTACHED.search(part.text):
        return split_parts(part.text, _ATTACHED, Kind.DOCUMENT, Kind.USER)
    return [part]


def _usage(value: object) -> Usage | None:
    """`input` leaves out the cache. A call that ended before its bill came has zeros."""
    raw = as_object(value)
    read, written = count(raw, "cacheRead"), count(raw, "cacheWrite")
    usage = Usage(
        count(raw, "input") + read + written,
        read,
        written,
        output_tokens=count(raw, "output"),
        reasoning_tokens=as_count(raw.get("reasoning")),
    )
    return with_writes(usage, {"1h": raw.get("cacheWrite1h")}) if usage.prompt_tokens else None


READER = Reader("pi", _matches, _read)
