"""Prompts that a trace holds in part are rebuilt or marked, and never show as evictions."""

import json

import pytest

from ctxreplay import InputError
from tests.readers.traces.reading import bills, evictions, kinds, known, texts
from tests.support.sessions import call, read_rows, reply, result, session_of, system, tool, user
from tests.support.writers.span_envelopes import otlp, span
from tests.support.writers.traces import genai, indexed, openinference


def tool_run(id, name, output):
    operation = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    return span(id, operation | {"gen_ai.tool.call.result": output})


def test_calls_without_input_are_rebuilt_from_the_first_and_the_tool_spans():
    asked = json.dumps([{"tool.name": "clock", "tool.args": "{}"}])
    first = {"gen_ai.input.messages": json.dumps([user("q")]), "gen_ai.output": asked}
    operation = {"gen_ai.operation.name": "call_llm"}
    last = span(3, operation | {"gen_ai.output": "a"})
    session = session_of([span(1, operation | first), tool_run(2, "clock", "noon"), last])
    assert (texts(session), known(session)) == (["q", "{}", "noon", "a"], ["recorded", "rebuilt"])
    assert session.blocks[2].call == 1
    assert session.notes == (
        "Rebuilt 1 prompt from other spans of the trace, the first at turn 2.",
    )


def test_a_call_without_input_after_an_answer_lacks_what_the_user_said():
    session = session_of(
        [span(1, genai([user("q")], reply("a"))), span(2, genai(None, reply("b")))]
    )
    assert (texts(session), known(session)) == (["q", "a", "b"], ["recorded", "incomplete"])


def test_a_call_that_records_only_the_tool_result_continues_the_call_that_asked():
    first = genai([system("s"), user("q")], call("c"), tools=[tool("search")])
    session = session_of([span(1, first), span(2, genai([result("c", "r")], reply("a")))])
    assert kinds(session) == "system tool_definition user tool_call tool_result assistant"
    assert (known(session), evictions(session)) == (["recorded", "rebuilt"], [])


@pytest.mark.parametrize(
    ("previous", "held", "how"),
    [("r1", ["go", "a", "go", "b"], "rebuilt"), ("r0", ["go", "b"], "incomplete")],
)
def test_a_call_that_names_the_previous_response_has_its_history(previous, held, how):
    first = genai([user("go")], reply("a")) | {"gen_ai.response.id": "r1"}
    second = genai([user("go")], reply("b")) | {"gen_ai.request.previous_response.id": previous}
    session = session_of([span(1, first), span(2, second)])
    assert (texts(session), known(session)[1]) == (held, how)


def test_instructions_that_only_the_agent_records_open_its_prompts():
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.system_instructions": "Be brief."}
    session = session_of([span(1, agent), span(2, genai([user("q")], reply("a")), parent=1)])
    assert (texts(session), known(session)) == (["Be brief.", "q", "a"], ["rebuilt"])


HISTORY = [system("s")] + [
    message
    for n in range(24)
    for message in (user(f"u{n}"), call(f"c{n}"), result(f"c{n}", "ok"), reply(f"a{n}"))
]
ENDS = [end for end, message in enumerate(HISTORY) if message["role"] == "assistant"]


def limited(vocabulary, keep, *, counted=True):
    spans = []
    for n, end in enumerate(ENDS, 1):
        pairs = list(vocabulary(HISTORY[:end], HISTORY[end], (100 + n, 0)).items())
        dropped = max(0, len(pairs) - 128) * counted
        spans.append(span(n, dict(pairs[keep]), dropped_attributes_count=dropped))
    return session_of(otlp(spans))


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("vocabulary", [indexed, openinference])
def test_the_oldest_attributes_cut_at_the_limit_are_no_eviction(vocabulary, counted):
    session = limited(vocabulary, slice(-128, None), counted=counted)
    assert (known(session)[0], known(session)[-1]) == ("recorded", "incomplete")
    assert texts(session) == [message["content"] or "{}" for message in HISTORY]
    assert [turn.continues for turn in session.turns] == [None, *range(1, len(ENDS))]
    assert (len(session.blocks), evictions(session)) == (len(HISTORY), [])
    assert bills(session) == list(range(101, 101 + len(ENDS)))
    assert "The trace holds only part of" in session.notes[0]


@pytest.mark.parametrize("vocabulary", [indexed, openinference])
def test_the_newest_attributes_cut_at_the_limit_are_no_eviction(vocabulary):
    session = limited(vocabulary, slice(128))
    assert (len(session.turns), known(session)[-1]) == (len(ENDS), "incomplete")
    assert texts(session)[:40] == [message["content"] or "{}" for message in HISTORY[:40]]
    assert not evictions(session)


def test_the_whole_request_stands_in_for_attributes_that_were_cut():
    whole = {"input.value": json.dumps({"messages": HISTORY[:4]})}
    cut = span(1, openinference(HISTORY[:2], reply("a")) | whole, dropped_attributes_count=5)
    session = session_of([cut])
    assert (texts(session), known(session)) == (["s", "u0", "{}", "ok", "a"], ["recorded"])


def test_messages_cut_at_the_length_limit_are_no_eviction():
    second = genai([user("q"), reply("a"), user("more")], reply("b"))
    second["gen_ai.input.messages"] = second["gen_ai.input.messages"][:70]
    session = session_of([span(1, genai([user("q")], reply("a"))), span(2, second)])
    assert (texts(session), known(session)[1]) == (["q", "a", "b"], "incomplete")


def test_what_a_whole_record_leaves_out_is_an_eviction():
    prompts = [HISTORY[:2], HISTORY[:4], HISTORY[:6], [HISTORY[0], *HISTORY[5:8]]]
    spans = [span(n, indexed(p, HISTORY[ENDS[n - 1]])) for n, p in enumerate(prompts, 1)]
    session = session_of(spans)
    assert set(known(session)) == {"recorded"}
    assert {event.turn for event in evictions(session)} == {4}


def test_a_fall_in_billed_tokens_alone_claims_nothing():
    first = genai([user("q")], reply("a"), (9000, 0))
    second = genai([user("q"), reply("a"), user("more")], reply("b"), (900, 0))
    session = session_of([span(1, first), span(2, second)])
    assert (session.turns[1].compaction, evictions(session)) == (None, [])


def test_a_result_that_no_call_followed_is_noted():
    session = session_of([span(1, genai([user("q")], call("c"))), tool_run(2, "search", "r")])
    assert session.notes == ("Left out 1 tool result that no model call followed.",)


def test_a_trace_without_content_names_the_cause():
    bare = span(1, {"gen_ai.prompt.0.role": "user", "gen_ai.usage.input_tokens": 5})
    with pytest.raises(InputError, match="turn on content capture"):
        read_rows([bare])
    session = session_of([bare, span(2, genai([user("q")], reply("a")), trace=2)])
    assert session.notes[0].startswith("Skipped 1 session whose calls record no messages")
    with pytest.raises(InputError, match="1 span, but no model call"):
        read_rows([span(1, {"http.method": "GET"})])
