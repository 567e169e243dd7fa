"""A kill, a full disk, damage, and other processes at work."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from ctxreplay import InputError
from ctxreplay.privacy import Case, delete
from ctxreplay.store import Store
from tests.support.private import files_with, findable
from tests.support.sessions import chat, reply, user
from tests.support.shared import ROOT

resource = pytest.importorskip("resource", reason="these need POSIX's signals and limits")

IMPORTER = """
from ctxreplay.store import Store
from tests.support.sessions import chat, reply, user
for n in range(4):
    Store().add([chat(user(f"Hello {n}"), reply("Hi"), id=f"new{n}")])
    print(flush=True)
"""


def talk(id, length=1):
    return chat(*(user(findable(f"{id}{n}")) for n in range(length)), reply("Noted"), id=id)


@pytest.fixture
def store():
    Store().add([talk("a"), talk("b")])
    return Store()


def held(store):
    return list(store.stream(sorted(one.id for one in store.listings())))


@contextmanager
def disk_full_at(size):
    """Python ignores the signal that comes with this limit, so a write just fails."""
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


def test_fifty_kills_leave_whole_sessions_and_no_deleted_text(tmp_path):
    command = [sys.executable, "-m", "tests.store.crashing", tmp_path, "50"]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)["killed"] == 50


def test_fifty_kills_during_batched_writes_lose_nothing_that_was_acknowledged(tmp_path):
    command = [sys.executable, "-m", "tests.store.batching", tmp_path, "50"]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)["acknowledged"] > 50


@pytest.mark.parametrize("size", [0, 100_000])
def test_a_full_disk_gets_a_message_and_changes_nothing(store, store_path, size):
    large = talk("c", 100)
    for attempt in (lambda: store.add([large]), lambda: delete(store, Case("session", ("a",)))):
        with (
            pytest.raises(InputError, match=r"disk is full\. Nothing was changed"),
            disk_full_at(size),
        ):
            attempt()
        assert held(store) == [talk("a"), talk("b")]
    assert not list(store_path.parent.glob("*.new*"))
    assert [entry.action for entry in store.audit.entries()] == ["import", "import"]


def test_a_disk_with_no_room_for_a_new_store_is_left_without_one(store_path):
    session = talk("a")
    with pytest.raises(InputError, match="disk is full"), disk_full_at(20_000):
        Store().add([session])
    assert [path.suffix for path in store_path.parent.iterdir()] == [".lock"]


def test_an_import_that_only_reached_the_log_is_whole_and_can_be_erased(store, store_path):
    session, stamp = talk("c"), store.database.stamp
    with disk_full_at(100_000):
        store.add([session])
    assert files_with(findable("c0"), store_path) == [f"{store_path.name}.wal"]
    assert (store.load("c"), store.database.stamp != stamp) == (session, True)
    delete(store, Case("session", ("c",)))
    assert (held(store), files_with(findable("c0"), store_path)) == ([talk("a"), talk("b")], [])


@pytest.mark.parametrize("place", ["header", "text", "everything after the headers"])
def test_a_damaged_store_gets_a_message_and_is_not_changed(store, store_path, place):
    data = bytearray(store_path.read_bytes())
    at = {"header": 100, "text": data.index(findable("a0")[:40].encode())}.get(place)
    for one in [at] if at else range(20_000, len(data), 100_000):
        data[one] ^= 0xFF
    store_path.write_bytes(data)
    for attempt in (lambda: store.load("a"), lambda: delete(store, Case("session", ("b",)))):
        with pytest.raises(InputError, match=r"is damaged\. It was not changed"):
            attempt()
    assert store_path.read_bytes() == data


def test_deleting_loses_nothing_that_another_process_imports(store):
    with subprocess.Popen(
        [sys.executable, "-c", IMPORTER], cwd=ROOT, stdout=subprocess.PIPE
    ) as other:
        for _ in other.stdout:
            delete(store, Case("session", ("a",)))
    assert other.returncode == 0
    assert [one.id for one in held(store)] == ["b", *(f"new{n}" for n in range(4))]


def test_a_store_behind_a_link_is_erased_where_it_lies(store, store_path, tmp_path):
    (link := tmp_path / "link.duckdb").symlink_to(store_path)
    delete(Store(link), Case("session", ("a",)))
    assert (link.is_symlink(), files_with(findable("a0"), store_path)) == (True, [])


def test_a_copy_under_any_name_is_a_backup(store, store_path, tmp_path):
    copy = Store(shutil.copy(store_path, tmp_path / 'it\'s a "draft".db'))
    delete(copy, Case("session", ("a",)))
    assert held(copy) == [talk("b")]
