"""Folders, archives and the limits."""

import gzip
import os
import tracemalloc
import zipfile

import pytest

from ctxreplay import InputError, read
from ctxreplay.readers import limits
from tests.support.writers.transcripts import ROWS, delimited, read_all, workbook, zipped

CHAT = b"Customer: Is it late?\nAgent: It is."


def test_a_folder_is_read_whole_and_each_skip_has_its_place_and_cause(tmp_path):
    folder = tmp_path / "logs"
    (folder / "deep").mkdir(parents=True)
    files = {
        "a.txt": CHAT,
        "bad.json": b'{"messages": [',
        "deep/b.zip": zipped({"c.gz": gzip.compress(CHAT), "d.png": bytes(99), "__MACOSX/e": "x"}),
        ".hidden": CHAT,
        ".DS_Store": b"",
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe")
    told = []
    one, other = read(folder, progress=lambda share, name: told.append(share))
    assert (one.source, other.source) == ("logs/a.txt", "logs/deep/b.zip/c.gz")
    assert other.id == f"{one.id}-2"
    assert one.notes == (
        "Skipped logs/.hidden: it is hidden; name it to read it.",
        "Skipped logs/bad.json: its JSON is cut off or malformed at line 1 (Expecting value).",
        "Skipped logs/deep/b.zip/d.png: it is a binary file, not a log.",
        "Skipped logs/loop: it is a link; name it to read it.",
        "Skipped logs/pipe: it is no ordinary file.",
    )
    assert (len(told), told) == (7, sorted(set(told)))


def test_a_damaged_member_loses_only_itself():
    archive = zipped({"a": CHAT.upper(), "b": CHAT}, zipfile.ZIP_STORED)
    (session,) = read_all(archive.replace(b"LATE", b"SOON"))
    assert session.notes[0].startswith("Skipped log/a: the archive is cut off or damaged")


def locked(archive):
    at = archive.index(b"PK\x01\x02") + 8
    return archive[:at] + b"\x01" + archive[at + 1 :]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({}), "the archive is empty"),
        (zipped({"a": CHAT})[:-30], "cut off or damaged"),
        (
            zipped({"a": "x", "b": "y"}),
            "any of the 2 files in log. Skipped log/a: it is in no known",
        ),
        (locked(zipped({"a": CHAT})), "locked with a password"),
        (zipped({"a": CHAT}, zipfile.ZIP_BZIP2), "other than Deflate"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "an office document"),
        (b"%PDF-1.7 Customer: Hello", "it is a PDF"),
        (gzip.compress(gzip.compress(zipped({"a": gzip.compress(CHAT)}))), "3 levels of archives"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_unpacked_names_the_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read_all(data)


@pytest.mark.parametrize(
    ("limit", "value", "data"),
    [
        ("FILE_BYTES", 20, CHAT),
        ("FILE_BYTES", 20, zipped({"a": CHAT})),
        ("FILE_BYTES", 8000, workbook(Chats=ROWS)),
        ("UNPACKED_BYTES", 50, zipped({"a": CHAT, "b": CHAT})),
        ("UNPACKED_BYTES", 70, zipped({"a": gzip.compress(CHAT)})),
        ("FILES", 1, zipped({"a": CHAT, "b": CHAT})),
        ("ROWS", 3, delimited(ROWS)),
        ("ROWS", 3, workbook(Chats=ROWS)),
        ("ROWS", 3, b"{}\n" * 4),
        ("VALUES", 10, delimited(ROWS)),
        ("VALUES", 10, workbook(Chats=ROWS)),
        ("VALUES", 10, b"[" + b"{}," * 10 + b"{}]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_past_each_limit_a_file_is_refused(monkeypatch, limit, value, data):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=r"more than .*, which is the limit"):
        read_all(data)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a": data})])
def test_a_file_that_unpacks_past_the_limit_is_never_held(monkeypatch, pack):
    monkeypatch.setattr(limits, "FILE_BYTES", 20_000_000)
    packed = pack(b"a" * 21_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="which is the limit"):
            read_all(packed)
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()
