"""The files around a store: its lock, its write-ahead log and the draft of its successor."""

import errno
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

IN_PROCESS = threading.RLock()
"""DuckDB will not let one process hold a file both read-only and read-write."""
_held: set[Path] = set()


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}.{suffix}")


@contextmanager
def locked(path: Path, seconds: float) -> Iterator[None]:
    """DuckDB's own lock is on the file, and so says nothing once the file has been replaced."""
    with IN_PROCESS, ExitStack() as stack:
        if path not in _held:
            lock = filelock.FileLock(beside(path, "lock"), seconds, 0o600, poll_interval=0.005)
            try:
                stack.enter_context(lock)
            except filelock.Timeout:
                raise OSError(f"another process has held its lock for {seconds} seconds") from None
            except OSError as error:
                is_read_only = error.errno == errno.EROFS or not os.access(path.parent, os.W_OK)
                if not is_read_only:  # as a backup may be, which can still be read
                    raise
            _held.add(path)
            stack.callback(_held.remove, path)
        yield


@contextmanager
def successor(path: Path) -> Iterator[Path]:
    """Where to build a file that then takes this one's place, whole or not at all."""
    remove_leftovers(path)
    draft = beside(path, "new")
    try:
        yield draft
        if beside(draft, "wal").exists():
            raise OSError("its new file could not be completed; the disk may be full")
        beside(path, "wal").unlink(missing_ok=True)
        draft.replace(path)
        _sync_folder(path.parent)
    finally:
        remove_leftovers(path)


def remove_leftovers(path: Path) -> None:
    """What a killed process may have left, which can hold text."""
    for suffix in ("new", "new.wal"):
        beside(path, suffix).unlink(missing_ok=True)
    for suffix in ("tmp", "new.tmp"):
        shutil.rmtree(beside(path, suffix), ignore_errors=True)


@contextmanager
def owner_only() -> Iterator[None]:
    """Covers the write-ahead log too, which DuckDB creates on its own."""
    previous = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(previous)


def open_privately(path: str, flags: int) -> int:
    """For `open`: a file that it creates is its owner's alone."""
    return os.open(path, flags, 0o600)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
