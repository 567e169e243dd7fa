"""The time and memory of a piece of work, in a process that has done nothing else."""

import gc
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import psutil

from ctxreplay.cli.importing import import_paths
from ctxreplay.readers.options import ImportOptions
from ctxreplay.store import Store

Work = Callable[[Path], object]


class Spent(NamedTuple):
    ms: float
    """Of processor time."""
    mb: float
    """The peak, less what the process held after warming up."""


def spent(work: Work, path: Path, warm_up: Path) -> Spent:
    """It is first done on a tiny input, which loads the libraries and the vocabulary."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, work, path, warm_up).result()


def imported(path: Path) -> Store:
    store = Store(path.with_name(f"{path.name}.duckdb"))
    import_paths([path], store, ImportOptions(), quiet=True)
    return store


def imported_anew(path: Path) -> None:
    imported(path).database.path.unlink()


def _measured(work: Work, path: Path, warm_up: Path) -> Spent:
    gc.set_threshold(100_000)  # as the commands and the dashboard do
    work(warm_up)
    held, start = psutil.Process().memory_info().rss, time.process_time()
    work(path)
    # getrusage would give the peak of the process that started this one.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return Spent(1000 * (time.process_time() - start), (1024 * int(peak) - held) / 1e6)
