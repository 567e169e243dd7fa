"""The server's memory and processor time under many browsers, which are played over its socket."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

import ctxreplay as cr
from benchmarks.browsing import dashboard
from benchmarks.measuring import Row
from benchmarks.scale import growth
from ctxreplay.store import Store

_SESSIONS, _BROWSERS, _CLICKS = 50, 20, 60
_REST_SECONDS = 5
_DONE = "script_finished"


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        growth.log(log := Path(name, "log"), 3.5)
        ids, (session,) = [f"coding-{n}" for n in range(_SESSIONS)], cr.read(log)
        Store(Path(name, "store.duckdb")).add([replace(session, id=id) for id in ids])
        for part in (_memory, _clicks):
            with dashboard(Path(name)) as address:
                yield part(address, psutil.Process(int(Path(name, "server.pid").read_text())), ids)


def _memory(address: str, server: psutil.Process, ids: Sequence[str]) -> Row:
    held = {}
    for number, id in enumerate(islice(cycle(ids), 200), 1):
        with _browser(address) as browser:
            _show(browser, f"session={id}")
        if number in (20, 200):
            time.sleep(_REST_SECONDS)
            held[number] = server.memory_info().rss / 1e6
    return Row("Memory after 200 opens, against after 20", held[200], held[20], 1.3, "MB")


def _clicks(address: str, server: psutil.Process, ids: Sequence[str]) -> Row:
    def cpu_ms(how_many: int) -> float:
        with ExitStack() as stack:
            browsers = {id: stack.enter_context(_browser(address)) for id in ids[:how_many]}
            for id, browser in browsers.items():
                _show(browser, f"session={id}")
            time.sleep(_REST_SECONDS)
            start = sum(server.cpu_times()[:2])
            for turn, id in enumerate(islice(cycle(browsers), _CLICKS), 100):
                _show(browsers[id], f"session={id}&turn={turn}")
            return float(1000 * (sum(server.cpu_times()[:2]) - start) / _CLICKS)

    alone = cpu_ms(1)
    return Row(f"A click among {_BROWSERS} browsers, against alone", cpu_ms(_BROWSERS), alone, 2)


def _browser(address: str) -> ClientConnection:
    socket = f"ws{address.removeprefix('http')}/_stcore/stream"
    return connect(socket, additional_headers={"origin": address}, proxy=None, max_size=None)


def _show(browser: ClientConnection, query: str) -> None:
    asked = BackMsg()
    asked.rerun_script.query_string = query
    browser.send(asked.SerializeToString())
    while (told := ForwardMsg.FromString(browser.recv(120, False))).WhichOneof("type") != _DONE:
        if told.delta.new_element.HasField("exception"):
            raise SystemExit(told.delta.new_element.exception.message)
