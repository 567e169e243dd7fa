"""Signing in through a provider, what each role may do, and the limit on wrong tokens."""

import os
import time
from unittest.mock import patch

import httpx2
import pytest
from click.testing import CliRunner

from ctxreplay import InputError, privacy
from ctxreplay.cli import main
from ctxreplay.server.team import Team
from ctxreplay.store import Store
from ctxreplay.store.actor import Actor
from tests.server.provider import LISTS, provider
from tests.server.serving import BEARER, TOKEN, client
from tests.support.sessions import chat, exchanges
from tests.support.writers.span_envelopes import otlp, span
from tests.support.writers.traces import genai

LINK = "/forget?session=a%2Fb&turn=2"
SENDING = "a-token-that-only-sends"
FOR_ADMINS = [f"/api/v1/memory/{name}" for name in ("find", "export", "delete")]


@pytest.fixture(scope="module")
def team():
    with provider() as environment:
        with patch.dict(os.environ, environment):
            found = Team.from_environment()
        yield found


@pytest.fixture(autouse=True)
def stored():
    Store().add([chat(*exchanges(1), id="a")])


def at_provider(http, user, link=LINK):
    """Where the provider sends the browser back to."""
    asked = http.get(link).headers["location"]
    return httpx2.post(asked, data={"sub": user}, trust_env=False).headers["location"]


def signed_in(team, user, **settings):
    http = client(team=team, **settings)
    return http, http.get(at_provider(http, user), headers={"sec-fetch-site": "cross-site"})


def reads(http):
    return http.get("/api/v1/sessions/count").status_code


@pytest.mark.parametrize(
    ("user", "reading", "deleting"),
    [
        ("admin", 200, 200),
        ("viewer", 200, 403),
        ("contractor", 200, 403),
        ("by-userinfo", 200, 403),
        ("stranger", 401, 401),
        ("unverified", 401, 401),
    ],
)
def test_who_may_do_what(team, user, reading, deleting):
    http, back = signed_in(team, user)
    assert (back.status_code, back.headers.get("location")) == (
        (303, LINK) if reading == 200 else (403, None)
    )
    assert reads(http) == reading
    claim = {"x-ctxreplay-actor": '["ada@team.example", true]'}
    answers = [http.post(path, json={"session_id": "a"}, headers=claim) for path in FOR_ADMINS]
    assert [answer.status_code for answer in answers] == [deleting] * 3
    assert len(Store().listings()) == (deleting != 200)


def test_the_audit_log_names_who_acted(team):
    signed_in(team, "stranger")
    signed_in(team, "admin")[0].post(FOR_ADMINS[2], json={"session_id": "a"})
    assert [(one.action, one.detail, one.who) for one in Store().audit.entries()[:3]] == [
        ("delete", "by session", "Ada@Team.example"),
        ("sign-in", "as administrator", "Ada@Team.example"),
        ("sign-in", "refused", "sly@team.example.evil.example"),
    ]


def test_a_sign_in_ends_with_its_time_or_on_signing_out(team):
    http, _ = signed_in(team, "admin")
    kept = {"cookie": "; ".join(f"{name}={value}" for name, value in http.cookies.items())}
    with patch("ctxreplay.server.oidc.time") as clock:
        clock.time.return_value = time.time() + 12 * 3600 + 1
        assert http.get("/api/v1/sessions/count", headers=kept).status_code == 401
    assert ("Sign out" in http.get("/sign-out").text, reads(http)) == (True, 200)
    assert ("signed out" in http.post("/sign-out").text, reads(http)) == (True, 401)


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(team):
    http = client(team=team)
    back, cookies = at_provider(http, "admin"), dict(http.cookies)
    http.cookies.clear()
    assert (http.get(back).status_code, reads(http)) == (401, 401)
    own = {"cookie": "; ".join(f"{name}={value}" for name, value in cookies.items())}
    assert [http.get(back, headers=own).status_code for _ in range(2)] == [303, 401]


@pytest.mark.parametrize(
    "user", ["forged", "for-another-client", "from-another-issuer", "stale", "replayed"]
)
def test_an_id_token_that_is_not_for_this_sign_in_is_refused(team, user):
    http, back = signed_in(team, user)
    assert (back.status_code, reads(http)) == (401, 401)


