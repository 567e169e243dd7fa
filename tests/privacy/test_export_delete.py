"""Exporting and deleting a session or an end user."""

import json
from dataclasses import replace

import pytest

from ctxreplay import InputError, read
from ctxreplay.privacy import Masker, delete, expire, export, find_case, set_retention
from ctxreplay.readers import read_bytes
from ctxreplay.store import Imported, Store
from tests.support.complete import COMPLETE
from tests.support.private import files_with, findable
from tests.support.sessions import chat, reply, system, user
from tests.support.shared import SAMPLES


@pytest.fixture
def store():
    return Store(via="test")


def talk(id, words="Hello", **fields):
    return replace(chat(system("Shared rules"), user(words), reply("Noted"), id=id), **fields)


def ids(store):
    return sorted(one.id for one in store.listings())


def exported(store, masker=None, **whose):
    return read_bytes("".join(export(store, find_case(store, **whose), masker)).encode(), "x.jsonl")


def test_an_export_comes_back_unchanged_here_and_elsewhere(store, tmp_path):
    sessions = [COMPLETE, *(replace(read(path)[0], user_id="ana") for path in SAMPLES)]
    store.add([talk(COMPLETE.id, user_id="ben")])
    stored = [one.id for one in store.add(sessions)]
    sessions[0] = replace(COMPLETE, id=f"{COMPLETE.id}~2")
    copies = exported(store, user="ana")
    assert sorted(copies, key=lambda one: stored.index(one.id)) == sessions
    assert store.add(copies) == [Imported(one.id, "unchanged") for one in copies]


def test_erasure_first_finds_the_text_and_then_does_not(store, store_path):
    said, draft, child, summary, mark, note, kept = map(findable, range(7))
    store.add([chat(user("Hi"), reply(draft), id="old"), talk("other", kept)])
    store.add([talk("s", said), talk("s.1", parent="s"), talk("s.1.1", child, parent="s.1")])
    store.results.keep("s", {b"key": summary.encode()})
    store.results.keep("other", {b"key": b"stays"})
    store.marks.set("s.1", [mark], True)
    with store.database.writing() as connection:
        connection.execute("CREATE TABLE added_later AS SELECT 's' AS session, ? AS note", [note])
        connection.execute("DELETE FROM blocks WHERE session = 'old'")  # as replacing it does
    gone = (said, draft, child, summary, mark, note)
    assert all(files_with(text, store_path) == [store_path.name] for text in gone)

    delete(store, find_case(store, "s"))

    assert not any(files_with(text, store_path) for text in gone)
    assert files_with(kept, store_path) == [store_path.name]
    assert (ids(store), store.load("other")) == (["old", "other"], talk("other", kept))
    assert store.results.of("other") == {b"key": b"stays"}
    counts = "SELECT (SELECT count(*) FROM texts), count(*) FROM token_counts"
    assert store.database.rows(counts) == [(3, 3)]
    assert {path.stat().st_mode & 0o777 for path in store_path.parent.iterdir()} == {0o600}


def test_an_end_user_goes_with_their_sub_agents_and_nobody_elses(store):
    store.add([talk("s", "Ben's", user_id="ben"), talk("s.1", "Ben's", parent="s")])
    store.add([talk("s.1", "Ana's", parent="s"), talk("s", "Ana's", user_id="ana")])
    store.add([talk("t", user_id="ana"), talk("fork", parent="t", user_id="cy")])
    assert set(find_case(store, user="ana").ids) == {"s~2", "s.1~2", "t"}
    delete(store, find_case(store, user="ana"))
    assert ids(store) == ["fork", "s", "s.1"]


def test_an_end_users_spans_that_are_in_no_session_go_too(store):
    store.add([talk("s", user_id="ana")])
    with store.database.writing() as connection:
        connection.execute(
            """INSERT INTO spans (trace_id, hash, span, received, conversation, user_id)
               SELECT who, 'h', '{}', '2026-01-01', who, who FROM unnest(['ana', 'ben']) t(who)"""
        )
    delete(store, find_case(store, user="ana"))
    assert store.database.rows("SELECT user_id FROM spans") == [("ben",)]


def test_a_masked_end_user_is_found_by_the_original_id(store):
    sessions = [talk(name, user_id=f"{name}@example.com") for name in ("ana", "diana")]
    store.add([Masker(store).session(one) for one in sessions])
    assert find_case(store, user="Ana@example.com").ids == ("ana",)
    assert find_case(store, user="diana@example.com").ids == ("diana",)


def test_an_export_can_be_masked_and_leaves_the_store_as_it_is(store):
    store.add([session := talk("s", "I am ana@example.com")])
    (copy,) = exported(store, Masker(store), session="s")
    assert copy.blocks[1].text.startswith("I am [EMAIL_")
    assert store.load("s") == session


def test_summaries_of_a_log_that_was_never_imported_can_be_deleted(store):
    store.results.keep("only-replayed", {b"key": b"summary"})
    delete(store, find_case(store, "only-replayed"))
    assert store.results.of("only-replayed") == {}


@pytest.mark.parametrize(
    ("whose", "cause"),
    [({}, "either"), ({"session": "s"}, "has the id 's'"), ({"user": "ana"}, "end user 'ana'")],
)
def test_what_is_not_there_is_refused(store, store_path, whose, cause):
    with pytest.raises(InputError, match=cause):
        find_case(store, **whose)
    assert not store_path.parent.exists()


def test_retention_deletes_what_was_imported_too_long_ago(store):
    store.add([talk("old"), talk("recent")])
    with store.database.writing() as connection:
        connection.execute(
            "UPDATE sessions SET imported = imported - to_days(if(id = 'old', 31, 29))"
        )
    assert expire(store).ids == ()
    set_retention(store, 30)
    assert (expire(store).ids, ids(store)) == (("old",), ["recent"])
    with pytest.raises(InputError, match="1 to 36,500 days"):
        set_retention(store, 0)


def test_the_audit_log_tells_what_was_done_and_holds_no_text(store):
    facts = {"title": "secret", "user_id": "secret", "source": "secret.json"}
    store.add([talk("s", "secret", **facts), talk("secret@example.com")])
    stamp = store.database.stamp
    with store.audit.path.open("a") as file:
        file.write('{"time": "cut sh')
    store.audit.record("view", ["s"])
    exported(store, user="secret")
    assert store.database.stamp == stamp
    delete(store, find_case(store, "s"))
    assert [entry[1:5] for entry in reversed(store.audit.entries())] == [
        ("import", "s", "test", "added"),
        ("import", "(withheld)", "test", "added"),
        ("view", "s", "test", ""),
        ("export", "s", "test", "by end user"),
        ("delete", "s", "test", "by session"),
    ]
    assert "secret" not in store.audit.path.read_text()
    assert json.loads(store.audit.path.read_text().splitlines()[-1])["time"].endswith("+00:00")
