"""Nothing that the user has set is dropped or overwritten unasked."""

import json

import pytest

import ctxreplay as cr
from ctxreplay.policies.files import policy_from, save_policy, saved_policies
from ctxreplay.store import Store
from tests.support.screens import labelled, rerun, screen

WINDOW = [{"kind": "sliding-window"}]
MINE = {
    "name": "priority",
    "strategies": [{"kind": "priority", "user_points": 50}],
    "budget": {"allocation": {"tool_results": 0.14}},
    "pins": [{"contains": "A-1187"}, {"block": "b3"}],
}


def policy_screen(table=None, file="pages/policy.py", **view):
    edited = {"policy": table["name"], "edited": json.dumps(table)} if table else {}
    return screen(file, session="sample-support", **edited, **view)


def open_policy(app):
    return json.loads(app.session_state["view"].edited or "{}")


def choose(app, label, value):
    rerun(labelled(app.selectbox, label).set_value(value))


def save(app, name=None):
    if name:
        labelled(app.text_input, "Save it under a name").set_value(name)
    rerun(labelled(app.button, "Save").click())


def totals():
    return {name: one.budget.total for name, one in saved_policies(Store()).items()}


@pytest.fixture
def two_saved():
    for name, budget in (("A", 2000), ("B", 3000)):
        save_policy(Store(), cr.load_policy("sliding-window", budget=budget), name)


@pytest.mark.usefixtures("two_saved")
def test_saving_after_a_change_of_policy_saves_that_one():
    app = policy_screen(policy="A")
    choose(app, "Policy", "B")
    rerun(labelled(app.number_input, "tokens").set_value(3500))
    save(app)
    assert totals() == {"A": 2000, "B": 3500}


@pytest.mark.usefixtures("two_saved")
@pytest.mark.parametrize("name", ["other", "A"], ids=["typed", "a file or link of that name"])
def test_another_policy_is_replaced_only_on_request(name):
    app = policy_screen({"name": name, "budget": {"total": 999}, "strategies": WINDOW})
    save(app, "A")
    assert ("Not saved" in app.warning[-1].value, totals()["A"]) == (True, 2000)
    rerun(labelled(app.button, "Or replace A").click())
    assert totals() == {"A": 999, "B": 3000}


@pytest.mark.usefixtures("two_saved")
def test_what_a_colleague_saved_meanwhile_is_not_replaced():
    app = policy_screen(policy="A")
    rerun(labelled(app.number_input, "tokens").set_value(2500))
    save_policy(Store(), cr.load_policy("lru", budget=4000), "A")
    save(app)
    assert totals()["A"] == 4000


def test_the_suggested_name_is_always_taken():
    for _ in range(2):
        save(policy_screen(policy="support-bot"))
    assert set(totals()) == {"my-support-bot", "my-support-bot-2"}


def test_pins_and_shares_go_along_to_each_policy_and_edits_wait():
    app = policy_screen(MINE)
    for name in ("lru", "claude-code", "keep-all", "sliding-window", "priority"):
        choose(app, "Policy", name)
        if cr.load_policy(name).is_ours:
            held = open_policy(app)
            assert (held["pins"], held["budget"]) == (MINE["pins"], MINE["budget"]), name
    assert open_policy(app)["strategies"] == MINE["strategies"]


def test_they_outlast_the_switch_and_a_change_of_session():
    app = policy_screen(MINE, budget=2500)
    for is_on in (False, True):
        rerun(labelled(app.toggle, "What if").set_value(is_on))
    choose(app, "Session", "sample-coding")
    assert open_policy(app) == MINE
    assert app.session_state["view"].budget == 2500


def test_decays_simulation_keeps_them_and_offers_the_rate():
    app = policy_screen(MINE | {"name": "sliding-window", "strategies": WINDOW}, "pages/decay.py")
    rerun(labelled(app.button, "Simulate priority").click())
    assert open_policy(app)["pins"] == MINE["pins"]
    assert [box.label for box in app.number_input] == [
        f"{age} seconds" for age in ("fresh", "recent", "older")
    ]
    choose(app, "decay", "exponential")
    assert [box.label for box in app.number_input] == ["half life seconds"]


def test_only_a_reset_discards_them():
    app = policy_screen(MINE)
    rerun(labelled(app.button, "Reset and discard the changes").click())
    rerun(labelled(app.toggle, "What if").set_value(True))
    assert open_policy(app) == {}


@pytest.mark.parametrize(
    ("budget", "nudged"),
    [
        ({}, {"total": 3000}),
        ({"reply_reserve": 4000}, {"window": 7000, "reply_reserve": 4000}),
        (
            {"window": 9000, "reply_reserve": 1000, "margin": 500},
            {"window": 4500, "reply_reserve": 1000, "margin": 500},
        ),
        ({"room": 1000, "cap": 8000}, {"room": 2499, "cap": 8000}),
    ],
)
@pytest.mark.parametrize("is_nudged", [False, True])
def test_a_budget_keeps_its_form(budget, nudged, is_nudged):
    table = {"name": "mine", "budget": budget, "strategies": WINDOW}
    app = policy_screen(table)
    if is_nudged:
        rerun(labelled(app.slider, "Budget in tokens").set_value(3000))
    save(app)
    expected = policy_from(table | {"budget": nudged if is_nudged else budget})
    assert saved_policies(Store())["mine"] == expected


def test_saving_a_policy_without_them_keeps_them():
    app = policy_screen(MINE)
    choose(app, "Policy", "claude-code")
    save(app)
    choose(app, "Policy", "lru")
    assert (open_policy(app)["pins"], open_policy(app)["budget"]) == (MINE["pins"], MINE["budget"])


def test_a_policys_own_shares_and_budget_are_not_replaced():
    own = {"total": 3000, "allocation": {"history": 0.5}}
    save_policy(Store(), policy_from({"budget": own, "strategies": WINDOW}), "B")
    app = policy_screen(MINE | {"pins": []})
    choose(app, "Policy", "B")
    assert open_policy(app) == {}
    rerun(labelled(app.slider, "Budget in tokens").set_value(2800))
    choose(app, "Policy", "balanced-100k")
    choose(app, "Policy", "B")
    assert app.session_state["view"].budget == 2800
    choose(app, "Policy", "lru")
    assert open_policy(app)["budget"] == MINE["budget"]


def test_saving_them_in_one_policy_does_not_take_them_from_another():
    app = policy_screen(MINE)
    choose(app, "Policy", "lru")
    save(app)
    assert len(saved_policies(Store())["my-lru"].pins) == 2
    choose(app, "Policy", "priority")
    assert policy_from(open_policy(app)) == policy_from(MINE)


def test_an_edited_preset_is_not_passed_off_as_the_preset():
    said = [one.proto.body for one in policy_screen(MINE).get("html")]
    assert any("priority (edited) costs" in one for one in said)
