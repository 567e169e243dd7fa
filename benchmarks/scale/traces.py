"""Sending traces to a running server. The rate is against that of the first release."""

import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median

import httpx2

from benchmarks.browsing import dashboard
from benchmarks.measuring import Row, in_turns
from benchmarks.scale.untidy import traced_calls

_RELEASE = "e0c17b3"
_SENDERS, _EACH = 8, 25
_others = count(1)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, _server(Path(name)) as address:
        calls = list(traced_calls(0, 320))
        times = _sent(address, calls[:302])
        yield Row("A conversation's 300th call, against its 30th", *_around(times, 300, 30), 3)
        alone = median(_sent(address, _small(10)))
        with ThreadPoolExecutor(1) as pool:
            long, beside = pool.submit(_sent, address, calls[302:]), list[float]()
            while not long.done():
                beside += _sent(address, _small(1))
        yield Row("Another sender meanwhile, against alone", median(beside), alone, 3)
    with tempfile.TemporaryDirectory() as name:
        ours, theirs = Path(name, "ours"), Path(name, "theirs")
        source = subprocess.check_output(["git", "archive", "--prefix=theirs/", _RELEASE])
        subprocess.run(["tar", "-x", "-C", name], input=source, check=True)
        ours.mkdir()
        with _server(ours) as new, _server(theirs, PYTHONPATH=f"{theirs}/core:{theirs}") as old:
            work = f"{_SENDERS * _EACH} small requests from {_SENDERS} senders, against 0.1.0"
            yield Row(work, *in_turns(_at_once, new, old, 3), 1 / 5)


@contextmanager
def _server(folder: Path, **environment: str) -> Iterator[str]:
    with dashboard(folder, **environment) as address:
        time.sleep(5)  # it warms up in the background
        _sent(address, _small(3))
        yield address


def _small(how_many: int) -> list[bytes]:
    return [next(traced_calls(next(_others), 1)) for _ in range(how_many)]


def _sent(address: str, bodies: Iterable[bytes]) -> list[float]:
    """The milliseconds until each was answered."""
    times, headers = [], {"content-type": "application/json"}
    with httpx2.Client(headers=headers, trust_env=False, verify=False, timeout=120) as client:
        for body in bodies:
            start = time.perf_counter()
            while (answer := client.post(f"{address}/v1/traces", content=body)).status_code == 503:
                pass
            answer.raise_for_status()
            times.append(1000 * (time.perf_counter() - start))
    return times


def _around(times: list[float], late: int, early: int) -> tuple[float, float]:
    return median(times[late - 3 : late + 2]), median(times[early - 3 : early + 2])


def _at_once(address: str) -> float:
    each, start = [_small(_EACH) for _ in range(_SENDERS)], time.perf_counter()
    with ThreadPoolExecutor(_SENDERS) as pool:
        list(pool.map(lambda bodies: _sent(address, bodies), each))
    return 1000 * (time.perf_counter() - start)
