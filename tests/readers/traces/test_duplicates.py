"""A call is counted once, however many spans record it."""

import pytest

from tests.readers.traces.reading import bills, texts
from tests.support.sessions import call, reply, result, session_of, user
from tests.support.writers.span_envelopes import span
from tests.support.writers.traces import genai, observation, openinference

ASKED, SAID = [user("q")], reply("a")


def model(id, bill, prompt=ASKED, answer=SAID, response=None, **fields):
    attributes = genai(prompt, answer, bill and (bill, 0)) | {"gen_ai.response.id": response}
    return span(id, attributes, **{"lasts": 20 - 2 * id} | fields)


def test_nested_records_are_one_call_and_the_agents_total_is_not_added():
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 50}
    http = span(3, {"http.method": "POST"}, parent=2)
    spans = [span(1, agent), model(2, 50, parent=1), http, model(4, 50, parent=3)]
    assert bills(session_of([*spans, model(5, 50, parent=4)])) == [50]


def test_the_outer_record_gives_the_content_that_the_inner_lacks():
    session = session_of([model(1, None), model(2, 50, None, None, parent=1)])
    assert (texts(session), bills(session), session.notes) == (["q", "a"], [50], ())


def test_two_vocabularies_can_record_one_call():
    outer = span(1, openinference(ASKED, SAID, (50, 0)), lasts=9)
    assert bills(session_of([outer, model(2, 50, parent=1)])) == [50]


def test_a_wrappers_own_wrong_usage_is_ignored():
    outer = observation(1, input="q", output="a", usageDetails={"input": 14})
    inner = observation(2, input=ASKED, output=SAID, usageDetails={"input": 62})
    assert bills(session_of([outer, inner | {"parentObservationId": "o1"}])) == [62]


def test_a_wrapper_that_sums_its_calls_is_no_call():
    second = [*ASKED, call("c"), result("c", "r")]
    steps = [model(2, 50, answer=call("c"), parent=1, lasts=1), model(4, 70, second, parent=1)]
    assert bills(session_of([model(1, 120), *steps])) == [50, 70]


@pytest.mark.parametrize(
    "inner",
    [
        model(2, 70, response="r2", parent=1),
        model(2, 70, [user("Is it safe?")], reply("yes"), parent=1),
        model(2, 70, parent=1, at=60),
    ],
    ids=["another response", "another exchange", "after it ended"],
)
def test_nesting_alone_makes_no_duplicate(inner):
    assert bills(session_of([model(1, 50, response="r1"), inner])) == [50, 70]


def test_a_call_within_a_tool_is_its_own():
    tool = span(2, {"gen_ai.operation.name": "execute_tool"}, parent=1)
    assert bills(session_of([model(1, 50), tool, model(3, 50, parent=2)])) == [50, 50]


@pytest.mark.parametrize(
    ("one", "other", "calls"),
    [
        ({"response": "r"}, {"response": "r"}, 1),
        ({"name": "ChatOpenAI"}, {"name": "openai.chat"}, 1),
        ({}, {}, 2),
        ({"response": "mock", "lasts": 0.5}, {"response": "mock"}, 2),
    ],
    ids=["one id", "two instrumentations", "parallel samples", "one id at two times"],
)
def test_records_side_by_side(one, other, calls):
    assert bills(session_of([model(1, 50, **one), model(2, 50, **other)])) == [50] * calls
