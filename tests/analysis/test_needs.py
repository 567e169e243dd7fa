"""Values, must-keep facts and tools as needs."""

import json
from random import Random

import pytest

import ctxreplay as cr
from ctxreplay.analysis.needs.detect import find_needs
from ctxreplay.engine.edits import Insert
from ctxreplay.engine.strategy import Adding
from ctxreplay.strategies.sliding_window import SlidingWindow
from tests.support.explaining import ORDER, buried, calls, needs_of, run, small_talk, with_helper
from tests.support.sessions import call, chat, policy, reply, result, sized, system, tool, user


def outcomes(ran):
    return [(need.value, need.is_met, need.is_verbatim) for need in needs_of(ran, "value")]


def test_a_need_is_met_verbatim_met_by_a_ledger_or_unmet():
    assert outcomes(run(buried())) == [("A-1187", True, True)]
    assert outcomes(run(buried(), "sliding-window", "ledger", room=400)) == [
        ("A-1187", True, False)
    ]
    lost = run(buried(), "sliding-window", room=300)
    assert needs_of(lost, "value")[0][:3] == (9, "A-1187", 3)
    assert lost.totals.needs_by_kind["value"] == (0, 1)
    met, found = map(sum, zip(*lost.totals.needs_by_kind.values(), strict=True))
    assert (lost.totals.needs_met, lost.totals.needs) == (met, found)


@pytest.mark.parametrize("value", ["QXTRPL", "March 14", "14:35", "23C", "$89", "€9.50"])
def test_a_short_exact_value_is_a_need(value):
    messages = buried(f"The flight booking says {value} on it.", answer=f"It is {value}.")
    assert outcomes(run(messages)) == [(value, True, True)]
    assert outcomes(run(messages, "sliding-window", room=300)) == [(value, False, False)]
    assert outcomes(run(messages, "sliding-window", "ledger", room=400)) == [(value, True, False)]


def test_the_agents_own_earlier_answer_is_a_source():
    messages = [user("Hi"), reply("Hello"), user("Open one."), reply("Your ticket is A-1187.")]
    messages += [*small_talk(6), user("Which was it?"), reply("A-1187.")]
    assert outcomes(run(messages)) == [("A-1187", True, True)]
    assert outcomes(run(messages, "sliding-window", room=300)) == [("A-1187", False, False)]


@pytest.mark.parametrize(
    ("memory", "is_met"), [("A-1187", False), ("Notes: A-1187 qq", False), (ORDER, True)]
)
def test_a_value_counts_only_with_the_words_that_say_what_it_is(memory, is_met):
    class Scrap(Adding):
        kind: str = "scrap"

        def reserve(self, context):
            return 50

        def fill(self, context, space):
            if context.delta.depth > 2:
                yield Insert(memory, "a note", "start")

    chosen = policy(room=400).model_copy(update={"strategies": (SlidingWindow(), Scrap())})
    assert outcomes(cr.replay(chat(*buried()), chosen)) == [("A-1187", is_met, False)]


@pytest.mark.parametrize(
    "messages",
    [
        [user(ORDER), reply("I see A-1187.")],
        [system("Quote A-1187."), *buried()[1:]],
        buried(
            "See ValueError in setup.py, os.path.join", answer="ValueError setup.py os.path.join"
        ),
        buried("In 2024, SELECT $1 [0:10] gave 1500.", answer="2024, SELECT $1 [0:10], 1500."),
    ],
    ids=["not at risk", "in the system prompt", "well known", "commonplace"],
)
def test_what_is_no_need(messages):
    assert outcomes(run(messages)) == []


def test_a_value_that_the_recorded_prompt_lacked_is_no_need():
    assert outcomes(run(calls(buried(), keep=5), "sliding-window", room=5000)) == []


def test_a_copy_in_a_reply_counts_only_if_that_reply_had_the_value():
    again = [*small_talk(1), user("Which?"), reply("A-1187.")]
    echoed = run([*buried(), *again], "sliding-window", room=300)
    assert [need.is_met for need in needs_of(echoed, "value")] == [False, False]
    relayed = run([*buried(gap=2), *again], "sliding-window", room=300)
    assert outcomes(relayed) == [("A-1187", True, True), ("A-1187", True, False)]


