"""Reader and writer for ctxreplay's own JSON Lines format, which can hold any `Session`.

A `session` line is followed by its `block` and `turn` lines, whose fields are those of the model.
Without `turn` lines, each assistant message is a turn, so a log is easy to write from any program.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from ctxreplay.model import Block, InputError, Kind, Session, Turn, explain, spans
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import Object, as_count
from ctxreplay.text.times import as_time
from ctxreplay.wire.message import TOOLS_ROLE, Message, Part

NAME = "ctxreplay"
VERSION = 1

_Item = TypeVar("_Item")
_Timed = TypeVar("_Timed", Block, Turn)
_Lines = list[tuple[str, Object]]
_BLOCK, _TURN, _SESSION = TypeAdapter(Block), TypeAdapter(Turn), TypeAdapter(Session)
_ROLES = {
    "system": "system",
    "tool_definition": TOOLS_ROLE,
    "assistant": "assistant",
    "reasoning": "assistant",
    "tool_call": "assistant",
    "tool_result": "tool",
}


def write(session: Session) -> Iterator[str]:
    """The session's lines, each with its line feed."""
    yield session_line(session)
    yield from map(item_line, session.blocks)
    yield from map(item_line, session.turns)


def session_line(session: Session) -> str:
    facts = _SESSION.dump_python(session, mode="json", exclude={"blocks", "turns"})
    facts["original_format"] = facts.pop("format")
    held = {key: value for key, value in facts.items() if value}
    return _line({"type": "session", "format": NAME, "version": VERSION} | held)


def item_line(item: Block | Turn) -> str:
    if isinstance(item, Block):
        return _line(
            {"type": "block"} | _BLOCK.dump_python(item, mode="json", exclude_defaults=True)
        )
    held = _TURN.dump_python(item, mode="json", exclude_defaults=True)
    return _line({"type": "turn"} | held | {"continues": item.continues})


def _line(value: Object) -> str:
    return json.dumps(value, ensure_ascii=False) + "\n"


def _matches(log: LogFile) -> bool:
    return bool(log.rows) and log.rows[0][1].get("format") == NAME


def _read(log: LogFile) -> Iterator[Session]:
    sessions: list[_Lines] = []
    for place, row in log.rows:
        if row.get("type") == "session" or not sessions:
            sessions.append([])
        sessions[-1].append((place or "line 1", row))
    for (place, head), *lines in sessions:
        version = as_count(head.get("version", VERSION))
        if version != VERSION:
            raise InputError(
                f"{place} is in version {head['version']} of the format, and this release reads "
                f"version {VERSION}; upgrade ctxreplay"
            )
        facts = head | {"blocks": (), "turns": (), "format": head.get("original_format", NAME)}
        yield _session(_checked(_SESSION, {"id": ""} | facts, place), lines)


def _session(head: Session, lines: _Lines) -> Session:
    builder = SessionBuilder()
    # A live log writes a turn again once its reply is known; the later line counts.
    numbered = (
        (as_count(row.get("number")), place, row)
        for place, row in lines
        if row.get("type") == "turn"
    )
    turn_lines = list(
        {number or (place, id(row)): (place, row) for number, place, row in numbered}.values()
    )
    blocks: list[Block] = []
    for place, row in lines:
        if row.get("type") == "block":
            blocks.append(_block(builder, row, place, blocks, implied=not turn_lines))
        elif row.get("type") != "turn":
            builder.notes.append(f"Skipped {place}: its type is not session, block or turn.")
    if len({block.id for block in blocks}) < len(blocks):
        raise InputError("two blocks of one session have the same id")
    if turn_lines:
        builder.blocks = blocks
        builder.turns = [_turn(r, p, n, len(blocks)) for n, (p, r) in enumerate(turn_lines, 1)]
    else:
        builder = _implied_turns(blocks, builder.notes)
    built = builder.build(head.id, head.model)
    return replace(
        head,
        id=built.id,
        blocks=built.blocks,
        turns=tuple(builder.turns) if turn_lines else built.turns,
        model=head.model or built.model,
        notes=tuple(dict.fromkeys(head.notes + built.notes)),
    )


def _block(
    builder: SessionBuilder, row: Object, place: str, earlier: list[Block], implied: bool
) -> Block:
    last, kind = earlier[-1] if earlier else None, str(row.get("kind"))
    # A call or an answer belongs to the message of the reasoning or words that lead up to it.
    joins = last is not None and (
        (kind == "tool_call" and last.role == "assistant")
        or (kind == "assistant" and last.kind is Kind.REASONING)
    )
    defaults = {
        "id": "",
        "role": _ROLES.get(kind, "user"),
        "message": (last.message if last else 0) + (not joins),
        "source": place if implied else "",
    }
    if kind == "media" and (text := str(row.get("text"))).startswith("[image"):
        # The field is optional, and the first release had only the text to say it with.
        defaults["image_detail"] = "low" if text.endswith(", low detail]") else "auto"
    block = _in_utc(_checked(_BLOCK, defaults | row, place))
    for name, target in (("call", block.call), ("rewrites", block.rewrites)):
        if target is not None and not 0 <= target < len(earlier):
            raise InputError(f"{place}: {name} must be the position of an earlier block")
    return block if block.id else replace(block, id=builder.new_id(block.kind, block.text))


def _turn(row: Object, place: str, number: int, block_count: int) -> Turn:
    defaults = {"number": number, "continues": number - 1 or None}
    turn = _in_utc(_checked(_TURN, defaults | row, place))
    if turn.number != number:
        raise InputError(f"{place}: number must be {number}, as turns count up from 1")
    if turn.continues is not None and not 0 < turn.continues < number:
        raise InputError(f"{place}: continues must be the number of an earlier turn")
    for start, stop in turn.prompt + turn.reply + turn.replaced + turn.unsent:
        if not 0 <= start < stop <= block_count:
            raise InputError(f"{place}: [{start}, {stop}] is no range of the {block_count} blocks")
    if sum(stop - start for start, stop in turn.prompt) > len(spans.without(turn.prompt, ())):
        raise InputError(f"{place}: prompt holds a block twice")
    return turn


def _implied_turns(blocks: list[Block], notes: list[str]) -> SessionBuilder:
    builder = SessionBuilder()
    builder.notes = notes
    for _, group in groupby(blocks, key=lambda block: block.message):
        said = list(group)
        parts = [Part(*(getattr(block, name) for name in Part._fields)) for block in said]
        first = said[0]
        message = Message(first.role, parts, first.time, first.speaker, first.source)
        ids = {id(part): block.id for part, block in zip(parts, said, strict=True)}
        for at, part in zip(builder.say(message), message.sent_parts(), strict=True):
            builder.blocks[at] = replace(builder.blocks[at], id=ids[id(part)])
    return builder


def _checked(adapter: TypeAdapter[_Item], row: Object, place: str) -> _Item:
    try:
        return adapter.validate_python(row)
    except ValidationError as error:
        raise InputError(f"{place}: {explain(error)}") from None


def _in_utc(item: _Timed) -> _Timed:
    return replace(item, time=as_time(item.time.isoformat())) if item.time else item


READER = Reader(NAME, _matches, _read)
