"""Reader for what `claude -p` and the Agent SDK print. Its rows are read as a session file's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pydantic.alias_generators import to_camel

from ctxreplay.model import InputError, Session, SideCall, Usage
from ctxreplay.readers.agents.claude_code import NO_MODEL, read_branch
from ctxreplay.readers.agents.claude_code_tree import Branch, TreeRow
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import (
    Object,
    as_count,
    as_list,
    as_name,
    as_object,
    as_text,
    dig,
    objects,
)
from ctxreplay.text.phrases import counted
from ctxreplay.wire.streams import whole_response
from ctxreplay.wire.usage import read_usage

_SAID = ("user", "assistant")
_SUMMARY_OPENING = "This session is being continued"
_LACKS_PROMPT = (
    "The file lacks a prompt or a summary that Claude Code was given, so the prompts after it are "
    "incomplete. The session's own file, under ~/.claude/projects, has them all."
)


def _matches(log: LogFile) -> bool:
    return not any("parentUuid" in row for _, row in log.rows) and any(
        ("message" in row and row.get("type") in _SAID)
        or ("num_turns" in row and row.get("type") == "result")
        or ("event" in row and row.get("type") == "stream_event")
        for _, row in log.rows
        if "session_id" in row
    )


def _read(log: LogFile) -> Iterator[Session]:
    if all(row.get("type") == "result" for _, row in log.rows):
        raise InputError("it holds only the result of a Claude Code run; run it with --verbose")
    odd = (p for p, row in log.rows if dig(row, "message", "role") and row.get("type") not in _SAID)
    log.skipped(list(odd), "its type is unknown")
    for id, rows in _by_session(log).items():
        agents: dict[str | None, list[TreeRow]] = {None: []}
        for row in rows:
            agents.setdefault(as_name(row.raw.get("parent_tool_use_id")), []).append(row)
        tasks = {
            as_name(part.get("id")): (agent, row.place, part)
            for agent, own in agents.items()
            for row in own
            for part in objects(dig(row.raw, "message", "content"))
        }
        for agent, own in agents.items():
            starter, place, call = tasks.get(agent, (None, "", {}))
            own = _in_order(own)
            if agent and own and not _is_prompt(own[0]) and (task := dig(call, "input", "prompt")):
                own.insert(0, TreeRow(place, {"type": "user", "message": {"content": task}}))
            if not any(
                row.raw.get("type") == "assistant" if agent else row.is_message for row in own
            ):
                continue
            session = _session(own)
            stated = (dig(r.raw, "modelUsage", session.model or "", "contextWindow") for r in rows)
            session = replace(
                session, id=id, window=next(filter(None, map(as_count, stated)), None)
            )
            if agent:
                title = as_name(dig(call, "input", "description")) or ""
                parent = f"{id}.{starter}" if starter else id
                session = replace(session, id=f"{id}.{agent}", title=title, parent=parent)
                session = _with_closing_call(session, agent, rows)
            else:
                session = _with_whole_output(session, own)
            yield session


def _by_session(log: LogFile) -> dict[str, list[TreeRow]]:
    """A prompt that a program sent in may name no session, or one of its own invention."""
    named = (as_name(row.get("session_id")) for _, row in log.rows if row.get("type") != "user")
    renamed = {id: id for id in named if id}
    sessions: dict[str, list[TreeRow]] = defaultdict(list)
    waiting: list[TreeRow] = []
    id = next(iter(renamed), "claude")
    for place, raw in log.rows:
        waiting.append(TreeRow(place, raw))
        if (own := str(raw.get("session_id"))) in renamed:
            sessions[id := renamed[own]] += waiting
            waiting = []
            if raw.get("type") == "conversation_reset":
                renamed[own] = as_name(raw.get("new_conversation_id")) or f"{id}-cleared"
    sessions[id] += waiting
    return sessions


def _in_order(rows: list[TreeRow]) -> list[TreeRow]:
    """One agent's rows, each once. A reply's are put together: a result may lie between them."""
    groups: dict[object, list[TreeRow]] = defaultdict(list)
    streams: dict[str | None, list[Object]] = defaultdict(list)
    places: dict[str | None, str] = {}
    streaming = None
    for row in rows:
        if row.raw.get("type") == "stream_event":
            streaming = as_name(dig(row.raw, "event", "message", "id")) or streaming
            streams[streaming].append(as_object(row.raw.get("event")))
            places.setdefault(streaming, row.place)
            groups.setdefault(streaming, [])
        elif row.response_id:
            groups[row.response_id].append(row)
        elif row.is_message or row.raw.get("type") == "result" or row.is_boundary:
            groups.setdefault(
                (as_name(row.raw.get("uuid")) or row, as_text(row.raw.get("message"))), [row]
            )
    for id in filter(None, streams):
        # Only the stream has the final usage, and the text of a reply that was cut off.
        whole = whole_response(streams[id])
        if groups[id]:
            whole["content"] = []
        groups[id].append(TreeRow(places[id], {"type": "assistant", "message": whole}))
    return [row for group in groups.values() for row in group]


def _session(rows: list[TreeRow]) -> Session:
    superseded = {str(uuid) for row in rows for uuid in as_list(row.raw.get("supersedes"))}
    branch, incomplete = Branch([], [], []), list[bool]()
    is_asked = is_lacking = awaits_summary = False
    for row in rows:
        raw = row.raw | {"compactMetadata": _in_camel_case(row.raw.get("compact_metadata"))}
        if str(raw.get("uuid")) in superseded:
            branch.rewound.append(row)
            continue
        if raw.get("type") == "result":
            is_asked = False
        elif row.is_boundary:
            is_lacking = awaits_summary = True
        elif raw.get("type") == "user":
            raw["isMeta"] = raw.get("isSynthetic") or dig(raw, "origin", "kind") not in (
                None,
                "human",
            )
            opening = dig(raw, "message", "content", 0, "text") or dig(raw, "message", "content")
            if awaits_summary and as_text(opening).startswith(_SUMMARY_OPENING):
                raw["isCompactSummary"], is_lacking, awaits_summary = True, False, False
            else:
                is_asked |= _is_prompt(row)
        elif dig(raw, "message", "model") != NO_MODEL:
            is_lacking, is_asked, awaits_summary = is_lacking or not is_asked, True, False
            if (
                not (row.response_id and branch.rows)
                or row.response_id != branch.rows[-1].response_id
            ):
                incomplete.append(is_lacking)
        branch.rows.append(TreeRow(row.place, raw))
    if branch.rewound:
        branch.notes.append(
            f"Left out {counted(len(branch.rewound), 'row')} that a retry replaced."
        )
    if any(incomplete):
        branch.notes.append(_LACKS_PROMPT)
    session = read_branch(branch)
    lacking = {number for number, is_so in enumerate(incomplete, 1) if is_so}
    turns = (replace(t, incomplete=True) if t.number in lacking else t for t in session.turns)
    return replace(session, turns=tuple(turns))


def _with_closing_call(session: Session, agent: str, rows: list[TreeRow]) -> Session:
    """A sub-agent's answer is seldom printed, but the result of its task has that call's bill."""
    results = (row.raw for row in rows if agent in row.part_ids("tool_result", "tool_use_id"))
    usage = read_usage(dig(next(results, None), "tool_use_result", "usage"))
    last = session.turns[-1]
    if not any(session.blocks[stop - 1].call_id for _, stop in last.reply):
        return session
    note = "The file lacks this sub-agent's answer, and may lack its other words and reasoning."
    is_new = usage and not (last.usage and last.usage.prompt_tokens == usage.prompt_tokens)
    paid = (SideCall("closing", usage),) if usage and is_new else ()
    return replace(session, notes=(*session.notes, note), side_calls=session.side_calls + paid)


def _with_whole_output(session: Session, rows: list[TreeRow]) -> Session:
    """A reply is printed with the usage from its start. Only a run's result has all its output."""
    results = (row.raw.get("usage") for row in rows if row.raw.get("type") == "result")
    totals = list(filter(None, map(read_usage, results)))
    calls = [turn.usage for turn in session.turns if turn.usage]
    calls += (call.usage for call in session.side_calls)
    rest = sum(one.output_tokens for one in totals) - sum(one.output_tokens for one in calls)
    if not totals or rest <= 0:
        return session
    if sum(one.prompt_tokens for one in totals) != sum(one.prompt_tokens for one in calls):
        note = "Its results count more output than its replies do, so the bill may be too low."
        return replace(session, notes=(*session.notes, note))
    paid = SideCall("remaining output", Usage(0, output_tokens=rest))
    note = f"The bill has {rest:,} tokens of output that the file gives only in a run's total."
    return replace(session, notes=(*session.notes, note), side_calls=(*session.side_calls, paid))


def _is_prompt(row: TreeRow) -> bool:
    is_made_up = row.raw.get("isSynthetic") and not row.raw.get("origin")
    is_result = row.part_ids("tool_result", "tool_use_id")
    return row.raw.get("type") == "user" and not is_made_up and not is_result


def _in_camel_case(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {to_camel(key): _in_camel_case(held) for key, held in value.items()}


READER = Reader("claude-stream-json", _matches, _read)
