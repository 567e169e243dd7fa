"""Connections to the DuckDB file: locking, transactions, creation, migration and keys."""

import os
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import duckdb
import platformdirs

from ctxreplay.model import InputError, expect
from ctxreplay.store import encryption, files
from ctxreplay.store.migrations import MIGRATIONS

_FULL = re.compile("No space left|File too large|quota exceeded|not enough space")
_NO_MEMORY = re.compile(
    "Out of Memory|could not allocate|failed to (?:allocate|pin)", re.IGNORECASE
)
_DAMAGED = re.compile("Corrupt |Serialization Error|Could not read enough bytes")
_LOCK_WAIT_SECONDS = 60
_SLOW = "fsst,dict_fsst"
_FRUGAL = "SET memory_limit = '200MB'; SET threads = 2"
"""DuckDB otherwise keeps all that it has read, up to most of the machine's memory."""
DRAFT = "draft"
Connection = duckdb.DuckDBPyConnection
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "default_block_size": 32_768,  # each column takes at least a block; the default is 256 KB
    # Only on closing. A commit whose checkpoint fills the disk raises, although it took effect.
    "checkpoint_threshold": "1TB",
}
_IN_MEMORY = _CONFIG | {"temp_directory": ""}  # so no text is left in the working directory
_idle: list[Connection] = []
"""Starting DuckDB takes ten times as long as attaching a file, so it is left running."""


def default_path() -> Path:
    chosen = os.environ.get("CTXREPLAY_DB")
    return Path(chosen) if chosen else platformdirs.user_data_path("ctxreplay") / "store.duckdb"


