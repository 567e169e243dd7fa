"""Rows of text cells, from delimited text or a workbook. Blank rows are left out."""

import io
import warnings
from collections.abc import Iterator
from datetime import date, time
from importlib.util import find_spec, module_from_spec
from typing import Any, NamedTuple

from ctxreplay.model import InputError
from ctxreplay.readers import limits
from ctxreplay.readers.logfile import LogFile

# The limit on a field's size belongs to the whole module, so this is a copy of our own.
_SPEC: Any = find_spec("_csv")
_SPEC.loader.exec_module(csv := module_from_spec(_SPEC))
csv.field_size_limit(limits.FILE_BYTES)


class TableRow(NamedTuple):
    place: str
    cells: list[str]
    line: str = ""
    """Its first line, as it was written."""


def delimited(lines: list[str], delimiter: str, faults: dict[str, None]) -> Iterator[TableRow]:
    """A stray quotation mark would swallow the rows after it, so its line is read alone."""
    at = count = 0
    while at < len(lines):
        start, rest = at, (lines[i] + "\n" for i in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                count += len(cells)
                limits.check(count, limits.VALUES, "cells")
                yield from _row(at, cells, lines[at])
                at = start + reader.line_num
        except csv.Error:
            if lines[at].count('"') % 2:
                faults[f"line {at + 1}"] = None
            loose = csv.reader([lines[at]], delimiter=delimiter, skipinitialspace=True)
            yield from _row(at, next(loose), lines[at])
            at += 1


def _row(at: int, cells: list[str], line: str) -> Iterator[TableRow]:
    if any(stripped := [cell.strip() for cell in cells]):
        yield TableRow(f"line {at + 1}", stripped, line)


def rest_of(row: TableRow, start: int, delimiter: str) -> str:
    """The cells from `start` on as one text, whose delimiters were not quoted."""
    if '"' in delimiter.join(row.line.split(delimiter)[: start + 1]):
        return f"{delimiter} ".join(row.cells[start:])
    return row.line.split(delimiter, start)[-1].strip()


def sheets(log: LogFile) -> list[tuple[str, list[TableRow]]]:
    """The sheets that hold anything. Formulas give the values that were saved with them."""
    import openpyxl  # a fifth of a second to import

    found, rows, count = [], 0, 0
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and features that it lacks
            book = openpyxl.load_workbook(io.BytesIO(log.data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                if sheet.sheet_state != "visible":
                    log.skipped([f"sheet {sheet.title}"], "it is hidden")
                    continue
                sheet.reset_dimensions()  # some programs write a wrong size
                held = []
                for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                    rows, count = rows + 1, count + len(values)
                    limits.check(rows, limits.ROWS, "rows")
                    limits.check(count, limits.VALUES, "cells")
                    if any(cells := [_text(value) for value in values]):
                        held.append(TableRow(f"{sheet.title} row {number}", cells))
                found += [(sheet.title, held)] if held else []
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise InputError(f"the workbook is damaged ({error})") from None
    return found


def _text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = "" if value is None else str(value)
    return text.replace("_x000D_", "").replace("\r\n", "\n").strip()
