"""Access control: the host, origin and identity checks that every request passes first."""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import anyio
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ctxreplay.server import identity, notices, tokens
from ctxreplay.server.http import CHALLENGE, refusal
from ctxreplay.server.settings import Settings, is_loopback
from ctxreplay.store.actor import Actor

if TYPE_CHECKING:
    from ctxreplay.server.oidc import Members

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::[0-9]{1,5})?", re.ASCII)
_CONTENT_POLICY = (
    "default-src 'self'",
    # Streamlit loads a component's script from a blob; it and Plotly write styles inline.
    # The hash is of the one statement in Streamlit's own page. Browser automation needs eval.
    "script-src 'self' blob: 'unsafe-eval' 'sha256-THxz9J9+wf7rhwR2YkXJoSZ13UCmYyC+3lNDv2+8ugA='",
    "style-src 'self' 'unsafe-inline'",
    "img-src 'self' data: blob:",
    "font-src 'self' data:",
    "object-src 'none'",
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
)
_HEADERS = {
    "content-security-policy": "; ".join(_CONTENT_POLICY),
    "referrer-policy": "same-origin",  # a link holds a session's id, and what was searched for
    "x-content-type-options": "nosniff",
}
_FOR_SENDERS = ("/v1/traces", "/v1/logs")


def middleware(settings: Settings) -> list[Middleware]:
    return [Middleware(_Guard, settings)]


class _Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._tokens = tokens.Tokens(settings)
        self._members: Members | None = None
        if settings.team:
            from ctxreplay.server import oidc  # its libraries take a while to load

            self._members = oidc.Members(settings.team)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if not scope["path"].startswith(("/static/", "/assets/")):
                    headers["cache-control"] = "no-store"
            await send(message)

        app = self._app if scope["type"] == "lifespan" else await self._choose(scope, receive)
        await app(scope, receive, with_headers)

    async def _choose(self, scope: Scope, receive: Receive) -> ASGIApp:
        connection = HTTPConnection(scope)
        try:
            self._check_host(connection)
            _check_site(connection)
            is_page = scope["type"] == "http" and _is_page(connection)
            if is_page and self._members and scope["path"] in self._members.paths:
                return await self._members.answer(Request(scope, receive), self._actor(connection))
            if actor := self._actor(connection):
                return self._serving(connection, actor)
            if is_page:
                return await self._sign_in(Request(scope, receive))
            how = "Sign in, or send" if self._members else "Send"
            raise HTTPException(401, f"{how} the token as: Authorization: Bearer TOKEN", CHALLENGE)
        except HTTPException as error:
            return refusal(connection, error) if scope["type"] == "http" else WebSocketClose(1008)

    def _actor(self, connection: HTTPConnection) -> Actor | None:
        if not self._settings.asks_who:
            return identity.AT_THE_MACHINE
        member = self._members.signed_in(connection) if self._members else None
        return self._tokens.bearer(connection) or member or self._tokens.signed_in(connection)

    def _serving(self, connection: HTTPConnection, actor: Actor) -> ASGIApp:
        if actor is tokens.SENDER and connection.scope["path"] not in _FOR_SENDERS:
            raise HTTPException(403, "This token can only send traces.")
        identity.vouch(connection.scope, actor)
        members = self._members
        if connection.scope["type"] == "websocket" and members and members.signed_in(connection):
            return _while(lambda: bool(members.signed_in(connection)), self._app)
        is_download = connection.scope["type"] == "http" and connection.scope["path"].startswith(
            "/media/"
        )
        if is_download and connection.headers.get("sec-fetch-mode") == "cors":
            # Streamlit's page checks a download with a request whose body it never reads. Six of
            # those would take up all of a browser's connections.
            connection.scope["headers"].append((b"range", b"bytes=0-0"))
        return _without_exports(self._app) if is_download and not actor.is_admin else self._app

    async def _sign_in(self, request: Request) -> Response:
        page, takes_token = notices.own_address(request), bool(self._settings.token)
        if self._members and not takes_token:
            if "." in request.scope["path"]:  # such as the icon, which must start no sign-in
                raise HTTPException(401, "Sign in first.", CHALLENGE)
            return await self._members.start(request, page)
        form = partial(
            notices.notice, takes_token=True, team=self._members and self._members.link_to(page)
        )
        if request.method != "POST":
            return form(401)
        try:
            response = await self._tokens.sign_in(request)
        except HTTPException as error:
            if error.status_code != 429:
                raise
            return form(error.status_code, error.headers or {}, fault=error.detail)
        return response or form(401, fault="That is not this server's access token.")

    def _check_host(self, connection: HTTPConnection) -> None:
        host = _HOST.fullmatch(connection.headers.get("host", "").lower())
        if not host or not self._settings.answers_to(host[1] or host[2]):
            raise HTTPException(
                403, "This server does not answer to that name. Start it with --allow-host NAME."
            )
        # Streamlit can be started on any address without `ctxreplay serve`.
        is_local = connection.client and is_loopback(connection.client.host)
        if not (self._settings.asks_who or is_local):
            raise HTTPException(403, "Without CTXREPLAY_TOKEN this server serves its own machine.")


def _check_site(connection: HTTPConnection) -> None:
    """Another site may link to a page, and do nothing else.

    No other origin may reach Streamlit: it would compare it with its own external address, which
    it asks an outside service for.
    """
    headers = connection.headers
    own = (f"http://{headers['host']}", f"https://{headers['host']}")
    is_link = connection.scope.get("method") == "GET" and _is_page(connection)
    is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if headers.get("origin", own[0]) not in own or (is_foreign and not is_link):
        raise HTTPException(403, "Requests from another site are refused.")


def _is_page(connection: HTTPConnection) -> bool:
    """Screens are one step below the root. Routes, media and the socket lie deeper."""
    path: str = connection.scope["path"]
    return path.startswith("/") and "/" not in path[1:].rstrip("/")


def _while(is_signed_in: Callable[[], bool], app: ASGIApp) -> ASGIApp:
    """A socket is checked once, as it opens, and could otherwise outlive its sign-in."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def checked() -> Message:
            message = await receive()
            return message if is_signed_in() else {"type": "websocket.disconnect", "code": 1008}

        async def close_in_time() -> None:
            while is_signed_in():
                await anyio.sleep(1)
            await send({"type": "websocket.close", "code": 1008})

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(close_in_time)
            await app(scope, checked, send)
            tasks.cancel_scope.cancel()

    return serve


def _without_exports(app: ASGIApp) -> ASGIApp:
    """Streamlit gives a download to whoever has its address. A viewer may have only a policy."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        is_refused = False

        async def checked(message: Message) -> None:
            nonlocal is_refused
            if message["type"] == "http.response.start" and message["status"] < 400:
                kind = Headers(raw=message["headers"]).get("content-type", "")
                if is_refused := not kind.startswith(("application/toml", "image/")):
                    error = HTTPException(403, "Only an administrator may export.")
                    await refusal(HTTPConnection(scope), error)(scope, receive, send)
            if not is_refused:
                await send(message)

        await app(scope, receive, checked)

    return serve