def test_a_ledger_does_not_launder_an_echo():
    lookup = [call("a", arguments='{"id": "T-20931"}'), result("a", "T-20931 is open"), reply("Ok")]
    crowd = " ".join(f"B-{number}" for number in range(3001, 3041))
    first = [user("Hi"), call("a"), result("a", f"T-20931 {crowd}"), reply("Ok"), *small_talk(1)]
    first += [user("More"), call("a"), result("a", crowd.replace("B", "C")), reply("Ok")]
    rest = [*small_talk(6), user("Look"), *lookup, *small_talk(6), user("So?"), reply("T-20931")]
    ran = run(first + rest, "sliding-window", {"kind": "ledger", "max_tokens": 60}, room=400)
    assert any("T-20931" in block.text for block in ran.prompt(len(ran.session.turns)).blocks)
    assert [need.is_met for need in needs_of(ran, "value")] == [False, False]


def test_each_agent_has_its_own_source():
    ran = run(with_helper("It is A-1187.", user("Refund it."), reply("Refunded A-1187.")))
    assert outcomes(ran) == [("A-1187", True, True)]
    assert ran.session.blocks[needs_of(ran, "value")[0].source].text == "It is A-1187."


def test_a_must_keep_mark_is_met_only_if_it_never_leaves():
    messages = buried("I am allergic to peanuts.", answer="Done.")
    for room, expected in ((2000, (9, True)), (300, (6, False))):
        ran = run(messages, "sliding-window", room=room)
        needs = find_needs(ran.replay, ["Allergic to peanuts", "never said"]).all
        assert [(n.turn, n.is_met) for n in needs if n.kind == "must-keep"] == [expected]


def test_a_called_tool_that_was_left_out_is_an_unmet_need():
    tools = [tool("refund", "Refunds a payment."), tool("weather", "Gives the weather forecast.")]

    def unmet(request):
        messages = [user("What is the weather?"), reply("Where?"), user(request)]
        session = chat(*messages, call("a", tool="refund"), tools=tools)
        ran = run(session, {"kind": "select-tools", "top_k": 1}, room=1000)
        return [(need.kind, need.value) for need in ran.needs.unmet]

    assert unmet("The weather forecast for Oslo.") == [("tool", "refund")]
    assert unmet("No, refund my payment.") == []


def test_a_turn_that_does_not_fit_meets_no_need():
    assert outcomes(run(buried(), baseline="keep-all", room=300)) == [("A-1187", False, False)]
    assert find_needs(run(buried()).replay, window=300).by_kind["value"] == (0, 1)


def test_a_value_cut_from_the_newest_result_is_unmet():
    text = f"{sized('Start', 400)} T-20931 {sized('end', 400)}"
    ran = run([user("Look."), call("a"), result("a", text), reply("T-20931")], room=200)
    assert (outcomes(ran), ran.needs.cut) == ([("T-20931", False, False)], [])


def _planted(rng):
    """One value of each shape that the rules know."""
    word, number = rng.choice(["ledger", "parcel", "quota"]), rng.randrange(1001, 9999)
    return [
        f"ORD-{number}",
        f"{rng.getrandbits(32):08x}",
        f"{word}.{number}@shop.test",
        f"src/{word}/rules_{rng.choice('abc')}.py",
        f"{(number | 1) / 100:.2f}",  # a final zero does not count towards its four digits
        str(rng.randrange(10**7, 10**8)),
        f"retry_{word}_limit",
        f"fetch{word.title()}Total",
        f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
    ]


def test_planted_values_of_known_shapes_are_found_and_nothing_else():
    planted, found = set(), set()
    for seed in range(20):
        rng, messages = Random(seed), []
        values = _planted(rng)
        for value in rng.sample(values, len(values)):
            told = [user("Look it up."), call("a"), result("a", json.dumps({"field": value}))]
            messages += [*rng.choice([told, [user(f"Note {value}, please.")]]), reply("Noted.")]
        for value in values:
            used = [call("a", arguments=json.dumps({"query": value})), result("a", "ok")]
            messages += [user("Go on."), *rng.choice([used, [reply(f"It was {value}.")]])]
        planted |= {(seed, value) for value in values}
        found |= {(seed, need.value) for need in needs_of(run(messages), "value")}
    assert found <= planted
    assert sorted(planted - found) == []
