"""Scripts written against the commands of release 0.1.0. They must keep working.

`json-keys.json` holds the keys that this release printed for each command line.
"""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from ctxreplay.cli import main
from tests.support.shared import ROOT

KEYS = json.loads(Path(__file__).with_name("json-keys.json").read_text())
_RUN = "--session --policy --budget --room --yes --db --turn --json"
_MASK = "--mask --mask-pattern"
FLAGS = {
    "serve": f"--host --allow-host --port --no-browser {_MASK} --db",
    "import": "--watch --customer --agent --private --not-speaker --column --dates --encoding "
    f"--model --window --system --system-file --tools --tool-tokens {_MASK} --db --json",
    "sessions": "--search --db --json",
    **dict.fromkeys(("replay", "prompt", "trace", "findings"), _RUN),
    "report": f"{_RUN} --fact -o --out --output {_MASK}",
    "tune": "--tag --min-needs-met --window --budget --must-keep --room --design --policy --model "
    "--tool-tokens --monthly --workers --scheduler -o --out --export --db --json",
    "check": "--tag --policy --budget --room --max-cost --max-overflows --min-needs-met "
    "--must-keep --model --tool-tokens --db --json",
    "export": f"--user -o --output {_MASK} --db",
    "delete": "--user --expired --yes --db --json",
}
DESIGNS = """window batched-window favour-history favour-results priority lru clear-results
    window-ledger clear-ledger summary"""
COLUMNS = """session policy room dollars weighted_tokens prompt_tokens cached_tokens needs needs_met
    needs_verbatim must_keep_lost overflows over_window peak_tokens fixed_tokens is_estimated
    lacks_tools"""


def run(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


def keys_in(value, path=""):
    """Such as `turns[].edits[].state`."""
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item, f"{path}[]")} | {path}
    inner = value.items() if isinstance(value, dict) else ()
    return {key for name, item in inner for key in keys_in(item, f"{path}.{name}")} | {path}


def write_billed_log():
    request = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}]}
    response = {"role": "assistant", "content": "Hello", "usage": {"prompt_tokens": 8}}
    Path("billed.jsonl").write_text(json.dumps({"request": request, "response": response}))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "sample_sessions", "logs", ignore=shutil.ignore_patterns("*.md"))
    Path("chat.csv").write_text("Wer,Was,customer id\nJo,Hi,c1\nSam,Yes,c1\nKim,psst,c1")
    Path("tools.json").write_text('[{"name": "track"}]')
    Path("system.txt").write_text("Be brief")
    write_billed_log()
    run("import chat.csv --column speaker=Wer --column text=Was")


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_has_its_flags(command):
    offered = re.findall(r"--?[\w-]+", run(f"{command} --help"))
    assert set(FLAGS[command].split()) <= set(offered)


@pytest.mark.parametrize("line", KEYS)
def test_a_command_prints_its_keys(line, folder):
    printed = keys_in(json.loads(run(line)))
    if line.startswith("tune"):  # its choice hurts no session, so `hurt` is empty until loss is let
        lossy = keys_in(json.loads(run(f"{line} --allow-loss --min-needs-met 0")))
        printed |= {key for key in lossy if key.startswith(".hurt[].")}
    assert set(KEYS[line].split()) - printed == set()


def test_the_files_that_commands_write(folder):
    designs = " ".join(f"--design {name}" for name in DESIGNS.split())
    run(f"tune sample-support --room 2000 {designs} -o p.toml --export a.csv --export a.parquet")
    with Path("a.csv").open(encoding="utf-8-sig") as file:
        assert set(COLUMNS.split()) <= set(next(csv.reader(file)))
    assert Path("a.parquet").read_bytes().startswith(b"PAR1")
    run("check sample-support --policy p.toml")
    run("export --user c1 -o case.jsonl --mask --mask-pattern Hi")
    assert '"text": "[MASKED_' in Path("case.jsonl").read_text()
    assert "1 session added" in run("import case.jsonl --db other.duckdb")


def test_the_exit_statuses():
    run("--version")
    run("check sample-support --max-cost 0", status=1)
    run("replay no-such-session", status=2)
    run("delete --expired", status=2)
