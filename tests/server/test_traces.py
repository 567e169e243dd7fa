"""`POST /v1/traces`."""

import gzip
import json
import tracemalloc
from random import Random

import pytest
from google.protobuf.json_format import ParseDict
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from ctxreplay.readers.traces import flatten, read_spans
from ctxreplay.server import http
from ctxreplay.server import otlp as receiving
from ctxreplay.server import otlp_bodies as decoding
from ctxreplay.store import Store
from ctxreplay.store import otel_spans as kept
from tests.server.serving import client
from tests.support.sessions import reply, user
from tests.support.writers.span_envelopes import ENVELOPES, key_values, otlp, span
from tests.support.writers.traces import genai, openinference, traced

PROTOBUF, JSON = "application/x-protobuf", "application/json"
CHAT = genai([user("q")], reply("a"))


def as_protobuf(spans):
    scopes = [one["instrumentationLibrarySpans"][0] for one in ENVELOPES["tempo"](spans)["batches"]]
    request = ParseDict({"resourceSpans": [{"scopeSpans": scopes}]}, ExportTraceServiceRequest())
    return request.SerializeToString()


def post(body, media_type=JSON, encoding="identity"):
    headers = {"content-type": media_type, "content-encoding": encoding}
    return client().post("/v1/traces", content=body, headers=headers)


def send(*spans):
    response = post(json.dumps(otlp(spans)))
    assert response.status_code == 200, response.text
    return response.json()


def stored():
    return sorted((one.id, one.turns) for one in Store().listings())


@pytest.mark.parametrize(
    ("media_type", "empty", "encoding"), [(PROTOBUF, b"", "identity"), (JSON, b"{}", "gzip")]
)
def test_each_encoding_gives_the_session_that_a_file_would(media_type, empty, encoding):
    spans = traced(openinference)
    body = as_protobuf(spans) if media_type == PROTOBUF else json.dumps(otlp(spans)).encode()
    if encoding == "gzip":
        body = gzip.compress(body[:99]) + gzip.compress(body[99:])
    response = post(body, f"{media_type}; charset=utf-8", encoding)
    assert (response.status_code, response.content) == (200, empty)
    assert response.headers["content-type"] == media_type
    (whole,) = read_spans(flatten(spans))
    assert Store().load(whole.id) == whole
    assert post(empty, media_type).status_code == 200


def test_spans_late_repeated_and_out_of_order_are_always_one_session():
    spans = traced(genai)
    spans[-1]["attributes"]["session.id"] = "chat-7"
    for one in Random(0).sample(spans * 2, 2 * len(spans)):
        assert send(one) == {}
        assert len(stored()) <= 1
    assert [Store().load("chat-7")] == read_spans(flatten(spans))
    assert Store().database.rows("SELECT session FROM spans") == [("chat-7",)] * len(spans)


def test_traces_merge_once_named_and_what_was_kept_beside_them_follows():
    send(span(1, CHAT), span(2, CHAT, trace=2))
    first = stored()[0][0]
    Store().marks.set(first, ["A-1187"], True)
    for trace in (1, 2):
        send(span(9, {"session.id": "s"}, trace=trace))
    assert (stored(), Store().marks.of("s")) == ([("s", 2)], ("A-1187",))
    size = client().get("/api/v1/sessions/size", params={"session": first}).json()
    assert (size["id"], size["turns"]) == ("s", 2)


def from_process(ids, *spans, **settings):
    request = otlp(spans)
    request["resourceSpans"][0]["resource"] = {"attributes": key_values(ids)}
    assert client(**settings).post("/v1/traces", json=request).json() == {}
    return request


def test_the_resource_names_the_session_and_user_here_as_in_a_file():
    ids = {"session.id": "s", "user.id": "u"}
    request = from_process(ids, span(1, CHAT), span(2, CHAT, trace=2))
    assert (stored(), Store().load("s").user_id) == ([("s", 2)], "u")
    assert read_spans(flatten(request)) == [Store().load("s")]


def test_any_span_of_a_trace_overrules_the_resource():
    from_process({"session.id": "process"}, span(1, CHAT), span(2, CHAT, trace=2))
    Store().marks.set("process", ["A-1187"], True)
    from_process({"session.id": "process"}, span(9, {"gen_ai.conversation.id": "own"}, trace=2))
    assert stored() == [("own", 1), ("process", 1)]
    assert (Store().marks.of("process"), Store().marks.of("own")) == (("A-1187",), ())


def test_the_resources_ids_are_masked_and_a_huge_one_is_not_copied_to_each_span():
    from_process(
        {"user.id": "dana@example.com", "session.id": "s" * 501}, span(1, CHAT), masks=True
    )
    assert "dana@" not in repr(Store().database.rows("FROM spans"))
    assert Store().load(f"{1:032x}").user_id.startswith("[EMAIL_")


def test_calls_without_messages_are_stored_with_a_warning():
    bare = genai(None, None, (50, 0))
    spans = [span(1, bare), span(2, bare), span(3, bare, trace=2), span(4, CHAT, trace=2)]
    answer = ExportTraceServiceResponse.FromString(post(as_protobuf(spans), PROTOBUF).content)
    warning = answer.partial_success
    assert (warning.rejected_spans, len(Store().database.rows("FROM spans"))) == (0, 4)
    assert "for 2 model calls. Switch on content capture" in warning.error_message
    assert send(span(5, {"http.route": "/"}, trace=3)) == {}


