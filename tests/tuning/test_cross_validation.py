"""Tables of scores, small enough to work by hand."""

from dataclasses import replace

import numpy as np
import pytest

from ctxreplay import load_policy
from ctxreplay.tuning.limits import Target
from ctxreplay.tuning.outcome import HurtSession
from ctxreplay.tuning.result import Tuning
from ctxreplay.tuning.scoring import Metric, TuningOptions
from ctxreplay.tuning.survey import Survey
from tests.support.sessions import chat, policy, reply, user

TRIED = [
    load_policy("as-recorded"),
    load_policy("keep-all"),
    policy("sliding-window", room=1000, name="window"),
    policy("ledger", room=2000, name="ledger"),
]
FULL = (10, 20)
"""A cost of 10, and all of a session's 20 needs met."""


def tuned(*sessions, target=0.9, needs=20, allow_loss=False, **columns):
    """Each session is the (cost, needs met) of `window` and of `ledger`."""
    given = np.array([[(10, needs), (11, needs), *session] for session in sessions], float)
    scores = np.zeros((len(sessions), len(TRIED), len(Metric)))
    scores[..., Metric.DOLLARS], scores[..., Metric.NEEDS_MET] = given[..., 0], given[..., 1]
    scores[..., Metric.NEEDS], scores[..., Metric.NEEDS_VERBATIM] = needs, 5
    scores[..., Metric.VALUE_NEEDS], scores[..., Metric.VALUE_NEEDS_MET] = needs, given[..., 1]
    scores[..., [Metric.TURNS, Metric.GROUP]] = 10, 1
    for name, values in columns.items():
        scores[..., Metric[name.upper()]] = values
    survey, session = Survey(TuningOptions()), chat(user("Hi"), reply("Hello"), model="mystery")
    ids = [
        one.id for one in survey.of((i, replace(session, id=f"s{i}")) for i in range(len(given)))
    ]
    return Tuning(ids, TRIED, scores, Target(target, allow_loss), scores[:, 0] / 4, survey)


def names(*candidates):
    return [one and one.policy.name for one in candidates]


def test_the_cheapest_that_meets_the_target_is_adopted():
    tuning = tuned(*[[(8, 20), (6, 18)]] * 4)
    assert names(tuning.best, tuning.best_verbatim, tuning.best_with_memory) == [
        "ledger",
        "window",
        "ledger",
    ]
    assert (tuning.verdict, tuning.best.cost, tuning.best.saving) == ("adopt", 24, 0.4)
    assert tuning.sentence == (
        "Use ledger with up to 2,000 tokens of history: it costs 40% less, and keeps all the "
        "user's words, and at least 90% of each kind of thing that the replies were found to need."
    )
    assert "7 extra turns in a session of 10 would cancel the saving." in tuning.evidence
    assert tuning.evidence.endswith("never needed again would cost 75% less.")
    assert "only 25% keep their source word for word" in tuning.caveats[0]
    assert tuning.monthly(tuning.best, 1000) == 6000
    stricter = tuning.with_target(0.95)
    assert names(stricter.best, stricter.best_with_memory) == ["window", None]


def test_a_policy_must_clear_the_target_by_a_margin():
    # 20, 20, 20 and 16 of 20: a mean of 95%, a deviation of 10% and so an error of 5%.
    sessions = [[FULL, (6, met)] for met in (20, 20, 20, 16)]
    assert names(tuned(*sessions, target=0.95 - 1.28 * 0.05).best) == ["ledger"]
    assert names(tuned(*sessions, target=0.887).best) == ["as-recorded"]


def test_the_frontier_has_what_nothing_cheaper_matches():
    assert names(*tuned([(4, 10), (6, 18)]).frontier) == ["window", "ledger", "as-recorded"]
    assert names(*tuned([(7, 18), (6, 18)]).frontier) == ["ledger", "as-recorded"]
    assert names(*tuned([(6, 19), (6, 20)]).frontier) == ["ledger"]


def test_each_session_is_reported_under_the_choice_made_without_it():
    # Without the last, the ledger looks perfect and is chosen. With it, the window is.
    tuning = tuned(*[[(8, 20), (5, 20)]] * 3, [(8, 20), (5, 4)])
    held = tuning.held_out
    assert (held.saving.value, held.needs_met.value) == ((2 + 2 + 2 + 5) / 40, 64 / 80)
    # A resample lacks the last 32% of the time, and has it at least twice 26% of the time.
    assert (held.needs_met.high, held.saving.low) == (1, 0.2)
    assert held.needs_met.low <= 0.6
    assert names(tuning.best) == ["window"]
    assert tuning.sentence.startswith(
        "No clear winner: sessions that are left out of the choice keep only 80% of exact values."
    )


