from dataclasses import replace
from datetime import date

import pytest

from ctxreplay.analysis.library_stats import survey, survey_missing
from ctxreplay.model import Usage
from ctxreplay.store import Store
from ctxreplay.store.session_stats import Filter, Survey
from tests.support.sessions import call, chat, exchanges, reply, result, user


@pytest.fixture
def store():
    return Store()


def talk(id, turns, **fields):
    return chat(*exchanges(turns), id=id, **fields)


def test_the_overview_sums_up_the_chosen_sessions(store):
    store.add([talk(id, 1) for id in "abc"])

    def surveyed(id, cost, findings, sizes, tools):
        sections = [{"section": "history", "tokens": sizes}, {"section": "memory", "tokens": [0]}]
        used = [dict(zip(("tool", "calls", "tokens", "dollars"), t, strict=True)) for t in tools]
        return Survey(id, cost, False, findings, sections, used)

    surveys = [
        surveyed("a", 1, ["loop"], [*range(1, 61)], [("read", 1, 10, 0.5), ("ls", 1, 99, None)]),
        surveyed("b", 2, ["loop", "gap"], [*range(61, 101)], [("read", 2, 20, 0.25)]),
        surveyed("c", 9, ["gap"], [5000], [("run", 1, 5000, 9)]),
    ]
    store.surveys.keep(surveys, store.surveys.missing("abc"))
    assert store.surveys.section_sizes("ab") == [("history", [50, 90, 99])]
    assert store.surveys.costliest_tools("ab") == [("read", 3, 30, 0.75), ("ls", 1, 99, None)]
    assert store.surveys.commonest_findings("ab") == [("loop", 2, "b"), ("gap", 1, "b")]
    assert (store.surveys.section_sizes([]), store.surveys.of([])) == ([], {})


def test_a_tools_calls_and_results_count_in_every_prompt_that_holds_them():
    rounds = [user("Hi"), call("a"), result("a", "42"), reply("42"), user("Ta"), reply("Bye")]
    (once,), (twice,) = (survey(chat(*said)).tools for said in (rounds[:4], rounds))
    assert (twice["tool"], twice["calls"], twice["tokens"]) == ("search", 1, 2 * once["tokens"])
    assert twice["dollars"] == pytest.approx(twice["tokens"] * 2.5e-6)


def test_filters(store):
    def dated(id, day, **fields):
        return replace(chat(user("Hi", timestamp=day), reply("Yes"), id=id), **fields)

    march = dated("march", "2025-03-01T23:59:00Z", tags=("vip",), source="one.json")
    store.add([march, dated("april", "2025-04-01T00:00:00Z", model="gpt-5"), talk("undated", 1)])
    for wanted, ids in (
        (Filter(), ["march", "april", "undated"]),
        (Filter(tag="vip"), ["march"]),
        (Filter(source="one.json"), ["march"]),
        (Filter(model="gpt-5"), ["april"]),
        (Filter(since=date(2025, 4, 1)), ["april"]),
        (Filter(until=date(2025, 3, 1)), ["march"]),
        (Filter(tag="vip", model="gpt-5"), []),
    ):
        assert store.surveys.matching(wanted) == ids


def test_a_session_is_surveyed_once_and_again_when_it_has_grown(store):
    store.add([talk("a", 1)])
    assert [survey_missing(store, ["a", "gone"]) for _ in range(2)] == [True, False]
    before = store.surveys.missing(["a"])
    store.add([talk("a", 2)])
    assert (before, store.surveys.of(["a"])) == ({}, {})
    versions = store.surveys.missing(["a"])
    store.add([talk("a", 3)])
    store.surveys.keep([survey(talk("a", 2))], versions)  # it grew while it was being surveyed
    assert survey_missing(store, ["a"])
    assert dict(store.surveys.section_sizes(["a"]))["whole prompt"] == [33, 53, 53]


def test_a_forks_inherited_turns_are_billed_once_whichever_came_first(store):
    def billed(id, turns, **fields):
        session, usage = talk(id, turns), Usage(prompt_tokens=1000)
        turns = tuple(replace(t, id=f"reply-{t.number}", usage=usage) for t in session.turns)
        return replace(session, turns=turns, **fields)

    def turns_billed():
        survey_missing(store, ids := ["parent", "fork"])
        return {id: round(cost / 0.0025) for id, (cost, _, _) in store.surveys.of(ids).items()}

    store.add([billed("fork", 3, parent="parent")])
    assert turns_billed() == {"fork": 3}
    store.add([billed("parent", 2)])
    assert turns_billed() == {"parent": 2, "fork": 1}
