import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from pyarrow import parquet

import ctxreplay as cr
from ctxreplay.analysis.needs.detect import find_needs
from ctxreplay.readers import read_bytes
from ctxreplay.tuning import scoring, search, workers
from ctxreplay.tuning.candidates import DESIGNS, candidates, rooms_for
from ctxreplay.tuning.export import exported
from ctxreplay.tuning.hindsight import with_hindsight
from ctxreplay.tuning.scoring import Metric, TuningOptions
from ctxreplay.views.worst_turn import worst_turn
from tests.support.generated import generated_session
from tests.support.needing import lookup_log, order_log
from tests.support.sessions import call, chat, policy, read_rows, reply, result, sized, user

SMALL = {"rooms": [500, 2100], "designs": ["window", "window-ledger"]}


def orders(count=3, **fields):
    return read_rows(*(order_log(number, **fields) for number in range(count)))


def lookups(count=3, **fields):
    return read_rows(*(lookup_log(number, **fields) for number in range(count)))


def column(tuning, score):
    """The first session's, for the controls, the two windows and the two ledgers."""
    return tuning.scores[0, :, score].tolist()


@pytest.fixture
def scored(monkeypatch):
    """The ids of the sessions that are replayed."""
    ids = []
    monkeypatch.setattr(
        workers, "score", lambda *work: ids.append(work[0].id) or scoring.score(*work)
    )
    return ids


def test_it_finds_the_policy_that_keeps_the_codes_for_less():
    tuning = cr.tune(lookups(), rooms=[1000, 3000], designs=["window", "window-ledger"])
    assert [one.policy.name for one in tuning.candidates[:2]] == ["as-recorded", "keep-all"]
    assert column(tuning, Metric.NEEDS_MET) == [10, 10, 0, 0, 10, 10]
    assert column(tuning, Metric.NEEDS_VERBATIM) == [10, 10, 0, 0, 0, 0]
    assert (tuning.verdict, tuning.best.policy.name) == ("adopt", "window-ledger")
    costs = [cr.replay(one, tuning.best.policy).totals.net_input_cost for one in lookups()]
    assert tuning.best.cost == pytest.approx(sum(costs))


def test_it_does_not_drop_the_users_words_to_keep_the_codes():
    tuning = cr.tune(orders(), 0.1, **SMALL)
    assert tuning.verdict == "change nothing"
    assert {one.breach for one in tuning.candidates[2:]} == {"drops the user's words"}
    assert cr.tune(orders(), 0.1, allow_loss=True, **SMALL).best.user_words_kept < 1


def test_it_cuts_no_result_before_it_is_read_unless_the_window_forces_that_and_then_says_so():
    sessions = [read_bytes(json.dumps(lookup_log(n)).encode(), "log.json")[0] for n in range(3)]
    terms = {"rooms": [200, 1000], "designs": ["keep-user"], "must_keep": "List my parcels"}
    free, forced = cr.tune(sessions, 0, **terms), cr.tune(sessions, 0, window=300, **terms)
    assert (free.best.policy.budget.room, free.candidates[2].breach) == (1000, "cuts what is new")
    assert not any("cut before" in caveat for caveat in free.caveats)
    assert any("cut before" in caveat for caveat in forced.caveats)
    findings = cr.replay(sessions[0], free.candidates[2].policy).findings
    assert "result-cut-unread" in [finding.code for finding in findings]


def test_on_chats_it_keeps_a_preference_that_no_rule_spots():
    def talk(number):
        said = ["Hello", "Tofu over beef for me.", "Never use emoji.", *["Go on"] * (12 + number)]
        return chat(*(m for text in said for m in (user(text), reply(sized("So", 300)))))

    tuning = cr.tune(sessions := [talk(number) for number in range(4)])
    assert (tuning.verdict, tuning.best.user_words_kept) == ("adopt", 1)
    last = cr.replay(sessions[0], tuning.best.policy).prompt(15)
    assert "Tofu over beef for me." in [block.text for block in last.blocks]


def test_refining_finds_a_cheaper_policy_between_the_first_rooms(monkeypatch):
    def repeating(number):
        """Each report needs a result from six steps back."""
        rounds = (lookup_log(10 * number + n, steps=6)["messages"][1:] for n in range(5))
        return chat(user("List my parcels."), *(message for one in rounds for message in one))

    sessions = [repeating(number) for number in range(3)]
    refined = cr.tune(sessions, designs=["batched-window"])
    monkeypatch.setattr(search.refining, "STEPS", ())
    coarse = cr.tune(sessions, designs=["batched-window"])
    assert refined.best.policy not in [one.policy for one in coarse.candidates]
    assert refined.best.cost < coarse.best.cost


