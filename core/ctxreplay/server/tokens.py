"""The access token, in a header or through its form, and the token that only sends traces."""

import hashlib
import hmac
from urllib.parse import parse_qs

from itsdangerous import TimestampSigner
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse, Response

from ctxreplay.server import attempts, http, notices
from ctxreplay.server.attempts import Attempts
from ctxreplay.server.settings import Settings
from ctxreplay.store import Store
from ctxreplay.store.actor import Actor

HOLDER = Actor("the access token")
SENDER = Actor("the trace token", is_admin=False)
_COOKIE_SECONDS = 14 * 24 * 3600


class Tokens:
    """Checks tokens, under a limit on wrong ones."""

    def __init__(self, settings: Settings) -> None:
        self._known = {settings.trace_token: SENDER, settings.token: HOLDER}
        self._known.pop("", None)
        self._signer = settings.token and TimestampSigner(
            settings.token, "ctxreplay", digest_method=hashlib.sha256
        )
        self._attempts = Attempts()

    def bearer(self, connection: HTTPConnection) -> Actor | None:
        scheme, _, given = connection.headers.get("authorization", "").partition(" ")
        return self._owner(connection, given) if scheme.lower() == "bearer" else None

    def signed_in(self, connection: HTTPConnection) -> Actor | None:
        cookie = connection.cookies.get(notices.cookie_name(connection), "")
        return HOLDER if self._signer and self._signer.validate(cookie, _COOKIE_SECONDS) else None

    async def sign_in(self, request: Request) -> Response | None:
        """The form posts to the page that it stood in for, so a deep link is kept."""
        fields = parse_qs((await http.read(request, http.SMALL_BYTES)).decode(errors="replace"))
        if self._owner(request, fields.get("token", [""])[0]) != HOLDER or not self._signer:
            return None
        Store(via="dashboard", actor=HOLDER).audit.record("sign-in", (), "as administrator")
        response = RedirectResponse(notices.own_address(request), 303)
        cookie = self._signer.sign("signed-in").decode()
        notices.set_cookie(request, response, "", cookie, _COOKIE_SECONDS)
        return response

    def _owner(self, connection: HTTPConnection, given: str) -> Actor | None:
        address, token = connection.client.host if connection.client else "", given.strip()
        too_many = HTTPException(429, attempts.TOO_MANY, {"retry-after": str(attempts.SECONDS)})
        if self._attempts.is_locked_out(address):
            raise too_many
        for known, actor in self._known.items():
            if hmac.compare_digest(token.encode(), known.encode()):
                return actor
        if self._attempts.count_wrong(address, token):
            raise too_many
        return None
