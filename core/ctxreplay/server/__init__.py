"""What the dashboard's server has besides its pages: access control and HTTP routes."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ctxreplay.model import InputError
from ctxreplay.server import growth, plotting, routes
from ctxreplay.server.access import Guard
from ctxreplay.server.replies import RETRY, refusal
from ctxreplay.server.retention import upkeep
from ctxreplay.server.settings import Settings
from ctxreplay.server.traces import Traces
from ctxreplay.store import Store

__all__ = ["Settings", "http_routes", "middleware", "upkeep"]

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def middleware(settings: Settings) -> list[Middleware]:
    return [Middleware(Guard, settings)]


def http_routes(settings: Settings) -> list[Route]:
    store = Store(via="route")
    return [
        _route("POST", "/v1/traces", Traces(Store(via="traces"), settings).receive),
        _route("POST", "/api/v1/memory/export", partial(routes.export, store)),
        _route("POST", "/api/v1/memory/delete", partial(routes.delete, store)),
        _route("GET", "/api/v1/sessions/size", partial(growth.size, store)),
        _route("GET", plotting.SCRIPT_PATH, plotting.script),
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
