"""A prompt as an OpenAI request."""

from ctxreplay.engine.replay import Replay
from tests.support.sessions import call, chat, policy, reply, result, system, tool, user


def request_of(*messages, **fields):
    session = chat(*messages, reply("done"), **fields)
    return Replay(session, policy()).prompt(len(session.turns)).to_openai()


def test_an_untrimmed_request_comes_back_as_it_was_logged():
    image = {
        "type": "image_url",
        "image_url": {"url": "https://example.com/a.png", "detail": "low"},
    }
    messages = [
        system("Be brief."),
        user([{"type": "text", "text": "What is this?"}, image], name="ana"),
        call("a", "b", arguments='{"query": "kettle"}'),
        result("b", "second"),
        result("a", "first"),
    ]
    tools = [tool("search")]
    assert request_of(*messages, tools=tools) == {"messages": messages, "tools": tools}


def test_reasoning_is_left_out():
    request = request_of(user("u1"), reply("a1", reasoning="hmm"), user("u2"))
    assert request["messages"] == [user("u1"), reply("a1"), user("u2")]


def test_a_result_whose_call_the_log_lacks_becomes_user_text():
    assert request_of(result("lost", "42"))["messages"] == [user("42")]


def test_calls_without_ids_are_given_matching_ones():
    asked = reply(None, function_call={"name": "search", "arguments": "{}"})
    answered = {"role": "function", "name": "search", "content": "42"}
    _, asking, answer = request_of(user("go"), asked, answered)["messages"]
    assert answer == result(asking["tool_calls"][0]["id"], "42")
