import json
import re
from dataclasses import replace

import pytest

import ctxreplay as cr
from ctxreplay.policies.files import with_budget
from ctxreplay.samples import samples
from ctxreplay.store import Store
from ctxreplay.text.phrases import dollars
from tests.support.partial import NOTE, partial_session
from tests.support.screens import SESSION_SCREENS, headline, labelled, rerun, screen, table_rows
from tests.support.sessions import chat, reply, system, user
from tests.support.shared import NOT_READ, manifest, shared_log

JARGON = re.compile(r"\b(units?|room|trough|verbatim|needs|unlogged|cut-off)\b")


def opens_everywhere(id, **parameters):
    """Each screen's headline. `screen` fails on any exception."""
    return {file: headline(screen(file, session=id, **parameters)) for file in SESSION_SCREENS}


@pytest.mark.parametrize("entry", manifest(is_slow=True))
def test_every_public_log_opens_on_every_screen(entry):
    sessions = cr.read(shared_log(entry["file"]))
    imported = Store().add(sessions)
    assert headline(screen("pages/sessions.py")).startswith(f"{len(sessions)} session")
    assert headline(screen("pages/overview.py")).startswith(f"Across {len(sessions)} session")
    # Half of the files open as recorded, and the others under a simulation.
    opens_everywhere(imported[-1].id, policy="priority" * (len(entry["file"]) % 2))


@pytest.mark.slow
@pytest.mark.parametrize("entry", manifest(within="more-logs"))
def test_so_do_the_logs_of_other_agents(entry):
    path = shared_log(entry["file"], "more-logs")
    if path.parent.name in NOT_READ:
        pytest.skip("its format is refused")
    for one in Store().add(cr.read(path))[:2]:
        assert all(opens_everywhere(one.id).values())
        assert all(opens_everywhere(one.id, policy="priority").values())
    for file in ("pages/sessions.py", "pages/overview.py", "pages/lapses.py"):
        assert headline(screen(file))


@pytest.mark.parametrize("policy", cr.presets())
def test_under_every_preset_the_screens_open_and_state_the_packages_own_results(policy):
    id = list(samples())[cr.presets().index(policy) % len(samples())]
    said = opens_everywhere(id, policy=policy, budget=2500, fact="order", turn=8)
    run = cr.replay(samples()[id], cr.load_policy(policy, budget=2500))
    assert f"{run.prompt(8).tokens:,} tokens" in said["pages/prompt.py"]
    assert JARGON.findall(re.sub("“.*?”", "", " ".join(said.values()))) == []
    assert said["pages/forget.py"] == cr.trace(run, "order", 8).sentence


@pytest.mark.parametrize(
    "messages",
    [[reply("Hello")], [user("Hi")], [system("Be brief"), reply("Hello")], [user(""), reply("")]],
    ids=["empty prompt", "no reply", "no user", "blank"],
)
@pytest.mark.parametrize("policy", ["", "priority"])
def test_the_smallest_sessions_open(messages, policy):
    Store().add([chat(*messages, id="small")])
    opens_everywhere("small", policy=policy)


def test_a_budget_below_the_fixed_tokens_names_the_minimum():
    app = screen("pages/prompt.py", session="sample-support", policy="priority", budget=100)
    assert "501 tokens, which is the minimum" in app.warning[0].value


def test_a_screen_with_nothing_to_rank_offers_one_simulation():
    app = screen("pages/priorities.py", session="sample-support")
    assert headline(app) == "A log holds no scores."
    app.button[0].click().run()
    assert "evicted at turn 55" in headline(app)


@pytest.mark.parametrize(
    ("session", "suited"), [("sample-coding", "working-set"), ("plain", "keep-user")]
)
def test_compare_opens_with_a_preset_that_suits_the_session(session, suited):
    Store().add([chat(user("Hi"), reply("Hello"), id="plain")])
    app = screen("pages/compare.py", session=session)
    assert app.multiselect[0].value == ["as-recorded", "sliding-window", suited, "summary"]


