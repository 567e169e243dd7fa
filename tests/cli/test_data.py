import json

import pytest

from ctxreplay import read
from ctxreplay.store import Store
from tests.cli.test_commands import ctxreplay
from tests.support.private import kinds
from tests.support.sessions import as_lines, reply, user


@pytest.fixture
def log(tmp_path):
    messages = [user("Dana here, dana@example.com"), reply("Hello")]
    rows = ({"id": id, "user_id": "dana", "messages": messages} for id in ("one", "two"))
    (path := tmp_path / "log.jsonl").write_bytes(as_lines(*rows))
    return path


def test_export_then_delete(log, tmp_path, store_path):
    ctxreplay("import", log)
    ctxreplay("export", "--user", "dana", "-o", case := tmp_path / "case.jsonl")
    assert sorted(read(case), key=lambda one: one.id) == read(log)
    assert "Dana here, EMAIL" in kinds(ctxreplay("export", "one", "--mask").stdout)
    assert "the store itself" in ctxreplay("export", "one", "-o", store_path).stderr
    assert "Cannot write" in ctxreplay("export", "one", "-o", tmp_path).stderr
    assert json.loads(ctxreplay("delete", "one", "--json").stdout) == {"deleted": ["one"]}
    assert [one.id for one in Store().listings()] == ["two"]
    assert {entry.via for entry in Store().audit.entries()} == {"command line"}


def test_import_masks_when_asked(log):
    told = ctxreplay("import", log, "--mask-pattern", "Dana").stdout
    assert "Masked 1 e-mail address and 1 match of your patterns." in told
    assert kinds(Store().load("one").first_request) == "MASKED here, EMAIL"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["delete"], "Name either"),
        (["delete", "--expired"], "no retention period"),
        (["delete", "one", "--expired"], "takes no session"),
        (["export", "--user", "nobody"], "No stored session belongs"),
        (["import", "log.jsonl", "--mask-pattern", "("], "no regular expression"),
    ],
)
def test_bad_input_names_the_cause(arguments, cause):
    done = ctxreplay(*arguments)
    assert (done.exit_code, cause in done.stderr) == (2, True)


def test_deleting_a_customer_shows_what_it_found_and_says_what_is_left(log, tmp_path):
    (other := tmp_path / "note.txt").write_text("Customer: I am dana's aunt.\nAgent: Hello.")
    ctxreplay("import", log, other)
    shown = ctxreplay("delete", "--user", "dana", "--dry-run").stdout
    assert "This deletes 2 sessions" in shown
    assert "mentions them, and has no end user" in shown
    assert len(Store().listings()) == 3
    assert "Still stored: chat-" in ctxreplay("delete", "--user", "dana").stdout
    assert "Still stored: chat-" in ctxreplay("delete", "--user", "dana").stderr
    assert ctxreplay("delete", "--user", "dana", "--related").stdout.startswith("Deleted 1 session")
    assert Store().listings() == []


def test_serve_masks_its_own_patterns_and_the_environments(log, monkeypatch):
    for name, value in (
        ("MASK_PATTERNS", "Dana"),
        ("HOSTS", ""),
        ("DB", str(Store().database.path)),
    ):
        monkeypatch.setenv(f"CTXREPLAY_{name}", value)
    monkeypatch.setenv("CTXREPLAY_FIRST_SESSION", "")
    monkeypatch.setattr("sys.argv", [])
    monkeypatch.setattr("runpy.run_module", lambda *_, **__: None)
    ctxreplay("serve", log, "--no-browser", "--mask-pattern", "Hello")
    assert [block.text[:7] for block in Store().load("one").blocks] == ["[MASKED"] * 2
