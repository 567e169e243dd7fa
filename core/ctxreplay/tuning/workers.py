"""Working on sessions in parallel. A few are in flight at a time, however many there are."""

import hashlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, MutableMapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, starmap, takewhile
from typing import Any, TypeVar

import loky
import numpy as np

from ctxreplay.engine.policy import Policy
from ctxreplay.model import InputError, Review, Session
from ctxreplay.store.versions import digest
from ctxreplay.tokens.prices import price_version
from ctxreplay.tokens.tokenizer import tokenizer
from ctxreplay.tuning.scoring import ScoreTable, TuningOptions, score

IDLE_SECONDS = 30
"""Local workers wait this long for another sweep before they end."""
_IN_FLIGHT_PER_WORKER = 4
_CONNECT_SECONDS = 10
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Workers:
    """Where sessions are worked on: in this process, in local ones or on a Dask cluster."""

    processes: int | None = None
    """By default one a core. With 1, the work is done in this process."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose cluster takes the place of the processes."""

    def for_policies(self, policies: Iterable[Policy]) -> "Workers":
        """A user's own function runs only in the process that was given it."""
        if not any(policy.runs_code for policy in policies):
            return self
        if self.scheduler:
            raise InputError("Your own function cannot be sent to a scheduler's workers.")
        return Workers(1)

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

    def in_order(
        self, work: Callable[..., _Result], jobs: Iterable[tuple[Any, ...]]
    ) -> Generator[_Result]:
        """The work's result for each job's arguments. Closing it cancels what has not begun."""
        waiting, flying = iter(jobs), deque[Future[_Result]]()
        if (first := next(waiting, None)) is None:
            return
        with self.started() as (executor, count):
            if not executor:
                yield from starmap(work, chain([first], waiting))
                return
            try:
                for job in chain([first], waiting):
                    flying.append(executor.submit(work, *job))
                    while flying and (
                        flying[0].done() or len(flying) >= _IN_FLIGHT_PER_WORKER * count
                    ):
                        yield flying.popleft().result()
                while flying:
                    yield flying.popleft().result()
            finally:
                for future in flying:
                    future.cancel()


def sweep(
    sessions: Iterable[Session],
    policies: Sequence[Policy],
    options: TuningOptions,
    workers: Workers,
    marks: Callable[[str], Sequence[str]] = lambda id: (),
    cache: MutableMapping[bytes, ScoreTable] | None = None,
    first: int = 0,
    reviews: Callable[[str], Sequence[Review]] = lambda id: (),
) -> Generator[ScoreTable]:
    """Each session's scores, in order. Closing it cancels the work that has not begun.

    The `first` policies are cached apart, as a search for another target has them too.
    """
    is_exact = not tokenizer("o200k_base").is_estimate
    parts = [part for part in (policies[:first], policies[first:]) if part]
    settings = [price_version() + "".join(one.model_dump_json() for one in part) for part in parts]
    asked: deque[tuple[list[bytes], list[ScoreTable]]] = deque()

    def jobs() -> Iterator[tuple[object, ...]]:
        for session in sessions:
            facts = tuple(sorted({*options.must_keep, *marks(session.id)}))
            own = replace(options, must_keep=facts, reviews=tuple(reviews(session.id)))
            keys, known = [], []
            if cache is not None:
                content = digest(session)
                keys = [_key(content, setting, own, is_exact) for setting in settings]
                known = [cache[key] for key in takewhile(cache.__contains__, keys)]
            asked.append((keys, known))
            unknown = policies[sum(map(len, known)) :]
            yield session if unknown else None, unknown, own, is_exact

    with closing(workers.in_order(_scores, jobs())) as results:
        for new in results:
            keys, known = asked.popleft()
            scores = np.concatenate([*known, *new])
            if cache is not None:
                cache.update(zip(keys, np.split(scores, [len(parts[0])]), strict=False))
            yield scores


def _scores(session: Session | None, *given: Any) -> list[ScoreTable]:
    """A session whose scores are all cached is not sent."""
    return [score(session, *given)] if session else []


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
