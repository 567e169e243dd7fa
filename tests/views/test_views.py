"""What the screens compute, on cases small enough to work by hand."""

import re

import numpy as np
import pytest

import ctxreplay as cr
from ctxreplay.analysis.forgetting.trace import trace
from ctxreplay.analysis.labels import gist
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.charts.priorities import around_cut_off
from ctxreplay.engine.budget import reallocated
from ctxreplay.engine.replay import Replay
from ctxreplay.engine.scoring import Decay
from ctxreplay.model import Block, Kind, spans
from ctxreplay.policies.files import policy_from, preset, with_budget
from ctxreplay.samples import samples
from ctxreplay.views import decay, evictions, placement, priorities
from ctxreplay.views.budget import allowances, breakdown
from ctxreplay.views.effect import unequal_totals
from ctxreplay.views.placement import CURVES
from ctxreplay.views.prompt import request_omissions
from ctxreplay.views.sentences import stakes
from tests.support.claude_code import ClaudeLog
from tests.support.needing import order_log
from tests.support.sessions import chat, exchanges, policy, session_of
from tests.support.shared import shared_log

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


@pytest.mark.parametrize(
    "subjects",
    [
        [
            f"/srv/{top}/deployments/production/service/config/app/settings.py"
            for top in ("eu", "us")
        ],
        [f"{'pytest --quiet ' * 6}{last}" for last in ("tests/a", "tests/b")],
    ],
)
def test_two_long_subjects_that_look_alike_get_a_bar_each(subjects):
    log = ClaudeLog()
    log.user("Go.")
    for subject in subjects:
        log.call(subject), log.result(subject, "Done.")
    log.reply("Yes.")
    replay = Replay(log.session(), preset("as-recorded"))
    whole = breakdown(replay.prompt(3), replay.session.blocks)
    tool = whole.trail(["tool results"])[-1].ranked()[0]
    names = [part.name for part in tool.ranked()]
    assert len(set(names)) == 2
    assert [len(tool.trail([name])[-1].pieces) for name in names] == [1, 1]


def test_lives_and_their_headline(windowed):
    rows = evictions.lifelines(windowed)
    assert [(row.piece.block.text[:2], row.evicted_at) for row in rows] == [
        *(("u2", 4), ("u3", 5)),  # the user's words come first
        *(("a1", 4), ("a2", 5)),
    ]
    assert rows[0].cause == "dropped at turn 4 by sliding-window: the oldest message"
    assert (
        evictions.evictions_headline(windowed, rows)
        == "4 of 9 blocks left the prompt; the first at turn 4."
    )


def test_what_a_reply_relied_on_comes_first():
    run = cr.replay(session_of(order_log(0)), policy("sliding-window", room=500))
    first, *rest = rows = evictions.lifelines(run.replay, run.needs.unmet, run.lapses)
    assert ("REF-7001" in first.piece.block.text, bool(rest)) == (True, True)
    assert first.consequence.startswith("needed at turn")
    sources = {need.source for need in run.needs.unmet}
    assert {row.piece.at for row in rows[: len(sources)]} == sources
    assert f"needed {len(sources)} of them." in evictions.evictions_headline(run.replay, rows)


def test_evictions_and_decay_agree_with_the_prompts_about_restored_blocks():
    session = samples()["sample-coach"]
    recall = Replay(session, cr.load_policy("recall", budget=2500))
    lives, turns = evictions.departures(recall), range(1, len(session.turns) + 1)
    for turn in turns:
        arrived = set(spans.positions(recall.delta(turn).seen)) - set(recall.delta(turn).replaced)
        held = {at for at in arrived if at not in lives or lives[at].is_held(turn)}
        assert held == {piece.at for piece in recall.pieces(turn)}
    back = sum(piece.at in lives for piece in recall.pieces(turns[-1]))
    assert f"the last prompt holds {back} of those" in evictions.evictions_headline(
        recall, [*lives.values()]
    )
    late = next(life for life in lives.values() if life.evicted_at > life.event.turn)
    assert late.cause.endswith(f"first missing at turn {late.evicted_at}")
    found = trace(recall, Fact.of_text(late.piece.block.text, late.piece.at), late.evicted_at)
    assert found.sentence.endswith(f"left the prompt at turn {late.evicted_at}.")
    alone = Replay(session, cr.load_policy("sliding-window", budget=2500))
    assert decay.survival(alone)["history"][-1] < 0.05 < decay.survival(recall)["history"][40]


def test_a_score_falls_at_its_real_steps_between_days():
    replay = Replay(samples()["sample-coach"], preset("priority"))
    times = [delta.time for delta in replay.index.deltas]
    last_of_day = next(i for i in range(len(times)) if times[i + 1] - times[i] > 7200)
    at = replay.index.deltas[last_of_day].request
    (line,) = decay.score_lines(replay, replay.policy.strategies[0], [at], "seconds")
    scores = dict(zip(line.ages, line.scores, strict=True))
    assert [line.scores[0] - scores[age] for age in (60, 300, 3600)] == [10, 20, 30]


@pytest.mark.parametrize(
    ("seconds", "said"),
    [(216_000, "2.5 days"), (86_400, "1 day"), (300, "5 minutes"), (2_730, "46 minutes")],
)
def test_a_half_life_is_not_rounded_away(seconds, said):
    assert decay.half_life(Decay("exponential", "seconds", seconds)) == said


