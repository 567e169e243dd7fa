"""Worked by hand. Each message costs 100 tokens, so turn n holds 200n - 100 until a round."""

import pytest

from ctxreplay import load_policy
from ctxreplay.engine.edits import State
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind
from ctxreplay.strategies.summary import Round, Stalled
from ctxreplay.text.literals import literals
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
    tool,
    user,
)


def summarised(count, room=100_000, **settings):
    strategy = {"kind": "summary", "max_tokens": 50, **settings}
    return Replay(chat(*exchanges(count, 100)), policy(strategy, room=room))


def rounds(replay):
    return [(turn, round.covers) for turn, round in replay.notes(Round)]


def test_past_85_percent_all_but_the_last_three_exchanges_are_folded():
    assert rounds(summarised(6, room=1295)) == []
    replay = summarised(6, room=1294)
    assert rounds(replay) == [(6, (1, 2, 3, 4, 5))]
    assert names(replay) == "[Summary u1 u4 a4 u5 a5 u6"
    assert replay.states(6)[1][0] is State.SUMMARISED
    ((_, round),) = replay.notes(Round)
    assert (round.freed, round.written.model) == (500 - round.tokens, None)
    assert replay.pieces(6)[0].tokens == round.tokens <= 50


def test_a_round_runs_above_15_messages():
    assert rounds(summarised(9, when="messages")) == [(9, tuple(range(1, 12)))]


def test_a_round_runs_after_every_five_turns():
    assert rounds(summarised(11, when="turns")) == [(6, (1, 2, 3, 4, 5)), (11, tuple(range(6, 16)))]


def test_the_oldest_half_of_what_may_leave_can_be_folded_instead():
    replay = summarised(6, room=1294, folds="oldest-half")
    assert rounds(replay) == [(6, (1, 2, 3, 4))]


def test_a_prompt_that_does_not_fit_starts_a_round_under_any_trigger():
    replay = summarised(6, room=1000, when="turns", every_turns=50)
    assert {event.edit.reason for event in replay.events if event.is_eviction} == {
        "the prompt does not fit"
    }


def summary_of(*messages, **settings):
    """The last summary, with a round at every turn that has something to fold."""
    strategy = {"kind": "summary", "when": "turns", "every_turns": 1, "keep_exchanges": 0}
    replay = Replay(chat(*messages, reply("end")), policy(strategy | settings, room=10_000))
    return [round for _, round in replay.notes(Round)]


def test_goal_facts_and_decisions_are_quoted_and_the_earlier_summary_is_folded_in():
    filler = "\n" + sized("so", 200)
    first, *_, last = summary_of(
        *(user("Fix my kettle"), reply("Sorry. I will send a new lid." + filler)),
        *(user("Thanks. I love jazz. 我的订单还没有到。"), reply(filler)),
        *(user("Go on"), call("a"), result("a", f"parcel ZX-4410{filler}"), reply(filler)),
        *(user("Bye"), reply("ok"), user("Bye")),
    )
    assert last.written.text.splitlines() == [
        "Goal: Fix my kettle",
        "Facts:",
        "- User: I love jazz.",
        "- User: 我的订单还没有到。",
        "- search: parcel ZX-4410",
        "Decisions:",
        "- Agent: I will send a new lid.",
    ]
    assert first.earlier == ""
    assert "I will send a new lid" in last.earlier


def test_a_long_sentence_is_never_cut_inside_a_value():
    values = [f"REF-{number}-ABCDEFGH" for number in range(20)]
    asked = user(" ".join(values) + "\n" + "so.\n" * 400)
    *_, last = summary_of(*exchanges(1), asked, reply("ok"), user("Bye"))
    assert set(values[:12]) < set(literals(last.written.text)) <= set(values)


def test_the_system_prompt_tools_and_pins_are_never_folded():
    session = chat(system("rules"), *exchanges(6, 100), tools=[tool("search")])
    replay = Replay(session, policy("summary", room=1200, pins=[{"contains": "a2"}]))
    ((_, round),) = replay.notes(Round)
    assert [session.blocks[at].text[:2] for at in round.covers] == ["a1", "u2", "u3", "a3"]


def test_a_trigger_below_what_must_stay_runs_no_round_and_says_why():
    replay = summarised(12, room=3000, trigger=0.05)
    assert rounds(replay) == []
    assert [(turn, note.cause) for turn, note in replay.notes(Stalled)] == [
        (2, "a round would free nothing"),
        (4, "what must stay is itself above the trigger"),
    ]


def test_under_such_a_trigger_a_full_room_is_folded_and_the_summary_does_not_grow():
    replay = summarised(40, room=1500, trigger=0.05)
    assert [turn for turn, _ in rounds(replay)] == list(range(9, 41, 5))
    assert max(round.tokens for _, round in replay.notes(Round)) <= 50


def test_a_budget_below_the_system_prompt_writes_no_summary():
    session = chat(system(sized("rules", 500)), *exchanges(8, 100))
    replay = Replay(session, policy("summary", budget={"total": 400}))
    assert (rounds(replay), len(replay.notes(Stalled))) == ([], 1)


def test_twenty_exchanges_of_10_000_tokens_are_cut_by_about_70_percent():
    messages = []
    for n in range(20):
        facts = " ".join(f"Crate {n}-{i} of my shipment has seal SL-{n}0{i}." for i in range(5))
        asked, answered = (150, 310) if n < 17 else (400, 400)
        messages += user(sized(facts, asked)), reply(sized("Noted.", answered))
    session = chat(*messages)
    before = Replay(session, load_policy("keep-all")).prompt(20)
    after = Replay(session, load_policy("summary", room=11_500)).prompt(20)
    summary, _goal, *recent = after.pieces
    assert before.tokens == pytest.approx(10_000, 0.02)
    assert [piece.block for piece in recent] == before.blocks[-5:]
    assert sum(piece.tokens for piece in recent) == 2000
    assert summary.block.kind is Kind.SUMMARY
    assert 900 < summary.tokens <= 1000
    assert 1 - after.tokens / before.tokens == pytest.approx(0.7, abs=0.03)
