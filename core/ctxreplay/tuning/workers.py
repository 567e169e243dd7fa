"""Scoring sessions in parallel. A few are in flight at a time, however many there are."""

import hashlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, MutableMapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile

import loky
import numpy as np

from ctxreplay.engine.policy import Policy
from ctxreplay.model import InputError, Session
from ctxreplay.store.importing import digest
from ctxreplay.tokens.prices import price_version
from ctxreplay.tokens.tokenizer import tokenizer
from ctxreplay.tuning.scoring import ScoreTable, TuningOptions, score

IDLE_SECONDS = 30
"""Local workers wait this long for another sweep before they end."""
_IN_FLIGHT_PER_WORKER = 4
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    """Where sessions are scored: in this process, in local ones or on a Dask cluster."""

    processes: int | None = None
    """By default one a core. With 1, the work is done in this process."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose cluster takes the place of the processes."""

    @contextmanager
    def started(self) -> Iterator[tuple[Executor | None, int]]:
        if self.scheduler:
            with _dask(self.scheduler) as cluster:
                yield cluster
        elif (count := self.processes or loky.cpu_count()) > 1:
            # Unlike the standard library's, it neither forks threads nor runs the caller's script.
            yield loky.get_reusable_executor(count, timeout=IDLE_SECONDS), count
        else:
            yield None, 1


def sweep(
    sessions: Iterable[Session],
    policies: Sequence[Policy],
    options: TuningOptions,
    workers: Workers,
    marks: Callable[[str], Sequence[str]] = lambda id: (),
    cache: MutableMapping[bytes, ScoreTable] | None = None,
    first: int = 0,
) -> Generator[ScoreTable]:
    """Each session's scores, in order. Closing it cancels the work that has not begun.

    The `first` policies are cached apart, as a search for another target has them too.
    """
    is_exact = not tokenizer("o200k_base").is_estimate
    parts = [part for part in (policies[:first], policies[first:]) if part]
    settings = [price_version() + "".join(one.model_dump_json() for one in part) for part in parts]
    flying: deque[tuple[list[bytes], list[ScoreTable], Future[ScoreTable]]] = deque()

    def landed() -> ScoreTable:
        keys, known, future = flying.popleft()
        scores = np.concatenate([*known, future.result()])
        if cache is not None:
            cache.update(zip(keys, np.split(scores, [len(parts[0])]), strict=False))
        return scores

    with workers.started() as (executor, count):
        try:
            for session in sessions:
                facts = sorted({*options.must_keep, *marks(session.id)})
                own = replace(options, must_keep=tuple(facts))
                keys, known = [], []
                if cache is not None:
                    content = digest(session)
                    keys = [_key(content, setting, own, is_exact) for setting in settings]
                    known = [cache[key] for key in takewhile(cache.__contains__, keys)]
                work = (session, policies[sum(map(len, known)) :], own, is_exact)
                if len(known) == len(parts):
                    future = _done(known.pop())
                else:
                    future = executor.submit(score, *work) if executor else _done(score(*work))
                flying.append((keys, known, future))
                while flying and (
                    flying[0][2].done() or len(flying) >= _IN_FLIGHT_PER_WORKER * count
                ):
                    yield landed()
            while flying:
                yield landed()
        finally:
            for _, _, future in flying:
                future.cancel()


def _done(scores: ScoreTable) -> Future[ScoreTable]:
    future: Future[ScoreTable] = Future()
    future.set_result(scores)
    return future


def _key(*parts: object) -> bytes:
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).digest()


@contextmanager
def _dask(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs the package's `dask` extra.") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False), max(1, sum(client.nthreads().values()))
