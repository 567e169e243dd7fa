"""The spellings of OpenTelemetry GenAI and OpenInference."""

import json

import pytest

from ctxreplay import load_policy
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind, Usage
from tests.readers.traces.reading import bills, evictions, kinds, texts
from tests.support.sessions import call, reply, result, session_of, system, tool, user
from tests.support.writers.span_envelopes import START, span
from tests.support.writers.traces import genai, indexed, openinference

CHAT = genai([user("q")], reply("a"))


def sent(*messages, **attributes):
    held = {"gen_ai.input.messages": json.dumps(messages)} | attributes
    return session_of([span(1, CHAT | held)])


@pytest.mark.parametrize(
    "usage",
    [
        {"input_tokens": 130_213, "cache_read.input_tokens": 128_955},
        {"input_tokens": "130213", "cache_read_input_tokens": "128955"},
        {"prompt_tokens": 5, "cache_read_input_tokens": 128_955},
    ],
    ids=["as specified", "off the specification", "plainly without the cached"],
)
@pytest.mark.parametrize("written", ["cache_creation.input_tokens", "cache_write.input_tokens"])
def test_cached_tokens_are_counted_once_whatever_the_model(usage, written):
    usage = usage | {written: 1253, "output_tokens": 9, "reasoning_tokens": 4}
    attributes = {f"gen_ai.usage.{key}": value for key, value in usage.items()}
    session = sent(user("q"), **attributes, **{"gen_ai.request.model": "claude-sonnet-4-5"})
    assert session.turns[0].usage == Usage(130_213, 128_955, 1253, None, 9, 4)


def test_interleaved_agents_each_keep_their_chain():
    def agent(id, name):
        return span(id, {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}, at=0)

    lead, helper = [system("lead"), user("q")], [system("help"), user("q")]
    spans = [
        span(1, genai(lead, call("c1")), parent=8),
        span(2, genai(helper, call("c2")), parent=9),
        span(3, genai([*helper, call("c2"), result("c2", "r")], reply("found")), parent=9),
        span(4, genai([*lead, call("c1"), result("c1", "found")], reply("a")), parent=8),
    ]
    session = session_of([*spans, agent(8, "lead"), agent(9, "helper")])
    chains = [(turn.agent, turn.continues) for turn in session.turns]
    assert chains == [("lead", None), ("helper", None), ("helper", 2), ("lead", 1)]
    assert not evictions(session)


def test_calls_that_the_history_gives_their_item_ids_still_pair():
    def asking(one, other):
        calls = [call(id, arguments=f'{{"n": {n}}}') for n, id in enumerate((one, other))]
        return reply(None, tool_calls=[message["tool_calls"][0] for message in calls])

    history = [user("q"), asking("fc_0", "fc_1"), result("c1", "one"), result("c0", "zero")]
    first = span(1, genai([user("q")], asking("c0", "c1")))
    session = session_of([first, span(2, genai(history, reply("a")))])
    assert [(b.text, b.call) for b in session.blocks[3:]] == [("one", 2), ("zero", 1), ("a", None)]


def test_parts_of_every_type():
    parts = [
        {"type": "reasoning", "content": "hm"},
        {"type": "tool_call", "id": "c", "name": "look", "arguments": {"q": "北京"}},
    ]
    image = {"type": "blob", "modality": "image", "content": "A" * 400_000}
    answer = {"type": "tool_call_response", "id": "c", "result": "r"}
    session = sent(
        {"role": "user", "parts": [image, {"type": "uri", "uri": "gs://a/b.pdf"}]},
        {"role": "assistant", "parts": parts},
        {"role": "user", "parts": [answer]},
        **{"gen_ai.system_instructions": json.dumps([{"type": "text", "content": "s"}])},
    )
    assert texts(session) == ["s", "[image]", "[file]", "hm", '{"q":"北京"}', "r", "a"]
    assert kinds(session) == "system media media reasoning tool_call tool_result assistant"
    assert Replay(session, load_policy("as-recorded")).prompt(1).tokens < 4000


def test_tool_definitions_are_the_same_flat_or_nested():
    flat = {"type": "function", **tool("look")["function"]}
    one, other = (
        session_of([span(1, genai([], reply("a"), tools=[t]))]) for t in (flat, tool("look"))
    )
    assert texts(one) == texts(other)
    assert json.loads(texts(one)[0]) == tool("look")["function"]


def test_indexes_sort_as_numbers():
    prompt = [user(f"u{n}") for n in range(12)]
    attributes = dict(sorted(indexed(prompt, reply("a")).items()))
    assert texts(session_of([span(1, attributes)]))[:-1] == [m["content"] for m in prompt]


