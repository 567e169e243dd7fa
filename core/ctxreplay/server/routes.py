"""The HTTP routes: traces, logs, export, deletion, a session's size, and Plotly's script."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from importlib.resources import files
from typing import TypeVar

import anyio
import plotly
from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from ctxreplay import privacy
from ctxreplay.model import InputError, explain
from ctxreplay.privacy.cases import look_up
from ctxreplay.privacy.placeholders import as_masked
from ctxreplay.server import http
from ctxreplay.server.http import JSON, RETRY, media_type, refusal
from ctxreplay.server.identity import actor_in
from ctxreplay.server.otlp import TraceReceiver
from ctxreplay.server.otlp_bodies import LOGS, TRACES
from ctxreplay.server.settings import Settings
from ctxreplay.store import Store, otel_spans
from ctxreplay.store.growing import SessionSize, sizes

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
SCRIPT_PATH = f"/assets/plotly-{plotly.__version__}.js"


class _Whose(BaseModel, extra="forbid", strict=True):
    """A misspelt `mask` must not give an export in the clear."""

    session_id: str | None = None
    user_id: str | None = None
    related: bool = False


class _Export(_Whose):
    mask: bool = False
    patterns: list[str] = []


_Asked = TypeVar("_Asked", bound=_Whose)


def http_routes(settings: Settings) -> list[Route]:
    store, receive = Store(via="route"), TraceReceiver(Store(via="traces"), settings).receive
    return [
        _route("POST", "/v1/traces", partial(receive, TRACES)),
        _route("POST", "/v1/logs", partial(receive, LOGS)),
        _route("POST", "/api/v1/memory/find", partial(_for_admins, find, store)),
        _route("POST", "/api/v1/memory/export", partial(_for_admins, export, store)),
        _route("POST", "/api/v1/memory/delete", partial(_for_admins, delete, store)),
        _route("GET", "/api/v1/sessions/size", partial(size, store)),
        _route("GET", "/api/v1/sessions/count", partial(count, store)),
        _route("GET", SCRIPT_PATH, script),
    ]


def _route(method: str, path: str, answer: Callable[[Request], Awaitable[Response]]) -> Route:
    """It takes every method: one that it left would get Streamlit's page, and a 200."""

    async def endpoint(request: Request) -> Response:
        try:
            if request.method != method:
                raise HTTPException(405, f"Use {method}.", {"allow": method})
            return await answer(request)
        except HTTPException as error:
            return refusal(request, error)
        except InputError as error:  # the store is locked, full or damaged
            logging.getLogger("ctxreplay").error("%s failed. %s", path, error)
            return refusal(request, HTTPException(503, str(error), RETRY))

    return Route(path, endpoint, methods=_METHODS)


async def _for_admins(
    answer: Callable[[Store, Request], Awaitable[Response]], store: Store, request: Request
) -> Response:
    if not (actor := actor_in(request.headers)).is_admin:
        raise HTTPException(403, "Only an administrator may export or delete.")
    return await answer(store.acting_as(actor), request)


async def find(store: Store, request: Request) -> Response:
    asked = await _asked(request, _Whose)
    case = await run_in_threadpool(_case, store, asked, look_up)
    return JSONResponse(case.as_found())


async def export(store: Store, request: Request) -> Response:
    lines = await run_in_threadpool(_export, store, await _asked(request, _Export))
    saved_as = {"content-disposition": 'attachment; filename="export.jsonl"'}
    return StreamingResponse(lines, headers=saved_as, media_type="application/x-ndjson")


async def delete(store: Store, request: Request) -> Response:
    case = await run_in_threadpool(_delete, store, await _asked(request, _Whose))
    return JSONResponse(case.as_deleted(), 409 if case.leaves_copy else 200)


def _export(store: Store, asked: _Export) -> Iterator[str]:
    case = _case(store, asked)
    with _refused_as(400):
        masker = privacy.Masker(store, asked.patterns) if asked.mask or asked.patterns else None
        return privacy.export(store, case, masker)


def _delete(store: Store, asked: _Whose) -> privacy.Case:
    if user := asked.user_id:
        otel_spans.erase_strays_of(
            store.database, [user, as_masked(store, user, otel_spans.stray_users(store.database))]
        )
    privacy.delete(store, case := _case(store, asked))
    return case


async def _asked(request: Request, shape: type[_Asked]) -> _Asked:
    if media_type(request) != JSON:
        raise HTTPException(415, f"Send the body with Content-Type: {JSON}.")
    try:
        asked = shape.model_validate_json(await http.read(request, http.SMALL_BYTES))
    except ValidationError as error:
        raise HTTPException(400, f"Cannot use the body: {explain(error)}.") from None
    if bool(asked.session_id) == bool(asked.user_id):
        raise HTTPException(400, "Give either session_id or user_id.")
    return asked


def _case(
    store: Store, asked: _Whose, find: Callable[..., privacy.Case] = privacy.find_case
) -> privacy.Case:
    store.listings()  # a store that cannot be read must not pass for one that holds nothing
    with _refused_as(404):
        return find(store, asked.session_id, asked.user_id, asked.related)


@contextmanager
def _refused_as(status: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        # The store's own faults come from an error beneath, and are worth a retry.
        if error.__cause__:
            raise
        raise HTTPException(status, str(error)) from None


async def size(store: Store, request: Request) -> Response:
    known = await anyio.to_thread.run_sync(_sizes, store, store.database.stamp)
    if found := known.get(request.query_params.get("session", "")):
        return JSONResponse(found._asdict())
    raise HTTPException(404, "No stored session has that id.")


async def count(store: Store, _: Request) -> Response:
    known = await anyio.to_thread.run_sync(_sizes, store, store.database.stamp)
    return JSONResponse({"sessions": len({one.id for one in known.values()})})


@lru_cache(maxsize=1)
def _sizes(store: Store, stamp: object) -> dict[str, SessionSize]:
    """However many screens ask, the store is read once for each change."""
    return sizes(store.database)


async def script(_: Request) -> Response:
    # Packing it for each request would take longer than sending it.
    headers = {"cache-control": "private, max-age=31536000", "content-encoding": "identity"}
    file = str(files(plotly) / "package_data" / "plotly.min.js")
    return FileResponse(file, headers=headers, media_type="text/javascript")
