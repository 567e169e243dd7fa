"""Flat spans, with whole numbers for their ids, and the envelopes that they can be put in."""

import base64
from datetime import UTC, datetime
from functools import partial

START = 1_780_000_000
NANOS = 10**9


def span(id, attributes, *, parent=None, trace=1, at=None, lasts=0.5, **fields):
    """It starts `at` seconds into the trace: by default, as many as its id."""
    start = int((id if at is None else at) * NANOS) + START * NANOS
    return {
        "trace_id": f"{trace:032x}",
        "span_id": f"{id:016x}",
        "parent_span_id": parent and f"{parent:016x}",
        "name": "span",
        "start_time": start,
        "end_time": start + int(lasts * NANOS),
        "attributes": attributes,
        **fields,
    }


def iso(nanos):
    return datetime.fromtimestamp(nanos / NANOS, UTC).isoformat()


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": key_values(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def key_values(attributes):
    return [{"key": k, "value": any_value(v)} for k, v in attributes.items() if v is not None]


def _otlp_span(flat, spell=str):
    return {
        "traceId": spell(flat["trace_id"]),
        "spanId": spell(flat["span_id"]),
        "parentSpanId": spell(flat["parent_span_id"] or ""),
        "name": flat["name"],
        "startTimeUnixNano": str(flat["start_time"]),
        "endTimeUnixNano": str(flat["end_time"]),
        "attributes": key_values(flat["attributes"]),
        "droppedAttributesCount": flat.get("dropped_attributes_count", 0),
    }


def otlp(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": [_otlp_span(one) for one in spans]}]}]}


def _tempo(spans):
    def spell(id):
        return base64.b64encode(bytes.fromhex(id)).decode()

    held = [{"spans": [_otlp_span(one, spell)]} for one in spans]
    return {"batches": [{"instrumentationLibrarySpans": [one]} for one in held]}


def _jaeger(spans):
    held = [
        {
            "traceID": one["trace_id"],
            "spanID": one["span_id"],
            "operationName": one["name"],
            "references": [{"refType": "CHILD_OF", "spanID": one["parent_span_id"]}],
            "startTime": one["start_time"] // 1000,
            "duration": (one["end_time"] - one["start_time"]) // 1000,
            "tags": [{"key": key, "value": value} for key, value in one["attributes"].items()],
        }
        for one in spans
    ]
    return {"data": [{"traceID": spans[0]["trace_id"], "spans": held}]}


def _with_context(one, spell):
    context = {key: spell(one[key]) for key in ("trace_id", "span_id")}
    times = {key: iso(one[key]) for key in ("start_time", "end_time")}
    return {"name": one["name"], "context": context, "attributes": one["attributes"], **times}


def _sdk_dump(spans):
    number = partial(int, base=16)
    parents = [{"span_id": number(one["parent_span_id"] or "0")} for one in spans]
    held = zip(spans, parents, strict=True)
    return {"spans": [_with_context(one, number) | {"parent": parent} for one, parent in held]}


def _console(spans):
    return [_with_context(s, "0x".__add__) | {"parent_id": s["parent_span_id"]} for s in spans]


def _phoenix(spans):
    held = [one | {"attributes": dict(one["attributes"])} for one in _console(spans)]
    return [
        one | {"span_kind": one["attributes"].pop("openinference.span.kind", "")} for one in held
    ]


ENVELOPES = {
    "otlp": otlp,
    "otlp batches": lambda spans: [{"data": otlp([one])} for one in spans],
    "tempo": _tempo,
    "jaeger": _jaeger,
    "flat": list,
    "sdk dump": _sdk_dump,
    "console": _console,
    "phoenix": _phoenix,
    "cloudwatch": lambda spans: [{"raw_otel_json": _otlp_span(one)} for one in spans],
}
