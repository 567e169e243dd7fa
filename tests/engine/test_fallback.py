"""The budget is hard, and a turn that cannot meet it says so."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxreplay.engine.replay import Replay
from ctxreplay.text.shorten import head_and_tail
from tests.support.sessions import (
    call,
    chat,
    exchanges,
    names,
    policy,
    reply,
    result,
    sized,
    system,
    user,
)


def test_what_the_strategies_leave_over_is_dropped_oldest_first():
    replay = Replay(chat(*exchanges(4)), policy("clear-tool-results", room=40))
    assert names(replay) == "u1 u3 a3 u4"
    assert {event.strategy for event in replay.events} == {"fallback"}


def test_a_huge_new_result_keeps_its_ends_and_a_small_one_stays_whole():
    huge = f"HEAD {sized('', 5000)} TAIL"
    session = chat(user("go"), call("a", "b"), result("a", huge), result("b", "small"), reply("ok"))
    prompt = Replay(session, policy(room=300)).prompt(2)
    cut, small = (block.text for block in prompt.blocks[-2:])
    assert (cut[:4], cut[-4:], small) == ("HEAD", "TAIL", "small")
    assert "characters left out]" in cut
    assert 0.9 * prompt.limit < prompt.tokens <= prompt.limit


def test_results_are_cut_to_fit_whenever_their_remarks_alone_would():
    calls = call("a")
    calls["tool_calls"] += call("b", tool="look_up_the_order_by_its_number")["tool_calls"]
    results = result("a", sized("one", 200)), result("b", sized("two", 9000))
    session = chat(user("go"), calls, *results, reply("ok"))
    least = Replay(session, policy(room=0)).prompt(2)
    rooms = range(least.tokens - least.fixed, least.tokens + 20)
    assert [room for room in rooms if Replay(session, policy(room=room)).overflows] == []


def test_a_pinned_result_is_never_cut():
    session = chat(user("go"), call("a"), result("a", sized("found", 500)), reply("ok"))
    replay = Replay(session, policy(room=100, pins=[{"tool": "search"}]))
    assert (replay.events, replay.overflows) == ([], [2])


def test_a_request_larger_than_the_budget_marks_its_turn_and_no_other():
    session = chat(*exchanges(1), user(sized("huge", 500)), *exchanges(3)[3:])
    replay = Replay(session, policy("sliding-window", budget={"total": 100}))
    prompt = replay.prompt(2)
    assert (prompt.fits, prompt.tokens, prompt.limit, replay.overflows) == (False, 523, 100, [2])


def test_a_budget_below_the_system_prompt_marks_every_turn():
    replay = Replay(chat(system(sized("rules", 50)), *exchanges(2)), policy(budget={"total": 20}))
    assert (names(replay), replay.overflows) == ("rules u1 a1 u2", [1, 2])


@pytest.mark.parametrize("strategy", ["sliding-window", "priority", "clear-tool-results"])
def test_a_session_may_open_with_an_empty_prompt(strategy):
    prompt = Replay(chat(reply("Welcome")), policy(strategy, room=0)).prompt(1)
    assert (prompt.to_openai(), prompt.fits) == ({"messages": [], "tools": []}, True)


@given(st.text(max_size=300), st.integers(-5, 300))
def test_a_cut_text_fits_or_is_only_its_remark(text, max_size):
    cut = head_and_tail(text, max_size, len)
    if len(text) <= max_size or not text:
        assert cut == text
    else:
        assert len(cut) <= max_size or cut == f"[{len(text)} characters left out]"
