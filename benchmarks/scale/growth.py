"""Each job on an input, and on ten times as much."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import ctxreplay as cr
from benchmarks.measuring import Row
from benchmarks.scale import untidy
from benchmarks.scale.processes import Spent, Work, imported, imported_anew, spent
from ctxreplay.analysis.library_stats import stats_table, update_stats
from ctxreplay.scanning.scan import update_scans
from ctxreplay.server.otlp_bodies import TRACES, spans_in
from ctxreplay.store import Store
from ctxreplay.store.otel_spans import add_spans
from ctxreplay.tuning.workers import Workers


def log(path: Path, size: float) -> None:
    path.write_bytes(untidy.coding_log(size))


def folder(path: Path, size: float) -> None:
    path.mkdir()
    for number in range(int(size)):
        (path / f"{number}.json").write_bytes(untidy.chat_file(number))


def table(path: Path, size: float) -> None:
    path.write_bytes(untidy.tickets(int(size)))


def library(path: Path, size: float) -> None:
    table(path, size)
    imported(path).database.path.replace(path)


def requests(path: Path, size: float) -> None:
    """Conversations of five calls, which go on ten at a time."""
    tens = (range(first, first + 10) for first in range(0, int(size), 10))
    calls = (zip(*(untidy.traced_calls(n, 5) for n in ten), strict=True) for ten in tens)
    path.write_bytes(b"\n".join(body for ten in calls for bodies in ten for body in bodies))


def findings(path: Path) -> object:
    return cr.replay(cr.read(path)[0], store=f"{path}.duckdb").findings


def lapses_of_a_log(path: Path) -> object:
    return cr.replay(cr.read(path)[0], store=f"{path}.duckdb").lapses


def lapses(path: Path) -> None:
    update_scans(store := Store(path), [one.id for one in store.listings()], Workers(1))


def overview(path: Path) -> None:
    update_stats(store := Store(path), ids := [one.id for one in store.listings()])
    stats_table(store).section_sizes(ids)


def tune(path: Path) -> None:
    cr.tune(cr.read(path, model="gpt-4o"), workers=1)


def traces(path: Path) -> None:
    store = Store(f"{path}.duckdb")
    with path.open("rb") as bodies:
        for body in bodies:
            add_spans(store, spans_in(body, "application/json", TRACES)[0])


_JOBS: tuple[tuple[str, Work, Callable[[Path, float], None], int], ...] = (
    ("Import a coding log, MB", imported_anew, log, 20),
    ("Import a folder of chats", imported_anew, folder, 1000),
    ("Import a table of tickets", imported_anew, table, 2000),
    ("Findings of a coding log, MB", findings, log, 20),
    ("Lapses of a coding log, MB", lapses_of_a_log, log, 20),
    ("Lapses of stored tickets", lapses, library, 500),
    ("Overview of stored tickets", overview, library, 500),
    ("Tune on tickets", tune, table, 50),
    ("OTLP, conversations", traces, requests, 20),
)


def rows() -> Iterator[Row]:
    for title, work, write, size in _JOBS:
        more, less = (_spent(work, write, its_size, size / 20) for its_size in (10 * size, size))
        yield Row(work_name := f"{title}: {10 * size:,} against {size:,}", more.ms, less.ms, 12)
        yield Row(work_name, more.mb, less.mb, 12, "MB")


def _spent(work: Work, write: Callable[[Path, float], None], size: float, tiny: float) -> Spent:
    with tempfile.TemporaryDirectory() as name:
        write(path := Path(name, "input"), size)
        write(warm_up := Path(name, "tiny"), tiny)
        return spent(work, path, warm_up)
