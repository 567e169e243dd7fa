from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from genai_prices import Usage as ListedUsage
from genai_prices import calc_price

import ctxreplay as cr
from ctxreplay.analysis.billing.bill import billed
from ctxreplay.analysis.cost import _shared_prefixes
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Section, Usage
from ctxreplay.strategies.summary import Round
from ctxreplay.tokens.prices import tariff
from ctxreplay.views.sentences import bill_sentence, cost_sentence
from tests.support.explaining import run
from tests.support.generated import generated_session
from tests.support.sessions import chat, exchanges, logged, session_of, sized, system, tool, user
from tests.support.shared import shared_log

START = datetime(2026, 1, 5, tzinfo=UTC)
RATES = {"input": 10, "cache_read": 1, "cache_write": 20, "cache_write_1h": 30, "output": 50}
LONG_LOGS = ["claude-code/entire-cli-long-compaction.jsonl", "codex/git-sync-96-calls.jsonl"]


@pytest.fixture
def prices(tmp_path, monkeypatch):
    """Sets every model's terms. The rates are in millionths of a dollar a token."""

    def set_terms(**changes):
        terms = RATES | {"min_cached_tokens": 1, "cache_step_tokens": 1, "cache_seconds": 300}
        lines = (f"{name} = {value}" for name, value in (terms | changes).items())
        (tmp_path / "prices.toml").write_text("\n".join(["[[models]]", "match = ''", *lines]))
        monkeypatch.setenv("CTXREPLAY_PRICES", str(tmp_path / "prices.toml"))

    return set_terms


def three_turns(**by_turn):
    """Prompts of 103, 303 and 503 tokens. Each keyword gives a field of the three turns."""
    session = chat(*exchanges(3, 100))
    changes = [{name: values[i] for name, values in by_turn.items()} for i in range(3)]
    turns = (replace(turn, **change) for turn, change in zip(session.turns, changes, strict=True))
    return replace(session, turns=tuple(turns))


def cached(ran):
    return [turn.cached for turn in ran.cost.turns]


def minutes(*offsets):
    return [START + timedelta(minutes=offset) for offset in offsets]


def test_the_earlier_prompt_is_read_and_the_rest_is_written(prices):
    prices()
    ran = run(three_turns())
    assert (cached(ran), ran.totals.cached_tokens, ran.cost.breaks) == ([0, 103, 303], 406, [])
    assert ran.totals.input_cost == pytest.approx((406 * 1 + 503 * 20) / 1e6)


def test_a_prompt_under_the_minimum_is_neither_written_nor_read(prices):
    prices(min_cached_tokens=200)
    ran = run(three_turns())
    assert cached(ran) == [0, 0, 303]
    assert ran.cost.dollars == pytest.approx((103 * 10 + 303 * 20 + 303 * 1 + 200 * 20) / 1e6)


def test_the_cache_is_read_in_steps(prices):
    prices(cache_step_tokens=128)
    assert cached(run(three_turns())) == [0, 0, 256]


def test_the_cache_expires(prices):
    prices()
    ran = run(three_turns(time=minutes(0, 5, 11)))
    assert cached(ran) == [0, 103, 0]
    assert ran.cost.breaks == [(3, 0, 303, "it expired in 6 minutes without a call", False)]


def test_a_stated_hour_lasts_and_costs_more_to_write(prices):
    prices()
    usage = [Usage(tokens, cache_seconds=3600) for tokens in (103, 303, 503)]
    ran = run(three_turns(time=minutes(0, 5, 55), usage=usage))
    assert ran.cost.dollars == pytest.approx((406 * 1 + 503 * 30) / 1e6)


def test_a_pause_that_the_real_cache_outlived_is_no_expiry(prices):
    prices()
    usage = [Usage(103), Usage(303), Usage(503, cache_read_tokens=303)]
    assert cached(run(three_turns(time=minutes(0, 20, 50), usage=usage))) == [0, 103, 303]


def test_another_model_has_another_cache(prices):
    prices()
    ran = run(three_turns(model=["gpt-4o", "gpt-4.1", "gpt-4.1"]))
    assert (cached(ran), ran.cost.breaks[0].cause) == ([0, 0, 303], "the model changed")


