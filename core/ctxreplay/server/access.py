"""The check that every request passes first, Streamlit's own included."""

import re

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ctxreplay.server.replies import CHALLENGE, refusal
from ctxreplay.server.settings import Settings, is_loopback
from ctxreplay.server.sign_in import SignIn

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


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._sign_in = SignIn(settings.token) if settings.token else None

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
            if self._sign_in is None or self._sign_in.admits(connection):
                return self._app
            if scope["type"] == "http" and _is_page(connection):
                return await self._sign_in.answer(Request(scope, receive))
            raise HTTPException(401, "Send the token as: Authorization: Bearer TOKEN", CHALLENGE)
        except HTTPException as error:
            return refusal(connection, error) if scope["type"] == "http" else WebSocketClose(1008)

    def _check_host(self, connection: HTTPConnection) -> None:
        host = _HOST.fullmatch(connection.headers.get("host", "").lower())
        if not host or not self._settings.answers_to(host[1] or host[2]):
            raise HTTPException(
                403, "This server does not answer to that name. Start it with --allow-host NAME."
            )
        # Streamlit can be started on any address without `ctxreplay serve`.
        if not self._sign_in and not (connection.client and is_loopback(connection.client.host)):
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
