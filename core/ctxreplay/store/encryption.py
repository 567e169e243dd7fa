"""The key of an encrypted store, and what DuckDB needs in order to write one."""

import os
from pathlib import Path

import duckdb

from ctxreplay.model import InputError
from ctxreplay.text.encoding import decode

KEY, OLD_KEY = "CTXREPLAY_KEY", "CTXREPLAY_OLD_KEY"
_MIN_KEY_CHARS = 16
"""DuckDB only hashes the key, so a guess costs next to nothing."""
_FLAGS_AT = 20


def key_from(name: str) -> str | None:
    """The key in this environment variable, or in the file that `<name>_FILE` names."""
    given, file = os.environ.get(name), os.environ.get(f"{name}_FILE")
    if given and file:
        raise InputError(f"Set {name} or {name}_FILE, not both.")
    try:
        given = decode(Path(file).expanduser().read_bytes()).text if file else given
    except (OSError, InputError) as error:
        raise InputError(f"Cannot read the key in {name}_FILE: {error}") from None
    if given is None:
        return None
    key = given.strip()
    if len(key) < _MIN_KEY_CHARS or not (key.isascii() and key.isprintable()):
        raise InputError(
            f"The key in {name}{'_FILE' if file else ''} must be one line of {_MIN_KEY_CHARS} or "
            "more ASCII characters, such as those from: openssl rand -hex 32"
        )
    return key


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return any(flags & 1 for flags in file.read(_FLAGS_AT + 1)[_FLAGS_AT:])


def load_cipher(connection: duckdb.DuckDBPyConnection) -> None:
    """DuckDB's built-in cipher has no secure source of randomness, and is only fit for reading."""
    try:
        connection.execute("LOAD httpfs")
    except duckdb.Error:
        raise InputError(
            "Writing an encrypted store needs DuckDB's httpfs extension, which holds OpenSSL. "
            "Nothing was changed. Install it, as the user who runs ctxreplay, with: "
            """python -c "import duckdb; duckdb.install_extension('httpfs')\""""
        ) from None
