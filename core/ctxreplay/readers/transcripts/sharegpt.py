"""Reader for ShareGPT, the shape of many fine-tuning sets."""

from collections.abc import Iterator

from ctxreplay.model import Kind, Session
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.readers.options import folded
from ctxreplay.readers.transcripts import json_shapes
from ctxreplay.text.json_values import Object, as_list, as_name, as_text, objects, unpacked
from ctxreplay.wire.message import Message, Part, with_tools
from ctxreplay.wire.parts import call_part, read_message, read_role, read_tools

_ROLES = {
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "function_call", "tool_call"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "tool_response"), "tool"),
}


def _role(raw: Object) -> str:
    role = read_role(folded(as_text(raw.get("from"))).rstrip("."))
    return _ROLES.get(role, role)


def _turns_key(row: Object) -> str | None:
    """Turns from people with names, or from a customer and an agent, are a support dialogue."""
    for key in ("conversations", "conversation", "items", "messages"):
        roles = {_role(turn) for turn in objects(row.get(key)) if "value" in turn}
        if roles & {"user", "assistant"} and not roles & {"customer", "agent"}:
            return key
    return None


def _is_conversation(row: Object) -> bool:
    return bool(_turns_key(row))


def _read(log: LogFile) -> Iterator[Session]:
    for place, row in json_shapes.conversations(log, _is_conversation):
        builder, key = SessionBuilder(), _turns_key(row) or ""
        messages: list[Message] = []
        if system := as_name(row.get("system")):
            messages.append(Message("system", [Part(Kind.SYSTEM, system)], source="system"))
        for i, raw in enumerate(row[key]):
            where = json_shapes.inside(place, f"{key}[{i}]")
            if isinstance(raw, dict) and "value" in raw:
                _add(messages, raw, where)
            else:
                builder.notes.append(f"Skipped {where}: it has no value.")
        builder.say_all(with_tools(messages, read_tools(unpacked(row.get("tools")))))
        yield builder.build(
            as_name(row.get("id")), as_name(row.get("model")), title=as_name(row.get("title")) or ""
        )


def _add(messages: list[Message], raw: Object, place: str) -> None:
    role, value = _role(raw), raw["value"]
    held = unpacked(value)
    last = messages[-1] if messages else Message("system")
    if read_role(raw.get("from")).endswith("_call"):
        calls = [call_part(call) for call in objects(as_list(held) or [held])]
        calls = calls or [Part(Kind.TOOL_CALL, as_text(value), "unknown")]
        if last.role == "assistant":
            last.parts += calls
        else:
            messages.append(Message(role, calls, source=place))
    elif role == "tool":
        # The results of parallel calls come as one list.
        asked = sum(part.kind is Kind.TOOL_CALL for part in last.parts)
        results = held if 1 < asked == len(as_list(held)) else [value]
        messages += (
            Message(role, [Part(Kind.TOOL_RESULT, as_text(r))], source=place) for r in results
        )
    else:
        messages.append(read_message({"role": role, "content": value}, place))


READER = Reader("sharegpt", lambda log: json_shapes.holds(log, _is_conversation), _read)
