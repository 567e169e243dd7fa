"""For tests of masking and erasure."""

import random
import re
import string
from types import SimpleNamespace

import duckdb

KEYED = SimpleNamespace(settings=SimpleNamespace(secret=lambda: b"a store's secret"))
"""All that masking asks of a store, without a file to open."""


def kinds(text):
    """With each placeholder cut down to its kind."""
    return re.sub(r"\[([A-Z]+)_[0-9a-f]{12}\]", r"\1", text)


def findable(seed):
    """A text that a byte search finds in the store, as DuckDB compresses none this long."""
    return "".join(random.Random(seed).choices(string.ascii_letters + " ", k=5000))


def files_with(text, store_path):
    """Of the store's files, those that hold any of three pieces of the text."""
    pieces = [text[at:][:40].encode() for at in (0, len(text) // 2, -40)]
    files = {path: path.read_bytes() for path in store_path.parent.rglob("*") if path.is_file()}
    return sorted(path.name for path, held in files.items() if any(p in held for p in pieces))


def insecure_cipher(connection):
    """In place of `encryption.load_cipher`, where httpfs is not installed. For test data only."""
    try:
        connection.execute("LOAD httpfs")
    except duckdb.Error:
        connection.execute("SET force_mbedtls_unsafe = 'true'")
