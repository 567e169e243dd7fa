"""Size limits on input. They lie well above real logs, and keep a runaway file out of memory."""

import io
import re
from collections.abc import Iterable, Iterator

from ctxreplay.model import InputError

FILE_BYTES = 1_000_000_000
"""One log, once unpacked. A workbook's sheets count together."""
UNPACKED_BYTES = 4_000_000_000
"""All that one archive holds."""
NESTING = 3
"""Archives within archives."""
FILES = 100_000
"""In one archive or folder."""
ROWS = 5_000_000
"""Lines of text or of JSON Lines, or rows of a table."""
VALUES = 50_000_000
"""Cells of a table, or lists and objects of JSON: each takes far more room in memory than saved."""
NO_MEMORY = "it needs more memory than there is; split it into parts"
_LINE_START = re.compile(rb"\n(?=[^ \t])")


def check(found: int, limit: int, unit: str) -> None:
    if found > limit:
        most = f"{limit / 1e9:g} GB" if unit == "bytes" else f"{limit:,} {unit}"
        raise InputError(f"it holds more than {most}, which is the limit; split it into parts")


def joined(pieces: Iterable[bytes]) -> bytes:
    """As one file, refused as soon as it would be too large."""
    held = io.BytesIO()
    for piece in pieces:
        check(held.tell() + len(piece), FILE_BYTES, "bytes")
        held.write(piece)
    return held.getvalue()


def as_text_file(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same pieces, until they show that it has too many lines. Parsing those takes minutes.

    Indented lines do not count here: they may be those of one JSON value.
    """
    lines = 0
    for piece in pieces:
        check(lines := lines + len(_LINE_START.findall(piece)), ROWS, "lines")
        yield piece