def test_under_shares_an_eviction_names_its_section_and_is_the_lowest_of_that():
    (session,) = cr.read(shared_log("claude-code/entire-cli-long-compaction.jsonl"))
    shared = with_budget(
        cr.load_policy("priority", budget=78_935), allocation={"tool_results": 0.14}
    )
    ranked = priorities.ranking(Replay(session, shared), 51, shared.strategies[0])
    (gone,) = ranked.gone
    assert re.fullmatch(
        r"the lowest priority score in tool results, "
        r"which stood [\d,]+ tokens over its share of 14%",
        gone.leaves.edit.reason,
    )
    peers = [one.score for one in ranked.waiting if one.share == gone.share]
    assert min(one.score for one in ranked.waiting) < gone.score <= min(peers)
    notes = [note.text for note in around_cut_off(ranked).layout.annotations]
    assert notes.count("cut-off") == 2
    assert "30 for task relevance" in ranked.explanation


@pytest.mark.parametrize("name", ["working-set", "coding-agent"])
def test_what_is_shortened_and_dropped_in_one_turn_is_said_to_be_dropped(name):
    replay = Replay(samples()["sample-coding"], cr.load_policy(name, room=4000))
    first = priorities.ranking_strategies(replay)[0]
    leaving = [one for one in priorities.ranking(replay, 5, first).gone if one.leaves]
    ends = [replay.states(5)[one.piece.at][0] for one in leaving]
    assert [one.leaves.edit.state for one in leaving] == ends
    assert "dropped" in ends


def test_a_result_is_named_by_its_output_and_not_by_the_fields_around_it():
    texts = ["<returncode>0</returncode>\n<output>\n3 passed</output>", "<b>3</b> passed"]
    blocks = [Block("b", Kind.TOOL_RESULT, text, "user", 0) for text in texts]
    assert [gist(block, blocks)[:8] for block in blocks] == ["3 passed", "<b>3</b>"]


def test_unequal_numbers_of_needs_are_explained():
    assert unequal_totals([{"value": (9, 9)}, {"value": (2, 9)}]) == ""
    assert "newest messages" in unequal_totals([{"value": (9, 9)}, {"value": (2, 14)}])


def test_the_reason_gives_the_excess_over_a_share():
    budget = {"allocation": {"history": 0.5}}
    replay = Replay(chat(*exchanges(5)), policy("sliding-window", room=50, budget=budget))
    assert [event.edit.reason.partition(" in ")[2] for event in replay.events_at(4)] == [
        f"history, which stood {over} tokens over its share of 50%" for over in (35, 25)
    ]


@pytest.mark.parametrize(
    ("most", "remark"), [(2000, "pinned; restated at 9"), (100, "pinned; too large to restate: ")]
)
def test_a_restated_copy_counts_and_a_pin_that_is_too_large_says_so(most, remark):
    session = samples()["sample-research"]
    report = next(b for b in session.blocks if b.kind == "document" and "AL-2026-0193" in b.text)
    table = {
        "pins": [{"block": report.id}],
        "strategies": [{"kind": "restate", "max_tokens": most}],
    }
    placed = placement.placement(Replay(session, policy_from(table)), 21, CURVE)
    (pinned,) = (one for one in placed.important if one.piece.block is report)
    assert pinned.remark.startswith(remark)
    assert (pinned in placed.in_trough, "could not be restated" in placed.headline) == (
        most < 500,
    ) * 2
    assert ("2 others are restated." if most > 500 else "1 other is restated.") in placed.headline


def test_a_request_says_what_it_leaves_out():
    (session,) = cr.read(shared_log("claude-code/entire-cli-long-compaction.jsonl"))
    said = request_omissions(cr.replay(session).prompt(159))
    assert re.fullmatch(
        r"The request leaves out 20 reasoning blocks and \S+ unlogged tokens.", said
    )
    assert request_omissions(cr.replay(chat(*exchanges(2))).prompt(2)) == ""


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
    said = "80% of the content is gone by the time it is 2 turns old."
    assert decay.survival_headline(shares) == said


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
        ("", 0, 0, False),
    ]


def test_raising_one_share_shrinks_the_others_alike():
    shares = reallocated({"goal": 0.1, "history": 0.6, "memory": 0.3}, "history", 0.8)
    assert shares == pytest.approx({"goal": 0.05, "history": 0.8, "memory": 0.15}, abs=1e-5)


def test_a_finding_opens_one_case_and_says_what_its_tokens_are():
    log = ClaudeLog()
    log.user("Go.")
    for command, words in (("small", 11_000), ("ls", 1), ("large", 15_000), ("pwd", 1)):
        log.call(command), log.result(command, f"{command} " * words)
    log.reply("Done.")
    run = cr.replay(log.session())
    found = next(one for one in run.findings if one.code == "oversized-result")
    assert (found.turns, found.turn, run.session.blocks[found.block].text[:5]) == (
        [2, 4],
        4,
        "large",
    )
    assert "summed over the turns that carry it" in stakes(found)


def test_priorities_speaks_only_for_what_its_strategy_ranks():
    replay = Replay(chat(*exchanges(5)), policy("clear-tool-results", "sliding-window", room=50))
    window, clearing = priorities.ranking_strategies(replay)
    assert priorities.ranking(replay, 4, window).headline.startswith("2 messages were evicted")
    assert priorities.ranking(replay, 4, clearing).headline.startswith("Of what clear-tool-results")
