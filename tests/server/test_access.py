"""Who gets in. The real server listens on loopback only; other peers are simulated in process."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from ctxreplay import server
from ctxreplay.cli import main
from tests.server.serving import BEARER, TOKEN, client, direct

UPLOAD = "/_stcore/upload_file/a/b"
GUARDED = [
    *(("POST", route.path) for route in server.http_routes(server.Settings())),
    *(("GET", path) for path in ("/", "/budget?session=x", "/media/a.json", "/favicon.png")),
    *(("GET", f"/_stcore/{name}") for name in ("health", "host-config", "metrics")),
    ("GET", "/api/v1/sessions/size?session=x"),
    ("PUT", UPLOAD),
    ("DELETE", UPLOAD),
]


def opens_socket(address, origin=None, **headers):
    url = f"ws{address.removeprefix('http')}/_stcore/stream"
    try:
        with connect(url, origin=origin or address, additional_headers=headers, proxy=None):
            return True
    except InvalidStatus:
        return False


@pytest.mark.parametrize(("method", "path"), GUARDED)
def test_everything_needs_the_token_and_a_known_host(address, method, path):
    with direct(address) as http:
        for headers in ({}, {"authorization": f"Bearer {TOKEN}x"}, {"authorization": TOKEN}):
            refused = http.request(method, path, headers=headers)
            assert (refused.status_code, refused.headers["www-authenticate"][:6]) == (401, "Bearer")
        assert http.request(method, path, headers=BEARER).status_code != 401
        misnamed = http.request(method, path, headers=BEARER | {"host": "other.example"})
        assert (misnamed.status_code, "--allow-host" in misnamed.text) == (403, True)


def test_the_socket_needs_the_token_and_this_origin(address):
    assert opens_socket(address, **BEARER)
    assert not opens_socket(address)
    assert not opens_socket(address, origin="http://localhost:1", **BEARER)


def test_pages_may_load_nothing_from_elsewhere_and_are_not_cached(address):
    with direct(address, **BEARER) as http:
        headers = http.get("/").headers
    assert headers["content-security-policy"].startswith("default-src 'self';")
    assert headers["cache-control"] == "no-store"


def test_signing_in_sets_a_cookie_and_returns_to_the_link():
    http, link = client(token=TOKEN), "/budget?session=a%2Fb&turn=2"
    wrong = http.post(link, data={"token": "né"})
    assert (wrong.status_code, "not this server" in wrong.text, dict(http.cookies)) == (
        401,
        True,
        {},
    )
    right = http.post(link, data={"token": TOKEN})
    assert (right.status_code, right.headers["location"]) == (303, link)
    cookie = right.headers["set-cookie"]
    assert ("HttpOnly" in cookie, "SameSite=lax" in cookie) == (True, True)
    assert (TOKEN in cookie, "Secure" in cookie) == (False, False)
    assert http.post("/v1/traces", json={}).status_code == 200
    changed = client(token=f"{TOKEN}2")
    assert changed.get("/", headers={"cookie": cookie.partition(";")[0]}).status_code == 401


def test_signing_in_behind_a_tls_proxy():
    http = client(token=TOKEN, hosts=frozenset({"replay.example"}))
    proxied = {"host": "replay.example", "origin": "https://replay.example"}
    assert "Secure" in http.post("/", data={"token": TOKEN}, headers=proxied).headers["set-cookie"]


def test_signing_in_never_leads_to_another_site():
    http = client(token=TOKEN)
    assert http.post("http://127.0.0.1:8501//other.example", data={"token": TOKEN}).is_client_error
    assert http.post("/%5Cother.example", data={"token": TOKEN}).headers["location"][:4] == "/%5C"


@pytest.mark.parametrize(
    ("host", "without_token", "with_a_token"),
    [
        ("localhost:1", 200, 200),
        ("[::1]:8501", 200, 200),
        ("192.0.2.7", 403, 200),
        ("Replay.Example.", 403, 200),
        ("localhost.other.example", 403, 403),
        ("other.example@localhost", 403, 403),
        ("", 403, 403),
    ],
)
def test_hosts(host, without_token, with_a_token):
    for token, status in (("", without_token), (TOKEN, with_a_token)):
        http = client(token=token, hosts=frozenset({"replay.example"}))
        assert (
            http.post("/v1/traces", json={}, headers=BEARER | {"host": host}).status_code == status
        )


def test_another_machine_is_served_only_if_there_is_a_token():
    assert client("192.0.2.7").post("/v1/traces", json={}).status_code == 403
    http = client("192.0.2.7", token=TOKEN)
    assert http.post("/v1/traces", json={}, headers=BEARER).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1:9000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_another_site_is_refused_even_without_a_token(headers):
    for route in server.http_routes(server.Settings()):
        assert client().post(route.path, json={}, headers=headers).status_code == 403


def test_another_site_may_link_to_a_page():
    linked = client(token=TOKEN).get("/budget", headers={"sec-fetch-site": "cross-site"})
    assert "Access token" in linked.text


@pytest.mark.parametrize(
    ("token", "arguments", "cause"),
    [
        ("", ["--host", "0.0.0.0"], "needs an access token"),
        ("", ["--host", "::"], "needs an access token"),
        ("short", ["--host", "192.0.2.7"], "16 or more"),
        ("", ["--allow-host", "replay.example"], "needs an access token"),
        (TOKEN, ["--allow-host", "https://replay.example"], "name alone"),
        (TOKEN, ["--host", ""], "Give an address"),
        ("", ["--mask-pattern", "("], "no regular expression"),
        ("né" * 10, [], "ASCII"),
    ],
)
def test_it_refuses_to_start(token, arguments, cause, monkeypatch):
    monkeypatch.setattr("runpy.run_module", lambda *_, **__: pytest.fail("it started"))
    monkeypatch.setattr(os, "environ", os.environ | {"CTXREPLAY_TOKEN": token})
    result = CliRunner().invoke(main, ["serve", *arguments])
    assert (result.exit_code, cause in result.stderr) == (2, True)


_UP_TO_LISTENING = """
import json
from streamlit import config, net_util
from streamlit.web import bootstrap
from ctxreplay.cli import main

lookups = []
net_util.get_external_ip = net_util.get_internal_ip = lambda: lookups.append(1)

def instead_of_listening(*_):
    bootstrap._print_url(False)
    options = map(config.get_option, ("server.address", "browser.gatherUsageStats"))
    print(json.dumps([*options, lookups]))

bootstrap.run_asgi_app = bootstrap.run = instead_of_listening
main(["serve", "--no-browser", "--host", "0.0.0.0"])
"""


def test_on_every_address_streamlit_looks_nothing_up_and_sends_no_statistics(tmp_path):
    given = {"CTXREPLAY_TOKEN": TOKEN, "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "true"}
    command = [sys.executable, "-c", _UP_TO_LISTENING]
    printed = subprocess.check_output(command, env=os.environ | given, cwd=tmp_path, text=True)
    assert json.loads(printed.splitlines()[-1]) == ["0.0.0.0", False, []]
