"""The server's routes and guard, in this process or as the real command."""

import httpx2
from starlette.applications import Starlette
from starlette.testclient import TestClient

from benchmarks.browsing import dashboard
from ctxreplay import server

TOKEN = "a-token-for-these-tests"
BEARER = {"authorization": f"Bearer {TOKEN}"}


def client(peer="127.0.0.1", **settings):
    chosen = server.Settings(**settings)
    app = Starlette(routes=server.http_routes(chosen), middleware=server.middleware(chosen))
    return TestClient(app, "http://127.0.0.1:8501", client=(peer, 50000), follow_redirects=False)


def direct(address, **headers):
    return httpx2.Client(base_url=address, headers=headers, trust_env=False, timeout=120)


def with_token(folder, *arguments):
    return dashboard(folder, *arguments, CTXREPLAY_TOKEN=TOKEN)