def test_a_fork_reads_the_turn_that_it_continues(prices):
    prices()
    *start, _, _ = exchanges(2, 100)
    forks = [logged([*start, user(sized(name, 100))], name) for name in ("left", "right")]
    assert cached(run(session_of(logged(start[:1], start[1]), *forks))) == [0, 103, 103]


def test_moving_the_cut_at_every_turn_loses_the_cache(prices):
    prices()
    messages = exchanges(9, 100)
    every_turn = run(messages, {"kind": "sliding-window", "trim_to": 1}, room=1100)
    assert cached(every_turn)[-4:] == [903, 100, 100, 100]
    assert every_turn.cost.breaks[0][:3] == (7, 100, 1003)
    assert every_turn.cost.breaks[0].cause.endswith("was dropped by sliding-window")
    batches = run(messages, {"kind": "sliding-window", "trim_to": 0.5}, room=1100)
    assert [one.turn for one in batches.cost.breaks] == [7]
    assert every_turn.cost.dollars > 2 * max(batches.cost.dollars, run(messages).cost.dollars)


def test_tools_in_another_order_break_the_cache(prices):
    prices()
    messages, a, b = exchanges(3, 100), tool("a"), tool("b")
    rows = [
        logged(messages[:at], messages[at], tools=tools)
        for at, tools in ((1, [a, b]), (3, [a, b]), (5, [b, a]))
    ]
    ran = run(session_of(*rows))
    assert [(one.turn, one.kept) for one in ran.cost.breaks] == [(3, 0)]


def test_the_summarisers_calls_are_paid_for(prices):
    prices()
    ran = run(exchanges(9, 100), "summary", room=1100)
    calls = [round.written[2:] for _, round in ran.replay.notes(Round)]
    expected = sum(read * 10 + wrote * 50 for read, wrote in calls) / 1e6
    assert ran.cost.summariser_cost == pytest.approx(expected) != 0
    assert ran.cost.dollars == pytest.approx(
        sum(turn.dollars for turn in ran.cost.turns) + expected
    )


