"""Encryption at rest. Without httpfs, this writes with the cipher that the product refuses."""

import json
import lzma
import os
import subprocess
import sys

import duckdb
import pytest

from ctxreplay import InputError, privacy
from ctxreplay.store import Store, encryption
from tests.cli.test_commands import ctxreplay
from tests.store.release import FOLDER
from tests.store.test_durability import disk_full_at, held, talk
from tests.store.test_released import RELEASES
from tests.support.private import files_with, findable, insecure_cipher
from tests.support.shared import ROOT

KEY, OTHER = "a key for these tests' own data", "another key for these tests"


@pytest.fixture
def cipher(monkeypatch):
    monkeypatch.setattr(encryption, "load_cipher", insecure_cipher)


@pytest.fixture
def encrypted(cipher, monkeypatch):
    monkeypatch.setenv("CTXREPLAY_KEY", KEY)
    Store().add([talk("a"), talk("b")])
    return Store()


def everything(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_text_is_in_a_plain_store_and_then_in_no_file(cipher, store_path, monkeypatch):
    Store().add([talk("a"), talk("b")])
    secret = Store().settings.secret()
    assert files_with(findable("a0"), store_path) == [store_path.name]
    monkeypatch.setenv("CTXREPLAY_KEY", KEY)
    assert "run: ctxreplay encrypt" in ctxreplay("sessions").stderr
    assert ctxreplay("encrypt").stdout.startswith("Encrypted")
    assert "already has this key" in ctxreplay("encrypt").stdout
    assert files_with(findable("a0"), store_path) == []
    assert (held(Store()), Store().settings.secret()) == ([talk("a"), talk("b")], secret)
    assert KEY.encode() not in b"".join(everything(store_path.parent).values())


def test_the_log_and_the_copy_of_a_deletion_are_encrypted(encrypted, store_path):
    session = talk("c")
    with disk_full_at(100_000):
        encrypted.add([session])
    assert store_path.with_suffix(".duckdb.wal").stat().st_size > 5000
    assert (files_with(findable("c0"), store_path), encrypted.load("c")) == ([], session)
    privacy.delete(encrypted, privacy.find_case(encrypted, "a"))
    assert (files_with(findable("b0"), store_path), held(encrypted)) == ([], [talk("b"), session])


@pytest.mark.parametrize("key", [None, KEY])
def test_what_outgrows_memory_is_encrypted_too(key, cipher, store_path, monkeypatch):
    if key:
        monkeypatch.setenv("CTXREPLAY_KEY", key)

    def spill(connection):
        connection.execute("SET memory_limit = '40MB'; SET threads = 1")
        query = "CREATE TEMP TABLE large AS SELECT ? || range FROM range(20000)"
        connection.execute(query, [findable(1)])
        assert list(store_path.parent.glob("*.tmp/*"))
        assert bool(files_with(findable(1), store_path)) == (not key)

    Store().database.rewrite(spill)


@pytest.mark.parametrize(
    ("key", "cause"),
    [(OTHER, "does not open the store"), (None, "is encrypted. Give its key"), ("", "16 or more")],
)
def test_a_wrong_or_missing_key_changes_nothing(encrypted, store_path, monkeypatch, key, cause):
    before = everything(store_path.parent)
    monkeypatch.delenv("CTXREPLAY_KEY") if key is None else monkeypatch.setenv("CTXREPLAY_KEY", key)
    for attempt in (Store().listings, lambda: Store().add([talk("c")])):
        with pytest.raises(InputError, match=cause):
            attempt()
    assert [ctxreplay(*words).exit_code for words in (["encrypt"], ["delete", "a"])] == [2, 2]
    assert everything(store_path.parent) == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_key_is_changed_to_one_in_a_file(encrypted, tmp_path, monkeypatch, encoding):
    (file := tmp_path / "key").write_bytes(f"{OTHER}\r\n".encode(encoding))
    monkeypatch.delenv("CTXREPLAY_KEY")
    monkeypatch.setenv("CTXREPLAY_KEY_FILE", str(file))
    assert "Give its key in CTXREPLAY_OLD_KEY" in ctxreplay("encrypt").stderr
    monkeypatch.setenv("CTXREPLAY_OLD_KEY", KEY)
    assert ctxreplay("encrypt").exit_code == 0
    monkeypatch.delenv("CTXREPLAY_KEY_FILE")
    monkeypatch.setenv("CTXREPLAY_KEY", OTHER)
    assert held(Store()) == [talk("a"), talk("b")]
    monkeypatch.setenv("CTXREPLAY_KEY", KEY)
    assert "does not open" in ctxreplay("sessions").stderr


def test_without_httpfs_it_refuses_and_says_how_to_get_it(store_path, tmp_path, monkeypatch):
    Store().add([talk("a")])
    before = everything(store_path.parent)
    connect, empty = duckdb.connect, {"extension_directory": str(tmp_path / "none")}
    monkeypatch.setattr(duckdb, "connect", lambda *at, config: connect(*at, config=config | empty))
    monkeypatch.setenv("CTXREPLAY_KEY", KEY)
    assert "install_extension('httpfs')" in ctxreplay("encrypt").stderr
    assert everything(store_path.parent) == before
    with pytest.raises(InputError, match="httpfs"):
        Store(new := tmp_path / "new.duckdb").add([talk("a")])
    assert not new.exists()


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_store_can_be_encrypted(release, cipher, tmp_path, monkeypatch):
    data = lzma.decompress((FOLDER / f"{release}.duckdb.xz").read_bytes())
    for name in ("plain", "encrypted"):
        (tmp_path / f"{name}.duckdb").write_bytes(data)
    expected = held(Store(tmp_path / "plain.duckdb"))
    monkeypatch.setenv("CTXREPLAY_KEY", KEY)
    assert (store := Store(tmp_path / "encrypted.duckdb")).database.encrypt()
    assert (held(store), store.marks.of("every/field")) == (expected, ("A-1187",))


@pytest.mark.parametrize("old", [{}, {"CTXREPLAY_OLD_KEY": OTHER}])
def test_a_kill_leaves_one_whole_store(tmp_path, old):
    command = [sys.executable, "-m", "tests.store.crashing", tmp_path, "12", "encrypting"]
    given = os.environ | old | {"CTXREPLAY_KEY": KEY}
    ran = subprocess.run(command, cwd=ROOT, env=given, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)["killed"] == 12
