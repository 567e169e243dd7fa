"""The thresholds for the figures that `benchmarks/counting.py` prints."""

from statistics import mean, median

import pytest

from benchmarks.counting import LONG_TURNS, held_out_errors, requests, turn_errors
from benchmarks.texts import logs
from ctxreplay import read, replay
from tests.support.shared import shared_log


def test_real_requests_are_counted_as_they_were_billed():
    asked = requests(shared_log("token-truth/pairs.jsonl"))
    assert mean(one.is_close for one in asked) >= 0.98
    assert mean(one.counted == one.billed for one in asked if one.is_plain) >= 0.95


@pytest.mark.parametrize(
    "name",
    [
        "claude-code/entire-cli-long-compaction.jsonl",
        "claude-code/git-sync-long-attachments.jsonl",
        "codex/git-sync-96-calls.jsonl",
        "codex/git-sync-long-fork-compaction.jsonl",
        "mini-swe-agent/django-16560.traj.json",
        "mini-swe-agent/sympy-19040.traj.json",
    ],
)
def test_a_long_session_is_within_two_percent_of_its_bill_at_the_median(name):
    errors = max(map(turn_errors, read(shared_log(name))), key=len)
    assert len(errors) >= LONG_TURNS
    assert median(errors) <= 0.02


def test_sessions_that_compact_are_within_two_percent_and_their_bills_add_up():
    for file in sorted(shared_log("compacted", "forgetting").glob("*.jsonl.gz")):
        (session,) = read(file)
        run = replay(session)
        assert median(turn_errors(session)) <= 0.02, file.name
        assert len(set(run.replay.bands)) <= 1 + 2 * len(run.compactions)
        assert sum(part.tokens for part in run.account.parts) == run.bill.prompt_tokens
        assert sum(part.dollars for part in run.account.parts) == pytest.approx(run.bill.input_cost)


@pytest.mark.parametrize(
    ("name", "last_prompt", "billed"),
    [
        ("anthropic-server/compaction.calls.jsonl", 239, 55_655),
        ("anthropic-server/advisor.calls.jsonl", 1311, 6257),
        ("responses-server/compact.calls.jsonl", 552, 1859),
    ],
)
def test_real_recordings_of_what_providers_do_on_their_side(name, last_prompt, billed):
    run = replay(*read(shared_log(name, "more-logs")))
    assert run.replay.tokens[-1] == pytest.approx(last_prompt, rel=0.02)
    assert run.bill.prompt_tokens == billed


def test_a_gpt_4_run_is_counted_to_the_token():
    (session,) = read(shared_log("swe-agent/gpt4-pydicom-1458.traj"))
    assert replay(session).totals.prompt_tokens == 122_612


def test_the_estimator_is_within_four_percent_on_logs_that_it_was_not_fitted_to():
    errors = held_out_errors(logs(shared_log("")))
    assert median(map(abs, errors.values())) <= 0.04
