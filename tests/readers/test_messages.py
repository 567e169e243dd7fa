"""Message shapes that the formats share."""

from datetime import UTC, datetime

import pytest

from ctxreplay.model import Kind, Usage
from ctxreplay.text.times import as_time
from ctxreplay.wire.usage import read_usage
from tests.support.sessions import call, chat, exchanges, read_rows, reply, result, user


def test_a_reused_call_id_pairs_with_the_nearest_open_call():
    rounds = [
        call("x"),
        result("x", "one"),
        call("x", "x"),
        result("x", "two"),
        result("x", "three"),
    ]
    session = chat(user("go"), *rounds, reply("done"))
    assert [b.call for b in session.blocks if b.kind is Kind.TOOL_RESULT] == [1, 3, 4]


def test_a_result_without_its_call_is_kept_and_noted():
    session = chat(result("lost", "42"), reply("ok"))
    assert (session.blocks[0].text, session.blocks[0].call) == ("42", None)
    assert session.notes == ("The log lacks the call of 1 tool result.",)


def test_an_unknown_part_or_role_is_kept_as_unknown():
    session = chat(
        user([{"type": "hologram", "n": 1}]), {"role": "judge", "content": "x"}, reply("a")
    )
    assert [block.kind for block in session.blocks] == [Kind.UNKNOWN, Kind.UNKNOWN, Kind.ASSISTANT]
    assert session.notes == (
        "Kept 2 blocks of an unknown role or type as plain text, the first at messages[0].",
    )


def test_what_is_not_a_message_is_skipped_and_noted():
    session = chat(user("u1"), 7, reply("a1"))
    assert session.notes == ("Skipped messages[1]: it is not a message with a role.",)
    assert [block.text for block in session.blocks] == ["u1", "a1"]


def test_a_request_without_a_reply_is_one_turn():
    (turn,) = chat(user("u1")).turns
    assert (turn.prompt, turn.reply) == (((0, 1),), ())


def test_a_wrapper_gives_its_session_an_id_a_user_and_tags():
    session = chat(
        *exchanges(1), id=7, user_id="ana", tags=["vip"], reward=0.0, context_window=9000
    )
    facts = session.id, session.user_id, session.tags, session.window
    assert facts == ("7", "ana", ("vip", "reward=0.0"), 9000)


def test_sessions_of_one_file_never_share_an_id():
    sessions = read_rows(*({"id": id, "messages": exchanges(1)} for id in ("s", "s", "s-2", "s")))
    assert len({session.id for session in sessions}) == 4


def test_usage_is_normalised_by_its_shape():
    cache = {"cache_read_input_tokens": 128_955, "cache_creation_input_tokens": 1253}
    expected = Usage(130_213, 128_955, 1253)
    assert read_usage({"input_tokens": 5, **cache}) == expected
    assert read_usage({"prompt_tokens": 130_213, **cache}) == expected


@pytest.mark.parametrize(("field", "seconds"), [("1h", 3600), ("5m", 300)])
def test_the_cache_lifetime_comes_from_the_usage(field, seconds):
    usage = {"input_tokens": 5, "cache_creation": {f"ephemeral_{field}_input_tokens": 900}}
    assert read_usage(usage).cache_seconds == seconds


@pytest.mark.parametrize(
    "value",
    [
        "2025-03-14T12:00:00Z",
        "2025-03-14T14:00:00+02:00",
        "2025-03-14 12:00",
        "Fri, 14 Mar 2025 12:00:00 GMT",
        1_741_953_600,
        "1741953600000",
        1_741_953_600 * 10**9,
    ],
)
def test_times_are_read_as_utc(value):
    assert as_time(value) == datetime(2025, 3, 14, 12, tzinfo=UTC)


@pytest.mark.parametrize("value", ["12:30", "March", "soon", "", 0, float("nan"), True, None, [1]])
def test_a_partial_or_impossible_time_is_no_time(value):
    assert as_time(value) is None