def test_hindsight_keeps_every_need_for_less():
    untouched = cr.replay(lookups(1, steps=30)[0], "keep-all")
    replay = with_hindsight(untouched.replay)
    assert find_needs(replay).by_kind == untouched.needs.by_kind
    assert replay.tokens.sum() < untouched.replay.tokens.sum() / 2


def test_unlike_sessions_are_tuned_apart():
    tuning = cr.tune([*orders(), *lookups(steps=30)], designs=["window-ledger"])
    assert [(part.sessions[0], part.verdict) for part in tuning.groups] == [
        ("lookup-0", "adopt"),
        ("order-0", "change nothing"),
    ]
    assert cr.tune(orders(), **SMALL).groups == []


def test_a_long_session_that_comes_after_the_sample_gets_rooms_of_its_size(monkeypatch):
    monkeypatch.setattr(search, "_SAMPLED", 3)
    tuning = cr.tune([*lookups(steps=3), *lookups(1, steps=100)], designs=["keep-user"])
    assert max(one.policy.budget.room or 0 for one in tuning.candidates) > 15_000


def test_the_worst_turn_shows_what_is_gone_and_what_was_needed():
    turn = worst_turn(lookups(1)[0], policy("sliding-window", room=1000))
    assert (turn.prompt.turn, len(turn.unmet)) == (14, 10)
    first, gone, *rest = turn.outline
    assert (first.block.text, gone, len(rest)) == ("List my parcels.", turn.gone, 6)
    assert "The prompt lacks “REF-7001”" in turn.sentence


def test_a_turn_over_the_window_meets_no_needs_and_rules_its_policy_out():
    tuning = cr.tune(orders(), 0, allow_loss=True, window=2000, **SMALL)
    assert column(tuning, Metric.OVER_WINDOW) == [2, 2, 0, 0, 0, 0]  # each design is capped
    assert column(tuning, Metric.VALUE_NEEDS_MET)[:4] == [0, 0, 0, 0]
    assert [one.is_within_limits for one in tuning.candidates] == [0, 0, 1, 1, 1, 1]


def test_no_room_is_recommended_that_passes_the_models_window():
    (session,) = orders(1)
    ends = ((turn, turn.prompt[0][1]) for turn in session.turns)
    turns = [replace(turn, prompt=((max(0, end - 5), end),)) for turn, end in ends]  # it trimmed
    tuning = cr.tune([replace(session, turns=tuple(turns), window=2000)], **SMALL)
    assert column(tuning, Metric.OVER_WINDOW)[:5] == [0, 2, 0, 2, 0]


def test_a_policy_that_loses_a_must_keep_fact_is_ruled_out():
    given = cr.tune(orders(), 0, must_keep=["u3", "nowhere"], **SMALL)
    marked = cr.tune(orders(), 0, marks=lambda id: ["u3"] * (id == "order-0"), **SMALL)
    for tuning in (given, marked):
        assert column(tuning, Metric.MUST_KEEP_LOST) == [0, 0, 1, 0, 1, 0]
        assert tuning.verdict == "change nothing"
    assert given.with_target(1).caveats[0] == "No session holds “nowhere”; check its spelling."


def test_the_user_supplies_the_model_and_the_tools_that_logs_lack():
    session = chat(user("Hi"), call("a"), result("a", "42"), reply("42"), model=None)
    bare, full = cr.tune([session]), cr.tune([session], model="gpt-4o", tool_tokens=700)
    assert (bare.is_priced, len(bare.caveats), full.is_priced, len(full.caveats)) == (0, 3, 1, 1)
    assert column(full, Metric.FIXED_TOKENS)[0] > 700 > column(bare, Metric.FIXED_TOKENS)[0]


@pytest.mark.parametrize(
    ("most", "rooms"),
    [(None, [250, 375, 750, 1000, 2000, 3000]), (900, [250, 375, 500, 750, 900]), (90, [90])],
)
def test_the_rooms_are_round_and_within_the_window(most, rooms):
    assert rooms_for([3500] * 4, most) == rooms


