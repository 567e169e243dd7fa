"""The pages that stand in for a screen while nobody is signed in, and their cookies."""

from collections.abc import Mapping
from urllib.parse import quote

from jinja2 import Environment, PackageLoader
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, Response

from ctxreplay.server.http import CHALLENGE

_PAGE = Environment(loader=PackageLoader(__package__, "."), autoescape=True).get_template(
    "sign_in.html"
)


def notice(status: int, headers: Mapping[str, str] = CHALLENGE, **parts: object) -> Response:
    return HTMLResponse(_PAGE.render(parts), status, headers)


def own_address(connection: HTTPConnection) -> str:
    """The page that was asked for, in a form that cannot lead to another site."""
    page = quote(connection.scope["path"].strip("/"))
    return f"/{page}?{connection.scope['query_string'].decode('latin-1')}".removesuffix("?")


def is_https(connection: HTTPConnection) -> bool:
    told = connection.headers.get("origin") or connection.headers.get("x-forwarded-proto")
    return (told or connection.scope["scheme"]).startswith("https")


def cookie_name(connection: HTTPConnection, suffix: str = "") -> str:
    """A browser shares cookies between the ports of a host."""
    port = connection.headers["host"].rpartition(":")[2]
    return (f"ctxreplay-{port}" if port.isdecimal() else "ctxreplay") + suffix


def set_cookie(
    connection: HTTPConnection, response: Response, suffix: str, value: str, seconds: float
) -> None:
    response.set_cookie(
        cookie_name(connection, suffix),
        value,
        round(seconds),
        secure=is_https(connection),
        httponly=True,
        samesite="lax",  # with "strict", a link in a chat or a ticket would ask again
    )