def test_embeddings_are_no_model_call():
    embedding = CHAT | {"gen_ai.operation.name": "embeddings"}
    assert len(session_of([span(1, embedding), span(2, CHAT)]).turns) == 1


def test_only_the_first_of_several_choices_is_the_reply():
    session = sent(user("q"), **{"gen_ai.output.messages": json.dumps([reply("a"), reply("b")])})
    assert texts(session) == ["q", "a"]
    assert "several choices" in session.notes[0]


def test_an_event_can_carry_the_content():
    event = {"name": "gen_ai.client.inference.operation.details", "attributes": CHAT}
    assert texts(session_of([span(1, {}, span_events=[event])])) == ["q", "a"]


def test_bedrock_logs_newest_first_with_a_result_twice_and_roles_alone_on_the_span():
    use = {"toolUse": {"toolUseId": "c", "name": "look", "input": {"q": 1}}}
    answer = {"toolResult": {"toolUseId": "c", "content": [{"text": "r"}]}}
    bodies = [
        ("user.message", {"content": [{"text": "q"}]}),
        (
            "assistant.message",
            {
                "content": [use],
                "tool_calls": call("c", tool="look", arguments={"q": 1})["tool_calls"],
            },
        ),
        ("tool.message", {"id": "c", "content": [{"text": "r"}]}),
        ("user.message", {"content": [answer]}),
        ("choice", {"message": {"role": "assistant", "content": [{"text": "a"}]}}),
    ]
    bare = span(1, {"gen_ai.prompt.0.role": "user", "gen_ai.usage.input_tokens": 50})
    ids = {"traceId": bare["trace_id"], "spanId": bare["span_id"]}
    logs = [
        ids | {"timeUnixNano": START + n, "attributes": {"event.name": f"gen_ai.{name}"}, "body": b}
        for n, (name, b) in enumerate(bodies)
    ]
    rows = [bare, ids | {"body": "Started."}, {"level": "INFO"}, *reversed(logs)]
    session = session_of([{"raw_otel_json": row} for row in rows])
    assert (texts(session), bills(session)) == (["q", '{"q":1}', "r", "a"], [50])


def test_span_events_hold_their_parts_as_json():
    said = [("user.message", "content", "q"), ("choice", "message", "a")]
    events = [
        {"name": f"gen_ai.{name}", "attributes": {key: json.dumps([{"text": text}])}}
        for name, key, text in said
    ]
    assert texts(session_of([span(1, {}, events=events)])) == ["q", "a"]


def test_the_agent_development_kit_records_geminis_request_and_response():
    config = {"system_instruction": "s", "tools": [{"function_declarations": [{"name": "look"}]}]}
    request = {"config": config, "contents": [{"role": "user", "parts": [{"text": "q"}]}]}
    response = {"content": {"parts": [{"text": "a"}]}, "usage_metadata": {"prompt_token_count": 50}}
    attributes = {
        "gen_ai.system": "gcp.vertex.agent",
        "gcp.vertex.agent.llm_request": json.dumps(request),
        "gcp.vertex.agent.llm_response": json.dumps(response),
    }
    session = session_of([span(1, attributes)])
    assert (kinds(session), bills(session)) == ("system tool_definition user assistant", [50])


def test_openinference_prefers_indexed_keys_and_takes_usage_once():
    extra = {"input.value": "[HumanMessage(content='q')]", "gen_ai.usage.input_tokens": 50}
    agent = {"openinference.span.kind": "AGENT", "llm.token_count.prompt": 50}
    model = openinference([user("q")], reply("a"), (50, 0)) | extra
    session = session_of([span(1, agent), span(2, model, parent=1)])
    assert (texts(session), bills(session)) == (["q", "a"], [50])


def test_an_observation_sent_as_user_text_is_a_tool_result():
    prompt = [user("Observation: mine"), reply("print(2)"), user("Observation:\n2")]
    session = session_of([span(1, openinference(prompt, reply("a")))])
    assert kinds(session) == "user assistant tool_result assistant"


def test_retrieved_text_is_not_added_beside_the_message_that_holds_it():
    found = {"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.content": "d"}
    session = session_of([span(1, found), span(2, openinference([user("d q")], reply("a")))])
    assert [block.kind for block in session.blocks] == [Kind.USER, Kind.ASSISTANT]


@pytest.mark.parametrize(
    "content",
    [
        {"attributes.llm.input_messages": [{"message.role": "user", "message.content": "q"}]},
        {"attributes": {"llm": {"input_messages": [{"message": user("q")}]}}},
    ],
    ids=["data frame", "nested"],
)
def test_phoenix_can_hold_messages_as_lists(content):
    row = {"context.trace_id": "t", "context.span_id": "s", "span_kind": "LLM"}
    assert texts(session_of(row | content | {"attributes.output.value": "a"})) == ["q", "a"]
