"""What the screens compute, on cases small enough to work by hand."""

import numpy as np
import pytest

from benchmarks.workloads import tool_session
from ctxreplay.engine.budget import reallocated
from ctxreplay.engine.replay import Replay
from ctxreplay.policies.files import preset
from ctxreplay.samples import samples
from ctxreplay.views import decay, evictions, placement, priorities
from ctxreplay.views.budget import allowances, breakdown
from ctxreplay.views.placement import CURVES
from tests.support.sessions import chat, exchanges, policy

CURVE = CURVES["GPT-3.5-Turbo"]


@pytest.fixture
def windowed():
    """Prompts: u1 | u1 a1 u2 | u1 a1 u2 a2 u3 | u1 a2 u3 a3 u4 | u1 a3 u4 a4 u5."""
    return Replay(chat(*exchanges(5)), policy("sliding-window", room=50))


def test_the_breakdown_sums_to_the_prompt_at_every_level():
    session = samples()["sample-coding"]
    parts = [breakdown(Replay(session, preset("as-recorded")).prompt(40), session.blocks)]
    reads = parts[0].trail(["tool results", "Read"])[-1].ranked()[0]
    assert (reads.name.rsplit("/")[-1], len(reads.pieces)) == ("collector.py", 4)
    for part in parts:
        inner = part.ranked(most=4)
        assert not inner or sum(one.tokens for one in inner) == part.tokens
        parts += inner


def test_lives_and_their_headline(windowed):
    rows = evictions.lifelines(windowed)
    assert [row.present.tolist() for row in rows[:2]] == [[1, 1, 1, 1, 1], [0, 1, 1, 0, 0]]
    assert [row.evicted_at for row in rows[:5]] == [None, 4, 4, 5, 5]
    assert (
        evictions.evictions_headline(windowed)
        == "4 of 9 blocks left the prompt; the first at turn 4."
    )


def test_a_long_session_opens_row_by_row_down_to_one_block():
    replay = Replay(tool_session(400), policy("sliding-window", room=5000))
    rows = evictions.lifelines(replay)
    assert sorted(at for row in rows for at in row.blocks) == evictions.arrived(replay)
    for _ in range(3):
        assert len(rows) <= evictions.MAX_ROWS
        rows = evictions.lifelines(replay, range(rows[-1].blocks[0], rows[-1].blocks[-1] + 1))
    assert [len(row.blocks) for row in rows] == [1]


def test_the_ranking_around_the_cut_off(windowed):
    ranked = priorities.ranking(windowed, 4, windowed.policy.strategies[0])
    texts = [[one.piece.block.text[:2] for one in group] for group in (ranked.gone, ranked.waiting)]
    assert texts == [["a1", "u2"], ["a2", "u3"]]
    assert [one.protection for one in ranked.protected] == ["the goal", "new", "the latest request"]
    assert (ranked.next_to_go.piece.block.text[:2], ranked.next_to_go.leaves.turn) == ("a2", 5)


def test_drift_agrees_with_each_turns_placement(windowed):
    depths = placement.drift(windowed, 3, 5)
    assert np.isnan(depths).tolist() == [True, True, False, False, True]
    assert depths[2:4].tolist() == pytest.approx([38 / 53, 18 / 53])
    assert placement.placement(windowed, 4, CURVE).blocks[1].depth == pytest.approx(18 / 53)


def test_the_research_samples_key_document_is_first_in_the_trough():
    replay = Replay(samples()["sample-research"], preset("as-recorded"))
    placed = placement.placement(replay, 21, CURVE)
    assert "AL-2026-0193" in placed.in_trough[0].piece.block.text
    assert not placed.is_measured_size


def test_survival_counts_a_block_only_for_the_ages_it_reached(windowed):
    shares = decay.survival(windowed)
    # Five blocks reach the age of two turns, and four of them leave at it.
    assert shares["all"].tolist() == pytest.approx([1, 1, 0.2, 0.2, 0.2])
    assert decay.survival_headline(shares).endswith("by the time it is 2 turns old.")


def test_age_is_in_turns_when_the_session_is_shorter_than_the_half_life(windowed):
    recency = preset("priority").strategies[0].decay_function()
    assert decay.age_unit(windowed, recency) == "turns"
    assert (
        decay.age_unit(Replay(samples()["sample-coach"], preset("priority")), recency) == "seconds"
    )


def test_a_share_that_is_never_outgrown_does_not_bind():
    session = chat(*exchanges(5))
    budget = {"allocation": {"goal": 0.4, "history": 0.6}}
    replay = Replay(session, policy("sliding-window", room=50, budget=budget))
    found = allowances(replay, Replay(session, preset("keep-all")), 5)
    assert [(one.name, one.allocated, one.used, one.binds) for one in found] == [
        ("goal", 20, 10, False),
        ("history", 30, 40, True),
    ]


def test_raising_one_share_shrinks_the_others_alike():
    shares = reallocated({"goal": 0.1, "history": 0.6, "memory": 0.3}, "history", 0.8)
    assert shares == pytest.approx({"goal": 0.05, "history": 0.8, "memory": 0.15}, abs=1e-5)
