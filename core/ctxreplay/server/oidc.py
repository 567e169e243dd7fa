"""Signing in through an OpenID Connect provider: the code flow, with PKCE."""

import logging
import secrets
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from itsdangerous import BadData, URLSafeTimedSerializer
from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse, Response

from ctxreplay.server import notices
from ctxreplay.server.notices import notice
from ctxreplay.server.team import Team
from ctxreplay.store import Store
from ctxreplay.store.actor import Actor

START, RETURN, END = "/sign-in", "/signed-in", "/sign-out"
_MEMBER = "-member"
_FLOW_SECONDS = 600
_MOST_LINK_CHARS = 2500
"""It waits in a cookie."""
_MOST_FLOWS = 3
_FAULTS = (AuthlibBaseError, httpx2.HTTPError, ValueError, KeyError, RuntimeError)


class Members:
    """Who is signed in. They are known to this process alone, so a restart signs everyone out."""

    paths = (START, RETURN, END)

    def __init__(self, team: Team) -> None:
        self._team = team
        self._signed_in: dict[str, tuple[Actor, float]] = {}
        self._flows = URLSafeTimedSerializer(secrets.token_bytes())
        self._provider: Any = OAuth().register(
            "team",
            client_id=team.client_id,
            client_secret=team.client_secret or None,
            server_metadata_url=f"{team.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256", "timeout": 10},
        )

    def signed_in(self, connection: HTTPConnection) -> Actor | None:
        actor, until = self._signed_in.get(_key(connection), (None, 0))
        return actor if time.time() < until else None

    @staticmethod
    def link_to(page: str, **more: int) -> str:
        return f"{START}?{urlencode({'to': page, **more})}"

    async def answer(self, request: Request, actor: Actor | None) -> Response:
        """For one of `paths`. `actor` is who is signed in, by any means."""
        if request.scope["path"] == START:
            return await self.start(request, request.query_params.get("to", "/"))
        return (
            await self._finish(request)
            if request.scope["path"] == RETURN
            else self._end(request, actor)
        )

    async def start(self, request: Request, page: str) -> Response:
        try:
            known = await self._provider.load_server_metadata()
            if known["issuer"].rstrip("/") != self._team.issuer.rstrip("/"):
                raise ValueError(f"it calls itself {known['issuer']}")
            has_groups = self._team.lists_groups and "groups" in known.get("scopes_supported", ())
            flow = await self._provider.create_authorization_url(
                _return_address(request),
                scope="openid email profile" + " groups" * has_groups,
                **({"prompt": "login"} if "anew" in request.query_params else {}),
            )
        except _FAULTS as error:
            return _failure(502, "The team's sign-in provider cannot be used", error, page)
        response = RedirectResponse(flow.pop("url"), 303)
        is_own = page.startswith("/") and page[1:2] not in "/\\" and page.isprintable()
        flow["page"] = page if is_own and len(page) < _MOST_LINK_CHARS else "/"
        waiting = [name for name in request.cookies if name.startswith(_flow_cookie(request, ""))]
        for name in waiting[:-_MOST_FLOWS]:  # several tabs may be at it, but headers have a limit
            response.delete_cookie(name)
        sealed = self._flows.dumps(flow)
        notices.set_cookie(request, response, f"-flow-{flow['state']}", sealed, _FLOW_SECONDS)
        return response

    async def _finish(self, request: Request) -> Response:
        cookie = _flow_cookie(request, state := request.query_params.get("state", ""))
        try:
            flow = self._flows.loads(request.cookies.get(cookie, ""), _FLOW_SECONDS)
        except BadData:
            flow = {}
        if flow.get("state") != state:
            return notice(401, fault="That sign-in has expired.", team=Members.link_to("/"))
        try:
            response = self._admit(request, await self._claims(request, flow), flow["page"])
        except _FAULTS as error:
            response = _failure(401, "The provider did not sign you in", error, flow["page"])
        response.delete_cookie(cookie)
        return response

    async def _claims(self, request: Request, flow: Mapping[str, str]) -> dict[str, Any]:
        if "code" not in (given := request.query_params):
            raise ValueError(given.get("error_description") or given.get("error"))
        token = await self._provider.fetch_access_token(
            _return_address(request), code=given["code"], code_verifier=flow["code_verifier"]
        )
        ours = {"aud": {"essential": True, "values": [self._team.client_id]}}
        if not (
            claims := await self._provider.parse_id_token(token, flow["nonce"], ours, leeway=60)
        ):
            raise ValueError("it sent no ID token")
        is_thin = "email" not in claims or (self._team.lists_groups and "groups" not in claims)
        if is_thin and "userinfo_endpoint" in self._provider.server_metadata:
            more = await self._provider.userinfo(token=token | {"userinfo": claims})
            return {**more, **claims}
        return dict(claims)

    def _admit(self, request: Request, claims: Mapping[str, Any], page: str) -> Response:
        email = str(claims.get("email") or "")
        is_verified = str(claims.get("email_verified", True)).lower() == "true"
        lists = (claims.get(name) or [] for name in ("groups", "roles"))
        groups = [str(name) for one in lists for name in (one if isinstance(one, list) else [one])]
        is_admin = self._team.is_admin(email if is_verified else "", groups)
        actor = Actor(email if email and is_verified else str(claims["sub"]), bool(is_admin))
        role = {None: "refused", False: "as viewer", True: "as administrator"}[is_admin]
        Store(via="dashboard", actor=actor).audit.record("sign-in", (), role)
        if is_admin is None:
            why = (
                "is not on this server's list" if is_verified else "is not verified by the provider"
            )
            fault = f"{email or actor.name} {why}. Ask whoever runs the server to let you in."
            return notice(
                403, {}, fault=fault, team=Members.link_to(page, anew=1), is_other_account=True
            )
        now, seconds = time.time(), self._team.hours * 3600
        self._signed_in = {key: held for key, held in self._signed_in.items() if now < held[1]}
        self._signed_in[key := secrets.token_urlsafe()] = actor, now + seconds
        response = RedirectResponse(page, 303)
        notices.set_cookie(request, response, _MEMBER, key, seconds + 1)
        return response

    def _end(self, request: Request, actor: Actor | None) -> Response:
        """A link only asks, or another site could sign people out."""
        if actor and request.method != "POST":
            return notice(200, {}, leaving=actor.name)
        self._signed_in.pop(_key(request), None)
        response = notice(200, {}, fault="You are signed out.", team=self.link_to("/", anew=1))
        response.delete_cookie(notices.cookie_name(request))  # the access token's
        return response


def _key(connection: HTTPConnection) -> str:
    return connection.cookies.get(notices.cookie_name(connection, _MEMBER), "")


def _flow_cookie(request: Request, state: str) -> str:
    return notices.cookie_name(request, f"-flow-{state}")


def _return_address(request: Request) -> str:
    return f"http{'s' * notices.is_https(request)}://{request.headers['host']}{RETURN}"


def _failure(status: int, what: str, error: Exception, page: str) -> Response:
    fault = f"{what}: {str(error).splitlines()[0] if str(error) else type(error).__name__}"
    logging.getLogger("ctxreplay").warning("%s", fault)
    return notice(status, fault=fault[:300], team=Members.link_to(page))
