"""SWE-agent and mini-swe-agent: output that arrives as the user, and what was really sent."""

import pytest

from ctxreplay import load_policy
from ctxreplay.engine.replay import Replay
from tests.support.agent_logs import (
    bills,
    function_call,
    function_output,
    kinds,
    mini_run,
    prompts,
    response,
    swe_run,
)
from tests.support.sessions import call, names, read_rows, reply, session_of, system, user

LAST = {"type": "last_n_observations", "n": 2}
ELIDED = "Old environment output: (2 lines omitted)"


def history(steps):
    messages = [user("task", message_type="observation")]
    for n in range(1, steps + 1):
        messages += [reply(f"a{n}"), user(f"o{n}\nmore", message_type="observation")]
    return messages


def test_a_demonstration_is_in_the_prompt_but_is_neither_the_task_nor_a_turn():
    demo = [user("like so", is_demo=True), call("d", is_demo=True)]
    session = session_of(swe_run([system("rules"), *demo, *history(1)]))
    assert kinds(session) == "system document document user assistant tool_result"
    assert (session.id, session.model, len(session.turns)) == ("task-1", "gpt-4o", 1)


def test_old_output_is_shortened_in_what_was_sent_and_whole_in_a_simulation():
    session = session_of(swe_run(history(5), LAST))
    assert [prompt.count(ELIDED) for prompt in prompts(session)] == [0, 0, 0, 1, 2]
    recorded = Replay(session, load_policy("as-recorded"))
    assert names(recorded) == "task a1 Old a2 Old a3 o3 a4 o4"
    assert [(e.turn, e.edit.state) for e in recorded.events] == [(4, "shortened"), (5, "shortened")]
    assert names(Replay(session, load_policy("keep-all"))) == "task a1 o1 a2 o2 a3 o3 a4 o4"


def test_polling_shortens_in_batches_and_tags_overrule_age():
    polled = session_of(swe_run(history(6), LAST | {"polling": 3}))
    assert [prompt.count(ELIDED) for prompt in prompts(polled)] == [0, 0, 0, 0, 0, 3]
    messages = history(5)
    messages[2]["tags"], messages[8]["tags"] = ["keep_output"], ["remove_output"]
    tagged = session_of(swe_run(messages, LAST))
    assert names(Replay(tagged, load_policy("as-recorded"))) == "task a1 o1 a2 Old a3 o3 a4 Old"
    assert names(Replay(tagged, load_policy("keep-all"))) == "task a1 o1 a2 o2 a3 o3 a4 o4"


def test_a_recorded_query_is_followed_and_a_steps_later_messages_are_not():
    messages, other = history(2), {"type": "remove_regex"}
    steps = [{"messages": messages[:3]}, {"query": [*messages[:2], user("o1")]}]
    session = session_of(swe_run(messages, other, trajectory=steps))
    assert (prompts(session), session.notes) == ([["task"], ["task", "a1", "o1"]], ())
    assert "remove_regex is not followed" in session_of(swe_run(messages, other)).notes[0]


@pytest.mark.parametrize(("cost", "model"), [(1.3, "gpt-4-turbo"), (1.31, None), (0, None)])
def test_a_runs_total_is_no_bill_but_its_cost_may_name_the_model(cost, model):
    stats = {"tokens_sent": 100_000, "tokens_received": 10_000, "instance_cost": cost}
    session = session_of(swe_run(history(1), replay_config=None, info={"model_stats": stats}))
    assert (session.model, bills(session)) == (model, [None])


def test_each_attempt_is_a_session():
    sessions = read_rows({"attempts": [swe_run(history(1)), swe_run(history(2))]})
    assert [len(session.turns) for session in sessions] == [1, 2]


def billed(message, tokens):
    raw = {"usage": {"prompt_tokens": tokens}, "choices": [{"message": {"reasoning": "unsent"}}]}
    return message | {"extra": {"response": raw}}


def test_mini_output_is_a_result_in_its_replys_unit_and_a_fall_in_the_bill_is_no_compaction():
    messages = user("task"), billed(reply("a1"), 900), user("o1"), billed(reply("a2"), 300)
    session = session_of(mini_run(*messages, user("never sent")))
    assert (prompts(session), bills(session)) == ([["task"], ["task", "a1", "o1"]], [900, 300])
    replay = Replay(session, load_policy("as-recorded"))
    assert (replay.index.unit[:3], replay.events) == ([0, 1, 1], [])
    assert not any(turn.compaction for turn in session.turns)


def test_mini_as_a_bare_list_with_a_person_stepping_in():
    output, words = user("<returncode>0</returncode>"), user("Interrupted by user: use tabs")
    session = session_of([user("task"), reply("a1"), output, reply("a2"), words, reply("a3")])
    assert kinds(session) == "user assistant tool_result assistant document user assistant"


def test_mini_bills_a_malformed_reply_that_it_never_sent_back():
    session = session_of(mini_run(user("task"), billed(user("error"), 10), billed(reply("a"), 20)))
    assert (prompts(session), bills(session)) == ([["task"], ["task", "error"]], [10, 20])


def test_mini_over_the_responses_api():
    rounds = response("r1", function_call("a")), function_output("a", "o1"), response("r2")
    session = session_of(mini_run(user("task"), *rounds))
    assert (prompts(session)[1], bills(session)) == (["task", "{}", "o1"], [10, 10])
