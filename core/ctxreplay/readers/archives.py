"""Unpacking folders, archives and databases into files of text, one in memory at a time."""

import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from ctxreplay.model import InputError, NotALog
from ctxreplay.readers import data_files, limits
from ctxreplay.text.encoding import decode

Progress = Callable[[float, str], object]
"""Told the share that is done, and the name of the file that is next."""
_Open = Callable[[], AbstractContextManager[IO[bytes]]]

ZIP_MARK = b"PK\x03\x04"
_GZIP_MARK = b"\x1f\x8b"
_ZSTD_MARKS = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
"""A frame, or the skippable one that pzstd puts first."""
_ZIP_ZSTD = 93
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, _ZIP_ZSTD)
_EVAL_HEADERS = ("_journal/start.json", "header.json")
_LITTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"}
_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)
_CHUNK, _HEAD = 1 << 20, 8192
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_OTHER_FILES = (
    (rb"%PDF-", "it is a PDF; copy its text and paste that, or save it as plain text"),
    (rb"\{\\rtf", "it is rich text; save it as plain text"),
    (rb"\xd0\xcf\x11\xe0", "it is an old or locked Office file; save it as XLSX, CSV or text"),
    (rb"(?s).{257}ustar(\x00|  \x00)", "it is a tar archive; unpack it, or pack it as a ZIP"),
    (rb"\x37\x7f\x06[\x82\x83]", "it is a SQLite -wal file, read with its database on disk"),
)


class File(NamedTuple):
    """A file's name and bytes, ready for a reader."""

    name: str
    content: bytes | InputError
    """Or why it cannot be had."""
    start: float = 0.0
    """The share of the whole that comes before it."""
    notes: tuple[str, ...] = ()


@dataclass
class _Unpacked:
    """What one outermost archive has given so far."""

    bytes: int = 0
    files: int = 0

    def add(self, size: int, files: int) -> None:
        limits.check(self.bytes + size, limits.UNPACKED_BYTES, "bytes")
        limits.check(self.files + files, limits.FILES, "files")
        self.bytes, self.files = self.bytes + size, self.files + files


def files_at(path: Path) -> Iterator[File]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return _on_disk(path, path.name)
    return _folder(path)


def files_in(data: bytes, name: str) -> Iterator[File]:
    return _files(name, lambda: nullcontext(io.BytesIO(data)), _Unpacked(), 0)


def _on_disk(path: Path, name: str) -> Iterator[File]:
    return _files(name, lambda: path.open("rb"), _Unpacked(), 0, path)


def _folder(root: Path) -> Iterator[File]:
    title = root.resolve().name
    found: list[tuple[Path, InputError | None]] = []
    try:
        for item in listed_files(root):
            found.append(item)
            limits.check(len(found), limits.FILES, "files")
        if not found:
            raise InputError("the directory is empty")
    except InputError as error:
        yield File(title, error)
        return
    for done, (path, fault) in enumerate(found):
        name = Path(title, path.relative_to(root)).as_posix()
        for file in [File(name, fault)] if fault else _on_disk(path, name):
            yield file._replace(start=(done + file.start) / len(found))


def listed_files(root: Path) -> Iterator[tuple[Path, InputError | None]]:
    waiting = [root]
    while waiting:
        path = waiting.pop()
        try:
            if path != root and path.name.startswith("."):
                yield path, NotALog("it is hidden; name it to read it")
            elif path != root and path.is_symlink():
                yield path, NotALog("it is a link; name it to read it")
            elif path.is_dir():
                waiting += sorted(p for p in path.iterdir() if not _is_litter(p.name))[::-1]
            else:
                yield path, None if path.is_file() else NotALog("it is no ordinary file")
        except OSError as error:
            yield path, _cause(error)


def _is_litter(name: str) -> bool:
    """What a file manager leaves behind."""
    return any(step in _LITTER or step.startswith(("._", "~$")) for step in name.split("/"))


def _files(
    name: str, open_: _Open, unpacked: _Unpacked, depth: int, path: Path | None = None
) -> Iterator[File]:
    name = name.encode(errors="replace").decode()  # a file's name need not be valid text
    try:
        with open_() as given:
            stream = given if given.seekable() else io.BytesIO(_whole(given))
            head = stream.read(_HEAD)
            stream.seek(0)
            if head.startswith((ZIP_MARK, b"PK\x05\x06", _GZIP_MARK, *_ZSTD_MARKS)):
                # Going backwards in a member unpacks it again, so an inner archive is held whole.
                yield from _archive(
                    name, io.BytesIO(_whole(stream)) if depth else stream, unpacked, depth
                )
                return
            if not depth:
                limits.check(stream.seek(0, os.SEEK_END), limits.FILE_BYTES, "bytes")
                stream.seek(0)
            if head.startswith(data_files.MARKS):
                lines, notes = data_files.as_json_lines(_whole(stream), path)
                unpacked.add(len(lines), 0)
                yield File(name, lines, notes=notes)
                return
            _check_is_text(head)
            content: bytes | InputError = limits.joined(limits.as_text_file(_chunks(stream)))
    except _FAULTS as error:
        content = _cause(error)
    except MemoryError:
        content = InputError(limits.NO_MEMORY)
    yield File(name, content)


