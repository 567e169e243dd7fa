"""`POST /v1/traces`: receiving OpenTelemetry traces as OTLP over HTTP."""

import json
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import anyio
from google.protobuf.internal.decoder import _DecodeVarint
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ctxreplay.model import Block, Kind, Session
from ctxreplay.privacy import Masker
from ctxreplay.readers.traces import Span, flatten
from ctxreplay.server import http
from ctxreplay.server.http import JSON, PROTOBUF, RETRY, media_type, refusal, reply
from ctxreplay.server.settings import Settings
from ctxreplay.store import Store
from ctxreplay.store.otel_spans import add_spans
from ctxreplay.text.encoding import ESCAPED_SURROGATE, json_without_surrogates
from ctxreplay.text.json_values import Object, first
from ctxreplay.text.phrases import counted

_BODIES_AT_ONCE = 4
_WAIT_SECONDS = 5
"""Exporters give up after ten, and should hear in time that they may try again."""
VALUES = 2_000_000
"""Two bytes can stand for a value that takes hundreds once parsed, so they are counted first."""
_DEPTH = 100
_JSON_VALUE = re.compile(rb'(?:"(?:[^"\\]++|\\.)*+"?|[^"{\[,]++)*+(?:[{\[,]|\\?\Z)', re.DOTALL)
_IDS = re.compile("[0-9a-f]{32} [0-9a-f]{16}")
_FIXED_BYTES = {1: 8, 5: 4}


class TraceReceiver:
    """Parses, masks and stores trace requests, a few at a time."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._places = anyio.Semaphore(_BODIES_AT_ONCE)
        self._one_at_a_time = threading.Lock()

    async def receive(self, request: Request) -> Response:
        if media_type(request) not in (PROTOBUF, JSON):
            raise HTTPException(415, f"Send the body with Content-Type: {PROTOBUF} or {JSON}.")
        with anyio.move_on_after(_WAIT_SECONDS) as waiting:
            await self._places.acquire()
        if waiting.cancelled_caught:
            raise HTTPException(503, "The server is busy. Send the traces again.", RETRY)
        try:
            body = await http.read(request, http.TRACE_BYTES)
            return await anyio.to_thread.run_sync(self._answer, request, body)
        finally:
            self._places.release()

    def _answer(self, request: Request, body: bytes) -> Response:
        try:
            return reply(request, self._keep(request, body))
        except HTTPException as error:
            # Raised across threads, it would hold the unpacked body until a garbage collection.
            return refusal(request, error)

    def _keep(self, request: Request, body: bytes) -> ExportTraceServiceResponse:
        encoding = request.headers.get("content-encoding", "").strip().lower()
        with self._one_at_a_time:
            body = http.unpack(body, encoding, http.TRACE_BYTES)
            spans, invalid = _spans_in(body, media_type(request))
            if masker := self._settings.masker(self._store):
                spans = _masked(spans, masker)
            faults = add_spans(self._store, spans)
        faults["the trace id or span id is not valid"] += invalid
        response = ExportTraceServiceResponse()
        if faults.total():
            response.partial_success.rejected_spans = faults.total()
            response.partial_success.error_message = " ".join(
                f"Rejected {counted(n, 'span')}: {cause}." for cause, n in (+faults).items()
            )
        return response


def _masked(spans: Sequence[Span], masker: Masker) -> list[Span]:
    """As the blocks of one session, so that a value that one span gives away is masked in all."""
    blocks = tuple(Block("", Kind.UNKNOWN, _words(span), "", 0) for span in spans)
    done = masker.session(Session("", blocks, ())).blocks
    return [_with_words(span, block.text) for span, block in zip(spans, done, strict=True)]


def _words(span: Span) -> str:
    """All but its ids and times, which could be taken for card numbers."""
    events = [(event.name, event.fields) for event in span.events]
    return json.dumps([span.name, span.attributes, events], ensure_ascii=False)


def _with_words(span: Span, words: str) -> Span:
    name, attributes, said = json.loads(words)
    events = (
        replace(event, name=name, fields=fields)
        for event, (name, fields) in zip(span.events, said, strict=True)
    )
    return replace(span, name=name, attributes=attributes, events=tuple(events))


def _spans_in(body: bytes, media_type: str) -> tuple[list[Span], int]:
    """The spans, and how many more there were whose ids are not valid."""
    try:
        request = _from_protobuf(body) if media_type == PROTOBUF else _from_json(body)
        listed = [
            span
            for resource in _list(request, "resourceSpans", "resource_spans")
            for scope in _list(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans")
            for span in _list(scope, "spans")
        ]
        spans = [span for raw in listed for span in flatten(raw)[:1]]
    except RecursionError:
        raise HTTPException(400, "The body is nested too deeply.") from None
    except (ValueError, DecodeError) as error:
        raise HTTPException(400, f"The body is not an OTLP trace request: {error}.") from None
    valid = [span for span in spans if _IDS.fullmatch(f"{span.trace_id} {span.id}")]
    return valid, len(listed) - len(valid)


def _list(held: object, *names: str) -> list[Object]:
    if not isinstance(held, dict):
        raise ValueError(f"{names[0]} must lie in an object")
    items = first(held, *names) or []
    if not isinstance(items, list):
        raise ValueError(f"{names[0]} must be a list")
    return items


def _from_json(body: bytes) -> object:
    _count(_JSON_VALUE.finditer(body))
    value = json.loads(text := body.decode("utf-8-sig"))
    level: list[Any] = [[value]]
    for _ in range(_DEPTH):  # protobuf's own limit, which is well short of any later step's
        held = (one.values() if isinstance(one, dict) else one for one in level)
        level = [one for some in held for one in some if isinstance(one, dict | list)]
    if level:
        raise RecursionError
    return json_without_surrogates(value) if ESCAPED_SURROGATE.search(text) else value


def _from_protobuf(body: bytes) -> object:
    try:
        _count(_fields(memoryview(body), ExportTraceServiceRequest.DESCRIPTOR, 0))
    except IndexError:
        raise ValueError("it is cut off") from None
    return MessageToDict(ExportTraceServiceRequest.FromString(body))


def _count(values: Iterator[object]) -> None:
    if next(islice(values, VALUES, None), None) is not None:
        raise HTTPException(413, f"The body holds more than {VALUES:,} values, which is the limit.")


def _fields(data: memoryview, descriptor: Any, depth: int) -> Iterator[int]:
    """The tag of each field, at any depth, without building any."""
    if depth > _DEPTH:
        raise RecursionError
    at = 0
    while at < len(data):
        tag, at = _DecodeVarint(data, at)
        yield tag
        if tag & 7 in (0, 2):
            size, at = _DecodeVarint(data, at)
        if tag & 7 == 2:
            field = descriptor.fields_by_number.get(tag >> 3)
            if size and field and field.message_type:
                yield from _fields(data[at : at + size], field.message_type, depth + 1)
            at += size
        at += _FIXED_BYTES.get(tag & 7, 0)
