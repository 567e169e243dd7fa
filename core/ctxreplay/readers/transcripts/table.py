"""CSV, TSV and XLSX, with a message in each row."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ctxreplay.model import InputError, Session
from ctxreplay.readers import limits
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.readers.transcripts import cells, columns, dialogue, rows, text
from ctxreplay.readers.transcripts.cells import TableRow
from ctxreplay.readers.transcripts.speakers import is_only_side

_DELIMITERS = ",;\t|"
_MAX_COLUMNS = 16_384
"""As in a spreadsheet. Text with longer rows is something else."""
_TOP = 40
"""The rows among which the headings are looked for."""
_HEADING = re.compile(r"[^\n=(){}]{0,40}(\([^()]*\))?(?<![.!:])")
_RULE = re.compile(r":?-{2,}:?|")


def _delimiter(log: LogFile) -> str | None:
    """The one that gives known headings; failing that, rows of one width under short ones."""
    if log.rows:
        return None
    tops = {d: list(islice(cells.delimited(log.lines[:2000], d, {}), _TOP)) for d in _DELIMITERS}
    tops = {d: top for d, top in tops.items() if all(len(r.cells) <= _MAX_COLUMNS for r in top)}
    for delimiter, top in tops.items():
        if (at := _known_headings(top, log)) is not None and _is_regular(top[at:], share=0.3):
            return delimiter
    regular = [(len(top[-1].cells), d) for d, top in tops.items() if _is_plain_table(top, d)]
    if not regular:
        return None
    # A transcript with a comma in every line is no table, but a table of transcripts is.
    delimiter = max(regular)[1]
    is_quoted = any("\n" in cell for row in tops[delimiter] for cell in row.cells)
    return delimiter if is_quoted or not text.READER.matches(log) else None


def _known_headings(top: list[TableRow], log: LogFile) -> int | None:
    named = {columns.simplified(name) for name in log.options.columns.values()} - {""}
    for at, row in enumerate(top):
        if columns.is_enough(columns.by_heading(row.cells)):
            return at
        if len(row.cells) > 1 and named and named <= set(map(columns.simplified, row.cells)):
            return at
    return None


def _is_regular(top: list[TableRow], share: float) -> bool:
    return sum(len(row.cells) >= len(top[0].cells) - 1 > 0 for row in top) >= share * len(top)


def _first_full_row(top: list[TableRow]) -> int:
    """Titles fill fewer cells than the rows of the table."""
    filled = [sum(map(bool, row.cells)) for row in top]
    usual = max(Counter(filled).items(), key=lambda item: item[::-1])[0]
    return next(at for at, count in enumerate(filled) if count >= usual)


def _is_plain_table(top: list[TableRow], delimiter: str) -> bool:
    if not top or (at := _first_full_row(top)) > 5:
        return False
    first, *rest = top[at:]
    if len(first.cells) < 2 or not rest:
        return False
    if sum(len(row.cells) == len(first.cells) for row in rest) < 0.9 * len(rest):
        return False
    if _is_data(first):
        return any(map(columns.names_sides, zip(*(r.cells for r in top[at:]), strict=False)))
    is_terse = all(_HEADING.fullmatch(cell) and cell.count(" ") < 4 for cell in first.cells)
    is_prose = len(first.cells) == 2 and f"{delimiter} " in first.line
    return is_terse and not is_prose and delimiter != "|"


def _is_data(row: TableRow) -> bool:
    """A message from a side, and not a row of headings such as "Customer, Agent"."""
    sides = sum(map(is_only_side, row.cells))
    return sides == 1 and not columns.by_heading(row.cells).keys() - {"speaker"}


def _table(log: LogFile, held: list[TableRow], delimiter: str = "") -> rows.Table:
    at = _known_headings(held[:_TOP], log)
    has_headings = at is not None
    if at is None:
        at = _first_full_row(held[:_TOP])
        has_headings = not _is_data(held[at])
    top = held[at].cells if has_headings else [""] * len(held[at].cells)
    names = [" ".join(name.split()) or f"column {i}" for i, name in enumerate(top, 1)]
    names = [f"{n} {i + 1}" if names.index(n) < i else n for i, n in enumerate(names)]
    width, table, too_wide = len(top), rows.Table(names, [], []), []
    limits.check(width * len(held), limits.VALUES, "cells")
    ends_in_text = delimiter and columns.by_heading(top).get("text") == width - 1
    for row in held[at + has_headings :]:
        found = row.cells
        if found == top or all(map(_RULE.fullmatch, found)):
            continue
        if delimiter and any(found[width:]):
            if not ends_in_text:
                too_wide.append(row.place)
                continue
            found = [*found[: width - 1], cells.rest_of(row, width - 1, delimiter)]
        table.rows.append(found[:width] + [""] * (width - len(found)))
        table.places.append(row.place)
    log.skipped(too_wide, f"it has more cells than there are headings; quote any {delimiter!r}")
    return table


def _read(log: LogFile) -> Iterator[Session]:
    if log.is_workbook:
        return (replace(s, format="support-xlsx") for s in dialogue.sessions(log, _workbook(log)))
    delimiter, faults = _delimiter(log) or ",", dict[str, None]()
    table = _table(log, list(cells.delimited(log.lines, delimiter, faults)), delimiter)
    if faults:
        where = ", ".join(islice(faults, 20))
        log.notes.append(f"A quotation mark is unpaired at {where}; each was read as one row.")
    return dialogue.sessions(log, rows.conversations(log, table))


def _workbook(log: LogFile) -> list[dialogue.Conversation]:
    found: list[dialogue.Conversation] = []
    faults: dict[str, InputError] = {}
    sheets = sorted(
        cells.sheets(log), key=lambda sheet: _known_headings(sheet[1][:_TOP], log) is None
    )
    for name, held in sheets:
        try:
            found += _sheet(log, held)
        except InputError as error:
            if log.understood.unclear_date and not log.options.dates:
                raise
            faults[name] = error
    if faults and not found:
        raise next(iter(faults.values()))
    for name, fault in faults.items():
        log.skipped([f"sheet {name}"], str(fault))
    return found


def _sheet(log: LogFile, held: list[TableRow]) -> list[dialogue.Conversation]:
    if all(len(row.cells) == 1 for row in held):  # a transcript that was pasted into one column
        lines = [row.cells[0] for row in held]
        if text.is_transcript(lines, log.options):
            return text.conversations(log, [("", lines)])[0]
    return rows.conversations(log, _table(log, held))


READER = Reader("support-csv", lambda log: log.is_workbook or bool(_delimiter(log)), _read)
