"""`import --watch`: following logs as they grow."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic, sleep

from ctxreplay.cli.output import say
from ctxreplay.model import InputError, Session
from ctxreplay.privacy import Masker
from ctxreplay.readers import read_file
from ctxreplay.readers.archives import File, files_at, listed_files
from ctxreplay.readers.options import ImportOptions
from ctxreplay.readers.sqlite_rows import write_ahead_log
from ctxreplay.store import Store, versions
from ctxreplay.store.growing import StoredVersion, add_later_states
from ctxreplay.text.phrases import counted

_PAUSE_SECONDS = 1.0


@dataclass
class _Followed:
    """What a log held when it was last stored."""

    size: int = 0
    hash: bytes = b""
    stored: dict[str, StoredVersion] = field(default_factory=dict)
    """By the log's own id."""


class Watcher:
    """Polls files and folders, and imports each log again when it changes."""

    def __init__(
        self,
        paths: Sequence[Path],
        store: Store,
        choices: ImportOptions,
        masker: Callable[[], Masker | None] = lambda: None,
    ) -> None:
        """`masker` gives a new one for each change, since each remembers all that it has read."""
        for path in paths:
            if not (path.is_dir() or path.is_file()):
                raise InputError(f"Cannot watch {path}: no such file or directory.")
        self._paths, self._store, self._choices = paths, store, choices
        self._masker = masker
        self._stamps: dict[Path, tuple[int, ...]] = {}
        self._logs: dict[tuple[Path, str], _Followed] = {}
        self._faults: dict[Path, str] = {}

    def run(self) -> None:
        """Until it is interrupted. It rests at least as long as it works."""
        self._store.listings()  # refuses a store that cannot be used
        say(f"Watching {', '.join(map(str, self._paths))}. Press Ctrl+C to stop.", err=True)
        with suppress(KeyboardInterrupt):
            while True:
                began = monotonic()
                self.look()
                sleep(max(_PAUSE_SECONDS, monotonic() - began))

    def look(self) -> None:
        """Imports each file that has changed since the last look."""
        for path, name, stamp in (found for root in self._paths for found in _files(root)):
            if self._stamps.get(path) == stamp:
                continue
            try:
                for file in files_at(path):
                    self._follow(path, file._replace(name=name + file.name[len(path.name) :]))
            except InputError as error:  # the store's, so the file is tried again
                self._complain(path, str(error))
            else:
                self._stamps[path] = stamp

    def _follow(self, path: Path, file: File) -> None:
        reading = read_file(file, self._choices)
        if reading.fault or not isinstance(file.content, bytes):
            self._complain(path, reading.skip)
            return
        self._faults.pop(path, None)
        before = self._logs.get((path, file.name), _Followed())
        has_grown = before.hash == _hash(memoryview(file.content)[: before.size])
        masker = self._masker()
        sessions = [masker.session(one) if masker else one for one in reading.sessions]
        stored = self._keep(sessions, before.stored, has_grown, file.name)
        self._logs[path, file.name] = _Followed(len(file.content), _hash(file.content), stored)

    def _keep(
        self, sessions: list[Session], before: dict[str, StoredVersion], has_grown: bool, name: str
    ) -> dict[str, StoredVersion]:
        """A rewritten file may hold other conversations, so it is imported as any other."""
        digests = {session.id: versions.digest(session) for session in sessions}
        same = {id: version for id, version in before.items() if version.digest == digests.get(id)}
        if not (changed := [session for session in sessions if session.id not in same]):
            return same
        heirs = {
            version: id if id in digests else changed[-1].id
            for id, version in before.items()
            if has_grown and id not in same
        }
        stored = add_later_states(self._store, changed, heirs)
        for session in changed:
            same[session.id], outcome = stored[session.id]
            say(f"{name}: {same[session.id].id} {outcome}, {counted(len(session.turns), 'turn')}")
            for note in session.notes if session.id not in before else ():
                say(f"  {note}")
        return same

    def _complain(self, path: Path, sentence: str) -> None:
        if self._faults.get(path) != sentence:
            say(sentence, err=True)
        self._faults[path] = sentence


def _files(root: Path) -> Iterator[tuple[Path, str, tuple[int, ...]]]:
    """Each with its name and what changes when it does. As in an import: no links, none hidden."""
    for path, fault in listed_files(root):
        with suppress(OSError):  # it may be gone by now
            statuses = [path.stat()]
            with suppress(OSError):
                statuses.append(write_ahead_log(path).stat())
            name = Path(root.resolve().name, path.relative_to(root)).as_posix()
            if not fault:
                yield (
                    path,
                    name,
                    tuple(n for s in statuses for n in (s.st_ino, s.st_size, s.st_mtime_ns)),
                )


def _hash(data: bytes | memoryview) -> bytes:
    return hashlib.blake2b(data).digest()
