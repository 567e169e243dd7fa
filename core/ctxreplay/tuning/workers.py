"""Scoring sessions in parallel. A few are in flight at a time, however many there are."""

import hashlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, MutableMapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass, replace

import loky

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
) -> Generator[tuple[str, ScoreTable]]:
    """Each session's id and scores, in order. Closing it cancels the work that has not begun."""
    is_exact = not tokenizer("o200k_base").is_estimate
    setting = price_version() + "".join(policy.model_dump_json() for policy in policies)
    flying: deque[tuple[str, bytes, Future[ScoreTable]]] = deque()

    def landed() -> tuple[str, ScoreTable]:
        id, key, future = flying.popleft()
        if cache is not None:
            cache[key] = future.result()
        return id, future.result()

    with workers.started() as (executor, count):
        try:
            for session in sessions:
                facts = sorted({*options.must_keep, *marks(session.id)})
                own = replace(options, must_keep=tuple(facts))
                work = (session, policies, own, is_exact)
                key = b"" if cache is None else _key(digest(session), setting, own, is_exact)
                if cache and (known := cache.get(key)) is not None:
                    future = _done(known)
                else:
                    future = executor.submit(score, *work) if executor else _done(score(*work))
                flying.append((session.id, key, future))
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