@pytest.mark.parametrize("seed", range(6))
def test_sharing_and_skipping_replays_changes_no_score(seed, monkeypatch):
    session, terms = generated_session(seed, 9), TuningOptions(must_keep=("REF-7777",))
    peak = scoring.peak_room(cr.replay(session, "keep-all").replay)
    tried = candidates([peak // 2, peak - 1, peak, 2 * peak])
    tried += [cr.load_policy(name, room=peak) for name in cr.presets()]
    tried += [cr.load_policy("as-recorded", room=2 * peak), policy(room=peak // 2)]
    tried += [policy("ledger", room=peak // 2), policy({"kind": "lru", "trigger": 0.4}, room=peak)]
    capped = {"lending": False, "allocation": {"history": 0.1}}
    tried += [policy("lru", room=peak, budget=capped)]
    quick = scoring.score(session, tried, terms, True)
    monkeypatch.setattr(scoring, "_outcome", lambda replay: object())
    np.testing.assert_array_equal(quick, scoring.score(session, tried, terms, True))


def test_a_room_that_is_never_filled_takes_no_replay(monkeypatch):
    replays, real = [], scoring.Replay
    monkeypatch.setattr(scoring, "Replay", lambda *given: replays.append(1) or real(*given))
    cr.tune(orders(1), rooms=[])
    controls = len(replays)
    assert len(cr.tune(orders(1), rooms=[4000]).candidates) == 2 + len(DESIGNS)
    assert len(replays) == 2 * controls


def test_a_cancelled_search_goes_on_from_its_cache(scored):
    def cancel(done):
        if done == 2:
            raise KeyboardInterrupt

    cache, done = {}, []
    with pytest.raises(KeyboardInterrupt):
        cr.tune(orders(), progress=cancel, cache=cache, **SMALL)
    assert scored == ["order-0", "order-1"]
    tuning = cr.tune(orders(), progress=done.append, cache=cache, **SMALL)
    assert (scored, done) == (["order-0", "order-1", "order-2"], [1, 2, 3])
    np.testing.assert_array_equal(tuning.scores, cr.tune(orders(), **SMALL).scores)


@pytest.mark.parametrize(
    "change", [{"window": 2000}, {"rooms": [600]}, {"must_keep": "u3"}, {"tool_tokens": 9}]
)
def test_other_terms_are_not_answered_from_the_cache(change, scored):
    cache = {}
    for options in (SMALL, SMALL, SMALL | change):
        cr.tune(orders(1), cache=cache, **options)
    assert len(scored) == 2


def test_sessions_are_read_only_as_they_are_needed(monkeypatch):
    monkeypatch.setattr(search, "_SAMPLED", 2)
    seen, ahead = [], []
    stream = (seen.append(session) or session for session in orders(4))
    cr.tune(stream, workers=1, progress=lambda done: ahead.append(len(seen) - done), **SMALL)
    assert ahead == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sessions": []}, "no sessions"),
        ({"min_needs_met": 95}, "share from 0 to 1"),
        ({"window": 3}, "leaves no room"),
        ({"workers": 0}, "workers must be"),
        ({"rooms": [-1]}, "room"),
        ({"designs": ["magic"]}, "window-ledger"),
        ({"must_keep": ["?"]}, "Give the fact"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(cr.InputError, match=cause):
        cr.tune(**{"sessions": orders(1)} | options)


def test_the_exports_agree_and_no_cell_is_a_formula():
    ids = ["=1+1", "+a", "-a", "@a", "plain"]
    sessions = [replace(one, id=id) for one, id in zip(orders(5, model=None), ids, strict=True)]
    tuning = cr.tune(sessions, rooms=[500], designs=["window"])
    rows = list(csv.DictReader(io.StringIO(exported(tuning, "csv").decode("utf-8-sig"))))
    table = parquet.read_table(io.BytesIO(exported(tuning, "parquet"))).to_pylist()
    assert [row["session"] for row in rows[::3]] == ["'=1+1", "'+a", "'-a", "'@a", "plain"]
    assert [row["session"] for row in table[::3]] == ids
    assert rows[-3:] == [{k: "" if v is None else str(v) for k, v in r.items()} for r in table[-3:]]
    wanted = {
        "policy": "window",
        "room": 500,
        "dollars": None,
        "value_needs": 10,
        "value_needs_met": 0,
    }
    assert table[-1].items() >= wanted.items()