def test_an_unknown_model_has_weights_but_no_dollars():
    usage = Usage(103, output_tokens=100)
    ran = run(replace(three_turns(model=[None] * 3, usage=[usage] * 3), model="home-made"))
    assert ran.totals.input_cost is None
    assert cost_sentence(ran.cost).startswith("No price is known")
    assert bill_sentence(ran.bill).endswith("at an unknown price.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("[[models", "Expected"),
        ("[[models]]\nmatch = '('", "match"),
        ("[[models]]\nmatch = ''\ninput = -1", "input"),
        ("[[models]]\nmatch = ''\ninptu = 1", "inptu"),
    ],
)
def test_a_bad_price_file_is_named_with_its_fault(content, cause, tmp_path, monkeypatch):
    if content:
        (tmp_path / "own.toml").write_text(content)
    monkeypatch.setenv("CTXREPLAY_PRICES", str(tmp_path / "own.toml"))
    with pytest.raises(cr.InputError, match=f"prices in .*own.toml: .*{cause}"):
        cached(run(three_turns()))


def assert_the_bill_is_the_listed_price(session):
    inputs = outputs = 0
    for turn in (turn for turn in session.turns if turn.usage):
        usage = turn.usage
        listed = ListedUsage(
            input_tokens=usage.prompt_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            cache_write_1h_tokens=usage.cache_write_tokens * (usage.cache_seconds == 3600),
            output_tokens=usage.output_tokens,
        )
        price = calc_price(listed, turn.model or session.model, genai_request_timestamp=turn.time)
        inputs, outputs = inputs + price.input_price, outputs + price.output_price
    bill = billed(session)
    assert (bill.input_cost, bill.output_cost) == pytest.approx((float(inputs), float(outputs)))
    assert bill.prompt_tokens == sum(t.usage.prompt_tokens for t in session.turns if t.usage)


@pytest.mark.parametrize("model", ["gpt-4o", "gpt-5.4", "claude-sonnet-4-5", "gemini-2.5-pro"])
def test_the_bill_is_the_sum_over_the_usage_in_every_tier(model):
    written = 900 * model.startswith("claude")
    usage = [
        Usage(200_000, 150_000, written, 300, 70),
        Usage(200_001, 0, written, 3600, 80),
        Usage(300_000, 200_000, 0, None, 90),
    ]
    session = three_turns(usage=usage, model=[model] * 3, time=minutes(0, 1, 2))
    assert_the_bill_is_the_listed_price(session)
    assert billed(three_turns()) is None


@pytest.mark.parametrize("name", LONG_LOGS)
def test_on_long_logs_the_bill_is_right_and_batches_are_cheaper(name):
    (session,) = cr.read(shared_log(name))
    assert_the_bill_is_the_listed_price(session)
    every_turn, batches = (
        run(session, {"kind": "sliding-window", "trim_to": share}, room=32_000).cost.dollars
        for share in (1, 0.5)
    )
    assert every_turn > 1.3 * batches


def plain_prefix(replay, turn):
    """Compares two whole prompts, piece by piece."""

    def sent(number):
        lead = {Section.TOOLS: 0, Section.SYSTEM: 1}
        pieces = sorted(replay.pieces(number), key=lambda piece: lead.get(piece.section, 2))
        return [(piece.block.kind, piece.block.text, piece.tokens) for piece in pieces]

    if turn.continues is None:
        return 0
    band = min(replay.bands[turn.continues - 1], replay.bands[turn.number - 1])
    before, now, tokens = sent(turn.continues), sent(turn.number), band
    for i, piece in enumerate(before):
        if now[i : i + 1] != [piece]:
            return tokens
        tokens += piece[2]
    return replay.tokens[turn.continues - 1]


@pytest.mark.parametrize(
    "name",
    ["as-recorded", "sliding-window", "summary", "ledger", "recall", "restate", "select-tools"],
)
def test_the_sweep_agrees_with_comparing_whole_prompts(name):
    for seed in range(20):
        replay = Replay(generated_session(seed, 20), cr.load_policy(name, room=500))
        expected = [plain_prefix(replay, turn) for turn in replay.session.turns]
        assert [prefix.tokens for prefix in _shared_prefixes(replay)] == expected, seed


def edited_near_the_end(model):
    """The third request changes its last message but one, in the middle of the second's prompt."""
    said = [system(sized("Rules", 2000)), *exchanges(3, 3000)]
    changed = [*said[:3], user(sized("Other", 3000)), *said[4:6]]
    rows = [logged(said[:2], said[2]), logged(said[:4], said[4]), logged(changed, said[6])]
    return run(session_of(*(row | {"request": row["request"] | {"model": model}} for row in rows)))


@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "gpt-5.6"])
def test_a_breakpoint_cache_reads_only_as_far_as_an_earlier_request_ended(model):
    ran = edited_near_the_end(model)
    assert cached(ran) == [0, ran.prompt(1).tokens, ran.prompt(1).tokens]
    assert cached(edited_near_the_end("gpt-5.4"))[2] == 8000 - 8000 % 128


def test_a_breakpoint_cache_keeps_the_fixed_prompt_when_the_history_slides():
    session = chat(system(sized("Rules", 2000)), *exchanges(6, 300), model="claude-sonnet-4-6")
    ran = run(session, {"kind": "sliding-window", "trim_to": 1}, room=1000, pin_goal=False)
    assert cached(ran)[-1] == pytest.approx(2000, abs=5)


@pytest.mark.parametrize(
    ("model", "least"),
    [
        ("claude-opus-5", 512),
        ("claude-haiku-5-5", 512),
        ("claude-opus-4-7", 2048),
        ("claude-sonnet-5", 1024),
    ],
)
def test_each_model_has_its_minimum(model, least):
    assert tariff(model).min_cached_tokens == least


def test_gpt_5_5_keeps_a_prefix_for_hours_in_steps_of_2048():
    session = chat(system(sized("Rules", 3000)), *exchanges(3), model="gpt-5.5")
    turns = (
        replace(t, time=at) for t, at in zip(session.turns, minutes(0, 900, 2400), strict=True)
    )
    assert cached(run(replace(session, turns=tuple(turns)))) == [0, 2048, 0]
