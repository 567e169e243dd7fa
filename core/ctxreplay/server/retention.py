"""Applying the retention period, at the start and then hourly."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, time, timedelta

import anyio

from ctxreplay import privacy
from ctxreplay.model import InputError
from ctxreplay.store import Store, otel_spans

_SECONDS = 3600.0


@asynccontextmanager
async def enforcing_retention(store: Store) -> AsyncIterator[None]:
    """Nothing is served until what is overdue has gone."""
    await anyio.to_thread.run_sync(_expire, store)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_hourly, store)
        yield
        tasks.cancel_scope.cancel()


async def _hourly(store: Store) -> None:
    while True:
        await anyio.sleep(_SECONDS)
        await anyio.to_thread.run_sync(_expire, store)


def _expire(store: Store) -> None:
    # Erasing rewrites the store, so stray spans go a whole day's at a time.
    yesterday = datetime.combine(datetime.now(UTC) - timedelta(days=1), time(), UTC)
    try:
        privacy.expire(store)
        otel_spans.erase_idle_strays(store.database, yesterday)
    except InputError as error:
        logging.getLogger("ctxreplay").error("The retention period was not applied. %s", error)
