"""A long coding log, a folder of small chats, and a deletion from a large store."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from operator import call
from pathlib import Path

import psutil

import ctxreplay as cr
from benchmarks.browsing import chromium, dashboard, wait_until_still
from benchmarks.measuring import Row, cpu_ms, in_turns
from benchmarks.scale import growth, untidy
from benchmarks.scale.processes import imported, imported_anew, spent
from ctxreplay.store import Store
from ctxreplay.tokens.tokenizer import tokenizer

_CHATS, _STORE_BYTES = 2000, 500e6


def rows() -> Iterator[Row]:
    for part in (_coding_log, _chats, _deletion):
        with tempfile.TemporaryDirectory() as name:
            yield from part(Path(name))


def _coding_log(folder: Path) -> Iterator[Row]:
    growth.log(log := folder / "store", 50)
    growth.log(tiny := folder / "tiny", 1)
    texts = {block.text for block in cr.read(log)[0].blocks}
    imported(log)

    def floor() -> None:
        for line in log.read_bytes().splitlines():
            json.loads(line)
        sum(map(tokenizer("o200k_base").count, texts))

    def findings() -> float:
        return spent(growth.findings, log, tiny).ms

    def bare() -> float:
        return cpu_ms(floor)

    def first_chart() -> float:
        with dashboard(folder) as address, chromium() as browser:
            page = browser.new_page()
            page.goto(f"{address}/?session=sample-support")  # loads the scripts and the vocabulary
            wait_until_still(page)
            page.goto(f"{address}/?session=coding")
            page.locator(".main-svg").first.wait_for(timeout=120_000)
            return float(page.evaluate("performance.now()"))

    yield Row(
        "Read a 50 MB coding log and show its findings", *in_turns(call, findings, bare, 3), 3
    )
    yield Row("Its first chart in the dashboard", *in_turns(call, first_chart, bare, 3), 1.5)


def _chats(folder: Path) -> Iterator[Row]:
    growth.folder(many := folder / "chats", _CHATS)
    (one := folder / "all.jsonl").write_bytes(b"\n".join(map(untidy.chat_file, range(_CHATS))))
    times = in_turns(lambda path: cpu_ms(lambda: imported_anew(path)), many, one, 3)
    yield Row(f"A folder of {_CHATS:,} chats, against one file", *times, 2)


def _deletion(folder: Path) -> Iterator[Row]:
    growth.log(log := folder / "log", 50)
    growth.table(table := folder / "store", 100)
    store, (session,) = imported(table), cr.read(log)
    for number in count():
        blocks = tuple(replace(block, text=f"{block.text} {number}") for block in session.blocks)
        store.add([replace(session, id=f"copy-{number}", blocks=blocks)])
        if (size := store.database.path.stat().st_size) > _STORE_BYTES:
            break
    for whose in (["10001"], ["--user", "c77"]):
        work = f"Delete {' '.join(whose)} from {size / 1e6:.0f} MB, against the limit"
        yield Row(work, _peak_mb("delete", *whose, store=store), 600, 1, "MB")


def _peak_mb(*words: str, store: Store) -> float:
    command = [sys.executable, "-m", "ctxreplay", *words, "--db", str(store.database.path)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as running:
        watched, peak = psutil.Process(running.pid), 0
        while running.poll() is None:
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.01)
    if running.returncode:
        raise SystemExit(f"{command} failed.")
    return peak / 1e6