@pytest.mark.parametrize(
    ("tuning", "verdict", "words"),
    [
        (tuned(*[[(9.9, 20), (5, 10)]] * 4), "change nothing", "no policy that keeps enough"),
        (tuned(*[[(5, 2), (5, 2)]] * 4, needs=2), "no clear winner", "too few earlier things"),
        (tuned(*[[(5, 0), (5, 0)]] * 4, needs=0), "no clear winner", "Nothing was measured"),
        (tuned(*[[(5, 20), FULL]] * 2), "no clear winner", "it takes 3 sessions"),
        (tuned([(5, 20), FULL]), "no clear winner", "The cheapest here is window"),
        (tuned([FULL, FULL], over_window=1), "no clear winner", "stays within the limits"),
        (
            tuned(*([(cost, 20), FULL] for cost in (2, 2, 13, 13, 13))),
            "no clear winner",
            "the saving may be nothing",
        ),
    ],
)
def test_it_says_when_there_is_nothing_to_adopt(tuning, verdict, words):
    assert tuning.verdict == verdict
    assert words in tuning.sentence


@pytest.mark.parametrize("breach", ["over_window", "must_keep_lost"])
def test_one_breach_rules_a_policy_out_even_if_the_rest_cost_more(breach):
    tuning = tuned(*[[(12, 20), (5, 20)]] * 3, **{breach: [1, 1, 0, 1]})
    assert [one.is_within_limits for one in tuning.candidates] == [False, False, True, False]
    assert tuning.sentence.startswith(
        "Use window with up to 1,000 tokens of history: it costs 20% more"
    )


def test_one_session_without_a_price_ranks_all_by_weighted_tokens():
    dollars = [[10, 11, 5, 9], [np.nan] * 4]
    tuning = tuned(*[[FULL, FULL]] * 2, dollars=dollars, weighted_tokens=[900, 900, 800, 600])
    assert (names(tuning.best), tuning.amount(tuning.best.cost)) == (
        ["ledger"],
        "1,200 weighted tokens",
    )
    assert tuning.caveats[0].startswith("There is no price, as the model “mystery” is unknown")


def test_the_sessions_that_are_hurt_most_come_first():
    tuning = tuned(*([(5, met), FULL] for met in (19, 20, 12)))
    assert tuning.hurt(tuning.candidates[2]) == [HurtSession("s2", 8, 20), HurtSession("s0", 1, 20)]


def test_the_target_holds_for_each_kind_however_many_values_are_met():
    quotes = {"quote_needs": 2, "quote_needs_met": [2, 2, 2, 1]}
    tuning = tuned(*[[(8, 1000), (5, 1000)]] * 4, needs=1000, **quotes)
    assert (names(tuning.best), tuning.candidates[3].breach) == (
        ["window"],
        "does not clear the target",
    )


@pytest.mark.parametrize(
    ("columns", "breach"),
    [
        ({"user_tokens": 100, "user_tokens_kept": [100, 100, 100, 99]}, "drops the user's words"),
        ({"rule_needs": 100, "rule_needs_met": [100, 100, 100, 99]}, "loses a request or rule"),
    ],
)
def test_what_is_lost_for_good_is_never_traded_unless_the_user_allows_it(columns, breach):
    sessions = [[(8, 20), (5, 20)]] * 4
    tuning = tuned(*sessions, **columns)
    assert (names(tuning.best), tuning.candidates[3].breach) == (["window"], breach)
    assert names(tuning.shortlist["if the user's words may go"]) == ["ledger"]
    assert names(tuned(*sessions, allow_loss=True, **columns).best) == ["ledger"]


def test_a_policy_that_only_cuts_new_results_is_not_said_to_lose_the_users_words():
    shortlist = tuned(*[[(8, 20), (5, 20)]] * 4, new_blocks_cut=[0, 0, 0, 1]).shortlist
    assert names(shortlist["if new results may be cut"]) == ["ledger"]
    assert "if the user's words may go" not in shortlist


def test_the_headline_owns_up_to_shortened_pastes():
    tuning = tuned(*[[(8, 20), (5, 20)]] * 4, user_messages_cut=[0, 0, 0, 1])
    assert "all the user's words but the middle of 4 long messages" in tuning.sentence


def test_with_none_within_the_limits_it_shows_the_closest():
    tuning = tuned(*[[(8, 20), (5, 20)]] * 4, overflows=[3, 3, 1, 2])
    assert (tuning.verdict, names(tuning.shortlist["closest"])) == ("no clear winner", ["window"])


def test_a_policy_may_lose_as_many_rules_as_the_log_did():
    rules = {"rule_needs": 100, "rule_needs_met": [98, 100, 100, 98]}
    assert names(tuned(*[[(8, 20), (5, 20)]] * 4, **rules).best) == ["ledger"]


def test_policies_are_ranked_by_their_cost_with_what_is_fetched_again():
    tuning = tuned(*[[(7, 20), (5, 20)]] * 4, refetch_dollars=[0, 0, 1, 4])
    assert names(tuning.best) == ["window"]
    assert (tuning.best.saving, tuning.best.pessimistic_saving) == pytest.approx((0.2, -0.07))
