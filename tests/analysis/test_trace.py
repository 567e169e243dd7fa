import pytest
from hypothesis import given
from hypothesis import strategies as st

import ctxreplay as cr
from ctxreplay.analysis.forgetting.trace import trace
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.engine.policy import Pin
from ctxreplay.model import Block, Kind
from tests.support.claude_code import ClaudeLog
from tests.support.explaining import ORDER, billed_as, buried, calls, run, small_talk, with_helper
from tests.support.sessions import call, chat, logged, reply, result, session_of, sized, user


def verdict(ran, fact="A-1187", turn=None):
    return cr.trace(ran, fact, turn).verdict


def compacted(summary):
    log = ClaudeLog()
    log.user(ORDER), log.reply("Noted."), log.user("Go on."), log.reply("Done.")
    log.compact(summary), log.reply("Which order?")
    return run(log.session())


@pytest.mark.parametrize(
    ("typed", "text", "is_found"),
    [
        ("a 1187", "order #A-1187.", True),
        ("A1187", '{"note": "see\\nA-1187"}', True),
        ("ALLERGIC to peanuts!", "I'm allergic\n  to peanuts", True),
        ("1250", "$1,250.00", True),
        ("5550102000", "(555) 010-2000", True),
        ("花生过敏", "我对花生过敏。", True),
        ("A-118", "A-1187", False),
        ("15", "$15.99", False),
        ("99", "$15.99", False),
        ("1599", "$15.99", False),
        ("1250", "at 12:50", False),
        ("1187", "[11, 87]", False),
    ],
)
def test_matching_tolerates_form_but_not_another_value(typed, text, is_found):
    assert Fact.typed(typed).is_in(text) == is_found


@given(
    st.lists(st.sampled_from([*"aZé花17.,-_ \n\\n", "-" * 20, "A-1187", "x " * 90]), max_size=14)
)
def test_a_message_holds_the_fact_that_is_picked_from_it(parts):
    block = Block("b", Kind.USER, "".join(parts), "user", 1)
    assert Fact.of_block([block], 0).is_in(block.text)


def test_a_picked_message_with_a_table_in_it_is_present():
    ran = run(calls(buried("Sizes\n|----------------|\n| large please |")))
    assert trace(ran.replay, Fact.of_block(ran.session.blocks, 3), 9).verdict == "present"


def test_present_with_its_depth():
    found = cr.trace(run(buried(), "sliding-window", room=2000), "A-1187")
    assert (found.verdict, found.source) == ("present", 3)
    assert 0 < found.depth < 0.1
    assert found.sentence.startswith("Under these settings, message 3 would still be in")


def test_evicted_says_when_by_what_and_why():
    ran = run(buried(), "sliding-window", room=300)
    found = cr.trace(ran, "a 1187")
    assert found.sentence == "Under these settings, message 3 would have left the prompt at turn 6."
    assert (found.verdict, found.left_at) == ("evicted", 6)
    assert "sliding-window" in found.details[0]
    assert verdict(ran, turn=5) == "present"


def test_a_cleared_result_is_evicted_but_a_shortened_one_may_hold_the_fact():
    text = "Ticket T-20931\n" + "and so on\n" * 300
    messages = [user("Look."), call("a"), result("a", text), reply("Seen."), *small_talk(8)]
    cleared = run(messages, {"kind": "clear-tool-results", "keep_last": 0}, room=1500)
    assert verdict(cleared, "T-20931") == "evicted"
    pruned = run(messages, {"kind": "prune-tool-output", "max_tokens": 100}, room=600)
    assert verdict(pruned, "T-20931", 3) == "present"
    found = cr.trace(pruned, "T-20931")
    assert found.sentence.endswith(f"would have left the prompt at turn {found.left_at}.")


def test_a_call_log_shows_for_certain_what_the_bot_trimmed():
    ran = run(calls(buried(), keep=5))
    found = cr.trace(ran, "A-1187")
    assert (found.verdict, found.sentence) == ("evicted", "Message 3 left the prompt at turn 5.")
    assert "certain" in found.certainty
    assert verdict(ran, turn=4) == verdict(run(calls(buried()))) == "present"


def test_a_reply_that_repeats_a_lost_value_counts_only_where_it_was_really_sent():
    messages = [*buried(), user("Which was it?"), reply("That one.")]
    assert verdict(run(messages, "sliding-window", room=300)) == "evicted"
    assert verdict(run(calls(messages, keep=5))) == "present"


def test_a_summary_holds_the_fact_or_loses_it():
    assert verdict(compacted("The user asked about A-1187.")) == "present_in_summary"
    assert verdict(compacted("The user asked about an order.")) == "lost_in_summary"


def test_a_ledger_holds_it_in_short_form():
    found = cr.trace(run(buried(), "sliding-window", "ledger", room=400), "A-1187")
    assert (found.verdict, "the ledger" in found.sentence) == ("present_in_summary", True)


def test_a_simulated_summary_loses_plain_words_and_says_that_it_stands_in():
    said = sized("Well. Hmm. It is a nice day. The lid is teal", 120)
    found = cr.trace(
        run(buried(said, gap=12), {"kind": "summary", "max_tokens": 40}, room=500), "teal"
    )
    assert found.verdict == "lost_in_summary"
    assert "own summariser" in found.details[-1]


