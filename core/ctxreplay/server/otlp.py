"""`POST /v1/traces` and `/v1/logs`: receiving OpenTelemetry data as OTLP over HTTP."""

import json
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import anyio
from google.protobuf.message import Message
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ctxreplay.model import Block, Kind, Session
from ctxreplay.privacy import Masker
from ctxreplay.readers.traces import Span
from ctxreplay.server import http
from ctxreplay.server.group_commit import GroupCommit
from ctxreplay.server.http import JSON, PROTOBUF, RETRY, media_type, refusal, reply
from ctxreplay.server.identity import actor_in
from ctxreplay.server.otlp_bodies import Signal, spans_in
from ctxreplay.server.settings import Settings
from ctxreplay.store import Store
from ctxreplay.store.actor import Actor
from ctxreplay.store.otel_spans import Receipt, add_requests, add_spans
from ctxreplay.text.phrases import counted

_BODIES_AT_ONCE = 4
_SMALL_AT_ONCE, _SMALL_BYTES = 24, 64 << 10
_WAIT_SECONDS = 5
"""Exporters give up after ten, and should hear in time that they may try again."""
_CAPTURE = (
    "Switch on content capture in the instrumentation, as with "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT. "
    "If it puts messages in log records, send those to /v1/logs."
)


class TraceReceiver:
    """Parses, masks and stores trace and log requests, a few at a time."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._places = {
            True: anyio.Semaphore(_SMALL_AT_ONCE),
            False: anyio.Semaphore(_BODIES_AT_ONCE),
        }
        self._one_at_a_time = threading.Lock()
        self._commits: dict[Actor, GroupCommit[Sequence[Span], Receipt]] = {}

    async def receive(self, signal: Signal, request: Request) -> Response:
        if media_type(request) not in (PROTOBUF, JSON):
            raise HTTPException(415, f"Send the body with Content-Type: {PROTOBUF} or {JSON}.")
        stated = request.headers.get("content-length", "")
        places = self._places[stated.isdecimal() and int(stated) < _SMALL_BYTES]
        with anyio.move_on_after(_WAIT_SECONDS) as waiting:
            await places.acquire()
        if waiting.cancelled_caught:
            raise HTTPException(503, "The server is busy. Send the request again.", RETRY)
        try:
            body = await http.read(request, http.TRACE_BYTES)
            return await anyio.to_thread.run_sync(self._answer, signal, request, body)
        finally:
            places.release()

    def _answer(self, signal: Signal, request: Request, body: bytes) -> Response:
        try:
            return reply(request, self._keep(signal, request, body))
        except HTTPException as error:
            # Raised across threads, it would hold the unpacked body until a garbage collection.
            return refusal(request, error)

    def _keep(self, signal: Signal, request: Request, body: bytes) -> Message:
        """Large requests take turns, to bound the memory. Small ones never wait for those."""
        encoding = request.headers.get("content-encoding", "").strip().lower()
        store = self._store.acting_as(actor_in(request.headers))
        try:
            small = http.unpack(body, encoding, _SMALL_BYTES)
        except HTTPException:
            small = None
        if small is None or len(small) > _SMALL_BYTES:
            with self._one_at_a_time:
                whole = http.unpack(body, encoding, http.TRACE_BYTES)
                spans, invalid = self._spans(signal, request, whole)
                return _response(signal, add_spans(store, spans), invalid)
        spans, invalid = self._spans(signal, request, small)
        commit = self._commits.setdefault(store.actor, GroupCommit(partial(add_requests, store)))
        return _response(signal, commit(spans), invalid)

    def _spans(self, signal: Signal, request: Request, body: bytes) -> tuple[list[Span], int]:
        spans, invalid = spans_in(body, media_type(request), signal)
        masker = self._settings.masker(self._store)
        return _masked(spans, masker) if masker else spans, invalid


def _response(signal: Signal, receipt: Receipt, invalid: int) -> Message:
    """To OTLP, a partial success that rejects nothing is a warning."""
    faults = Counter({"the trace id or span id is not valid": invalid})
    for cause, span in receipt.rejected:
        faults[cause] += signal.size(span)
    said = [f"Rejected {counted(n, signal.item)}: {cause}." for cause, n in (+faults).items()]
    if calls := receipt.silent_calls:
        said.append(f"No messages have come for {counted(calls, 'model call')}. {_CAPTURE}")
    partial = {signal.rejected_field: faults.total(), "error_message": " ".join(said)}
    response: Message = signal.response(partial_success=partial if said else None)
    return response


def _masked(spans: Sequence[Span], masker: Masker) -> list[Span]:
    """As the blocks of one session, so that a value that one span gives away is masked in all."""
    blocks = tuple(Block("", Kind.UNKNOWN, _words(span), "", 0) for span in spans)
    done = masker.session(Session("", blocks, ())).blocks
    return [_with_words(span, block.text) for span, block in zip(spans, done, strict=True)]


def _words(span: Span) -> str:
    """All but its ids and times, which could be taken for card numbers."""
    events = [(event.name, event.fields) for event in span.events]
    return json.dumps([span.name, span.attributes, span.resource, events], ensure_ascii=False)


def _with_words(span: Span, words: str) -> Span:
    name, attributes, resource, said = json.loads(words)
    events = (
        replace(event, name=name, fields=fields)
        for event, (name, fields) in zip(span.events, said, strict=True)
    )
    return replace(span, name=name, attributes=attributes, resource=resource, events=tuple(events))
