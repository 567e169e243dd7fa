"""The score and what it drops, worked by hand."""

import pytest

from ctxreplay.engine.replay import Replay
from ctxreplay.engine.strategy import positions
from ctxreplay.strategies.priority import Priority
from tests.support.sessions import call, chat, exchanges, names, policy, reply, result, sized, user

NOON = 1_750_000_000


def factor(name, session, turn=None, seconds_per_turn=30, **settings):
    """That factor's points for each block of a turn's prompt, by default the last turn's."""
    replay = Replay(session, policy(baseline="keep-all", seconds_per_turn=seconds_per_turn))
    turn = turn or len(session.turns)
    held = positions(replay.pieces(turn))
    return Priority(**settings).factors(replay.scoring_view(turn), held)[name].tolist()


def aged(*seconds):
    return chat(*(user("hi", timestamp=NOON - age) for age in seconds), reply("ok", timestamp=NOON))


def test_recency_steps_down_at_a_minute_five_minutes_and_an_hour():
    assert factor("recency", aged(3600, 3599, 300, 299, 60, 59)) == [0, 10, 10, 20, 20, 30]


@pytest.mark.parametrize(
    ("decay", "points"), [("exponential", [3.75, 7.5, 15, 30]), ("linear", [0, 0, 15, 30])]
)
def test_a_decay_halves_recency_at_its_half_life(decay, points):
    assert factor("recency", aged(300, 200, 100, 0), decay=decay, half_life_seconds=100) == points


def test_a_decay_can_count_turns():
    settings = {"decay": "exponential", "decay_by": "turns", "half_life_turns": 1}
    assert factor("recency", chat(*exchanges(3)), **settings) == [7.5, 15, 15, 30, 30]


def test_a_log_without_times_ages_by_seconds_per_turn():
    assert factor("recency", chat(*exchanges(3)), seconds_per_turn=200) == [10, 20, 20, 30, 30]


def test_task_relevance_is_the_goal_then_observations_then_reasoning():
    session = chat(
        user("Refund the broken kettle from order A-1187"),
        reply("Looking at A-1187"),  # one literal
        user("Kettles are refunded quickly?"),  # two stemmed words
        call("a", reasoning="A kettle, then"),  # one word is too few
        result("a", "sunny"),
        call("b"),
        result("b", "A-1187 has shipped"),
        reply("Done"),
    )
    assert factor("task relevance", session) == [40, 40, 40, 15, 0, 30, 0, 40]


def test_frequency_counts_the_later_messages_that_repeat_a_literal_so_far():
    session = chat(user("It is ZX-4410"), *[reply("ZX-4410, ZX-4410"), user("yes")] * 7)
    assert [factor("frequency", session, turn)[0] for turn in range(1, 8)] == [
        0,
        0,
        0,
        10,
        10,
        10,
        20,
    ]


def test_only_the_users_words_get_source_points():
    session = chat(user("u"), call("a"), result("a", "r"), reply("a"), user("v"), reply("b"))
    assert factor("source", session) == [10, 0, 0, 0, 10]
    assert factor("source", session, user_points=25) == [25, 0, 0, 0, 25]


def test_the_lowest_score_leaves_first_and_ties_go_oldest_first():
    texts = ["goal A-1187", "fact A-1187", "aside", "chatter", "remark", "more", "last", "answer"]
    session = chat(*((reply if i % 2 else user)(sized(t, 10)) for i, t in enumerate(texts)))
    replay = Replay(session, policy("priority", room=50, seconds_per_turn=1))
    assert names(replay) == "goal fact remark more last"
    assert [(e.blocks, e.edit.score) for e in replay.events] == [((3,), 30), ((2,), 40)]


def test_a_unit_ranks_by_its_best_block():
    session = chat(user("goal"), call("a"), result("a", "seen"), user("aside"), *exchanges(2)[1:])
    size = Replay(session, policy(baseline="keep-all"))
    room = int(size.tokens[-1] - size.fixed[-1]) - 1
    replay = Replay(session, policy("priority", room=room, seconds_per_turn=1))
    # The call scores 30 and the aside 40, but the call's result scores 60.
    assert names(replay) == "goal {} seen a1 u2"
