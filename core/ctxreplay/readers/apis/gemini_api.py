"""Reader for the Gemini API: requests, call logs and saved chat histories."""

from collections.abc import Iterator
from itertools import groupby

from ctxreplay.model import Kind, Session
from ctxreplay.readers.apis import call_log
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import Object, as_list, objects, unpacked
from ctxreplay.wire import gemini
from ctxreplay.wire.message import Message, Part

_HISTORY_KEYS = ("contents", "history", "messages")


def _contents(request: Object) -> object:
    for key in _HISTORY_KEYS:
        if any(map(gemini.is_content, as_list(request.get(key)))):
            return request[key]
    is_request = "model" in request or gemini.is_content(request.get("contents"))
    return request.get("contents") if is_request else None


def _read_request(request: Object, place: str, notes: list[str]) -> list[Message]:
    return gemini.read_request(request | {"contents": _contents(request)}, place, notes)


def _read_response(response: Object, place: str) -> Message:
    """A stream is a list of responses. Each adds to the text, and the last has the whole usage."""
    chunks = objects(response.get("chunks")) or [response]
    replies = [gemini.read_response(chunk, place) for chunk in chunks]
    reply = next((one for one in reversed(replies) if one.usage), replies[-1])
    if len(replies) > 1:
        streamed = [part for one in replies for part in one.parts]
        reply.parts = [part for part in streamed if part == Part(Kind.REASONING, "")][:1]
        for kind, run in groupby((p for p in streamed if p.text), key=lambda part: part.kind):
            parts, is_text = list(run), kind in (Kind.ASSISTANT, Kind.REASONING)
            reply.parts += [Part(kind, "".join(part.text for part in parts))] if is_text else parts
    return reply


def _matches(log: LogFile) -> bool:
    return any(_contents(call_log.request_of(entry)) for _, entry in call_log.entries(log)[:20])


def _read(log: LogFile) -> Iterator[Session]:
    held = []
    for place, entry in call_log.entries(log):
        chunks = as_list(unpacked(entry.get("response")))
        held.append((place, entry | {"response": {"chunks": chunks}} if chunks else entry))
    dialect = call_log.Dialect(lambda body: bool(_contents(body)), _read_request, _read_response)
    return call_log.read_entries(log, dialect, held)


READER = Reader("gemini-api", _matches, _read)
