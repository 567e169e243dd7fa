"""When count and bill disagree, nothing is certain; and what the bill shows of band and window."""

import pytest

import ctxreplay as cr
from ctxreplay.views.prompt import prompt_headline
from tests.support.claude_code import ClaudeLog
from tests.support.explaining import billed_as, buried, calls, run
from tests.support.sessions import chat, exchanges, reply, sized, user


def recorded(bill, keep=None):
    """A call log whose turns are billed as this function of their number and count."""
    session = calls(buried(gap=20), keep)
    counts = enumerate(run(session).replay.tokens.tolist(), 1)
    return run(billed_as(session, *(bill(number, count) for number, count in counts)))


def test_a_verdict_is_certain_where_the_bill_agrees():
    ran = recorded(lambda _, count: count)
    assert cr.trace(ran, "A-1187").certainty.startswith("This is certain")
    assert not ran.caveats


@pytest.mark.parametrize(
    "bill",
    [
        lambda number, count: 90 if number == 23 else count,
        lambda _, count: min(count, 400),
        lambda _, count: 0.6 * count,
        lambda _, count: 0.85 * count,
        lambda number, count: 90_000 + count - 1100 * (number == 23),
        lambda number, count: 9000 + count - 1500 * (number > 18),
    ],
    ids=[
        "one call",
        "a cap",
        "a share",
        "a small share",
        "a fall of one in a hundred",
        "a fall within a large band",
    ],
)
def test_a_recorded_prompt_that_the_bill_has_no_room_for_cannot_tell(bill):
    ran = recorded(bill)
    found = cr.trace(ran, "A-1187")
    assert (found.verdict, found.certainty) == ("cannot_tell", "")
    assert " tokens" in found.sentence
    assert "unexplained-drop" in [finding.code for finding in ran.findings]
    for fact in ("Please refund", "You help customers", "never said"):
        assert "certain" not in cr.trace(ran, fact).certainty


def test_a_bill_above_the_count_puts_a_verdict_in_doubt_and_names_the_gap():
    found = cr.trace(recorded(lambda number, count: count + 900 * (number == 23)), "A-1187")
    assert found.verdict == "present"
    assert found.certainty.startswith("This is in doubt: turn 23 was billed")
    assert "900 more" in found.certainty


def test_a_loss_is_in_doubt_if_the_bill_holds_much_that_the_request_does_not():
    found = cr.trace(recorded(lambda _, count: count + 5000, keep=5), "A-1187")
    assert found.verdict == "evicted"
    assert "5,000 tokens that are not in the recorded request" in found.certainty


def test_the_newest_message_is_not_safe_if_the_bill_is_smaller_than_it():
    session = calls([user("Hi."), user(sized("Order A-1187", 5000)), reply("Ok.")])
    assert cr.trace(run(billed_as(session, 2048)), "A-1187").verdict == "cannot_tell"


def test_a_small_gap_below_a_count_that_is_otherwise_exact_puts_a_verdict_in_doubt():
    found = cr.trace(recorded(lambda number, count: count - 60 * (number == 23)), "A-1187")
    assert "60 fewer" in found.certainty


def test_a_wrong_guess_at_an_attachment_is_no_sign_of_a_cut():
    image = {"type": "image_url", "image_url": {"url": "https://a.example/crate.png"}}
    session = chat(
        user("Hi."), reply("Hi."), user([image]), reply("A crate."), model="claude-opus-4-6"
    )
    ran = run(billed_as(session, 10, 110))
    assert (bool(ran.caveats), ran.findings) == (False, [])


def stretches(*bands, model="claude-opus-4-6", turns=6):
    """A Claude Code log with this band in each stretch. None is a compaction."""
    log = ClaudeLog()
    for band in bands:
        if band is None:
            log.compact("We talked.")
        for _ in range(turns if band else 0):
            log.user(sized(f"Question {len(log.rows)}", 500)), log.reply("Answer.", model=model)
    each = [band for band in bands if band for _ in range(turns)]
    return run(billed_as(log.session(), *(1.2 * run(log.session()).replay.tokens + each)))


def test_the_band_is_fitted_for_each_stretch_and_simulations_keep_the_first():
    ran = stretches(30_000, None, 39_000, None, 45_000)
    assert ran.replay.bands[::6].tolist() == pytest.approx([30_000, 39_000, 45_000], abs=5)
    assert "fitted anew for each stretch" in ran.replay.index.sizes.explanation
    assert cr.replay(ran.session, "keep-all").prompt(18).unlogged == ran.prompt(1).unlogged
    assert ran.account.part("unlogged, after a compaction").tokens == pytest.approx(144_000, abs=99)


def test_a_band_that_goes_back_to_its_opening_size_is_no_loss_but_a_deeper_fall_is():
    assert stretches(30_000, None, 45_000, 30_000).replay.index.sizes.jumps == []
    assert len(stretches(30_000, None, 45_000, 20_000).replay.index.sizes.jumps) == 1


def test_short_stretches_share_a_band_so_that_the_bill_is_never_copied():
    ran = stretches(*(band for size in range(8) for band in (None, 30_000 + 900 * size)), turns=1)
    assert len(set(ran.replay.bands)) <= 2


def test_an_agent_that_compacts_by_itself_shows_its_window():
    limit = stretches(30_000, None, 39_000).replay.limit
    assert (limit.tokens, "compacts by itself at 150,000" in limit.source) == (150_000, True)
    assert stretches(30_000, None, 39_000, model="claude-opus-4-5").replay.limit.tokens == 200_000


@pytest.mark.parametrize("window", [None, 200_000])
def test_a_call_that_was_billed_did_fit(window):
    session = chat(*exchanges(2), model="claude-sonnet-4-5", context_window=window)
    ran = run(billed_as(session, 340_000, 340_020))
    assert (ran.totals.overflows, ran.prompt(2).fits, ran.findings) == (0, True, [])
    assert "over the budget" not in prompt_headline(ran.replay, 2)


@pytest.mark.parametrize(
    ("model", "most"), [("gpt-5", 272_000), ("gpt-5.6", 922_000), ("gpt-4o", 128_000)]
)
def test_the_default_budget_is_the_most_input_that_the_model_takes(model, most):
    assert run(chat(*exchanges(1), model=model)).prompt(1).limit == most
