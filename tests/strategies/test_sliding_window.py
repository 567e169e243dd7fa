"""Worked by hand. Each message of `exchanges` costs 10 tokens."""

import pytest

from ctxreplay.engine.replay import Replay
from tests.support.sessions import call, chat, exchanges, names, policy, reply, result, user


@pytest.mark.parametrize(
    ("room", "kept"),
    [
        (70, "u1 a1 u2 a2 u3 a3 u4"),
        (69, "u1 u2 a2 u3 a3 u4"),
        (50, "u1 a2 u3 a3 u4"),
        (49, "u1 u3 a3 u4"),
        (30, "u1 a3 u4"),
    ],
)
def test_the_oldest_units_after_the_goal_leave(room, kept):
    assert names(Replay(chat(*exchanges(4)), policy("sliding-window", room=room))) == kept


def test_the_goal_leaves_first_when_it_is_not_pinned():
    replay = Replay(chat(*exchanges(4)), policy("sliding-window", room=40, pin_goal=False))
    assert names(replay) == "a2 u3 a3 u4"


def test_without_batches_the_cut_moves_at_every_turn():
    replay = Replay(chat(*exchanges(10)), policy("sliding-window", room=100))
    assert sorted({event.turn for event in replay.events}) == [6, 7, 8, 9, 10]


def test_a_batch_leaves_the_prefix_alone_until_the_room_fills_again():
    replay = Replay(
        chat(*exchanges(10)), policy({"kind": "sliding-window", "trim_to": 0.5}, room=100)
    )
    assert (replay.tokens - replay.fixed).tolist() == [10, 30, 50, 70, 90, 50, 70, 90, 50, 70]
    assert names(replay, 6) == "u1 a4 u5 a5 u6"
    assert names(replay, 8) == "u1 a4 u5 a5 u6 a6 u7 a7 u8"


@pytest.mark.parametrize(
    ("shares", "held"),
    [
        ({"trigger": 0.7, "trim_to": 0.4}, [10, 30, 50, 70, 40, 60]),
        ({"trigger": 0.6}, [10, 30, 50, 60, 60, 60]),
    ],
)
def test_it_acts_past_the_trigger_and_cuts_at_least_to_it(shares, held):
    replay = Replay(chat(*exchanges(6)), policy({"kind": "sliding-window", **shares}, room=100))
    assert (replay.tokens - replay.fixed).tolist() == held


def test_each_drop_is_on_record():
    replay = Replay(chat(*exchanges(3)), policy("sliding-window", room=40))
    (event,) = replay.events
    assert (event.turn, event.strategy, event.blocks, event.tokens) == (
        3,
        "sliding-window",
        (1,),
        -10,
    )
    assert event.edit.reason == "the oldest message"


def test_a_call_and_its_result_leave_together_at_every_budget():
    session = chat(
        user("u1"), call("a"), result("a", "r"), user("u2"), reply("a2"), user("u3"), reply("a3")
    )
    prompts = {
        names(Replay(session, policy("sliding-window", room=room, pin_goal=False)))
        for room in range(60)
    }
    assert prompts == {"a2 u3", "u2 a2 u3", "{} r u2 a2 u3", "u1 {} r u2 a2 u3"}