@pytest.mark.parametrize(
    ("said", "old", "is_superseded"),
    [
        ((ORDER, "Sorry, I meant A-1178."), "A-1187", True),
        ((ORDER, "Sorry, I meant A-1178."), "A-1178", False),
        (("My address is 12 Oak Road.", "My new address is 9 Elm Lane."), "12 oak road", True),
        (("I have A-1187 and A-2204.", "Sorry: A-1178, not A-1187."), "A-1187", True),
        (("I have A-1187 and A-2204.", "Sorry: A-1178, not A-1187."), "A-2204", False),
        ((ORDER, "Actually, I also need help with A-2204."), "A-1187", False),
        ((ORDER, "Actually, the order number is A-1178."), "A-1187", True),
        ((ORDER, "Actually, the receipt number is A-2204."), "A-1187", False),
        ((ORDER, "Sorry for the wait. The label says A-2204."), "A-1187", False),
        ((ORDER, "And A-2204 is late."), "A-1187", False),
        ((ORDER, "Sorry, I meant A-1178.", "No wait, A-1187 was right."), "A-1187", False),
    ],
)
def test_superseded(said, old, is_superseded):
    assert verdict(run(calls(buried(*said))), old) == ("superseded" if is_superseded else "present")


def test_never_seen_offers_the_closest_messages():
    ran = run(buried())
    found = cr.trace(ran, "A-1178")
    assert (found.verdict, found.closest) == ("never_seen", [3])
    assert "were not found" in found.sentence
    assert cr.trace(ran, "A-1187", 1).details == ["They first come later, in message 3."]


def test_what_only_another_agent_saw_was_never_seen():
    found = cr.trace(run(with_helper("It was found.")), "A-1187")
    assert found.verdict == "never_seen"
    assert "another agent's history" in found.details[0]


def test_a_bare_transcript_cannot_tell_and_gives_the_break_even():
    found = cr.trace(run(buried()), "A-1187")
    assert (found.verdict, found.break_even) == ("cannot_tell", 15)
    assert "fewer than 15 messages" in found.note
    assert "request log" in found.note
    assert verdict(run(buried()), turn=2) == "present"
    assert [verdict(run(calls(buried(), keep))) for keep in (13, 15)] == ["evicted", "present"]


def test_a_bill_tells_only_if_it_covers_the_conversation():
    session = chat(*buried(gap=20))
    whole = run(session).replay.tokens
    assert verdict(run(billed_as(session, *whole))) == "present"
    assert verdict(run(billed_as(session, *whole.clip(0, 400)))) == "cannot_tell"
    fallen = cr.trace(run(billed_as(session, *whole[:-1], 500)), "A-1187")
    assert "the bill falls at turn 23" in fallen.sentence


def test_each_branch_of_a_fork_has_its_own_facts():
    start = [user("My kettle leaks."), reply("I am sorry.")]
    rows = [logged([*start, user(said)], "Noted.") for said in (ORDER, "Never mind.")]
    ran = run(session_of(logged(start[:1], start[1]), *rows))
    assert [verdict(ran, turn=turn) for turn in (2, 3)] == ["present", "never_seen"]


@pytest.mark.parametrize(
    ("fact", "turn", "cause"), [("?!", 1, "a few words"), ("x", 99, "no turn")]
)
def test_bad_input(fact, turn, cause):
    with pytest.raises(cr.InputError, match=cause):
        cr.trace(run(buried()), fact, turn)


def test_a_copy_that_the_bot_could_not_have_made_is_named_and_does_not_count():
    opening = [user("Hello"), reply("Hi"), user(ORDER), reply("Noted.")]
    asking = [user(sized("Which order?", 395)), reply("It is A-1187.")]
    session = chat(*opening, *asking, user("Thanks"), reply("Bye"))
    found = cr.trace(cr.replay(session, cr.load_policy("sliding-window", room=400)), "A-1187")
    assert found.verdict == "evicted"
    assert "The words are still in message 6, but that does not count" in found.note


def test_the_note_tells_a_changed_policy_from_its_preset():
    session, policy = chat(user(ORDER), reply("Noted.")), cr.load_policy("ledger", budget=900)
    pinned = policy.model_copy(update={"pins": (Pin(contains="order"),)})
    note = cr.trace(cr.replay(session, pinned), "A-1187").note
    assert note.endswith("Policy: ledger (sliding-window + ledger, a budget of 900 tokens, 1 pin).")


def test_the_verdict_says_that_recall_found_the_fact_and_had_no_room_for_it():
    spec = sized("Cold storage humidity spec HM-7731", 1600)
    messages = [*buried(spec)[:-2], user("What was the cold storage humidity spec?"), reply("Hm.")]
    found = cr.trace(
        cr.replay(chat(*messages), cr.load_policy("document-review", budget=1200)), "HM-7731"
    )
    assert found.verdict == "evicted"
    assert "ranked first, did not fit" in found.details[-1]
