"""Access control: the host, origin and token checks that every request passes first."""

import hashlib
import hmac
import re
from pathlib import Path
from string import Template
from urllib.parse import parse_qs, quote

from itsdangerous import TimestampSigner
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ctxreplay.server import http
from ctxreplay.server.http import CHALLENGE, refusal
from ctxreplay.server.settings import Settings, is_loopback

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
_COOKIE_SECONDS = 14 * 24 * 3600
_FORM = Template(Path(__file__).with_name("sign_in.html").read_text(encoding="utf-8"))


def middleware(settings: Settings) -> list[Middleware]:
    return [Middleware(_Guard, settings)]


class _Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._sign_in = _SignIn(settings.token) if settings.token else None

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


class _SignIn:
    def __init__(self, token: str) -> None:
        self._token = token.encode()
        self._signer = TimestampSigner(token, "ctxreplay", digest_method=hashlib.sha256)

    def admits(self, connection: HTTPConnection) -> bool:
        scheme, _, given = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._is_token(given):
            return True
        return self._signer.validate(connection.cookies.get(_name(connection), ""), _COOKIE_SECONDS)

    async def answer(self, request: Request) -> Response:
        """The form stands in for the page and posts to its address, so a deep link is kept."""
        if request.method != "POST":
            return _form("")
        fields = parse_qs((await http.read(request, http.SMALL_BYTES)).decode(errors="replace"))
        if not self._is_token(fields.get("token", [""])[0]):
            return _form("That is not this server's access token.")
        page = quote(request.scope["path"].strip("/"))
        query = request.scope["query_string"].decode("latin-1")
        response = RedirectResponse(f"/{page}?{query}".removesuffix("?"), 303)
        response.set_cookie(
            _name(request),
            self._signer.sign("signed-in").decode(),
            _COOKIE_SECONDS,
            secure=request.headers.get("origin", request.scope["scheme"]).startswith("https"),
            httponly=True,
            samesite="lax",  # with "strict", a link in a chat or a ticket would ask again
        )
        return response

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.strip().encode(), self._token)


def _name(connection: HTTPConnection) -> str:
    """A browser shares cookies between the ports of a host."""
    port = connection.headers["host"].rpartition(":")[2]
    return f"ctxreplay-{port}" if port.isdecimal() else "ctxreplay"


def _form(fault: str) -> Response:
    return HTMLResponse(_FORM.substitute(fault=fault), 401, CHALLENGE)
