"""The file itself: its version, its permissions and its lock."""

import os
import stat
import subprocess
import sys
import threading
from contextlib import contextmanager

import duckdb
import pytest

from ctxreplay import InputError
from ctxreplay.store import Store, database
from tests.support.sessions import chat, exchanges

HOLDER = """
import duckdb, sys
connection = duckdb.connect(sys.argv[1])
connection.execute("BEGIN; DELETE FROM sessions")
print("holding", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def session():
    return chat(*exchanges(1), id="s")


@pytest.fixture
def store(session):
    store = Store()
    store.add([session])
    return store


@contextmanager
def held_by_another_process(path):
    """The process is in the middle of a write, and never commits it."""
    command = [sys.executable, "-c", HOLDER, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"holding"
        yield process


def assert_refused_untouched(path, session, cause):
    before = path.read_bytes(), sorted(path.parent.iterdir())
    for attempt in (Store(path).listings, lambda: Store(path).add([session])):
        with pytest.raises(InputError, match=cause):
            attempt()
    assert (path.read_bytes(), sorted(path.parent.iterdir())) == before


def test_a_newer_store_is_refused_untouched(store, store_path, session):
    with store.database.writing() as connection:
        connection.execute("INSERT INTO migrations VALUES (999, 'from the future')")
    assert_refused_untouched(store_path, session, "written by a newer ctxreplay")


def test_an_older_store_is_migrated_when_it_is_read(store, session, monkeypatch):
    later = (*database.MIGRATIONS, ("extras", "CREATE TABLE extras AS SELECT id FROM sessions"))
    monkeypatch.setattr(database, "MIGRATIONS", later)
    assert store.load("s") == session
    assert store.database.rows("FROM extras") == [("s",)]


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path, session):
    (path := tmp_path / "orders.csv").write_text("id,total\n1,20\n")
    assert_refused_untouched(path, session, "is not a ctxreplay store")


@pytest.mark.parametrize(
    "table",
    [
        "orders (id INT)",
        "migrations (version INT, name TEXT)",
        "migrations AS SELECT 1 AS version, 'orders' AS name",
    ],
)
def test_another_programs_database_is_refused_untouched(tmp_path, session, table):
    with duckdb.connect(path := tmp_path / "theirs.duckdb") as connection:
        connection.execute(f"CREATE TABLE {table}")
    assert_refused_untouched(path, session, "is not a ctxreplay store")


def test_a_store_that_was_cut_short_is_refused_untouched(store, store_path, session):
    store_path.write_bytes(store_path.read_bytes()[:5000])
    assert_refused_untouched(store_path, session, "Cannot use the store")


def test_a_folder_is_no_store(tmp_path, session):
    with pytest.raises(InputError, match="Cannot use the store"):
        Store(tmp_path).add([session])


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX's")
@pytest.mark.parametrize("empty_file_exists", [False, True])
def test_only_its_owner_can_read_it(tmp_path, session, empty_file_exists):
    path = tmp_path / "mine.duckdb"
    previous = os.umask(0)
    try:
        if empty_file_exists:
            path.touch()
        Store(path).add([session])
    finally:
        left_as = os.umask(previous)
    assert (stat.S_IMODE(path.stat().st_mode), left_as) == (0o600, 0)


def test_it_waits_for_another_process_and_survives_its_death(store, store_path):
    with held_by_another_process(store_path) as process:
        threading.Timer(0.3, process.kill).start()
        store.add([chat(*exchanges(1), id="later")])
        assert process.wait() != 0
    assert [listing.id for listing in store.listings()] == ["later", "s"]


def test_a_lock_that_is_never_released_ends_in_a_message(store, store_path, monkeypatch):
    monkeypatch.setattr(database, "_LOCK_WAIT_SECONDS", 0.1)
    with held_by_another_process(store_path), pytest.raises(InputError, match=r"store .* lock"):
        store.listings()


def test_a_write_may_outgrow_memory_and_leaves_no_temporary_file(store, store_path):
    folder = store_path.with_name(f"{store_path.name}.tmp")
    for _ in range(2):
        with store.database.writing() as connection:
            connection.execute("SET memory_limit = '40MB'; SET threads = 1")
            connection.execute(
                """INSERT INTO texts SELECT md5(i::VARCHAR)::BLOB, repeat(md5(i::VARCHAR), 30)
                   FROM range(100_000) t(i)"""
            )
            assert list(folder.iterdir())
            assert stat.S_IMODE(folder.stat().st_mode) == 0o700
            connection.execute("RESET memory_limit; RESET threads")
        assert not folder.exists()
    assert store.database.rows("SELECT count(*) > 200_000 FROM texts") == [(True,)]


def test_a_read_is_not_left_with_the_folder_of_a_write(store):
    """Nothing would make it private, or remove it."""
    assert database._idle
    assert store.database.rows("SELECT current_setting('temp_directory')") == [("",)]