def test_a_link_with_nonsense_in_it_still_opens():
    nonsense = {"turn": "-3", "budget": "x", "block": "?", "rows": "9-1", "part": "a", "curve": "b"}
    nonsense |= {"fact": "?!", "compared": "nothing", "scope": "x", "other_turn": "999"}
    opens_everywhere("sample-coach", **nonsense)
    for other in ("gone", "sample-coach", "sample-coding"):
        assert headline(screen("pages/compare.py", session="sample-coach", other=other, **nonsense))


def test_the_library_screens_open_on_an_empty_store_and_on_nonsense():
    assert headline(screen("pages/overview.py")) == "No stored session matches."
    assert "of 5 sessions exceed" in headline(screen("pages/tune.py"))
    Store().add([chat(user("Hi"), reply("Hello"))])
    nonsense = {"since": "x", "tag": "?", "least": "900", "must_keep": "!", "candidate": "c"}
    assert "of 1 session exceed" in headline(screen("pages/tune.py", **nonsense))


@pytest.mark.parametrize(
    ("order", "ids"), [("", "short long wide"), ("longest", "long"), ("largest", "wide")]
)
def test_sessions_are_listed_in_the_chosen_order(order, ids):
    exchange = [user("Hello"), reply("Hi")]
    said = {"short": exchange, "long": exchange * 3, "wide": [user("word " * 500), reply("Hi")]}
    Store().add([replace(chat(*messages), id=id) for id, messages in said.items()])
    listed = screen("pages/sessions.py", order=order).get("bidi_component")[1].proto.json
    assert " ".join(row["label"] for row in json.loads(listed)["rows"]).startswith(ids)


def test_every_screen_says_that_a_log_is_cut():
    Store().add([partial_session()])
    for file in (*SESSION_SCREENS, "pages/overview.py"):
        app = screen(file, session="cut")
        assert any(NOTE in item.proto.body for item in app.main.get("html")), file
        if file in SESSION_SCREENS:
            assert "only part of 1 of the 2 prompts" in app.warning[0].value, file


def test_an_emptied_choice_stays_empty():
    app = screen("pages/compare.py", session="sample-support")
    rerun(app.multiselect[0].set_value([]))
    assert (app.multiselect[0].value, headline(app)) == ([], "Choose the policies to compare.")


@pytest.mark.parametrize("file", ["pages/budget.py", "pages/policy.py"])
@pytest.mark.parametrize("scope", ["", "set"])
def test_a_share_shows_its_effect_on_a_session_or_a_set(file, scope):
    sessions = [samples()[id] for id in ("sample-support", "sample-coding")]
    Store().add(sessions)
    app = screen(file, session="sample-support", policy="lru", budget=2500, scope=scope)
    rerun(labelled(app.select_slider, "tool results").set_value(5.0))
    plain = cr.load_policy("lru", budget=2500)
    policies = ("as-recorded", plain, with_budget(plain, allocation={"tool_results": 0.05}))
    totals = [[cr.replay(s, one).totals for s in sessions[: 1 + bool(scope)]] for one in policies]
    evicted = [f"{sum(t.evicted_blocks for t in some):,}" for some in totals]
    costs = [sum(t.net_input_cost for t in some) for some in totals]
    rows = table_rows(app)
    assert (rows["Blocks evicted"], len(set(evicted))) == (evicted, 3)
    assert rows["Input cost, modelled"] == [dollars(cost, min(costs)) for cost in costs]


def test_a_tag_splits_the_overview_and_a_given_model_prices_it():
    def run(id, tag, rules):
        session = chat(system(rules), user("Hi"), reply("Hello"), id=id, model=None)
        return replace(session, tags=(tag,))

    Store().add([run("a", "v=1", "Be brief."), run("b", "v=2", "Be kind and thorough. " * 40)])
    app = screen("pages/overview.py", split="v=2")
    assert "They differ most in system" in headline(app)
    assert "They differ in the system prompt." in app.text[0].value
    for model, cost in (("gpt-4o", "modelled"), ("", "no price")):
        rows = table_rows(screen("pages/overview.py", split="v=2", priced_as=model))
        assert rows[""] == ["v=2", "v=1"]
        assert all(cost in cell for cell in rows["Input cost a session, mean"])
