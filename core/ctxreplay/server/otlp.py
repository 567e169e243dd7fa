"""`POST /v1/traces`: OTLP over HTTP."""

import json
import threading
from collections.abc import Sequence
from dataclasses import replace

import anyio
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ctxreplay.model import Block, Kind, Session
from ctxreplay.privacy import Masker
from ctxreplay.readers.traces import Span
from ctxreplay.server import http, otlp_body
from ctxreplay.server.http import JSON, PROTOBUF, RETRY, media_type, refusal, reply
from ctxreplay.server.settings import Settings
from ctxreplay.store import Store
from ctxreplay.store.otel_spans import add_spans
from ctxreplay.text.phrases import counted

_BODIES_AT_ONCE = 4
_WAIT_SECONDS = 5
"""Exporters give up after ten, and should hear in time that they may try again."""


class TraceReceiver:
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
            spans, invalid = otlp_body.spans_in(body, media_type(request))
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
