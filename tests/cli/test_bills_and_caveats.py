"""Every command carries a log's caveats, and counts each call once."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from ctxreplay.cli import main
from tests.support.claude_code import ClaudeLog
from tests.support.partial import NOTE, partial_log
from tests.support.sessions import as_lines


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, words, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    "words",
    [["replay"], ["prompt"], ["findings"], ["trace", "Hi"], ["report"], ["check"], ["tune"]],
    ids=lambda words: words[0],
)
def test_a_cut_log_is_called_so_in_text_and_in_json(command, words):
    Path("cut.jsonl").write_text(partial_log())
    words = [words[0], "cut.jsonl", *words[1:]]
    said = command(*words)
    assert "the log holds only part of 1 of the 2 prompts" in said
    assert "Nothing wrong" not in said
    assert "The real bill" not in said
    assert "only part" in json.loads(command(*words, "--json"))["caveats"][0]


def test_the_report_and_the_findings_have_the_notes_and_call_the_bill_partial(command):
    Path("cut.jsonl").write_text(partial_log())
    command("report", "cut.jsonl")
    for said in (Path("report.html").read_text(), command("findings", "cut.jsonl")):
        assert NOTE in said
        assert "No findings in what could be read" in said
        assert "Part of the bill" in said
        assert "the 1 of 2 calls with no recorded usage" in said


def write_family():
    def log(name, tokens, **common):
        written = ClaudeLog(**common)
        (
            written.user(f"Work, {name}."),
            written.reply("Done.", id=name, usage={"input_tokens": tokens}),
        )
        Path("logs", f"{name}.jsonl").write_bytes(as_lines(*written.rows))

    Path("logs").mkdir()
    log("main", 1000), log("agent-a", 20_000, isSidechain=True, agentId="a")
    log("other", 300_000, sessionId="t1")


def test_a_parents_bill_includes_its_sub_agents_in_a_folder_and_in_the_store(command):
    def billed(*words):
        return json.loads(command("findings", *words, "--json"))["bill"]["prompt_tokens"]

    write_family()
    assert (billed("logs/main.jsonl"), billed("logs")) == (1000, 21_000)
    command("import", "logs")
    assert (billed("s1"), billed("s1.a")) == (21_000, 20_000)
    assert "with 1 session that it started" in command("findings", "s1")


def test_the_turns_that_a_fork_copied_count_once(command):
    def lines(id, turns, **head):
        yield {"type": "session", "format": "ctxreplay", "id": id, "model": "gpt-4o", **head}
        for n in range(turns):
            yield from (
                {"type": "block", "kind": kind, "text": f"{n}"} for kind in ("user", "assistant")
            )
        for n in range(turns):
            yield {
                "type": "turn",
                "prompt": [[0, 2 * n + 1]],
                "id": f"r{n}",
                "usage": {"prompt_tokens": 100},
            }

    def shown(*words):
        return json.loads(command(*words, "--json"))

    Path("both.jsonl").write_bytes(as_lines(*lines("fork", 3, parent="first"), *lines("first", 2)))
    Path("fork.jsonl").write_bytes(as_lines(*lines("fork", 3, parent="first")))
    assert shown("findings", "both.jsonl")["bill"]["prompt_tokens"] == 300
    assert shown("findings", "both.jsonl", "--session", "fork")["bill"]["prompt_tokens"] == 100
    whole, fork = (shown("check", name)["input_cost"] for name in ("both.jsonl", "fork.jsonl"))
    assert whole == pytest.approx(fork, rel=0.1)
