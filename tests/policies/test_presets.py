"""What each combined preset is made of, a case of it at work, and all presets on public logs."""

from dataclasses import replace

import pytest

import ctxreplay as cr
from ctxreplay import load_policy, presets, read
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Section
from ctxreplay.strategies import STRATEGIES
from ctxreplay.strategies.summary import Round
from tests.support.rules import request_is_valid
from tests.support.sessions import call, chat, exchanges, names, reply, result, sized, user
from tests.support.shared import manifest, shared_log
from tests.support.talk import alternating

BUFFER = {"summary": {"when": "share", "trigger": 0.85, "keep_exchanges": 5}}
MADE_OF = {
    "hybrid": {"clear-tool-results": {}, "summary": {"keep_exchanges": 5}, "recall": {}},
    "progressive-summary": {"summary": {"when": "turns", "every_turns": 5}},
    "session-buffer": BUFFER,
    "layered-memory": BUFFER
    | {"entities": {"across_sessions": True}}
    | {"recall": {"top_k": 5, "max_tokens": 3000, "decay_rate": 0.05}},
    "balanced-100k": {"sliding-window": {}},
    "coding-agent": {"clear-tool-results": {}, "ledger": {}, "sliding-window": {}},
    "support-bot": {"sliding-window": {}},
    "writing-copilot": {"summary": {}},
    "personal-coach": {"entities": {}, "sliding-window": {}},
    "document-review": {"sliding-window": {}, "recall": {}},
    "group-chat": {"summary": {}, "entities": {"per_speaker": True}},
}


@pytest.mark.parametrize("name", presets()[2 + len(STRATEGIES) :])
def test_what_a_combined_preset_is_made_of(name):
    made_of = MADE_OF[name]
    assert {
        one.kind: one.model_dump(include=set(made_of[one.kind]))
        for one in load_policy(name).strategies
    } == made_of


def under(name, session, room=None):
    return Replay(session, load_policy(name, room=room))


def text(replay):
    return "\n".join(block.text for block in replay.prompt(len(replay.session.turns)).blocks)


def tool_rounds(count):
    for n in range(1, count + 1):
        yield from (call("x"), result("x", sized(f"r{n} part ZX-440{n}", 200)))


def test_hybrid_clears_results_then_summarises_and_recalls():
    messages = [
        user("goal"),
        *tool_rounds(4),
        *exchanges(12, 100)[1:],
        user("ZX-4401?"),
        reply("a"),
    ]
    replay = under("hybrid", chat(*messages), 2000)
    evicting = dict.fromkeys(event.strategy for event in replay.events if event.is_eviction)
    assert list(evicting) == ["clear-tool-results", "summary"]
    assert "[Earlier tool result (search)]\nr1 part ZX-4401" in text(replay)


def test_progressive_summary_runs_every_five_turns_with_room_to_spare():
    replay = under("progressive-summary", chat(*exchanges(16, 100)))
    assert [turn for turn, _ in replay.notes(Round)] == [6, 11, 16]


def test_session_buffer_folds_all_but_five_exchanges_past_85_percent_of_8000():
    replay = under("session-buffer", chat(*exchanges(10, 400)))  # 6,800 at turn 9, of 7,997
    assert [turn for turn, _ in replay.notes(Round)] == [9]
    assert names(replay, 9) == "[Summary u1 u5 a5 u6 a6 u7 a7 u8 a8 u9"


def test_layered_memory_holds_a_summary_a_profile_and_what_was_asked_about():
    texts = ["goal", "kettle", "I live in Leeds.", *["so"] * 17, "kettle?", "end"]
    replay = under("layered-memory", alternating(*texts, tokens=400))
    assert names(replay).startswith("[Summary [What goal so")
    assert "location: Leeds" in text(replay)
    assert "[Earlier assistant]\nkettle" in text(replay)
    assert replay.limit.tokens == 8000


def test_balanced_100k_has_80_000_of_room_and_takes_from_the_section_over_its_share():
    """At turn 7 history is 5,000 over and documents 2,000; at turn 8 only documents are over."""
    policy = load_policy("balanced-100k").model_copy(update={"retrievers": ("search",)})
    found = [one for _ in range(4) for one in (call("x"), result("x", sized("page", 10_000)))]
    replay = Replay(chat(*exchanges(3, 9000), user("find"), *found, reply("end")), policy)
    assert replay.limit.tokens - policy.budget.system_reserve == 80_000
    assert [replay.session.blocks[e.blocks[-1]].text[:2] for e in replay.events] == ["a1", "pa"]
    assert replay.prompt(8).sections[Section.GOAL] == 9000


def test_coding_agent_cuts_to_half_the_room_in_one_batch_and_keeps_the_values():
    replay = under("coding-agent", chat(user("goal"), *tool_rounds(9), reply("end")), 1800)
    assert {event.turn for event in replay.events} == {10}
    assert replay.tokens[-1] - replay.fixed[-1] <= 900
    assert all(f"ZX-440{n}" in text(replay) for n in range(1, 10))


def test_support_bot_keeps_the_goal_and_the_latest_messages():
    assert names(under("support-bot", chat(*exchanges(4)), 40)) == "u1 u3 a3 u4"


def test_writing_copilot_keeps_a_decision_that_has_left():
    texts = ["goal", "We decided on first person.", *["so"] * 10]
    replay = under("writing-copilot", alternating(*texts, tokens=100), 1200)
    assert "Decisions:\n- Agent: We decided on first person." in text(replay)


def test_personal_coach_keeps_only_the_current_preference():
    texts = ["goal", "so", "I prefer tea.", "so", "I prefer coffee.", *["so"] * 9]
    held = text(under("personal-coach", alternating(*texts), 70))
    assert (held.count("coffee"), held.count("tea")) == (1, 0)


def test_document_review_brings_back_the_passage_that_is_asked_about():
    texts = ["goal", "so", "indemnity clause", *["so"] * 9, "indemnity?", "end"]
    replay = under("document-review", alternating(*texts), 70)
    assert "indemnity" not in names(replay, 6)
    assert "[Earlier user]\nindemnity clause" in text(replay)


def test_group_chat_keeps_each_speakers_facts_apart():
    ann, bo = user("I live in Leeds", name="Ann"), user("I live in York", name="Bo")
    replay = under("group-chat", chat(*exchanges(1, 100), ann, bo, *exchanges(7, 100)[3:]), 1000)
    assert "Ann, location: Leeds\nBo, location: York" in text(replay)
    assert "- User: (Bo) I live in York" in text(replay)


@pytest.mark.parametrize("entry", manifest(is_slow=True))
def test_every_preset_replays_the_start_of_a_public_log(entry):
    session = read(shared_log(entry["file"]))[0]
    session = replace(session, turns=session.turns[:20])
    is_broken = "invalid-tool-sequence" in {one.code for one in cr.replay(session).findings}
    for name in presets():
        replay = under(name, session, 1500)
        if not (is_broken and replay.policy.trimmers):  # those repair nothing
            request_is_valid(replay.prompt(len(session.turns)).to_openai())