class Database:
    """One DuckDB file. Connections are short, so the dashboard and commands can share it."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, key_name: str = encryption.KEY
    ) -> None:
        """`key_name` is the environment variable that holds its key, if it is encrypted."""
        expect("store", path, str | os.PathLike | None, "a path")
        self.path = Path(path or default_path()).expanduser().resolve()
        self._key_name = key_name

    @property
    def exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    @property
    def stamp(self) -> tuple[object, ...]:
        """Changes whenever the content does. After a crash, some of it is in the log."""
        marks: list[object] = [str(self.path)]
        for path in (self.path, files.beside(self.path, "wal")):
            with suppress(OSError):
                status = path.stat()
                marks += status.st_ino, status.st_mtime_ns, status.st_size
        return tuple(marks)

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        """A store that does not exist has no rows, and is not created by looking."""
        if not self.exists:
            return []
        with self.reading() as connection:
            return connection.execute(query, parameters).fetchall()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._locked(), self._connect("read") as connection:
            if self._version(connection) == len(MIGRATIONS):
                yield connection
                return
            if not (os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)):
                with duckdb.connect(config=_IN_MEMORY) as copy:  # such as a backup
                    _attach(copy, self.path, "old", self._key(), "READ_ONLY")
                    copy.execute("COPY FROM DATABASE old TO memory")
                    _migrate(copy, self._version(copy))
                    yield copy
                return
        with self.writing() as connection:
            yield connection

    @contextmanager
    def writing(self, is_frequent: bool = False) -> Iterator[Connection]:
        """One transaction, on a store that is created or migrated as needed.

        Each packs the latest rows of its tables again, so frequent ones pack short texts less.
        """
        with self._locked():
            if self.exists:
                with self._connect("read") as connection:
                    self._version(connection)  # refuses a newer file before it can be touched
            else:
                self._create()
            with files.private_folder(self.path), self._connect("write") as connection:
                files.beside(self.path, "wal").touch(0o600)  # before DuckDB makes it, for everyone
                connection.execute(f"SET disabled_compression_methods = '{_SLOW * is_frequent}'")
                connection.begin()
                _migrate(connection, self._version(connection))
                yield connection
                connection.commit()

    def scanned(self, query: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        """`rows` for a query that reads the whole store, in little memory if that can be done."""
        if not self.exists:
            return []
        with self.reading() as connection:
            try:
                connection.execute(_FRUGAL)
                return connection.execute(query, parameters).fetchall()
            except duckdb.OutOfMemoryException:
                pass
            finally:
                connection.execute("RESET memory_limit; RESET threads")
            return connection.execute(query, parameters).fetchall()

    def rewrite(self, fill: Callable[[Connection], object], new_key: str | None = None) -> None:
        """`fill` is given the store with its tables again, empty, as `DRAFT`, which replaces it."""
        try:
            with self._rewriting(new_key, is_frugal=True) as connection:
                fill(connection)
        except InputError as error:
            if not _NO_MEMORY.search(str(error.__cause__)):  # as with a few very large texts
                raise
            with self._rewriting(new_key, is_frugal=False) as connection:
                fill(connection)

    @contextmanager
    def _rewriting(self, new_key: str | None, is_frugal: bool) -> Iterator[Connection]:
        with self._locked():
            with self.writing():
                pass  # migrates it
            with files.successor(self.path) as draft, self._connect("copy", new_key) as connection:
                connection.execute("CHECKPOINT")  # the log must not outlive its file
                if is_frugal:
                    connection.execute(f"{_FRUGAL}; SET threads = 1")
                _attach(connection, draft, DRAFT, new_key or self._key())
                connection.execute(f"COPY FROM DATABASE store TO {DRAFT} (SCHEMA)")
                yield connection
                connection.execute(f"CHECKPOINT {DRAFT}")

    def encrypt(self) -> bool:
        """Gives the store its key, in place of none or of the old one. False if it had it."""
        if not (key := self._key()):
            raise InputError(f"Give the new key in {encryption.KEY} or {encryption.KEY}_FILE.")
        self.check_cipher()
        if not self.exists:
            with self.writing():
                return True
        if encryption.is_encrypted(self.path):
            with suppress(_WrongKey), self.reading():
                return False
        copy = f"COPY FROM DATABASE store TO {DRAFT} (DATA)"
        Database(self.path, encryption.OLD_KEY).rewrite(lambda old: old.execute(copy), key)
        return True

    def check_cipher(self) -> None:
        """Refuses a key that nothing could be written under, before work is done in vain."""
        if self._key():
            with duckdb.connect(config=_IN_MEMORY) as connection:
                encryption.load_cipher(connection)

    def _key(self) -> str | None:
        return encryption.key_from(self._key_name)

    def _create(self) -> None:
        key = self._key()
        with files.successor(self.path) as file, _writer(file, key, file.parent, bool(key)) as new:
            new.begin()
            new.execute("CREATE TABLE migrations (version BIGINT, name VARCHAR)")
            _migrate(new, 0)
            new.commit()
            new.execute("CHECKPOINT")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._explained():
            if self.exists and not files.beside(self.path, "lock").exists():
                with files.IN_PROCESS, self._connect("read") as connection:
                    self._version(connection)  # leaves no lock file beside what is not ours
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with files.locked(self.path, _LOCK_WAIT_SECONDS):
                yield

    def _connect(
        self, to: Literal["read", "write", "copy"], new_key: str | None = None
    ) -> AbstractContextManager[Connection]:
        with self.path.open("rb") as file:
            if file.read(12)[8:] != b"DUCK":
                raise self._foreign()
        key, name = self._key(), f"{self._key_name} or {self._key_name}_FILE"
        if encryption.is_encrypted(self.path) != bool(key):
            raise InputError(
                f"The store {self.path} is not encrypted, but {name} holds a key. Unset it, or "
                "run: ctxreplay encrypt"
                if key
                else f"The store {self.path} is encrypted. Give its key in {name}."
            )
        folder = None if to == "read" else files.beside(self.path, "tmp")
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while True:
            try:
                if folder and (key or to == "copy"):
                    return _writer(self.path, key, folder, bool(key or new_key))
                return _attached(self.path, key, folder)
            except duckdb.InvalidInputException as error:
                if "encryption key" not in str(error):
                    raise
                raise _WrongKey(
                    f"The key in {name} does not open the store {self.path}. It was not changed."
                ) from error
            except duckdb.IOException as error:
                is_locked = "lock" in str(error).split() or "another process" in str(error)
                if not is_locked or time.monotonic() > deadline:
                    raise
                time.sleep(random.uniform(0.01, 0.1))

    def _version(self, connection: Connection) -> int:
        try:
            applied = connection.execute("SELECT version, name FROM migrations").fetchall()
        except (duckdb.CatalogException, duckdb.BinderException):
            raise self._foreign() from None
        if (1, MIGRATIONS[0][0]) not in applied:  # other programs have a table of this name too
            raise self._foreign()
        version: int = max(number for number, _ in applied)
        if version > len(MIGRATIONS):
            raise InputError(
                f"The store {self.path} was written by a newer ctxreplay (schema {version}; this "
                f"release knows {len(MIGRATIONS)}). It was not changed. Upgrade ctxreplay."
            )
        return version

    def _foreign(self) -> InputError:
        return InputError(
            f"{self.path} is not a ctxreplay store, or is damaged. It was not changed."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, duckdb.Error) as error:
            cause = str(error).partition("\n")[0]
            if _FULL.search(cause):
                cause = "the disk is full. Nothing was changed; make room and try again."
            elif _DAMAGED.search(cause):
                cause = "it is damaged. It was not changed; restore it from a backup."
            elif isinstance(error, duckdb.ProgrammingError):
                raise
            raise InputError(f"Cannot use the store {self.path}: {cause}") from error


def _migrate(connection: Connection, version: int) -> None:
    for number, (name, statements) in enumerate(MIGRATIONS[version:], version + 1):
        connection.execute(statements)
        connection.execute("INSERT INTO migrations VALUES (?, ?)", [number, name])


class _WrongKey(InputError):
    pass


def _writer(path: Path, key: str | None, folder: Path, is_secret: bool) -> Connection:
    """A DuckDB of its own. What outgrows memory goes to the folder, encrypted if it is secret."""
    connection = duckdb.connect(config=_CONFIG | {"temp_directory": str(folder)})
    try:
        if is_secret:
            encryption.load_cipher(connection)
            connection.execute("SET temp_file_encryption = true")
        _attach(connection, path, "store", key)
        return connection.execute("USE store")
    except BaseException:
        connection.close()
        raise


def _attached(
    path: Path, key: str | None, folder: Path | None
) -> AbstractContextManager[Connection]:
    """The file is open from this call until the end of the `with` block, and no longer.

    It can be written only with a folder for what outgrows memory.
    """
    connection = _idle.pop() if _idle else duckdb.connect(config=_IN_MEMORY)
    try:
        if folder:
            connection.execute("SET temp_directory = ?", [str(folder)])
        _attach(connection, path, "store", key, *([] if folder else ["READ_ONLY"]))
        connection.execute("USE store")
    except BaseException:
        connection.close()
        raise
    return _detaching(connection)


def _attach(connection: Connection, path: Path, name: str, key: str | None, *options: str) -> None:
    """The key is a parameter, since an error would quote the statement."""
    file = "'" + str(path).replace("'", "''") + "'"
    listed = ", ".join(("TYPE duckdb", *options, *(["ENCRYPTION_KEY ?"] if key else [])))
    connection.execute(f"ATTACH {file} AS {name} ({listed})", [key] if key else [])


@contextmanager
def _detaching(connection: Connection) -> Iterator[Connection]:
    try:
        yield connection
    except BaseException:
        connection.close()  # a damaged file can leave DuckDB unusable
        raise
    try:
        # DuckDB refuses to give up a folder that it has used, and so is not kept after that.
        connection.execute("USE memory; DETACH store; SET temp_directory = ''")
    except duckdb.Error:  # what was committed stays in the log, as when the disk is full
        connection.close()
    else:
        _idle.append(connection)
