"""Langfuse, LangSmith and LangChain's own messages."""

import json

import pytest

from tests.readers.traces.reading import bills, kinds, known, texts
from tests.support.sessions import call, read_rows, reply, result, session_of, system, tool, user
from tests.support.writers.traces import langchain, observation, run, with_parts


def generation(**fields):
    return session_of([observation(1, **{"input": "q", "output": "a"} | fields)])


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({"input": 106, "input_cache_read": 1152, "output": 9, "total": 1267}, (1258, 1152, 9)),
        ({"input": 900, "input_cached_tokens": 100, "output": 9}, (1000, 100, 9)),
        ({"input": 900, "cache_read_input_tokens": 100, "output": 9}, (1000, 100, 9)),
        ({"input": 900, "input_cache_read": 100, "output": 9, "total": 909}, (900, 100, 9)),
        ({"input": 900, "prompt_details.cache_read": 100, "output": 9}, (900, 100, 9)),
        ({"input": 900, "output": 9, "output_reasoning": 20, "total": 929}, (900, 0, 29)),
        ({"prompt_tokens": 900, "completion_tokens": 9}, (900, 0, 9)),
    ],
)
def test_langfuse_keeps_cached_tokens_apart_unless_its_total_says_not(details, expected):
    usage = generation(usageDetails=details).turns[0].usage
    assert (usage.prompt_tokens, usage.cache_read_tokens, usage.output_tokens) == expected


@pytest.mark.parametrize("spell", [json.dumps, lambda value: value], ids=["string", "object"])
@pytest.mark.parametrize(
    "held",
    [
        [system("s"), user("q")],
        [with_parts(system("s")), with_parts(user("q"))],
        {"instructions": "s", "input": [user([{"type": "input_text", "text": "q"}])]},
        {"systemInstruction": {"parts": [{"text": "s"}]}, "contents": [{"parts": [{"text": "q"}]}]},
        {"system": [{"type": "text", "text": "s"}], "messages": [user("q")]},
        {"system": "s", "prompt": "q"},
    ],
    ids=["openai", "otel", "responses", "gemini", "anthropic", "vercel"],
)
def test_an_input_is_whatever_the_framework_sent(held, spell):
    session = generation(input=spell(held))
    assert (texts(session), kinds(session)) == (["s", "q", "a"], "system user assistant")


@pytest.mark.parametrize(
    "answer",
    [
        '{"output": "a"}',
        '{"message": "a", "usage": "daily"}',
        '{"choices": ["a"]}',
        '{"role": "cook"}',
    ],
)
def test_a_structured_answer_is_kept_as_written(answer):
    assert texts(generation(output=answer)) == ["q", answer]


@pytest.mark.parametrize(
    "fields",
    [
        {"input": [user("q"), {"role": "tool", "content": tool("look")}]},
        {"metadata": {"attributes": {"gen_ai.tool.definitions": json.dumps([tool("look")])}}},
        {
            "metadata": json.dumps(
                {
                    "attributes": {
                        "model_request_parameters": {
                            "function_tools": [
                                {"name": "look", "parameters_json_schema": {"type": "object"}}
                            ]
                        }
                    }
                }
            )
        },
    ],
    ids=["among the messages", "as an attribute", "as pydantic-ai has them"],
)
def test_tool_definitions_are_found_wherever_they_are(fields):
    session = generation(**fields)
    assert (kinds(session), session.blocks[0].tool) == ("tool_definition user assistant", "look")


def test_a_responses_output_gives_the_system_prompt_and_tools():
    asked = {"type": "function_call", "call_id": "c", "name": "look", "arguments": "{}"}
    output = {"object": "response", "instructions": "s", "tools": [tool("look")], "output": [asked]}
    assert kinds(generation(output=output)) == "system tool_definition user tool_call"


def test_an_observations_type_has_any_case_and_an_unknown_one_is_noted():
    session = session_of([observation(1, "generation", input="q", output="a"), observation(2, "X")])
    assert texts(session) == ["q", "a"]
    assert session.notes == ("Skipped 1 observation of an unknown type, the first 'X'.",)


def test_a_session_id_joins_langfuse_traces():
    def trace(n, prompt, answer):
        held = observation(n, traceId=f"t{n}", input=prompt, output=answer)
        facts = {"sessionId": "s", "userId": "ann", "scores": [{"name": "solved", "value": 1}]}
        return {"trace": {"id": f"t{n}"} | facts, "observations": [held]}

    later = trace(2, [user("q"), reply("a"), user("r")], "b")
    session = session_of(later, trace(1, [user("q")], "a"), later)
    assert (session.id, session.user_id, session.tags) == ("s", "ann", ("solved=1",))
    assert [turn.continues for turn in session.turns] == [None, 1]


def asked(id, **fields):
    return run(id, **{"inputs": {"messages": [user("q")]}, "outputs": reply("a")} | fields)


def test_a_patch_without_an_id_finds_its_post_and_one_without_a_post_is_noted():
    post = asked(1, outputs=None)
    patch = {"dotted_order": f"20260101T000000000000Z{post['id']}", "outputs": reply("a")}
    session = session_of({"patch": [patch, {"dotted_order": "lost"}], "post": [post]})
    assert texts(session) == ["q", "a"]
    assert session.notes == ("Skipped 1 run whose start is not in the file, the first lost.",)


def test_a_thread_joins_langsmith_traces_and_a_project_does_not():
    runs = [asked(n, trace_id=f"t{n}", session_id="p", session_name="p") for n in (1, 2)]
    assert [session.id for session in read_rows(*runs)] == ["t1", "t2"]
    threaded = (one | {"extra": {"metadata": {"thread_id": "s"}}} for one in runs)
    assert [session.id for session in read_rows(*threaded)] == ["s"]


def test_usage_that_a_child_run_repeats_is_taken_once():
    repeated = {"token_usage": {"prompt_tokens": 50}}
    message = langchain(reply("a"), (50, 0)) | {"response_metadata": repeated}
    outputs = {"generations": [[{"message": message}]], "llm_output": repeated}
    child = asked(2, outputs=outputs, prompt_tokens=50, parent_run_id=run(1)["id"])
    assert bills(session_of(run(1, "chain", prompt_tokens=50, child_runs=[child]))) == [50]


def test_a_thread_has_reasoning_later_system_messages_and_calls_listed_twice():
    asking = langchain(call("c1", "c2")) | {
        "content": [{"type": "tool_use", "id": "c1", "name": "search", "input": {}}],
        "additional_kwargs": {"reasoning_content": "hm"},
    }
    rest = [result("c1", "r1"), result("c2", "r2"), reply("a")]
    messages = [langchain(user("q")), langchain(system("s")), asking, *map(langchain, rest)]
    state = {"values": {"messages": messages, "title": "T"}, "metadata": {"thread_id": "s"}}
    session = session_of(state)
    held = "user system reasoning tool_call tool_call tool_result tool_result assistant"
    assert (kinds(session), known(session)) == (held, ["rebuilt"] * 2)
    assert (session.id, session.title, bills(session)) == ("s", "T", [None] * 2)


def test_the_latest_state_of_a_thread_stands_for_it():
    messages = [langchain(message) for message in (user("q"), reply("a"), user("r"), reply("b"))]
    session = session_of([{"thread_id": "s", "values": {"messages": messages[:n]}} for n in (4, 2)])
    assert texts(session) == ["q", "a", "r", "b"]
    assert session.notes == ("Left out 1 earlier state of the same threads.",)
