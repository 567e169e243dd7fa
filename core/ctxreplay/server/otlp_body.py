"""The spans in the body of an OTLP request, in either encoding."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from starlette.exceptions import HTTPException

from ctxreplay.readers.traces import Span, flatten
from ctxreplay.server.http import PROTOBUF
from ctxreplay.text.encoding import SURROGATE
from ctxreplay.text.json_values import Object, first

VALUES = 2_000_000
"""Two bytes can stand for a value that takes hundreds once parsed, so they are counted first."""
_DEPTH = 100
_JSON_VALUE = re.compile(rb'(?:"(?:[^"\\]++|\\.)*+"?|[^"{\[,]++)*+(?:[{\[,]|\\?\Z)', re.DOTALL)
_IDS = re.compile("[0-9a-f]{32} [0-9a-f]{16}")
_FIXED_BYTES = {1: 8, 5: 4}


def spans_in(body: bytes, media_type: str) -> tuple[list[Span], int]:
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
    value = json.loads(body.decode("utf-8-sig"))
    level: list[Any] = [[value]]
    for _ in range(_DEPTH):  # protobuf's own limit, which is well short of any later step's
        held = (one.values() if isinstance(one, dict) else one for one in level)
        level = [one for some in held for one in some if isinstance(one, dict | list)]
    if level:
        raise RecursionError
    if re.search(rb"\\u[dD][89a-fA-F]", body):  # half a character cannot be stored
        return json.loads(SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    return value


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
        tag, at = _varint(data, at)
        yield tag
        if tag & 7 in (0, 2):
            size, at = _varint(data, at)
        if tag & 7 == 2:
            field = descriptor.fields_by_number.get(tag >> 3)
            if size and field and field.message_type:
                yield from _fields(data[at : at + size], field.message_type, depth + 1)
            at += size
        at += _FIXED_BYTES.get(tag & 7, 0)


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    if data[at] < 0x80:
        return data[at], at + 1
    value = 0
    for i in range(10):
        value |= (data[at + i] & 0x7F) << 7 * i
        if data[at + i] < 0x80:
            return value, at + i + 1
    raise ValueError("a number in it is too long")
