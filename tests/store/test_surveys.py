from dataclasses import replace
from datetime import date

import pytest

from ctxreplay.analysis.library_stats import session_stats, update_stats
from ctxreplay.model import Usage
from ctxreplay.store import Store
from ctxreplay.store.session_stats import SessionFilter, SessionStats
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
        return SessionStats(id, cost, False, findings, sections, used)

    stats = [
        surveyed("a", 1, ["loop"], [*range(1, 61)], [("read", 1, 10, 0.5), ("ls", 1, 99, None)]),
        surveyed("b", 2, ["loop", "gap"], [*range(61, 101)], [("read", 2, 20, 0.25)]),
        surveyed("c", 9, ["gap"], [5000], [("run", 1, 5000, 9)]),
    ]
    store.stats.keep(stats, store.stats.missing("abc"))
    assert store.stats.section_sizes("ab") == [("history", [50, 90, 99])]
    assert store.stats.costliest_tools("ab") == [("read", 3, 30, 0.75), ("ls", 1, 99, None)]
    assert store.stats.commonest_findings("ab") == [("loop", 2, "b"), ("gap", 1, "b")]
    assert (store.stats.section_sizes([]), store.stats.of([])) == ([], {})


def test_a_tools_calls_and_results_count_in_every_prompt_that_holds_them():
    rounds = [user("Hi"), call("a"), result("a", "42"), reply("42"), user("Ta"), reply("Bye")]
    (once,), (twice,) = (session_stats(chat(*said)).tools for said in (rounds[:4], rounds))
    assert (twice["tool"], twice["calls"], twice["tokens"]) == ("search", 1, 2 * once["tokens"])
    assert twice["dollars"] == pytest.approx(twice["tokens"] * 2.5e-6)


def test_filters(store):
    def dated(id, day, **fields):
        return replace(chat(user("Hi", timestamp=day), reply("Yes"), id=id), **fields)

    march = dated("march", "2025-03-01T23:59:00Z", tags=("vip",), source="one.json")
    store.add([march, dated("april", "2025-04-01T00:00:00Z", model="gpt-5"), talk("undated", 1)])
    for wanted, ids in (
        (SessionFilter(), ["march", "april", "undated"]),
        (SessionFilter(tag="vip"), ["march"]),
        (SessionFilter(source="one.json"), ["march"]),
        (SessionFilter(model="gpt-5"), ["april"]),
        (SessionFilter(since=date(2025, 4, 1)), ["april"]),
        (SessionFilter(until=date(2025, 3, 1)), ["march"]),
        (SessionFilter(tag="vip", model="gpt-5"), []),
    ):
        assert store.stats.matching(wanted) == ids


def test_a_session_is_surveyed_once_and_again_when_it_has_grown(store):
    store.add([talk("a", 1)])
    assert [update_stats(store, ["a", "gone"]) for _ in range(2)] == [True, False]
    before = store.stats.missing(["a"])
    store.add([talk("a", 2)])
    assert (before, store.stats.of(["a"])) == ({}, {})
    versions = store.stats.missing(["a"])
    store.add([talk("a", 3)])
    store.stats.keep([session_stats(talk("a", 2))], versions)  # it grew while it was being surveyed
    assert update_stats(store, ["a"])
    assert dict(store.stats.section_sizes(["a"]))["whole prompt"] == [33, 53, 53]


def test_a_forks_inherited_turns_are_billed_once_whichever_came_first(store):
    def billed(id, turns, **fields):
        session, usage = talk(id, turns), Usage(prompt_tokens=1000)
        turns = tuple(replace(t, id=f"reply-{t.number}", usage=usage) for t in session.turns)
        return replace(session, turns=turns, **fields)

    def turns_billed():
        update_stats(store, ids := ["parent", "fork"])
        return {id: round(cost / 0.0025) for id, (cost, _, _) in store.stats.of(ids).items()}

    store.add([billed("fork", 3, parent="parent")])
    assert turns_billed() == {"fork": 3}
    store.add([billed("parent", 2)])
    assert turns_billed() == {"parent": 2, "fork": 1}
