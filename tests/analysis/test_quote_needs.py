"""The lines that an edit quotes, as needs."""

import json

import pytest

import ctxreplay as cr
from tests.support.explaining import needs_of, run
from tests.support.needing import edit, ran_tests, read, source
from tests.support.sessions import call, reply, result, user
from tests.support.shared import shared_log

FIRST, SECOND, THIRD = source("cart", 3).split("\n")


def quoted(step, *strategies, **fields):
    messages = [user("Tidy up."), *read("cart"), *ran_tests(4), *step, reply("Done.")]
    return [need.is_met for need in needs_of(run(messages, *strategies, **fields), "quote")]


def called(arguments):
    return [call("c", tool="change", arguments=json.dumps(arguments)), result("c", "Ok.")]


@pytest.mark.parametrize(
    "step",
    [
        edit("cart"),
        called({"edits": [{"oldText": FIRST, "newText": "pass"}]}),
        called({"search": SECOND[5:], "replace": "pass"}),
        called({"input": f"*** Update File: cart.py\n@@\n {FIRST}\n-{SECOND}\n+pass\n"}),
        called({"diff": f"<<<<<<< SEARCH\n{FIRST}\n=======\npass\n>>>>>>> REPLACE"}),
        called({"script": f"swap(\n{FIRST}\n{SECOND}\n{THIRD}\n)"}),
    ],
    ids=["old string", "nested", "part of a line", "patch", "search block", "unknown form"],
)
def test_an_edit_in_any_form_needs_the_lines_that_it_quotes(step):
    assert (quoted(step), quoted(step, "sliding-window", room=900)) == ([True], [False])


def test_new_code_quotes_nothing():
    assert quoted(called({"content": source("fresh")})) == []


def test_every_quoted_line_must_be_there():
    cut = {"kind": "prune-tool-output", "max_tokens": 100}
    assert quoted(edit("cart", slice(0, 2)), cut, room=5000) == [True]
    assert quoted(edit("cart", slice(0, 15)), cut, room=5000) == [False]


def test_an_edit_straight_after_its_read_is_not_at_risk():
    messages = [user("Tidy up."), *read("cart"), *edit("cart"), reply("Done.")]
    assert needs_of(run(messages), "quote") == []


def test_a_blind_edit_does_not_supply_its_lines_to_the_next():
    twice = [*edit("cart"), *ran_tests(1, 20), *edit("cart")]
    assert quoted(twice, "sliding-window", room=900) == [False, False]


def test_the_finding_names_the_lost_rule_and_the_blind_edit():
    asked = [user("Tidy up."), reply("What?"), user("The cart. Never touch billing. Avoid tabs.")]
    messages = [
        *asked,
        *read("cart"),
        *ran_tests(4),
        reply("Now?"),
        user("yes"),
        *ran_tests(4),
        *edit("cart"),
    ]
    title = run(messages, "sliding-window", room=900).findings[0].title
    assert "the likely rule “Avoid tabs.”" in title
    assert "lines that an edit quotes, such as “cart takes the next step" in title


def test_a_reported_blind_edit():
    (session,) = cr.read(shared_log("blind-edit.json", "faults/inputs"))
    title = cr.replay(session, cr.load_policy("sliding-window", room=600)).findings[0].title
    assert "“Never touch the billing module.”" in title
    assert "lines that an edit quotes" in title


def test_a_line_that_the_agent_wrote_afresh_is_there_though_a_dropped_file_had_it_too():
    wrote = called({"file_path": "new.py", "content": FIRST})
    step = [*wrote, *ran_tests(1, 20), *called({"old_string": FIRST, "new_string": "pass"})]
    assert quoted(step, "sliding-window", room=900) == [True]
