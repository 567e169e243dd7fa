"""The real bill: every pass, tier, provider and lifetime, and where its input went."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

import ctxreplay as cr
from ctxreplay.model import Usage
from ctxreplay.views.sentences import bill_sentence
from tests.support.claude_code import ClaudeLog
from tests.support.providers import Conversation, text
from tests.support.sessions import logged, reply, session_of, sized, tool, user

WHEN = "2026-12-10T10:00:00Z"
HI = [user("Hi.")]


def claude(model="claude-opus-4-6", **usage):
    (row,) = Conversation(model).call("Hi.", usage={"input_tokens": 100_000} | usage).rows
    return row | {"timestamp": WHEN}


def openai(model, usage=None, asked=None, **response):
    row = logged(HI, "Hi.", {"prompt_tokens": 100_000} | (usage or {}), model=asked or model)
    return row | {"timestamp": WHEN, "response": row["response"] | {"model": model} | response}


def langchain(**details):
    usage = {"input_tokens": 100_000, "input_token_details": details}
    said = {"type": "ai", "content": "Hi.", "usage_metadata": usage, "timestamp": WHEN}
    return [
        {"type": "human", "content": "Hi."},
        said | {"response_metadata": {"model": "claude-opus-4-6"}},
    ]


def langfuse(model, **details):
    call = {"type": "GENERATION", "startTime": WHEN, "model": model, "usageDetails": details}
    return {"id": "t", "observations": [call | {"id": "o", "input": HI, "output": reply("Hi.")}]}


def langsmith(**figures):
    run = {"id": "r", "run_type": "llm", "start_time": WHEN, "outputs": reply("Hi.")}
    return [
        run | {"inputs": {"messages": HI, "model": "gpt-5"}, "prompt_tokens": 100_000, **figures}
    ]


def traced(model, more):
    said = {
        "gen_ai.prompt": "Hi.",
        "gen_ai.request.model": model,
        "gen_ai.usage.input_tokens": 100_000,
    }
    return [
        {"trace_id": "ab" * 16, "span_id": "1" * 16, "start_time": WHEN, "attributes": said | more}
    ]


def asking_for_an_hour():
    row = claude(input_tokens=0, cache_creation_input_tokens=100_000)
    row["request"]["cache_control"] = {"type": "ephemeral", "ttl": "1h"}
    return row


def bill_of(*rows):
    return cr.replay(session_of(*rows)).bill


HALVES = {"ephemeral_1h_input_tokens": 50_000, "ephemeral_5m_input_tokens": 50_000}


@pytest.mark.parametrize(
    ("row", "dollars"),
    [
        (claude("claude-opus-4-8", service_tier="standard"), 0.5),
        (claude("claude-opus-4-8", speed="fast"), 1),
        (claude(service_tier="batch"), 0.25),
        (openai("gpt-5", service_tier="default"), 0.125),
        (openai("gpt-5", service_tier="flex"), 0.0625),
        (openai("gpt-5", service_tier="priority"), 0.25),
        (openai("groq/openai/gpt-oss-120b"), 0.033),
        (openai("openai/gpt-oss-120b", x_groq={"id": "req"}), 0.033),
        (
            traced(
                "openai/gpt-oss-120b", {"server.address": "api.groq.com", "gen_ai.system": "openai"}
            ),
            0.033,
        ),
        (traced("gpt-5", {"openai.response.service_tier": "flex"}), 0.0625),
        (openai("gpt-audio", {"prompt_tokens_details": {"audio_tokens": 100_000}}), 3.2),
        (asking_for_an_hour(), 1),
        (openai("openai/gpt-oss-120b", asked="groq/openai/gpt-oss-120b"), 0.033),
        (claude("us.anthropic.claude-sonnet-4-5-20250929-v1:0"), 0.33),
        (claude("bedrock/global.anthropic.claude-sonnet-4-5-20250929-v1:0"), 0.30),
        (
            claude(input_tokens=0, cache_creation_input_tokens=100_000, cache_creation=HALVES),
            0.8125,
        ),
        (langchain(cache_creation=0, ephemeral_1h_input_tokens=100_000), 1),
        (langchain(cache_creation=100_000, **HALVES), 0.8125),
        (langfuse("claude-opus-4-6", input=0, input_cache_creation_1h=100_000, output=5), 1),
        (langsmith(prompt_token_details={"cache_read": 90_000}), 0.02375),
    ],
)
def test_the_price_of_100_000_prompt_tokens(row, dollars):
    bill = bill_of(row)
    assert (bill.prompt_tokens, bill.input_cost, bill.doubts) == (
        100_000,
        pytest.approx(dollars),
        (),
    )


def test_a_price_that_stands_in_for_another_says_so():
    assert "priority tier" in bill_sentence(bill_of(claude(service_tier="priority")))
    assert "Groq lists no price" in bill_sentence(bill_of(openai("groq/gpt-5")))


def test_each_pass_is_billed_at_its_own_models_price():
    passes = [
        {"type": "compaction", "input_tokens": 50_000, "output_tokens": 100},
        {"type": "message", "input_tokens": 1000, "output_tokens": 10},
        {"type": "advisor_message", "input_tokens": 2000, "model": "claude-opus-4-6"},
        {"type": "message", "input_tokens": 1200, "output_tokens": 20},
    ]
    usage = {
        "input_tokens": 2200,
        "iterations": passes,
        "server_tool_use": {"web_search_requests": 3},
    }
    run = cr.replay(session_of(claude("claude-sonnet-4-6", **usage)))
    assert (run.session.turn(1).usage.prompt_tokens, run.bill.turns) == (1200, 1)
    assert (run.bill.prompt_tokens, run.bill.output_tokens) == (54_200, 130)
    assert run.bill.input_cost == pytest.approx((52_200 * 3 + 2000 * 5) / 1e6)
    assert "Web searches add $0.030." in bill_sentence(run.bill)
    assert run.account.part("advisor calls").dollars == pytest.approx(0.01)


def test_tokens_that_each_provider_spells_in_its_own_way():
    assert (
        bill_of(openai("deepseek-chat", {"prompt_cache_hit_tokens": 96_000})).cached_tokens
        == 96_000
    )
    assert (
        bill_of(langfuse("gemini-2.5-flash", input=900, output=100, total=4000)).output_tokens
        == 3100
    )
    usage = {"promptTokenCount": 27, "toolUsePromptTokenCount": 100_000}
    contents = {"contents": [{"role": "user", "parts": [{"text": "Read it."}]}]}
    assert (
        bill_of({"request": contents, "response": {"usageMetadata": usage}}).prompt_tokens
        == 100_027
    )


def test_codex_writes_to_the_cache_of_gpt_5_6():
    def row(type, /, **payload):
        return {"timestamp": WHEN, "type": type, "payload": payload}

    usage = {"input_tokens": 10_000, "cached_input_tokens": 0, "cache_write_input_tokens": 10_000}
    bill = bill_of(
        row("turn_context", model="gpt-5.6"),
        *(row("response_item", **message) for message in (user("Go."), reply("Done."))),
        row("event_msg", type="token_count", info={"last_token_usage": usage}),
    )
    assert bill.input_cost == pytest.approx(0.0625)


def test_a_rewound_call_was_paid_for():
    log = ClaudeLog()
    log.user("Start.")
    fork = log.reply("Ok.", usage={"input_tokens": 1000})
    log.user("North."), log.reply("Sure.", id="m", usage={"input_tokens": 50_000})
    log.reply("Going.", id="m", usage={"input_tokens": 50_000})
    log.user("South.", parentUuid=fork), log.reply("Sure.", usage={"input_tokens": 1100})
    run = cr.replay(log.session())
    assert (run.bill.turns, run.bill.prompt_tokens) == (2, 52_100)
    assert run.account.parts[0][:2] == ("rewound calls", 50_000)


def test_a_partial_bill_says_what_it_leaves_out():
    log = ClaudeLog()
    log.user("Go."), log.reply({"type": "tool_use", "id": "t", "name": "Task", "input": {}})
    log.result("t", "Done."), log.compact("We went."), log.reply("Ok.", usage={"input_tokens": 900})
    sentence = bill_sentence(cr.replay(log.session()).bill)
    assert sentence.startswith("Part of the bill:")
    for omission in ("1 of 2 calls", "the writing of 1 summary", "1 sub-agent"):
        assert omission in sentence
    assert bill_sentence(bill_of(claude())).startswith("The real bill:")


def test_output_that_was_logged_before_the_reply_ended_is_called_partial():
    def omissions(tokens):
        usage = {"input_tokens": 10, "output_tokens": tokens}
        return bill_of(
            *Conversation().call("Hi.", text(sized("So", 500)), usage=usage).rows
        ).omissions

    assert (omissions(3), omissions(500)) == (
        ("most of the output of 1 call logged in mid-reply",),
        (),
    )


def third_call_missing(minutes=1, lifetime="5m", change=None, **response):
    """Each call adds 5,000 tokens to a fixed prompt of 20,000. The third reads nothing."""
    talk, start = (
        Conversation(tools=[tool("search")["function"]]),
        datetime(2026, 12, 10, tzinfo=UTC),
    )
    for number, (read, at) in enumerate([(0, 0), (25_000, 1), (0, 1 + minutes)], 1):
        written = 20_000 + 5000 * number - read
        usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        usage["cache_creation"] = {f"ephemeral_{lifetime}_input_tokens": written}
        talk.call(sized(f"Part {number}", 4990), usage=usage, **(response if number == 3 else {}))
        talk.rows[-1]["timestamp"] = (start + timedelta(minutes=at)).isoformat()
    if change:
        change(talk.rows[-1]["request"])
    return cr.replay(talk.session())


def edit_first_reply(request):
    request["messages"][1] = reply([text("Fine.")])


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ({}, "unknown"),
        ({"minutes": 6}, "pause"),
        ({"minutes": 6, "lifetime": "1h"}, "unknown"),
        ({"minutes": 61, "lifetime": "1h"}, "pause"),
        ({"model": "claude-opus-4-7"}, "model"),
        ({"change": lambda request: request.update(tools=[{"name": "other"}])}, "tools"),
        ({"change": lambda request: request.update(system="You help. It is noon.")}, "tools"),
        ({"change": edit_first_reply}, "edit"),
        ({"diagnostics": {"cache_miss_reason": {"type": "tools_changed"}}}, "tools"),
    ],
)
def test_a_miss_has_its_likely_cause_and_what_it_cost_beyond_a_hit(case, cause):
    (miss,) = third_call_missing(**case).account.misses
    write = 10 if case.get("lifetime") == "1h" else 6.25
    assert miss[:4] == (3, 30_000, pytest.approx(30_000 * (write - 0.5) / 1e6), cause)


def test_a_pause_is_not_blamed_where_most_of_the_history_was_still_read():
    session = third_call_missing(minutes=60).session
    turns = (*session.turns[:2], replace(session.turn(3), usage=Usage(35_000, 25_500)))
    assert [miss.cause for miss in cr.replay(replace(session, turns=turns)).account.misses] == [
        "unknown"
    ]


def test_cached_tokens_that_a_gateway_left_out_of_the_prompt_are_added():
    assert bill_of(openai("gpt-5", {"cache_read_input_tokens": 400_000})).prompt_tokens == 500_000


def test_a_miss_after_a_compaction_is_put_down_to_it_and_is_no_finding():
    log = ClaudeLog()
    log.user("Go."), log.reply("Ok.", usage={"cache_creation_input_tokens": 9000})
    log.compact("Go."), log.reply("Ok.", usage={"cache_creation_input_tokens": 8000})
    run = cr.replay(log.session())
    assert ([miss.cause for miss in run.account.misses], run.findings) == (["compaction"], [])


def test_the_parts_sum_to_the_bill_under_any_policy():
    run = third_call_missing()
    parts = {part.name: part for part in run.account.parts}
    assert sum(part.tokens for part in parts.values()) == run.bill.prompt_tokens == 90_000
    assert sum(part.dollars for part in parts.values()) == pytest.approx(run.bill.input_cost)
    assert parts["cache misses"].dollars == pytest.approx(run.account.misses[0].dollars)
    assert parts["fixed prompt"].dollars == pytest.approx(
        (20_000 * 6.25 + 40_000 * 0.5) / 1e6, rel=0.01
    )
    assert parts["goal"].tokens == pytest.approx(15_000, rel=0.01)
    assert cr.replay(run.session, cr.load_policy("summary", room=900)).account == run.account


def test_without_a_price_the_parts_have_shares_and_no_dollars():
    session = third_call_missing().session
    turns = tuple(replace(turn, model="ours") for turn in session.turns)
    account = cr.replay(replace(session, model="ours", turns=turns)).account
    assert {part.dollars for part in account.parts} == {account.misses[0].dollars} == {None}
    assert sum(part.share for part in account.parts) == pytest.approx(1)


def test_a_cache_that_lags_a_little_has_no_miss():
    session = third_call_missing().session
    turns = (*session.turns[:2], replace(session.turn(3), usage=Usage(35_000, 27_000)))
    assert cr.replay(replace(session, turns=turns)).account.misses == []
