"""A store that any release wrote still opens, with all that it held."""

import lzma

import duckdb
import pytest

from ctxreplay import privacy
from ctxreplay.policies.files import saved_policies
from ctxreplay.readers import read_bytes
from ctxreplay.store import Store
from ctxreplay.store.migrations import MIGRATIONS
from tests.store.release import FOLDER, REVIEW
from tests.support.sessions import chat, reply, user

RELEASES = [path.name.removesuffix(".duckdb.xz") for path in sorted(FOLDER.glob("*.duckdb.xz"))]
COLUMNS = """SELECT table_name, column_name, data_type FROM duckdb_columns()
             WHERE NOT internal ORDER BY table_name, column_index"""


def unpacked(name):
    return lzma.decompress((FOLDER / f"{name}.xz").read_bytes())


def test_the_first_release_and_the_present_schema_are_among_them(tmp_path):
    assert "0.1.0" in RELEASES
    (path := tmp_path / "latest.duckdb").write_bytes(unpacked(f"{RELEASES[-1]}.duckdb"))
    Store().add([chat(user("Hi"), reply("Hello"))])
    with duckdb.connect(path, read_only=True) as unmigrated:
        assert unmigrated.execute(COLUMNS).fetchall() == Store().database.rows(COLUMNS)
    assert Store(path).reviews.of("every/field") == (REVIEW,)


@pytest.mark.parametrize("release", RELEASES)
def test_it_opens_and_can_be_written(release, tmp_path):
    (path := tmp_path / "old.duckdb").write_bytes(unpacked(f"{release}.duckdb"))
    store, sessions = Store(path), read_bytes(unpacked(f"{release}.jsonl"), "export.jsonl")
    assert list(store.stream([one.id for one in store.listings()])) == sessions
    assert saved_policies(store)["ours"].strategies[0].kind == "sliding-window"
    assert store.marks.of("every/field") == ("A-1187",)
    assert store.results.of("every/field") == {b"request": b"answer"}
    assert privacy.retention_days(store) == 36_500
    assert privacy.Masker(store).text("ana@example.com") == store.load("masked").blocks[0].text

    privacy.delete(store, privacy.find_case(store, "masked"))
    assert [one.outcome for one in store.add(sessions[:2])] == ["unchanged", "added"]

    Store().add(sessions[:1])
    assert store.database.rows(COLUMNS) == Store().database.rows(COLUMNS), (
        "A released migration was changed. Append one, or before the release run: "
        "python -m tests.store.release"
    )


def test_an_old_store_that_cannot_be_written_opens_and_stays_as_it_is(tmp_path, monkeypatch):
    (path := tmp_path / "backup.duckdb").write_bytes(before := unpacked("0.1.0.duckdb"))
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions do not bind root
    assert Store(path).load("every/field").blocks[1].image_detail == "auto"
    assert path.read_bytes() == before


def test_images_stored_under_schema_1_keep_their_detail_and_so_their_price(tmp_path):
    def image(detail):
        return {"type": "image_url", "image_url": {"url": "https://a.example", "detail": detail}}

    words = {"type": "text", "text": "[image, low detail]"}
    session = chat(user([image("low"), image("auto"), words]), reply("Two."), id="pictures")
    (path := tmp_path / "old.duckdb").write_bytes(unpacked("0.1.0.duckdb"))
    Store(path).add([session])
    with duckdb.connect(path) as connection:
        connection.execute("ALTER TABLE blocks DROP image_detail")
        connection.execute(MIGRATIONS[1][1])
    assert [block.image_detail for block in session.blocks] == ["low", "auto", None, None]
    assert Store(path).load("pictures") == session
