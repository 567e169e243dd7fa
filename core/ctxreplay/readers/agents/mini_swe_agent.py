"""Reader for mini-swe-agent trajectories. Each prompt is all the messages before it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ctxreplay.model import Kind, Session
from ctxreplay.readers.apis import call_log, openai_chat
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import Object, as_list, as_name, as_object, dig, objects
from ctxreplay.text.times import as_time
from ctxreplay.wire import responses
from ctxreplay.wire.message import Part

_PERSONS_WORDS = re.compile(
    r"((?:The user added a new task|Interrupted by user"
    r"|Commands? not executed\. The user rejected[^:]*):)\s*(.+)",
    re.DOTALL,
)


def _is_trajectory(entry: Object) -> bool:
    """Early versions saved a bare list, which only the wrapping of command output gives away."""
    if str(entry.get("trajectory_format")).startswith("mini-swe-agent"):
        return True
    return any(
        raw.get("role") == "user" and (as_name(raw.get("content")) or "").startswith("<returncode>")
        for raw in objects(entry.get("messages"))
    ) and not entry.get("response")


def _read(log: LogFile) -> Iterator[Session]:
    for place, entry in call_log.entries(log):
        if not as_list(entry.get("messages")):
            log.notes.append(f"Skipped {place}: it holds no messages.")
            continue
        builder = SessionBuilder()
        for i, raw in enumerate(entry["messages"]):
            _tell(builder, as_object(raw), f"{place} messages[{i}]".strip())
        info = as_object(entry.get("info"))
        yield builder.build(
            as_name(entry.get("instance_id")),
            as_name(dig(info, "config", "model", "model_name") or entry.get("model")),
            tags=call_log.outcome_tags(entry | info),
        )


def _tell(builder: SessionBuilder, raw: Object, place: str) -> None:
    extra = as_object(raw.get("extra"))
    if raw.get("object") == "response":
        builder.say(responses.read_response(raw, place))
    elif not raw.get("role") and not raw.get("type"):
        builder.notes.append(f"Skipped {place}: it is not a message with a role.")
    elif raw.get("role") != "exit":
        message = responses.read_item({k: v for k, v in raw.items() if k != "extra"}, place)
        message.time = as_time(extra.get("timestamp")) or message.time
        if response := as_object(extra.get("response")):
            read = responses if "output" in response else openai_chat
            billed = read.read_response(response, place)
            if message.role == "assistant":
                time = billed.time or message.time
                builder.say(replace(billed, parts=message.parts, time=time, source=place))
                return
            builder.close_turn(billed)  # a malformed reply is billed, but only the error is sent
        if builder.turns and not str(extra.get("interrupt_type")).startswith("User"):
            message.parts = [own for part in message.parts for own in _by_author(part)]
        builder.say(message)


def _by_author(part: Part) -> list[Part]:
    """After the task, the user's role carries command output, unless a person stepped in."""
    if part.kind is not Kind.USER:
        return [part]
    if said := _PERSONS_WORDS.match(part.text):
        return [Part(Kind.DOCUMENT, said[1]), Part(Kind.USER, said[2])]
    return [part._replace(kind=Kind.TOOL_RESULT)]


def _matches(log: LogFile) -> bool:
    return any(_is_trajectory(entry) for _, entry in call_log.entries(log)[:20])


READER = Reader("mini-swe-agent", _matches, _read)
