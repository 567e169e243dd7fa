"""Showing the access token: in a header, or once in a form, which sets a cookie."""

import hashlib
import hmac
from pathlib import Path
from string import Template
from urllib.parse import parse_qs, quote

from itsdangerous import TimestampSigner
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ctxreplay.server import http
from ctxreplay.server.replies import CHALLENGE

_COOKIE_SECONDS = 14 * 24 * 3600
_FORM = Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))


class SignIn:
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
