"""The Responses API: flat items, history that the provider holds, and its wrappers."""

import pytest

from ctxreplay import load_policy
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind
from tests.support.agent_logs import (
    bills,
    function_call,
    function_output,
    kinds,
    prompts,
    response,
    said,
    thought,
)
from tests.support.sessions import logged, read_rows, session_of, user

u1, u2 = said("user", "u1"), said("user", "u2")
a1, a2 = said("assistant", "a1"), said("assistant", "a2")


def asked(items, answer, **request):
    return {"request": {"model": "gpt-5", "input": items, **request}, "response": answer}


def test_the_input_may_be_a_string():
    session = session_of({"model": "gpt-5", "instructions": "rules", "input": "u1"})
    assert (session.format, prompts(session)) == ("openai-responses", [["rules", "u1"]])


def test_an_embedding_call_does_not_make_a_chat_log_one_of_responses():
    embedding = {"request": {"model": "m", "input": "u1"}, "response": {"object": "list"}}
    assert session_of(embedding, logged([user("u1")], "a1")).format == "openai-chat"


def test_a_chain_is_rebuilt_with_each_calls_own_instructions():
    session = session_of(
        asked("u1", response("r1", a1), instructions="old"),
        asked("u2", response("r2", a2), instructions="new", previous_response_id="r1"),
        asked("other", response("r3", a2), previous_response_id="r1"),
    )
    assert prompts(session) == [["old", "u1"], ["new", "u1", "a1", "u2"], ["u1", "a1", "other"]]
    assert [(turn.continues, turn.origin) for turn in session.turns] == [
        (None, "recorded"),
        (1, "rebuilt"),
        (1, "rebuilt"),
    ]


def test_a_chain_whose_start_is_missing_is_incomplete():
    session = session_of(
        asked("u1", response("r1", a1), previous_response_id="r0"),
        asked("u2", response("r2", a2), previous_response_id="r1"),
    )
    assert [turn.incomplete for turn in session.turns] == [True, True]
    assert session.notes == ("The log lacks the response r0, so later prompts are incomplete.",)


def test_a_stored_conversation_carries_its_history():
    session = session_of(
        asked("u1", response("r1", a1), conversation="c"),
        asked("u2", response("r2", a2), conversation={"id": "c"}),
    )
    assert (session.id, prompts(session)[1]) == ("c", ["u1", "a1", "u2"])


def test_a_response_saved_without_its_request_is_incomplete():
    session = session_of(response("r1", a1) | {"instructions": "rules"})
    assert (prompts(session), session.turns[0].incomplete) == ([["rules"]], True)


def test_reasoning_is_its_billed_size_and_leaves_with_the_next_request():
    looked = [u1, thought("why"), function_call("a"), function_output("a", "r")]
    session = session_of(
        asked([u1], response("r1", *looked[1:3], reasoning=64)),
        asked(looked, response("r2", a1)),
        asked([*looked, a1, u2], response("r3", a2)),
    )
    assert [(b.text, b.tokens) for b in session.blocks if b.kind is Kind.REASONING] == [("why", 64)]
    assert ["why" in prompt for prompt in prompts(session)] == [False, True, False]
    assert [e.edit.state for e in Replay(session, load_policy("as-recorded")).events] == [
        "replaced"
    ]


@pytest.mark.parametrize(
    ("type", "field"), [("custom_tool", "input"), ("local_shell", "action"), ("computer", "action")]
)
def test_every_family_of_call_is_joined_to_its_output_by_call_id(type, field):
    call = {"type": f"{type}_call", "id": "x", "call_id": "a", field: "go"}
    output = {"type": f"{type}_call_output", "id": "y", "call_id": "a", "output": "done"}
    blocks = session_of(u1, call, output, a1).blocks
    assert [(b.text, b.tool, b.call) for b in blocks[1:3]] == [
        ("go", type, None),
        ("done", type, 1),
    ]


def test_a_tool_that_the_provider_runs_stays_within_one_reply():
    search = {"type": "web_search_call", "action": {"query": "parcels"}}
    remote = {"type": "mcp_call", "id": "m", "name": "track", "arguments": "{}", "output": "r"}
    session = session_of(u1, search, remote, a1)
    assert (len(session.turns), kinds(session)) == (
        1,
        "user document tool_call tool_result assistant",
    )


def test_a_screenshot_is_media_that_belongs_to_its_call():
    shot = {"type": "computer_screenshot", "image_url": "data:image/png;base64," + "A" * 4000}
    blocks = session_of(u1, function_call("a"), function_output("a", shot), a1).blocks
    assert [(block.text, block.call) for block in blocks[2:4]] == [("", 1), ("[image]", 1)]


def test_a_page_of_items_may_list_the_newest_first():
    session = session_of({"object": "list", "data": [a2, u2, a1, u1]})
    assert prompts(session) == [["u1"], ["u1", "a1", "u2"]]
    assert "newest first" in session.notes[0]


def test_each_line_may_be_a_list_of_items():
    assert [prompts(session) for session in read_rows([u1, a1], [u2, a2])] == [[["u1"]], [["u2"]]]


def test_a_rollouts_usage_is_used_only_where_it_made_one_call():
    loops = [a1], [function_call("a"), function_output("a", "r"), a1]
    one, two = read_rows(
        *(
            {
                "responses_create_params": {"input": [u1]},
                "response": response("r", *loop),
                "reward": 1,
            }
            for loop in loops
        )
    )
    assert (bills(one), bills(two), two.tags) == ([10], [None, None], ("reward=1",))
    assert "one usage figure for several calls" in two.notes[0]
