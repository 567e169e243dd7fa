from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import pytest

from ctxreplay.analysis import library_stats
from ctxreplay.analysis.library_stats import session_stats, stats_table, update_stats
from ctxreplay.model import Usage
from ctxreplay.store import Store
from ctxreplay.store.listing import SessionFilter
from ctxreplay.store.session_stats import SessionStats
from tests.support.sessions import call, chat, exchanges, reply, result, user


@pytest.fixture
def store():
    return Store()


def talk(id, turns, **fields):
    return chat(*exchanges(turns), id=id, **fields)


def test_the_overview_sums_up_the_chosen_sessions(store):
    store.add([talk(id, 1) for id in "abc"])

    def figures(id, cost, findings, sizes, tools):
        sections = [{"section": "history", "tokens": sizes}, {"section": "memory", "tokens": [0]}]
        used = [dict(zip(("tool", "calls", "tokens", "dollars"), t, strict=True)) for t in tools]
        return SessionStats(id, cost, False, findings, sections, used)

    stats = [
        figures("a", 1, ["loop"], [*range(1, 61)], [("read", 1, 10, 0.5), ("ls", 1, 99, None)]),
        figures("b", 2, ["loop", "gap"], [*range(61, 101)], [("read", 2, 20, 0.25)]),
        figures("c", 9, ["gap"], [5000], [("run", 1, 5000, 9)]),
    ]
    stats_table(store).keep(stats, stats_table(store).missing("abc"))
    assert stats_table(store).section_sizes("ab") == [("history", [50, 90, 99])]
    assert stats_table(store).costliest_tools("ab") == [("ls", 1, 99, None), ("read", 3, 30, 0.75)]
    assert stats_table(store).commonest_findings("ab") == [("loop", 2, "b"), ("gap", 1, "b")]
    assert (stats_table(store).section_sizes([]), stats_table(store).of([])) == ([], {})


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
        assert store.matching(wanted) == ids


def test_a_session_is_summed_up_once_and_again_when_it_has_grown(store):
    store.add([talk("a", 1)])
    assert [update_stats(store, ["a", "gone"]) for _ in range(2)] == [True, False]
    before = stats_table(store).missing(["a"])
    store.add([talk("a", 2)])
    assert (before, stats_table(store).of(["a"])) == ({}, {})
    versions = stats_table(store).missing(["a"])
    store.add([talk("a", 3)])
    stats_table(store).keep(
        [session_stats(talk("a", 2))], versions
    )  # it grew while its figures were worked out
    assert update_stats(store, ["a"])
    assert dict(stats_table(store).section_sizes(["a"]))["whole prompt"] == [33, 53, 53]


def test_a_forks_inherited_turns_are_billed_once_whichever_came_first(store):
    def billed(id, turns, **fields):
        session, usage = talk(id, turns), Usage(prompt_tokens=1000)
        turns = tuple(replace(t, id=f"reply-{t.number}", usage=usage) for t in session.turns)
        return replace(session, turns=turns, **fields)

    def turns_billed():
        update_stats(store, ids := ["parent", "fork"])
        return {id: round(cost / 0.0025) for id, (cost, _, _) in stats_table(store).of(ids).items()}

    store.add([billed("fork", 3, parent="parent")])
    assert turns_billed() == {"fork": 3}
    store.add([billed("parent", 2)])
    assert turns_billed() == {"parent": 2, "fork": 1}


def test_a_stored_cost_follows_the_price_file(store, tmp_path, monkeypatch):
    def cost_at(rate):
        (file := tmp_path / "prices.toml").write_text(f"[[models]]\nmatch = ''\ninput = {rate}")
        monkeypatch.setenv("CTXREPLAY_PRICES", str(file))
        assert [update_stats(store, ["a"]) for _ in range(2)] == [True, False]
        return stats_table(store).of(["a"])["a"][0]

    store.add([talk("a", 1)])  # one prompt of 13 tokens
    assert [cost_at(1), cost_at(20)] == pytest.approx([13e-6, 260e-6])


def test_stored_findings_follow_the_rules(store, tmp_path, monkeypatch):
    def findings_under(rule):
        (file := tmp_path / "package" / "analysis" / "rules.py").write_text(rule)
        monkeypatch.setattr(library_stats, "__file__", str(file))
        monkeypatch.setattr(library_stats, "find", lambda seen: [SimpleNamespace(code=rule)])
        monkeypatch.setattr(library_stats, "_source_digest", digest)
        update_stats(store, ["a"])
        return stats_table(store).of(["a"])["a"][2]

    digest = library_stats._source_digest.__wrapped__
    (tmp_path / "package" / "analysis").mkdir(parents=True)
    store.add([talk("a", 1)])
    assert [findings_under("old"), findings_under("new")] == [["old"], ["new"]]
