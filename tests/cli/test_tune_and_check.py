import json

import pytest
from click.testing import CliRunner

from ctxreplay import load_policy
from ctxreplay.cli import main
from ctxreplay.store import Store
from tests.support.needing import lookup_log, order_log
from tests.support.sessions import as_lines, reply, user

SMALL = "--room 1000 --design window --design window-ledger"


@pytest.fixture(autouse=True)
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a.jsonl").write_bytes(as_lines(order_log(0), order_log(1)))
    (tmp_path / "logs/b.jsonl").write_bytes(as_lines(order_log(2, reward=1)))
    (tmp_path / "agent.jsonl").write_bytes(as_lines(*(lookup_log(n, steps=30) for n in range(3))))
    (tmp_path / "hello.jsonl").write_bytes(as_lines({"messages": [user("Hi"), reply("Hello")]}))
    (tmp_path / "unpriced.jsonl").write_bytes(as_lines(order_log(3, model=None)))
    (tmp_path / "empty.jsonl").touch()


def run(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def test_tune_writes_a_policy_and_its_results(tmp_path):
    done = run(f"tune agent.jsonl {SMALL} -o best.toml --export all.csv --export all.parquet")
    assert done.stdout.startswith("Use window-ledger with up to 1,000 tokens of history: it costs")
    assert "At its worst, turn 31 of lookup-0, the model would see" in done.stdout
    assert load_policy("best.toml").budget.room == 1000
    assert (tmp_path / "all.csv").read_bytes().count(b"\n") == 1 + 3 * 4
    assert (tmp_path / "all.parquet").read_bytes().startswith(b"PAR1")


@pytest.mark.parametrize(
    ("shared", "own"),
    [
        ("agent.jsonl", ""),
        ("agent.jsonl --tool-tokens 2000", "--window 3500"),
        ("agent.jsonl logs --group 1", ""),
        ("agent.jsonl logs --must-keep REF-7001", ""),
    ],
)
def test_check_passes_what_tune_recommends_with_the_same_figures(shared, own):
    shared += " --min-needs-met 0.6 --json"
    designs = "--design keep-user --design keep-user-ledger --design window-ledger"
    best = json.loads(run(f"tune {shared} {own} {designs} -o best.toml").stdout)["best"]
    checked = json.loads(run(f"check {shared} --policy best.toml --min-user-words 1").stdout)
    assert (checked["passed"], checked["needs_by_kind"]) == (True, best["needs_by_kind"])
    assert checked["net_input_cost"] == pytest.approx(best["cost"])


def test_with_nothing_to_measure_both_say_so_and_no_target_is_passed():
    assert run("tune hello.jsonl").stdout.startswith("No clear winner. Nothing was measured")
    assert "as-recorded, which is not recommended" in run("tune hello.jsonl -o p.toml").stderr
    assert "100%" not in run("tune hello.jsonl").stdout
    assert "Nothing was measured" in run("check hello.jsonl").stdout
    assert run("check hello.jsonl --min-needs-met 0.1").exit_code == 1


def test_tune_as_json_projects_the_month_and_tries_a_policy_of_ones_own():
    facts = json.loads(run(f"tune agent.jsonl {SMALL} --policy lru --monthly 300 --json").stdout)
    assert (facts["verdict"], facts["origin"], facts["cost_unit"]) == (
        "adopt",
        "simulated",
        "dollars",
    )
    assert facts["best"]["monthly_cost"] == pytest.approx(100 * facts["best"]["cost"])
    assert facts["held_out"]["needs_met"] == {"value": 1, "low": 1, "high": 1}
    assert facts["best_verbatim"]["policy"]["name"] == "as-recorded"


def test_with_no_names_it_takes_the_store_and_its_marks():
    run("import logs")
    Store().marks.set("order-2", ["u3"], True)
    (tag,) = Store().load("order-2").tags
    facts = json.loads(run(f"tune {SMALL} --json").stdout)
    assert (facts["sessions"], facts["verdict"]) == (3, "change nothing")
    for names in ("", "logs", "order-0 order-2"):
        facts = json.loads(
            run(f"check {names} --tag '{tag}' --policy lru --room 500 --json").stdout
        )
        assert (facts["sessions"], facts["passed"]) == (1, False)


@pytest.mark.parametrize(
    ("options", "failure"),
    [
        ("--policy sliding-window --room 500 --min-user-words 1", "42.3% of the user's words"),
        ("--max-cost 0.01", "the limit is $0.01"),
        ("--policy keep-all --budget 2000 --max-overflows 5", "6 turns do not fit"),
        ("--policy keep-all --budget 2400 --tool-tokens 200", "3 turns do not fit"),
        ("--policy sliding-window --room 500 --min-needs-met 0.5", "0% of exact values are kept"),
        ("--policy sliding-window --room 500 --must-keep REF-7011", "at turn 4 of order-1"),
    ],
)
def test_a_broken_limit_exits_with_1(options, failure):
    done = run(f"check logs {options}")
    assert done.exit_code == 1
    assert failure in done.stdout
    assert done.stdout.splitlines()[-1].startswith("Failed: 3 sessions")


@pytest.mark.parametrize(
    "line",
    [
        "check logs --policy keep-all --budget 2000 --max-overflows 6",
        "check unpriced.jsonl --max-cost 1 --model gpt-4o",
    ],
)
def test_a_limit_that_holds_exits_with_0(line):
    assert run(line).exit_code == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tune", "no sessions"),
        ("check", "no sessions"),
        ("tune logs empty.jsonl", "empty"),
        ("check logs missing.jsonl", "no such file"),
        ("check logs --policy missing", "missing"),
        ("check logs --must-keep REF-1", "check its spelling"),
        ("check unpriced.jsonl --max-cost 1", "needs a price"),
        ("check logs --group 2", "There is no group 2"),
        ("check logs --min-needs-met nan", "not a number"),
        ("tune logs --export all.xlsx", ".csv or .parquet"),
        (f"tune logs {SMALL} -o missing/best.toml", "Cannot write"),
    ],
)
def test_bad_input_exits_with_2(line, cause):
    done = run(line)
    assert done.exit_code == 2
    assert cause in done.stderr