def _check_is_text(head: bytes) -> None:
    """Judges by a file's first bytes, so that a video is never loaded."""
    for mark, cause in _OTHER_FILES:
        if re.match(mark, head):
            raise NotALog(cause)
    if not _CONTROL.search(head.decode("latin-1")):
        return
    text = decode(head).text
    sample = text.rstrip("\x00") or text[:1]
    if len(_CONTROL.findall(sample)) > len(sample) / 100:
        raise NotALog("it is a binary file, not a log")


def _archive(name: str, stream: IO[bytes], unpacked: _Unpacked, depth: int) -> Iterator[File]:
    is_zip = stream.read(2) == ZIP_MARK[:2]
    members = (archive := zipfile.ZipFile(stream)).infolist() if is_zip else []
    names = {member.filename for member in members}
    if any(member.compress_type not in _ZIP_METHODS for member in members):
        # Python unpacks the other methods with no bound on memory.
        raise InputError(
            "it is packed by a method other than Deflate or Zstandard; unpack it first"
        )
    size = sum(member.file_size for member in members) if is_zip else _unpacked_size(stream)
    stream.seek(0)
    if "xl/workbook.xml" in names:
        limits.check(size, limits.FILE_BYTES, "bytes")
        unpacked.add(size, 0)
        yield File(name, _whole(stream))
        return
    if names & {"[Content_Types].xml", "META-INF/manifest.xml", "Index/Document.iwa"}:
        raise NotALog("it is an office document; save it as plain text, CSV or XLSX")
    limits.check(depth + 1, limits.NESTING, "levels of archives")
    unpacked.add(size, len(members))
    if not is_zip:
        yield from _files(name, lambda: _decompressed(stream), unpacked, depth + 1)
        return
    if _is_eval(names):
        yield from _eval(name, archive)
        return
    members = [m for m in members if not m.filename.endswith("/") and not _is_litter(m.filename)]
    if not members:
        raise InputError("the archive is empty")
    for done, member in enumerate(sorted(members, key=lambda member: member.filename)):
        opener = partial(_member, archive, member)
        for file in _files(f"{name}/{member.filename}", opener, unpacked, depth + 1):
            yield file._replace(start=(done + file.start) / len(members))


def _is_eval(names: set[str]) -> bool:
    own = {"summaries.json", "header.json"}
    return _EVAL_HEADERS[0] in names or own <= names


def _eval(name: str, archive: zipfile.ZipFile) -> Iterator[File]:
    """Inspect's log as JSON Lines: its header, then its samples. The rest repeats those."""
    names = dict.fromkeys(archive.namelist())  # a sample that was run again is there twice
    header = next(one for one in _EVAL_HEADERS if one in names)
    samples = [one for one in names if one.startswith("samples/") and one.endswith(".json")]
    if any(one.endswith("/skeleton.json") for one in samples):
        raise InputError("it is an Inspect log in chunks; import the log that it was made from")
    members = [archive.getinfo(one) for one in (header, *samples)]
    limits.check(sum(member.file_size for member in members), limits.FILE_BYTES, "bytes")
    lines = []
    for member in members:
        try:
            with _member(archive, member) as stream:
                lines.append(_whole(stream).translate(None, b"\r\n"))
        except _FAULTS as error:
            yield File(f"{name}/{member.filename}", _cause(error))
    yield File(name, b"\n".join(lines))


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise InputError("it is locked with a password; unpack it first")
    limits.check(member.file_size, limits.FILE_BYTES, "bytes")
    if member.compress_type != _ZIP_ZSTD:
        return archive.open(member)
    # zipfile lacks the method before Python 3.14, so it is asked for the packed bytes.
    packed = copy(member)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
    del packed.CRC
    with archive.open(packed) as stream:
        data = _unzstd(stream).read(member.file_size)
    if zlib.crc32(data) != member.CRC:
        raise zipfile.BadZipFile(f"Bad CRC-32 for file {member.filename!r}")
    return io.BytesIO(data)


def _decompressed(stream: IO[bytes]) -> IO[bytes]:
    stream.seek(0)
    is_gzip = stream.read(2) == _GZIP_MARK
    stream.seek(0)
    return io.BufferedReader(gzip.GzipFile(fileobj=stream)) if is_gzip else _unzstd(stream)


def _unzstd(stream: IO[bytes]) -> IO[bytes]:
    """From a copy, since Arrow closes the stream that it is given."""
    import pyarrow as pa  # slow to import

    unpacking: IO[bytes] = pa.input_stream(pa.py_buffer(_whole(stream)), "zstd")
    return unpacking


def _unpacked_size(stream: IO[bytes]) -> int:
    """gzip and Zstandard do not state it reliably, so it is unpacked once and nothing kept."""
    return sum(map(len, _chunks(_decompressed(stream))))


def _whole(stream: IO[bytes]) -> bytes:
    return limits.joined(_chunks(stream))


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(_CHUNK):
        size += len(chunk)
        limits.check(size, limits.FILE_BYTES, "bytes")
        yield chunk


def _cause(error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    if isinstance(error, OSError) and error.strerror:
        return InputError(error.strerror.lower())
    return InputError(f"the archive is cut off or damaged ({error})")
