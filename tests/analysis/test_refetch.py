"""The cost of fetching again, worked by hand."""

import pytest

import ctxreplay as cr
from ctxreplay.analysis.refetch import Saving
from tests.support.claude_code import ClaudeLog
from tests.support.explaining import run, small_talk
from tests.support.sessions import call, reply, result, sized, user

GPT_4O_INPUT = 2.5e-6


def fetched_once(gap):
    found = [user("Look."), call("a"), result("a", sized("Found", 1000)), reply("Ok.")]
    messages = [*found, *small_talk(gap, 10), user(sized("Next", 800)), reply("Ok.")]
    return run(messages, "sliding-window", room=1700)


@pytest.mark.parametrize(("gap", "share"), [(0, 0.037 + 1.35 / 3), (9, 0.037 + 1.35 / 10)])
def test_a_result_that_leaves_is_charged_by_its_age(gap, share):
    ran = fetched_once(gap)
    size = ran.replay.index.pieces[2].tokens
    assert ran.cost.refetch.tokens == pytest.approx(size * share)
    calls = size * share / 6700 * ran.replay.tokens[-1]  # too short a prompt to be cached
    extra = ran.totals.net_input_cost - ran.totals.input_cost
    assert extra == pytest.approx(GPT_4O_INPUT * (size * share + calls))


def test_dropped_talk_is_not_fetched_again():
    totals = run(small_talk(9), "sliding-window", room=300).totals
    assert totals.net_input_cost == totals.input_cost


def test_what_the_log_itself_took_out_is_not_charged():
    log = ClaudeLog()
    log.user("Go."), log.call("a"), log.result("a", sized("Found", 1000)), log.reply("Ok.")
    log.compact("Found it."), log.reply("Ok.")
    assert cr.replay(log.session()).cost.refetch.tokens == 0


def test_a_saving_has_a_pessimistic_case_and_a_break_even_point():
    saving = Saving.of(net_cost=80, refetched=5, baseline=100)
    assert saving == pytest.approx((0.2, 1 - (75 + 3.7 * 5) / 100, 0.25))
    assert saving.doubts(turns=40).endswith(
        "10 extra turns in a session of 40 would cancel the saving."
    )
