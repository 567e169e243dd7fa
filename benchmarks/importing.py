"""Importing a log of calls that each repeat the whole history."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import REPEATS, Row, cpu_ms, in_turns
from benchmarks.workloads import call_log, support_sessions
from ctxreplay import read
from ctxreplay.store import Store
from ctxreplay.tokens.tokenizer import tokenizer


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "calls.jsonl")
        log.write_bytes(call_log())
        stores = [Store(Path(folder, f"{number}.duckdb")) for number in range(REPEATS)]
        for store in stores:
            store.add(list(support_sessions(1)))
        empty, unused = stores[0].database.path.stat().st_size, iter(stores)

        def floor() -> None:
            calls = [json.loads(line) for line in log.read_bytes().splitlines()]
            texts = {
                message["content"] for call in calls for message in call["request"]["messages"]
            }
            sum(map(tokenizer("o200k_base").count, texts))

        size = f"a {log.stat().st_size / 1e6:.0f} MB call log"
        times = in_turns(cpu_ms, lambda: next(unused).add(read(log)), floor)
        yield Row(f"Import {size}", *times, 3)
        grown = stores[0].database.path.stat().st_size - empty
        yield Row("The store's growth from it, against the limit", grown / 1e6, 2, 1, "MB")