@pytest.mark.parametrize("to", ["//other.example", "https://other.example", "/%5Cother.example"])
def test_signing_in_never_leads_to_another_site(team, to):
    http = client(team=team)
    assert http.get(at_provider(http, "admin", f"/sign-in?to={to}")).headers["location"] == "/"


def test_the_token_still_works_beside_it_and_the_trace_token_only_sends(team):
    http = client(team=team, token=TOKEN, trace_token=SENDING)
    assert "Access token" in (page := http.get(LINK).text)
    assert "your team&#39;s account" in page
    sender, (asked, answer) = {"authorization": f"Bearer {SENDING}"}, exchanges(1)
    sent = otlp([span(1, genai([asked], answer))])
    assert http.post("/v1/traces", json=sent, headers=sender).status_code == 200
    assert Store().audit.entries()[0].who == "the trace token"
    for path in ("/", "/api/v1/sessions/count", "/media/a.txt", *FOR_ADMINS):
        assert http.post(path, json={"session_id": "a"}, headers=sender).status_code == 403
    assert http.post("/", data={"token": SENDING}).status_code == 401
    assert http.post(FOR_ADMINS[2], json={"session_id": "a"}, headers=BEARER).status_code == 200


def test_guessing_locks_an_address_out_for_a_minute():
    http = client(token=TOKEN)

    def tries(token):
        return http.post("/v1/traces", json={}, headers={"authorization": f"Bearer {token}"})

    assert [tries("stale").status_code for _ in range(31)] == [401] * 30 + [429]
    assert tries(TOKEN).status_code == 200
    assert [http.post("/", data={"token": n}).status_code for n in range(10)] == [401] * 9 + [429]
    assert (tries(TOKEN).status_code, tries(TOKEN).headers["retry-after"]) == (429, "60")
    with patch("ctxreplay.server.attempts.time") as clock:
        clock.monotonic.return_value = time.monotonic() + 61
        assert tries(TOKEN).status_code == 200


def test_the_store_itself_refuses_a_viewer():
    store, case = Store(actor=Actor("vik", is_admin=False)), privacy.Case("session", ("a",))
    for attempt in (
        lambda: privacy.delete(store, case),
        lambda: privacy.export(store, case),
        lambda: privacy.set_retention(store, 1),
        lambda: store.policies.save("ours", None),
    ):
        with pytest.raises(InputError, match="Only an administrator"):
            attempt()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"CTXREPLAY_VIEWERS": "", "CTXREPLAY_ADMINS": ""}, "who may come in"),
        ({"CTXREPLAY_OIDC_ISSUER": ""}, "needs CTXREPLAY_OIDC_ISSUER"),
        ({"CTXREPLAY_OIDC_ISSUER": "http://id.example"}, "begins https"),
        ({"CTXREPLAY_VIEWERS": "support"}, "group:NAME"),
        ({"CTXREPLAY_SIGN_IN_HOURS": "1 day"}, "above 0"),
        ({"CTXREPLAY_TRACE_TOKEN": "short"}, "16 or more"),
    ],
)
def test_a_faulty_setup_does_not_start(given, cause, monkeypatch):
    whole = {"CTXREPLAY_OIDC_ISSUER": "https://id.example", "CTXREPLAY_OIDC_CLIENT_ID": "c"}
    monkeypatch.setattr("runpy.run_module", lambda *_, **__: pytest.fail("it started"))
    monkeypatch.setattr(os, "environ", os.environ | LISTS | whole | given)
    result = CliRunner().invoke(main, ["serve"])
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_signing_out_also_ends_a_sign_in_by_token(team):
    http = client(team=team, token=TOKEN)
    http.post("/", data={"token": TOKEN})
    assert (reads(http), Store().audit.entries()[0].who) == (200, "the access token")
    assert ("Sign out" in http.get("/sign-out").text, reads(http)) == (True, 200)
    assert ("signed out" in http.post("/sign-out").text, reads(http)) == (True, 401)
