"""The ledger, recall and restating, worked by hand."""

import json
import math

import pytest

from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind
from ctxreplay.strategies.recall import Shortlist
from tests.support.sessions import call, chat, exchanges, names, policy, reply, result, sized, user
from tests.support.talk import alternating

ONLY_THE_NEWEST = {"kind": "last-turns", "keep_exchanges": 1}
HOUR = 3600


def memory(replay, turn):
    return [block.text for block in replay.prompt(turn).blocks if block.kind is Kind.MEMORY]


def test_the_ledger_keeps_the_values_of_what_was_dropped_or_cleared_with_their_words():
    session = chat(
        *(user("goal"), reply("My guess is QQ-7001"), user("Hi. My order is A-1187")),
        call("a", arguments='{"query": "tracking"}'),
        *(result("a", '{"parcel": "ZX-4410"}'), reply("ok"), user("next"), reply("end")),
    )
    replay = Replay(session, policy(ONLY_THE_NEWEST, "ledger", room=1000))
    assert memory(replay, 2) == []
    assert memory(replay, 4)[0].splitlines()[1:] == [
        "You said:",
        " My guess is QQ-7001",
        "The user said:",
        " My order is A-1187",
        "From search {query: tracking}:",
        " {parcel: ZX-4410}",
    ]


@pytest.mark.parametrize("indent", [None, 2])
def test_the_ledger_keeps_whole_records_and_the_users_numbers_but_no_repeat_of_them(indent):
    record = json.dumps({"id": "ORD-111222", "status": "cancelled"}, indent=indent)
    session = chat(
        *(user("goal"), call("a"), result("a", record), reply("I see ORD-111222.")),
        *(user("Hello. Take 2 pills."), reply("ok"), user("next"), reply("ok")),
        *(user("last"), reply("end")),
    )
    (page,) = memory(Replay(session, policy(ONLY_THE_NEWEST, "ledger", room=1000)), 5)
    assert "id: ORD-111222, status: cancelled" in page
    assert page.endswith("The user said:\n Take 2 pills.")
    assert "I see" not in page


def test_the_ledger_is_rewritten_only_when_a_batch_is_trimmed():
    session = alternating(*(f"ref AB-{1000 + n}" for n in range(40)), tokens=50)
    replay = Replay(
        session, policy({"kind": "sliding-window", "trim_to": 0.7}, "ledger", room=1000)
    )
    trims = sorted({event.turn for event in replay.events if event.is_eviction})
    assert trims == [11, 15, 19]
    assert [event.turn for event in replay.events if event.strategy == "ledger"] == trims
    assert memory(replay, 11) == memory(replay, 14) != memory(replay, 15)


def recalled(*texts, hours=None, **settings):
    """The last turn's candidates, when each text is a user's message and the last one asks."""
    times = [1e9 + HOUR * hour for hour in hours or [0] * len(texts)]
    messages = [
        message(text, timestamp=time)
        for said, time in zip(texts, times, strict=True)
        for message, text in ((user, said), (reply, "so"))  # a stop word, so never a neighbour
    ]
    recall = {"kind": "recall", "neighbour_weight": 0, **settings}
    replay = Replay(chat(*messages), policy(ONLY_THE_NEWEST, recall, room=10_000, pin_goal=False))
    turn, shortlist = replay.notes(Shortlist)[-1]
    assert turn == len(texts)
    return replay, shortlist.candidates


def outcomes(candidates):
    return [(one.block.text.split()[0], one.outcome) for one in candidates]


def test_the_best_matches_return_for_one_turn_up_to_top_k():
    replay, found = recalled("red kettles", "weather", "kettle", "lids", "red kettle lid", top_k=2)
    assert outcomes(found) == [
        ("red", "restored"),
        ("lids", "restored"),
        ("kettle", "not in the top 2"),
    ]
    assert memory(replay, 3) == ["[Earlier user]\nred kettles"]
    assert memory(replay, 4) == []
    assert memory(replay, 5) == ["[Earlier user]\nred kettles", "[Earlier user]\nlids"]


def test_of_duplicates_only_the_newest_returns_and_none_that_is_in_the_prompt():
    _, found = recalled("blue kettle", "kettle?", "blue kettle", "kettle?")
    assert [one.at for one in found] == [4]


def test_a_block_gains_half_the_score_of_its_better_neighbour():
    _, found = recalled("weather", "kettle", "blue", "trains", "kettle?", neighbour_weight=0.5)
    assert [(one.block.text, one.similarity) for one in found] == [
        ("kettle", 1),
        ("blue", 0.5),
        ("weather", 0.5),
    ]


def test_decay_reorders_a_shortlist_of_twice_top_k_by_the_logs_clock():
    texts = ["kettle", "newer kettle", "newest but weakest kettle mention", "kettle?"]
    settings = {"hours": [0, 13, 14, 14], "top_k": 1}
    assert outcomes(recalled(*texts, **settings)[1])[0] == ("kettle", "restored")
    _, found = recalled(*texts, **settings, decay_rate=0.05)
    assert outcomes(found) == [("newer", "restored"), ("kettle", "not in the top 1")]
    assert [one.hours for one in found] == [1, 14]
    assert found[1].score == pytest.approx(math.exp(-0.7))


def test_a_best_match_that_is_over_the_cap_is_on_record():
    _, found = recalled(sized("kettle lid", 2400), "lid", "kettle lid?", max_tokens=900)
    assert outcomes(found) == [("kettle", "ranked first, did not fit"), ("lid", "restored")]


def restated(pins=(), **settings):
    return Replay(chat(*exchanges(4)), policy({"kind": "restate", **settings}, room=500, pins=pins))


def test_pins_are_repeated_just_before_the_newest_unit_one_turn_at_a_time():
    replay = restated([{"contains": "u2"}])
    assert names(replay, 1) == "u1"
    assert names(replay, 2) == "u1 a1 [Restated u2"
    assert names(replay, 4) == "u1 a1 u2 a2 u3 a3 [Restated [Restated u4"
    assert sorted(text.split()[2] for text in memory(replay, 4)) == ["u1", "u2"]


@pytest.mark.parametrize("limit", [{"top_k": 2}, {"max_tokens": 35}])
def test_the_top_scored_blocks_are_repeated_within_the_limits(limit):
    """The goal scores 70; u3, which is under a minute old, 40; and u2 30."""
    texts = memory(restated(blocks="top-scored", **limit), 4)
    assert texts == ["[Restated user]\n" + sized(name, 10) for name in ("u1", "u3")]
