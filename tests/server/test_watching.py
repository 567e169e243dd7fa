"""`ctxreplay import --watch`."""

import pytest
from click.testing import CliRunner

from ctxreplay import privacy
from ctxreplay.cli import main
from ctxreplay.cli.watch import Watcher
from ctxreplay.readers import read
from ctxreplay.readers.options import ImportOptions
from ctxreplay.store import Store
from tests.support.sessions import as_lines, logged, reply, user
from tests.support.writers import WRITERS
from tests.support.writers.span_envelopes import otlp, span
from tests.support.writers.traces import genai, traced


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def turns():
    return sorted(one.turns for one in Store().listings())


def test_a_log_written_in_pieces_is_one_session_and_ends_as_an_import_would(folder):
    data, log = WRITERS["claude code"].write(), folder / "log.jsonl"
    log.touch()
    watcher, step = Watcher([log], Store(), ImportOptions()), len(data) // 5 + 1
    for start in range(0, len(data), step):
        append(log, data[start : start + step])
        watcher.look()
        assert len(turns()) <= 1
    (whole,) = read(log)
    assert Store().load(whole.id) == whole
    assert {entry.action for entry in Store().audit.entries()} == {"import"}


def test_a_late_span_changes_the_earlier_part_and_the_id(folder):
    first, *later, root = traced(genai)
    root["attributes"]["session.id"] = "named"
    watcher = Watcher([folder], Store(), ImportOptions())
    for batch in (later, [first], [root]):
        append(folder / "spans.jsonl", as_lines(otlp(batch)))
        watcher.look()
    assert [(one.id, one.turns) for one in Store().listings()] == [("named", 3)]


def test_a_rotated_log_loses_nothing_and_other_files_are_passed_over(folder, capsys):
    watcher = Watcher([folder], Store(), ImportOptions())
    (folder / ".hidden.jsonl").write_bytes(as_lines(logged([user("hidden")], "a")))
    (folder / "day").mkdir()
    for words in ("first", "the second"):
        (folder / "day" / "log.jsonl").write_bytes(as_lines(logged([user(words)], "a")))
        append(folder / "picture.png", bytes(range(256)))
        watcher.look()
    found = {(one.first_request, one.source) for one in Store().listings()}
    assert found == {(words, "logs/day/log.jsonl") for words in ("first", "the second")}
    assert capsys.readouterr().err.count("Skipped logs/picture.png") == 1


def test_a_deleted_session_stays_away_while_others_in_its_file_grow(folder):
    watcher = Watcher([folder], Store(), ImportOptions())
    for n, name in enumerate("ab", 1):
        call = genai([user(name)], reply("ok")) | {"session.id": name}
        append(folder / "spans.jsonl", as_lines(otlp([span(n, call, trace=n)])))
        watcher.look()
        if name == "a":
            privacy.delete(Store(), privacy.find_case(Store(), "a"))
    assert [one.id for one in Store().listings()] == ["b"]


def test_a_file_is_tried_again_once_the_store_works(folder, store_path, capsys):
    (folder / "log.jsonl").write_bytes(as_lines(logged([user("q")], "a")))
    store_path.parent.mkdir()
    store_path.write_text("something else")
    watcher = Watcher([folder], Store(), ImportOptions())
    watcher.look()
    assert "not a ctxreplay store" in capsys.readouterr().err
    store_path.unlink()
    watcher.look()
    assert turns() == [1]


def test_the_command_follows_until_it_is_interrupted(folder, monkeypatch):
    asked = [user("I am dana@example.com")]
    calls = [logged(asked, "a"), logged([*asked, reply("a"), user("more")], "b")]

    def write_the_next(_):
        if not calls:
            raise KeyboardInterrupt
        append(folder / "log.jsonl", as_lines(calls.pop(0)))

    monkeypatch.setattr("ctxreplay.cli.watch.sleep", write_the_next)
    result = CliRunner().invoke(main, ["import", "--watch", "--mask", str(folder)])
    assert (result.exit_code, turns()) == (0, [2])
    assert "replaced, 2 turns" in result.stdout
    assert Store().listings("[EMAIL_")
    assert Store().database.rows("FROM texts WHERE contains(text, 'dana')") == []
    missing = CliRunner().invoke(main, ["import", "--watch", str(folder / "none")])
    assert (missing.exit_code, "no such file" in missing.stderr) == (2, True)
