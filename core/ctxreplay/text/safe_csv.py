"""Writing CSV whose cells a spreadsheet will not run as formulas."""

import csv
import io
from collections.abc import Iterable


def safe_csv(rows: Iterable[Iterable[object]]) -> bytes:
    """Text that would be taken for a formula gets a leading apostrophe. Numbers stay numbers."""
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows(map(safe_cell, row) for row in rows)
    return out.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses the encoding


def safe_cell(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
    return f"'{value}" if is_formula else value
