"""Kills a process that writes in batches, and checks that it kept what it acknowledged.

It is a program, `python -m tests.store.batching FOLDER KILLS`, since it forks.
"""

import json
import os
import signal
import sys
import time
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from threading import Thread

from ctxreplay.readers.traces import flatten
from ctxreplay.server.group_commit import GroupCommit
from ctxreplay.store import Store, database
from ctxreplay.store.otel_spans import add_requests
from tests.support.sessions import chat, exchanges
from tests.support.writers.span_envelopes import span
from tests.support.writers.traces import genai

ASKED, ANSWER = exchanges(1)


def traced(id):
    return flatten(span(1, genai([ASKED], ANSWER) | {"session.id": id}, trace=hash(id) % 2**63))


def write_forever(store, life, told):
    commit = GroupCommit(partial(add_requests, store))

    def send(sender):
        for n in count():
            commit(traced(id := f"{life}-{sender}-{n}"))
            os.write(told, f"{id} ".encode())

    for sender in range(4):
        Thread(target=send, args=[sender]).start()
    for n in count():
        ids = [f"{life}-file-{n}-{part}" for part in range(5)]
        store.add_files([[chat(ASKED, ANSWER, id=id)] for id in ids])
        os.write(told, f"{' '.join(ids)} ".encode())
        time.sleep(0.05)


def stop_duckdb():
    """Its threads would be missing in a fork."""
    while database._idle:
        database._idle.pop().close()


def main(folder, kills):
    store, draw, acknowledged = Store(folder / "store.duckdb"), Random(0), set()
    add_requests(store, [traced("first")])
    for life in range(kills):
        stop_duckdb()
        heard, told = os.pipe()
        if not (child := os.fork()):
            try:
                write_forever(store, life, told)
            finally:
                os._exit(1)
        os.close(told)
        with os.fdopen(heard, "rb", buffering=0) as pipe:
            first = pipe.read(1)
            time.sleep(draw.uniform(0, 0.25))
            os.kill(child, signal.SIGKILL)
            acknowledged.update((first + pipe.readall()).decode().split())
        assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "the work failed of itself"
        assert acknowledged <= {one.id for one in store.listings()}
    ids = [one.id for one in store.listings()]
    assert {(len(one.blocks), len(one.turns)) for one in store.stream(ids)} == {(2, 1)}
    assert sum("file" in id for id in ids) % 5 == 0
    print(json.dumps({"acknowledged": len(acknowledged)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
