"""The proxy's HTTP side: who may call it, and how a request reaches the one upstream."""

import hmac
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from functools import partial
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from yarl import URL

from ctxreplay.live.apis import APIS
from ctxreplay.model import InputError
from ctxreplay.proxy.call import ModelCall
from ctxreplay.proxy.exchange import ProxiedCall
from ctxreplay.proxy.recorder import Recorder
from ctxreplay.proxy.trimming import AppliedPolicy
from ctxreplay.server.attempts import TOO_MANY, Attempts
from ctxreplay.server.settings import Settings, is_loopback

_OWN = "x-ctxreplay-"
_NOT_PASSED = (
    "connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "te", "trailer",
    "transfer-encoding", "upgrade", "host", "expect", "content-length", "accept-encoding",
)  # fmt: skip
"""Those of one hop. An answer is unpacked to be recorded, so its packing is ours to choose."""
_CONNECT_SECONDS = 30
_SILENT = logging.Logger("silent", logging.CRITICAL + 1)
"""The server's own log would quote addresses and headers, which hold credentials."""


def upstream_url(text: str) -> URL:
    with suppress(ValueError):
        url = URL(text)
        if url.scheme in ("http", "https") and url.host and not url.user and not url.password:
            return url
    raise InputError(
        "--upstream must be an address like https://api.openai.com, with no name or password in it."
    )


class Proxy:
    """Passes every request on, and each piece of its answer back as it comes."""

    def __init__(
        self, upstream: URL, settings: Settings, recorder: Recorder, trimming: AppliedPolicy | None
    ) -> None:
        self._upstream, self._settings = upstream, settings
        self._recorder, self._trimming = recorder, trimming
        self._attempts, host = Attempts(), str(upstream.host)
        # The client's own `trust_env` would also send the credentials in ~/.netrc.
        self._gateway = (
            None if is_loopback(host) or proxy_bypass(host) else getproxies().get(upstream.scheme)
        )

    def runner(self) -> web.AppRunner:
        app = web.Application(client_max_size=0)
        app.router.add_route("*", "/{path:.*}", self._answer)
        app.cleanup_ctx.append(self._with_client)
        return web.AppRunner(
            app,
            access_log=None,
            logger=_SILENT,
            handler_cancellation=True,  # a caller that leaves ends its call
            auto_decompress=False,
            shutdown_timeout=5,
        )

    async def _with_client(self, _: web.Application) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            skip_auto_headers=("User-Agent", "Content-Type", "Accept"),
        ) as self._client:
            yield

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        if (refusal := self._refusal(request)) is not None:  # an old aiohttp's response is false
            return refusal
        body, send = await request.read(), partial(self._send, request)
        exchange = _exchange(request, body)
        call = ModelCall.begun(exchange, self._recorder, self._trimming) if exchange else None
        try:
            async with await (call.answer(send) if call else send(body)) as answer:
                return await _relay(request, answer, call)
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = f"got no answer from the upstream ({type(error).__name__})"
            if call:
                call.fail(cause)
            return _error(502, f"The call {cause}.")
        finally:
            if call:
                call.fail("was given up by its caller")  # unless it has ended

    async def _send(self, request: web.Request, body: bytes) -> aiohttp.ClientResponse:
        """The upstream's own path is put in front, unless the caller has done so."""
        base, asked = self._upstream.raw_path.rstrip("/"), request.rel_url
        path = (
            asked.raw_path if f"{asked.raw_path}/".startswith(f"{base}/") else base + asked.raw_path
        )
        own = (
            ""
            if self._upstream.query.keys() <= asked.query.keys()
            else self._upstream.raw_query_string
        )
        query = "&".join(filter(None, (own, asked.raw_query_string)))
        url = URL(f"{self._upstream.origin()}{path}{'?' * bool(query)}{query}", encoded=True)
        return await self._client.request(
            request.method,
            url,
            headers=_passed(request.headers.items()),
            data=body or None,
            allow_redirects=False,
            proxy=self._gateway,
        )

    def _refusal(self, request: web.Request) -> web.Response | None:
        if token := self._settings.token:
            given = request.headers.get(f"{_OWN}token", "").strip().encode(errors="replace")
            if self._attempts.is_locked_out(peer := request.remote or ""):
                return _error(429, TOO_MANY)
            if hmac.compare_digest(given, token.encode()):
                return None
            if given and self._attempts.count_wrong(peer, given.decode()):
                return _error(429, TOO_MANY)
            return _error(401, "Send the header X-Ctxreplay-Token.")
        # Without a token, a web page could otherwise reach it through the user's browser.
        with suppress(ValueError):
            origin = URL(request.headers.get("origin", "http://localhost"))
            is_app = origin.scheme not in ("", "http", "https")
            if is_loopback(str(request.url.host)) and (is_app or is_loopback(str(origin.host))):
                return None
        return _error(403, "Without CTXREPLAY_TOKEN, it serves only this machine's own programs.")


def _exchange(request: web.Request, body: bytes) -> ProxiedCall | None:
    def header(name: str) -> str | None:
        return request.headers.get(_OWN + name, "").encode(errors="replace").decode()[:200] or None

    for api in APIS if request.method == "POST" else ():
        if found := api.route.search(request.path):
            return ProxiedCall(
                api, body, found.groupdict().get("model"), header("session"), header("user")
            )
    return None


async def _relay(
    request: web.Request, answer: aiohttp.ClientResponse, call: ModelCall | None
) -> web.StreamResponse:
    headers = [
        pair for pair in _passed(answer.headers.items()) if pair[0].lower() != "content-encoding"
    ]
    response = web.StreamResponse(status=answer.status, reason=answer.reason, headers=headers)
    await response.prepare(request)
    chunks = answer.content.iter_any()
    while True:
        try:
            chunk = await anext(chunks, b"")
        except (aiohttp.ClientError, TimeoutError):
            if call:
                call.fail("was cut off by the upstream")
            if request.transport:
                request.transport.close()  # an orderly end would pass for a whole answer
            return response
        if call:
            call.take(chunk)
        if not chunk:
            return response
        with suppress(ConnectionError):  # the caller has left, and this is about to be cancelled
            await response.write(chunk)


def _passed(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [
        (name, value)
        for name, value in headers
        if name.lower() not in _NOT_PASSED and not name.lower().startswith(_OWN)
    ]


def _error(status: int, sentence: str) -> web.Response:
    """In a shape that every SDK shows."""
    error = {"type": "api_error", "code": status, "message": f"ctxreplay proxy: {sentence}"}
    return web.json_response({"type": "error", "error": error}, status=status)