def test_a_repeated_batch_does_not_touch_the_store():
    send(span(1, CHAT))
    stamp = Store().database.stamp
    send(span(1, CHAT))
    assert Store().database.stamp == stamp


def test_a_session_from_a_file_is_never_lost_to_spans_with_its_id():
    spans = traced(genai)
    (whole,) = read_spans(flatten(spans))
    Store().add([whole])
    for one in spans[:2]:
        send(one)
        assert stored() == [(whole.id, 3)]
    send(*(span(n, CHAT | {"session.id": whole.id}, trace=2, at=-n) for n in (4, 5)))
    assert Store().load(whole.id) == whole


def test_spans_that_another_process_stores_meanwhile_are_not_lost(monkeypatch):
    first, second = flatten(traced(genai)[:2])

    def interrupted(sessions):
        monkeypatch.setattr(kept, "ImportBatch", batch)
        kept.add_spans(Store(), [second])
        return batch(sessions)

    batch = kept.ImportBatch
    monkeypatch.setattr(kept, "ImportBatch", interrupted)
    kept.add_spans(Store(), [first])
    assert stored() == [(first.trace_id, 2)]


def test_bad_spans_are_rejected_alone_and_counted():
    deep = '[{"function_declarations": [{"parameters": ' + "[" * 700 + "]" * 700 + "}]}]"
    bad = [span(2, CHAT | {"gen_ai.tool.definitions": deep}), span(0, CHAT), span(3, CHAT, trace=0)]
    answer = ExportTraceServiceResponse.FromString(
        post(as_protobuf([span(1, CHAT), *bad]), PROTOBUF).content
    ).partial_success
    assert answer.rejected_spans == 3
    assert "1 span: " in answer.error_message
    assert "2 spans: the trace id or span id is not valid" in answer.error_message
    assert send(span(4, CHAT), span(0, CHAT))["partialSuccess"]["rejectedSpans"] == "1"
    assert [turns for _, turns in stored()] == [2]


def test_half_a_character_and_numbers_that_json_lacks_are_stored():
    request = otlp([span(1, CHAT | {"session.id": "cut\ud83d", "x": "NUMBER"})])
    body = json.dumps(request).replace('{"stringValue": "NUMBER"}', '{"doubleValue": NaN}')
    assert (post(body).json(), stored()) == ({}, [("cut\ufffd", 1)])


@pytest.mark.parametrize(
    ("body", "media_type", "encoding", "status", "cause"),
    [
        (b"{}", "text/plain", "", 415, "Content-Type"),
        (b"{}", JSON, "br", 415, "gzip"),
        (b"{}", JSON, "gzip", 400, "damaged"),
        (gzip.compress(b"{}")[:-3], JSON, "gzip", 400, "cut off"),
        (gzip.compress(b"") * 99, JSON, "gzip", 413, "members"),
        (b'{"resourceSpans": [', JSON, "", 400, "not an OTLP"),
        (b'{"resourceSpans": [{"scopeSpans": 3}]}', JSON, "", 400, "scopeSpans must be a list"),
        (b"[]", JSON, "", 400, "object"),
        (b"\xff", JSON, "", 400, "not an OTLP"),
        (b'{"a":' * 150 + b"1" + b"}" * 150, JSON, "", 400, "nested too deeply"),
        (b"[" * 100_000, JSON, "", 400, "nested too deeply"),
        (as_protobuf([span(1, CHAT)])[:-9], PROTOBUF, "", 400, "not an OTLP"),
        (b"\xff" * 20, PROTOBUF, "", 400, "not an OTLP"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_refusals_name_the_cause_in_the_requests_encoding(
    body, media_type, encoding, status, cause
):
    response = post(body, media_type, encoding)
    is_binary = media_type == PROTOBUF
    said = Status.FromString(response.content).message if is_binary else response.json()["message"]
    assert (response.status_code, cause in said, stored()) == (status, True, [])


def test_only_post_is_allowed():
    response = client().get("/v1/traces")
    assert (response.status_code, response.headers["allow"]) == (405, "POST")


def test_a_gzip_bomb_is_refused_in_bounded_memory():
    bomb = gzip.compress(bytes(100 << 20), 1) * 20
    tracemalloc.start()
    response = post(bomb, PROTOBUF, "gzip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (response.status_code, b"64 MiB" in response.content) == (413, True)
    assert peak < 3 * http.TRACE_BYTES


@pytest.mark.parametrize(("value", "media_type"), [(b"\x0a\x00", PROTOBUF), (b"{},", JSON)])
def test_too_many_values_are_refused_before_they_are_parsed(value, media_type, monkeypatch):
    monkeypatch.setattr(decoding, "VALUES", 1000)
    assert post(value * 1001, media_type).status_code == 413
    assert send(span(1, CHAT | {"text": "{[," * 1000})) == {}


def test_a_store_that_cannot_be_written_asks_for_a_retry(store_path):
    store_path.parent.mkdir()
    store_path.write_text("something else")
    response = post(json.dumps(otlp([span(1, CHAT)])))
    assert (response.status_code, response.headers["retry-after"]) == (503, "2")


def test_a_busy_server_asks_for_a_retry(monkeypatch):
    monkeypatch.setattr(receiving, "_SMALL_AT_ONCE", 0)
    monkeypatch.setattr(receiving, "_WAIT_SECONDS", 0.01)
    response = post(b"{}")
    assert (response.status_code, response.headers["retry-after"]) == (503, "2")
