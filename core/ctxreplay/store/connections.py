"""Opening a DuckDB file. The caller holds `files.IN_PROCESS`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import duckdb

Connection = duckdb.DuckDBPyConnection

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "default_block_size": 32_768,  # each column takes at least a block; the default is 256 KB
    # Only on closing. A commit whose checkpoint fills the disk raises, although it took effect.
    "checkpoint_threshold": "1TB",
}
_idle: list[Connection] = []
"""Starting DuckDB takes ten times as long as attaching a file, so readers leave it running."""


def writer(path: Path) -> Connection:
    return duckdb.connect(path, config=_CONFIG)


def reader(path: Path) -> AbstractContextManager[Connection]:
    """The file is open from this call until the end of the `with` block, and no longer."""
    # With no folder to spill to, no text can be left in the working directory.
    connection = _idle.pop() if _idle else duckdb.connect(config=_CONFIG | {"temp_directory": ""})
    try:
        connection.execute(f"ATTACH {quoted(path)} AS store (READ_ONLY); USE store")
    except BaseException:
        connection.close()
        raise
    return _detaching(connection)


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


@contextmanager
def _detaching(connection: Connection) -> Iterator[Connection]:
    try:
        yield connection
        connection.execute("USE memory; DETACH store")
    except BaseException:
        connection.close()  # a damaged file can leave DuckDB unusable
        raise
    _idle.append(connection)
