from dataclasses import replace

import pytest

from ctxreplay import InputError, read
from ctxreplay.store import Imported, Store, rows
from ctxreplay.tokens.sizes import measure
from tests.support.claude_code import ClaudeLog
from tests.support.complete import COMPLETE
from tests.support.sessions import chat, exchanges, reply, system, user
from tests.support.shared import SAMPLES


@pytest.fixture
def store():
    return Store()


def talk(count, id="s", **fields):
    return chat(*exchanges(count), id=id, **fields)


def ids(store, search=""):
    return [listing.id for listing in store.listings(search)]


def test_sessions_come_back_as_they_went_in(store):
    sessions = [COMPLETE, *(read(path)[0] for path in SAMPLES)]
    assert store.add(sessions) == [Imported(session.id, "added") for session in sessions]
    assert [store.load(session.id) for session in sessions] == sessions


def test_the_same_session_again_changes_nothing_whatever_its_file_is_called(store):
    store.add([talk(2)])
    before = store.database.rows("FROM sessions"), store.database.rows("FROM blocks")
    assert store.add([replace(talk(2), source="copy.json")]) == [Imported("s", "unchanged")]
    assert (store.database.rows("FROM sessions"), store.database.rows("FROM blocks")) == before


def test_a_longer_version_replaces_the_shorter_and_never_the_reverse(store):
    outcomes = [store.add([talk(count)])[0].outcome for count in (2, 4, 3)]
    assert outcomes == ["added", "replaced", "unchanged"]
    assert (ids(store), store.load("s")) == (["s"], talk(4))


def test_a_request_that_has_since_been_answered_is_a_longer_version(store):
    store.add([chat(user("u1"), id="s")])
    assert store.add([chat(user("u1"), reply("a1"), id="s")]) == [Imported("s", "replaced")]


def test_a_namesake_is_kept_beside_it_and_can_grow_too(store):
    other = [user("other"), reply("talk")]
    store.add([talk(2)])
    assert store.add([chat(*other, id="s")]) == [Imported("s~2", "added")]
    assert store.add([chat(*other, *other, id="s")]) == [Imported("s~2", "replaced")]
    assert (store.load("s"), len(store.load("s~2").turns)) == (talk(2), 2)


def test_another_users_session_is_never_a_longer_version(store):
    store.add([talk(1, user_id="ana")])
    assert store.add([talk(2, user_id="ben")]) == [Imported("s~2", "added")]


def test_an_import_that_fails_part_way_leaves_the_store_as_it_was(store, monkeypatch):
    store.add([talk(2)])
    insert = rows.insert

    def failing(connection, table, *arguments, **options):
        if table == "texts":
            raise OSError("No space left on device")
        insert(connection, table, *arguments, **options)

    monkeypatch.setattr(rows, "insert", failing)
    with pytest.raises(InputError, match="the disk is full"):
        store.add([talk(3), talk(1, "new")])
    assert (ids(store), store.load("s")) == (["s"], talk(2))


def test_a_text_is_stored_once(store):
    def opening(id):
        return chat(system("rules"), user("again"), reply("again"), id=id)

    store.add([opening("a"), opening("b")])
    store.add([opening("c")])
    assert store.database.rows("SELECT text FROM texts ORDER BY text") == [("again",), ("rules",)]
    assert store.database.rows("SELECT count(*) FROM token_counts") == [(2,)]


def test_sizes_come_from_the_counts_kept_at_import(store):
    store.add([session := talk(1)])
    assert store.sizes(session).content == measure(session).content == [6, 6]
    with store.database.writing() as connection:
        connection.execute("UPDATE token_counts SET tokens = 99")
    assert store.sizes(session).content == [99, 99]


def test_listings_are_latest_first_and_can_be_searched(store):
    store.add([talk(3, "first", tags=["vip"], context_window=106)])
    store.add([chat(user("Order Ä-1187 is 100% late"), reply("Sorry"), id="second")])
    second, first = store.listings()
    assert (first.turns, first.peak_tokens, first.peak_fill) == (3, 53, 0.5)
    assert second.name == "Order Ä-1187 is 100% late"
    found = [ids(store, text) for text in ("ä-1187", "VIP", "%", "' OR 1=1 --")]
    assert found == [["second"], ["first"], ["second"], []]


def test_looking_creates_no_store(store, store_path):
    assert store.listings() == []
    with pytest.raises(InputError, match="No stored session has the id 's'"):
        store.load("s")
    assert not store_path.parent.exists()


def test_a_log_that_a_later_release_reads_better_replaces_what_is_stored():
    log = ClaudeLog()
    log.user("Find it."), log.call("a"), log.result("a", "Crate 7."), log.reply("Found.")
    mark = {"compactedToolIds": ["a"]}
    (
        log.row("system", subtype="unread", microcompactMetadata=mark),
        log.user("So?"),
        log.reply("Hm."),
    )
    Store().add([log.session()])
    log.rows[4]["subtype"] = "microcompact_boundary"
    assert [(one.id, one.outcome) for one in Store().add([log.session()])] == [("s1", "replaced")]


def test_of_many_chats_that_open_alike_only_the_right_one_is_compared(store, monkeypatch):
    def greeted(n, *more):
        return chat(reply("Hello!"), user(f"Order {n}"), reply("Noted"), *more)

    first = store.add_files([[greeted(n)] for n in range(30)])
    assert len({one.id for (one,) in first}) == 30
    loaded, load = [], rows.load_sessions
    monkeypatch.setattr(rows, "load_sessions", lambda *a: loaded.extend(a[1]) or load(*a))
    longer = greeted(7, user("Thanks"), reply("Bye"))
    files = [[longer], [greeted(7)], [greeted(8)], [greeted(30)], [greeted(30, user("Well?"))]]
    outcomes = [one.outcome for (one,) in store.add_files(files)]
    assert outcomes == ["replaced", "unchanged", "unchanged", "added", "replaced"]
    assert (loaded, len(store.listings())) == ([first[7][0].id], 31)


@pytest.mark.parametrize("change", [{"window": 3}, {"model": "gpt-4o-mini"}, {"id": "other"}])
def test_two_runs_that_say_the_same_are_both_kept(store, change):
    def run(window=99, model="gpt-4o", id=None):
        said = exchanges(4)
        calls = [
            {
                "request": {"model": model, "messages": said[:end][-window:]},
                "response": {"id": id and f"{id}{end}", "choices": [{"message": said[end]}]},
            }
            for end in range(1, len(said), 2)
        ]
        return replace(read(calls)[0], id="task")

    first = run(id="first") if "id" in change else run()
    outcomes = [store.add([one])[0].outcome for one in (first, run(**change), first)]
    assert (outcomes, ids(store)) == (["added", "added", "unchanged"], ["task~2", "task"])
