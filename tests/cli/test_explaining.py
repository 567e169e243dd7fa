import json

import pytest
from click.testing import CliRunner

from ctxreplay.cli import main
from ctxreplay.policies.files import policy_from
from tests.support.explaining import buried
from tests.support.sessions import as_lines

TIGHT = ("--policy", "sliding-window", "--room", "300")


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.json").write_bytes(as_lines({"model": "gpt-4o", "messages": buried()}))
    return lambda name, *rest: CliRunner().invoke(
        main, [name, "log.json", *rest], catch_exceptions=False
    )


def test_trace(command):
    assert "We cannot tell" in command("trace", "A-1187").stdout
    assert "Closest: message 3: My order" in command("trace", "A-1178").stdout
    said = command("trace", "A-1187", *TIGHT).stdout
    assert "message 3 would have left the prompt" in said
    assert "Fix: Pin messages that contain" in said


def test_trace_as_json(command):
    found = json.loads(command("trace", "A-1187", *TIGHT, "--json").stdout)
    assert (found["verdict"], found["turn"], found["origin"]) == ("evicted", 9, "simulated")
    assert found["events"][0]["turn"] == found["left_at"]
    assert policy_from(found["fixes"][0]["policy"]).pins[0].contains == "order number"


def test_findings(command):
    assert command("findings").stdout.startswith("Nothing wrong or wasteful")
    assert command("findings", *TIGHT).stdout.startswith("unmet-need: The prompt lost 5 things")
    found = json.loads(command("findings", *TIGHT, "--json").stdout)
    assert [(one["severity"], one["turns"][-1]) for one in found["findings"]] == [("fault", 9)]
    assert (found["totals"]["needs_by_kind"]["value"], found["bill"]) == ([0, 1], None)
    assert json.loads(command("findings", *TIGHT, "--turn", "2", "--json").stdout)["findings"] == []


def test_report(command, tmp_path):
    assert command("report").stdout == "Wrote report.html.\n"
    done = command("report", *TIGHT, "--fact", "A-1187", "-o", "why.html", "--json")
    assert (
        "would have left the prompt" in (tmp_path / json.loads(done.stdout)["report"]).read_text()
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("trace", "?!"), "a few words"),
        (("trace", "A-1187", "--turn", "0"), "no turn 0"),
        (("findings", "--turn", "10"), "no turn 10"),
        (("findings", "--policy", "nonsense"), "nor a preset"),
        (("report", "--turn", "10"), "no turn 10"),
        (("report", "--fact", ""), "a few words"),
        (("report", "-o", "."), "Cannot write"),
    ],
)
def test_bad_input(arguments, cause, command, tmp_path):
    done = command(*arguments)
    assert (done.exit_code, done.stdout, cause in done.stderr) == (2, "", True)
    assert not (tmp_path / "report.html").exists()
