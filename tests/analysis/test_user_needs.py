"""Requests and standing rules as needs, and the share of the user's words that is kept."""

import pytest

import ctxreplay as cr
from benchmarks import preferences
from tests.support.claude_code import ClaudeLog
from tests.support.explaining import buried, needs_of, run, small_talk
from tests.support.sessions import call, chat, exchanges, policy, reply, result, sized, user
from tests.support.shared import shared_log

DIET = "I'm vegetarian."
WORK = [call("a"), result("a", sized("Found", 200))] * 3


def outcomes(ran, kind):
    return {need.value: need.is_met for need in needs_of(ran, kind)}


def test_a_rule_is_one_need_that_fails_at_the_first_prompt_without_it():
    messages = buried(DIET, answer="Try the steak.")
    for strategies, room, expected in (
        (["sliding-window"], 300, (6, False, False)),
        (["sliding-window", "ledger"], 450, (9, True, False)),
        (["keep-user"], 450, (9, True, True)),
    ):
        rules = needs_of(run(messages, *strategies, room=room), "rule")
        assert [(n.turn, n.is_met, n.is_verbatim) for n in rules] == [expected]


def test_a_rule_that_the_user_took_back_may_go():
    messages = buried("Never use tabs.", "Actually, tabs are fine to use now.", answer="Ok.")
    assert run(messages, "sliding-window", room=300).needs.by_kind.get("rule") is None
    messages = buried("Never use tabs.", "Actually, any colour is fine.", answer="Ok.")
    assert outcomes(run(messages, "sliding-window", room=300), "rule") == {"Never use tabs.": False}


def compacted(summary, said="Never touch the billing module."):
    log = ClaudeLog()
    log.user("Tidy the cart."), log.reply("Ok."), log.user(said), log.reply("Ok.")
    log.compact(summary), log.reply("Ok.")
    return cr.replay(log.session())


@pytest.mark.parametrize(
    ("summary", "is_met"),
    [
        ("The user said: Never touch the billing module.", True),
        ("- The billing module must never be touched", True),
        ("- Next, touch the billing module", False),
        ("The cart is being tidied.", False),
    ],
)
def test_a_summary_meets_a_rule_that_it_quotes_or_restates(summary, is_met):
    assert list(outcomes(compacted(summary), "rule").values()) == [is_met]


def test_what_a_summary_may_have_reworded_is_a_risk_and_a_bare_word_is_not_judged():
    (finding,) = compacted("The cart is being tidied.").findings
    assert (finding.severity.name, finding.title[:23]) == ("RISK", "A summary may have lost")
    assert "yes" not in outcomes(compacted("Tidy the cart.", said="yes"), "request")


def test_a_bare_yes_rests_on_what_it_answers():
    asked, offer = "Could the staging database be rebuilt?", "It takes an hour. Shall I begin?"
    messages = [user("Hi, tell me about queues"), reply("Hello."), user(asked), reply(offer)]
    messages += [user("yes"), *WORK, reply("Done.")]
    for strategy, is_met in (("sliding-window", False), ("keep-user", True)):
        assert outcomes(run(messages, strategy, room=400), "request") == {
            asked: is_met,
            offer: is_met,
        }


def test_a_request_that_stands_alone_rests_on_nothing():
    asked = [
        "Name three rivers in Spain.",
        "Write a haiku about frost.",
        "Why do magnets attract iron nails?",
    ]
    messages = [one for text in asked for one in (user(text), reply("Here."))]
    assert run(messages).needs.all == []
    assert run(messages).needs.sentence.startswith("Nothing was measured")


def test_the_share_of_the_users_words_is_over_all_turns():
    # The four turns hold 1, 2, 2 and 2 of the 1, 2, 3 and 4 equal messages said so far.
    window = policy("sliding-window", room=35, pin_goal=False)
    assert cr.replay(chat(*exchanges(4)), window).totals.user_words_kept == pytest.approx(7 / 10)
    assert cr.replay(chat(*exchanges(4))).totals.user_words_kept == 1


def test_a_long_paste_counts_for_no_more_than_a_long_message():
    messages = [user("Hi"), reply("Hello"), user(sized("Log", 5000)), reply("Ok"), *small_talk(9)]
    kept = run(messages, "keep-user", room=5500)
    assert kept.prompt(len(kept.session.turns)).tokens < 2000
    assert kept.totals.user_words_kept == 1


def test_public_preferences_are_noticed_and_filler_is_not():
    folder = shared_log("prefeval", "forgetting")
    found, dropped = preferences.noticed(list(preferences.chats(folder))[::5])
    alarms, messages = preferences.false_alarms(folder)
    assert found >= 0.9 * dropped > 50
    assert alarms < 0.1 * messages
