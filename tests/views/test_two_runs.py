"""A bad run beside a good one, and two sets of sessions told apart by a tag."""

from dataclasses import replace

import pytest

import ctxreplay as cr
from ctxreplay.engine.replay import Replay
from ctxreplay.samples import samples
from ctxreplay.store import Listing
from ctxreplay.tokens.sizes import measure
from ctxreplay.views.split import most_alike, split, splitting_tags
from ctxreplay.views.two_runs import TwoRuns
from tests.support.sessions import chat, exchanges, policy, reply, system, user

TALK = exchanges(5)


def recorded(
    talk=TALK, rules="Be brief. Never refund.", tools=("track", "refund"), window=99, side=None
):
    """A log of whole requests, by an application that sends only the last messages."""
    offered = [{"type": "function", "function": {"name": name}} for name in tools]
    calls = [
        {
            "request": {
                "model": "gpt-4o",
                "messages": [system(rules), *talk[:end][-window:]],
                "tools": offered,
            },
            "response": {"choices": [{"message": talk[end]}]},
        }
        for end in range(1, len(talk), 2)
    ]
    if side:
        asked = {"model": "gpt-4o", "messages": [system(side), user("Search the archive.")]}
        calls.insert(2, {"request": asked, "response": {"choices": [{"message": reply("Found.")}]}})
    (session,) = cr.read([call | {"session_id": "s"} for call in calls])
    return cr.replay(session).replay


def verdicts(runs):
    return {one.what: one.turn or one.verdict for one in runs.divergences if one.verdict != "same"}


def test_equal_runs_do_not_differ():
    runs = TwoRuns(recorded(), recorded(), 5)
    assert (verdicts(runs), runs.lacks) == ({}, [])
    assert runs.headline.startswith("No difference shows")


@pytest.mark.parametrize(
    ("change", "what", "turn", "words", "lacked"),
    [
        (
            {"rules": "Be brief."},
            "system prompt",
            1,
            "“Be brief. Never refund.” there",
            ["differs"],
        ),
        ({"tools": ["track"]}, "tools", 1, "Only the other has refund.", ["not sent"]),
        ({"tools": ["refund", "track"]}, "tools", 1, "in another order", []),
        ({"window": 5}, "what was dropped", 4, "In this run, “user: u1", ["dropped"] * 4),
        (
            {"talk": [*TALK[:4], user("Something else"), *TALK[5:]]},
            "content",
            3,
            "“Something else” here",
            ["never had it"],
        ),
    ],
)
def test_one_change_is_found_at_its_turn_and_nothing_else(change, what, turn, words, lacked):
    runs = TwoRuns(recorded(**change), recorded(), 5)
    assert verdicts(runs) == {what: turn}
    assert words in next(one.sentence for one in runs.divergences if one.what == what)
    assert f"first differ at turn {turn}, in {what}." in runs.headline
    assert [one.why for one in runs.lacks] == lacked


@pytest.mark.parametrize("turn", [3, 6])
def test_a_side_call_is_compared_with_its_like(turn):
    good = recorded(side="Never delete.")
    assert verdicts(TwoRuns(good, good, turn)) == {}
    runs = TwoRuns(recorded(side="Delete freely."), good, turn)
    assert (verdicts(runs), runs.good_turn) == ({"system prompt": 3}, turn)
    assert verdicts(TwoRuns(good, recorded(), turn)) == {"content": 3}


def test_equal_messages_count_one_by_one():
    talk = [message for n in range(5) for message in (user("Go on."), reply(f"Step {n}."))]
    runs = TwoRuns(recorded(talk, window=5), recorded(talk), 5)
    assert sorted((one.piece.block.text, one.why) for one in runs.lacks) == [
        (text, "dropped") for text in ("Go on.", "Go on.", "Step 0.", "Step 1.")
    ]


def test_a_repeat_is_not_called_unknown_and_the_users_words_come_first():
    start = [user("Go on."), reply("Done.")]
    good = [*start, user("Go on."), reply("A much longer reply than any other."), *TALK[:2]]
    runs = TwoRuns(recorded([*start, *TALK[:2]]), recorded(good), 2, good_turn=3)
    assert [one.why for one in runs.lacks] == ["had it less often", "never had it"]
    assert runs.lacks[0].piece.block.text == "Go on."


def test_a_shortened_block_is_not_called_dropped():
    session = samples()["sample-coding"]
    cut = Replay(session, policy("prune-tool-output"))
    runs = TwoRuns(cut, cr.replay(session, cr.load_policy("keep-all")).replay, 20)
    assert {one.why for one in runs.lacks} == {"shortened"}
    assert runs.headline.endswith(f"it had shortened {len(runs.lacks)} of them.")


def test_no_difference_says_what_could_not_be_compared():
    run = cr.replay(chat(*TALK)).replay
    assert "We cannot tell for system prompt, tools" in TwoRuns(run, run, 5).headline


def test_what_the_good_run_dropped_is_not_blamed_on_the_bad_one():
    runs = TwoRuns(recorded(), recorded(window=5), 5)
    assert runs.divergences[3].sentence.startswith("In the other,")
    assert runs.lacks == []


def test_runs_of_unlike_lengths_are_compared_as_far_as_both_go():
    runs = TwoRuns(recorded(), recorded(TALK[:4]), 5)
    assert (verdicts(runs), runs.good_turn) == ({}, 2)
    assert "this one has 5 turns and the other 2" in runs.headline
    early = TwoRuns(recorded(), recorded(), 1, good_turn=2)
    assert [(one.why, one.sentence) for one in early.lacks] == [("comes later", "at turn 2")] * 2


def test_what_a_transcript_does_not_show_is_not_called_the_same_or_lacking():
    runs = TwoRuns(cr.replay(chat(*TALK)).replay, recorded(), 5)
    unknown = {what for what, verdict in verdicts(runs).items() if verdict == "cannot tell"}
    assert unknown >= {"system prompt", "tools", "what was dropped"}
    assert runs.lacks == []


def listing(id, *tags, said="Hi"):
    session = replace(chat(user(said), reply("Hello")), id=id, tags=tags)
    return Listing.of(session, measure(session))


@pytest.mark.parametrize(
    ("tag", "other", "ids"),
    [("v=2", "v=1", "a"), ("beta", "without beta", "abd"), ("task=7", "another task", "bd")],
)
def test_a_tag_stands_against_its_other_values_or_else_the_rest(tag, other, ids):
    tags = {"a": ["v=1", "task=7"], "b": ["v=2", "task=8"], "c": ["beta"], "d": ["task=9"]}
    listings = [listing(id, "all", *own) for id, own in tags.items()]
    assert "".join(one.id for one in split(listings, tag)[other]) == ids
    assert {tag, "all"} & set(splitting_tags(listings)) == {tag}


def test_the_same_request_and_then_the_same_task_make_the_best_partner():
    own = listing("own", "task=7", "reward=0")
    others = [listing(f"n{n}", "reward=0", said="No") for n in range(3)]
    others += [listing("task", "task=7", said="Hey"), listing("request"), own]
    assert [one.id for one in most_alike(own, others)[:2]] == ["request", "task"]
