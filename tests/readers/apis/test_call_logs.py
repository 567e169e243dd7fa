"""Logs of whole requests: what the application did between calls is told from their difference."""

import json

import pytest

from ctxreplay import load_policy
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind
from tests.support.sessions import (
    call,
    logged,
    names,
    read_rows,
    reply,
    result,
    session_of,
    system,
    user,
)

u1, u2, u3, u4 = (user(f"u{n}") for n in range(1, 5))
a1, a2, a3 = (reply(f"a{n}") for n in range(1, 4))
OPENING = logged([u1], a1), logged([u1, a1, u2], a2)


def recorded(session):
    return Replay(session, load_policy("as-recorded"))


def kept_whole(session):
    return names(Replay(session, load_policy("keep-all")))


def changes(session):
    """Each edit that the log shows: its turn, the state it led to, and the block."""
    events = recorded(session).events
    return [(e.turn, e.edit.state, session.blocks[at].text) for e in events for at in e.blocks]


def test_repeated_history_becomes_one_set_of_blocks():
    session = session_of(*OPENING)
    assert [block.text for block in session.blocks] == ["u1", "a1", "u2", "a2"]
    assert changes(session) == []


def test_the_same_words_said_twice_are_two_blocks():
    yes = user("yes")
    session = session_of(
        *OPENING[:1], logged([u1, a1, yes], a1), logged([u1, a1, yes, a1, yes], a2)
    )
    assert kept_whole(session) == "u1 a1 yes a1 yes"
    assert [turn.continues for turn in session.turns] == [None, 1, 2]


def test_an_application_that_slides_a_window():
    session = session_of(*OPENING, logged([u2, a2, u3], a3), logged([u3, a3, u4], "a4"))
    dropped = [(3, "u1"), (3, "a1"), (4, "u2"), (4, "a2")]
    assert changes(session) == [(turn, "dropped", text) for turn, text in dropped]
    assert kept_whole(session) == "u1 a1 u2 a2 u3 a3 u4"


def test_an_application_that_clears_old_results():
    first, second = call("a"), call("b")
    session = session_of(
        logged([u1], first),
        logged([u1, first, result("a", "long")], second),
        logged([u1, first, result("a", "[gone]"), second, result("b", "new")], a1),
    )
    assert changes(session) == [(3, "shortened", "long")]
    assert names(recorded(session)) == "u1 {} [gone] {} new"
    assert kept_whole(session) == "u1 {} long {} new"


@pytest.mark.parametrize("carrier", [system, user])
def test_an_application_that_summarises(carrier):
    summary = carrier("Summary of the conversation so far: greetings.")
    session = session_of(*OPENING, logged([summary, u2, a2, u3], a3))
    assert [change[1:] for change in changes(session)[:2]] == [
        ("summarised", "u1"),
        ("summarised", "a1"),
    ]
    assert recorded(session).prompt(3).blocks[0].kind is Kind.SUMMARY
    assert session.turn(3).compaction is not None
    assert kept_whole(session) == "u1 a1 u2 a2 u3"


def test_a_summary_of_everything_is_followed_by_the_conversations_id():
    rows = *OPENING, logged([user("Summary of the conversation so far: hello."), u3], a3)
    session = session_of(*(row | {"session_id": "s"} for row in rows))
    assert (session.id, session.turn(3).continues) == ("s", 2)
    assert kept_whole(session) == "u1 a1 u2 a2 u3"


def test_a_failed_call_and_its_retry_go_on_from_the_same_turn():
    failed = OPENING[1] | {"response": {"error": {"message": "overloaded"}}}
    session = session_of(OPENING[0], failed, OPENING[1], logged([u1, a1, u2, a2, u3], a3))
    assert [turn.continues for turn in session.turns] == [None, 1, 1, 3]
    assert session.notes == ("The call at line 2 has no reply; it may have failed.",)
    assert (changes(session), kept_whole(session)) == ([], "u1 a1 u2 a2 u3")


def test_a_retry_of_a_failed_first_call_stays_in_its_conversation():
    failed = OPENING[0] | {"response": {"error": {"message": "overloaded"}}}
    session = session_of(failed, *OPENING)
    assert (len(session.turns), kept_whole(session)) == (3, "u1 a1 u2")


def test_a_regenerated_reply_is_not_counted_as_forgotten():
    session = session_of(
        *OPENING, logged([u1, a1, u2], "b2"), logged([u1, a1, u2, reply("b2"), u3], a3)
    )
    assert (changes(session), kept_whole(session)) == ([], "u1 a1 u2 b2 u3")


@pytest.mark.parametrize("carrier", [system, user])
def test_a_document_supplied_for_one_call_is_replaced_and_not_evicted(carrier):
    session = session_of(
        OPENING[0],
        logged([u1, a1, carrier("manual"), u2], a2),
        logged([u1, a1, u2, a2, carrier("leaflet"), u3], a3),
    )
    assert changes(session) == [(3, "replaced", "manual")]
    assert kept_whole(session) == "u1 a1 u2 a2 leaflet u3"


def test_arguments_that_come_back_reformatted_are_the_same_call():
    arguments = {"city": "Zürich", "days": 3}
    written = call("a", arguments=json.dumps(arguments, ensure_ascii=False))
    resent = call("a", arguments=json.dumps(dict(reversed(arguments.items())), indent=1))
    session = session_of(logged([u1], written), logged([u1, resent, result("a", "sun")], a1))
    assert ([block.kind for block in session.blocks].count(Kind.TOOL_CALL), changes(session)) == (
        1,
        [],
    )


def test_interleaved_conversations_under_one_system_prompt_are_separate_sessions():
    rules, other = system("rules"), [user("x1"), reply("y1"), user("x2")]
    sessions = read_rows(
        logged([rules, u1], a1),
        logged([rules, other[0]], other[1]),
        logged([rules, u1, a1, u2], a2),
        logged([rules, *other], "y2"),
    )
    assert list(map(kept_whole, sessions)) == ["rules u1 a1 u2", "rules x1 y1 x2"]


def test_ids_stay_the_same_as_the_log_grows():
    short, grown = session_of(*OPENING), session_of(*OPENING, logged([u2, a2, u1], a1))
    assert (grown.id, grown.blocks[:4]) == (short.id, short.blocks)
