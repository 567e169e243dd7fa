"""Spans that arrive late, twice, out of order or damaged."""

import json
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxreplay import InputError, load_policy
from ctxreplay.engine.replay import Replay
from ctxreplay.readers import read_bytes
from ctxreplay.readers.logfile import LogFile
from ctxreplay.readers.traces import flatten, read_spans, session_ids
from ctxreplay.text.json_values import unpacked
from tests.readers.test_damaged_files import _slots
from tests.readers.traces.reading import bills, texts
from tests.support.sessions import as_lines, logged, reply, session_of, user
from tests.support.writers import traces
from tests.support.writers.span_envelopes import ENVELOPES, otlp, span
from tests.support.writers.traces import WRITERS, genai, traced

RANDOM = st.integers(0, 2**32).map(Random)
CHAT = genai([user("q")], reply("a"))


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_every_envelope_gives_the_same_spans(envelope):
    assert flatten(ENVELOPES[envelope](traced(genai))) == flatten(traced(genai))


@given(RANDOM)
def test_ids_hold_while_spans_arrive_in_any_order_and_repeatedly(rng):
    spans = flatten(otlp(traced(genai)))
    (whole,) = read_spans(spans)
    arrivals = rng.sample(spans * 2, 2 * len(spans))
    for count in range(1, len(arrivals) + 1):
        for session in read_spans(arrivals[:count]):
            assert session.id == whole.id
            assert {block.id for block in session.blocks} <= {block.id for block in whole.blocks}
    assert read_spans(arrivals) == [whole]
    assert whole.format == "otel-genai"


def test_a_trace_joins_its_conversation_once_any_span_names_it():
    calls = flatten([span(1, CHAT), span(2, CHAT, trace=2)])
    roots = flatten([span(9, {"session.id": "s"}, trace=trace) for trace in (1, 2)])
    assert [session.id for session in read_spans(calls)] == list(session_ids(calls))
    assert [(s.id, len(s.turns)) for s in read_spans(calls + roots)] == [("s", 2)]
    assert set(session_ids(calls + roots).values()) == {"s"}


def test_log_records_join_their_span_and_a_resent_batch_counts_once():
    bare = flatten(otlp([span(1, genai(None, None, (50, 0)))]))
    logs = flatten(traces.log_records(1, [user("go"), user("go")], reply("a")))
    assert read_spans(bare) == []
    (session,) = read_spans(logs + bare + logs)
    assert (texts(session), bills(session)) == (["go", "go", "a"], [50])


def test_a_missing_parent_or_a_cycle_loses_no_call():
    other = genai([user("r")], reply("b"))
    cycle = [span(3, {"a": 1}, parent=4), span(4, {"a": 1}, parent=3)]
    assert len(session_of([span(1, CHAT, parent=7), span(2, other, parent=3), *cycle]).turns) == 2
    assert texts(session_of([span(1, CHAT, parent=2), span(2, CHAT, parent=1, at=1)])) == ["q", "a"]


def test_a_call_log_that_carries_trace_ids_is_no_trace():
    row = logged([user("q")], "a") | {"trace_id": "t", "span_id": "s", "run_type": "test"}
    assert session_of({"body": row.pop("request")} | row).format == "openai-chat"


def test_a_span_without_an_id_is_noted():
    session = session_of([span(1, CHAT), span(2, CHAT) | {"span_id": None}])
    assert session.notes == ("Skipped the span at [1]: it has no id.",)


def test_half_a_character_within_an_attributes_json_is_repaired():
    session = session_of([span(1, genai([user("cut\ud83dend")], reply("a")))])
    assert texts(session) == ["cut\ufffdend", "a"]
    assert session.notes == ("Repaired half a character with U+FFFD.",)


def test_json_nested_too_deeply_within_an_attribute_names_the_cause():
    tools = '[{"function_declarations": [{"parameters": ' + "[" * 700 + "]" * 700 + "}]}]"
    with pytest.raises(InputError, match="nested too deeply"):
        session_of([span(1, CHAT | {"gen_ai.tool.definitions": tools})])


def test_a_last_line_cut_off_loses_only_itself():
    data = as_lines(*(otlp([one]) for one in traced(genai)[:3]))[:-40]
    (session,) = read_bytes(data, "log")
    assert bills(session) == [100, 1200]
    assert session.notes == ("Skipped line 3: it is cut off or is not JSON.",)


INTRUDERS = [None, "", "x", "[{", "\ud83d", -1, 1e400, True, [], {}, [None], [[]], [{}], {"a": []}]


def damage(value, rng):
    """Changes one place in it, which may lie within a string of JSON."""
    if not (slots := list(_slots(value))):
        return
    container, key = rng.choice(slots)
    held, way = container[key], rng.randrange(4)
    if way and isinstance(held, str) and isinstance(inner := unpacked(held), list | dict):
        damage(inner, rng)
        container[key] = json.dumps(inner)[: None if way > 1 else len(held) // 2]
    elif way == 1:
        del container[key]
    elif way == 2 and isinstance(held, list):
        rng.shuffle(held)
    else:
        container[key] = json.loads(json.dumps(rng.choice(INTRUDERS)))


@settings(max_examples=settings().max_examples * 5)
@given(st.sampled_from(list(WRITERS)), RANDOM)
def test_damage_ends_in_sessions_or_an_input_error(name, rng):
    records = [record.value for record in LogFile("log", WRITERS[name].write()).records]
    for _ in range(rng.randrange(1, 12)):
        damage(records, rng)
    try:
        sessions = read_bytes("\n".join(map(json.dumps, records)).encode(), "log")
    except InputError:
        return
    for session in sessions:
        prompt = Replay(session, load_policy("as-recorded")).prompt(len(session.turns))
        assert json.dumps(prompt.to_openai(), ensure_ascii=False).encode()
