"""One server for several people and their agents."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event

import pytest
from playwright.sync_api import expect

from ctxreplay.store import Store
from tests.server.serving import BEARER, TOKEN, direct, with_token
from tests.support.server import choose, headline, settle
from tests.support.sessions import as_lines, exchanges, logged, user
from tests.support.writers.span_envelopes import otlp, span
from tests.support.writers.traces import genai


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("team")


@pytest.fixture(scope="module")
def address(folder):
    with with_token(folder) as running:
        yield running


def calls(trace, count, **attributes):
    talk = exchanges(count)
    said = (genai(talk[: 2 * n - 1], talk[2 * n - 1]) for n in range(1, count + 1))
    return [span(n, one | attributes, trace=trace) for n, one in enumerate(said, 1)]


def send(address, spans):
    with direct(address, **BEARER) as client:
        assert client.post("/v1/traces", json=otlp(spans)).json() == {}


def shows_turn(page, number):
    box = page.get_by_role("combobox", name="Turn")
    expect(box).to_have_value(re.compile(f"^Turn {number} "), timeout=120_000)


def test_a_deep_link_opens_after_signing_in_and_offers_new_turns(page, address):
    blocked = []
    page.on("console", lambda said: "Security Policy" in said.text and blocked.append(said.text))
    spans = calls(1, 5)
    send(address, spans[:3])
    page.goto(f"{address}/budget?session={spans[0]['trace_id']}&turn=2")
    page.get_by_label("Access token").fill("wrong")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("not this server's")
    page.get_by_label("Access token").fill(TOKEN)
    page.keyboard.press("Enter")
    shows_turn(page, 2)
    expect(page.locator(".js-plotly-plot .bars").first).to_be_visible()

    send(address, [*spans[3:], span(9, {"session.id": "named-late"})])
    offer = page.get_by_role("button", name="Show 2 new turns")
    expect(offer).to_be_visible()
    shows_turn(page, 2)
    offer.click()
    shows_turn(page, 5)
    expect(page).to_have_url(f"{address}/budget?session=named-late")
    expect(offer).to_have_count(0)

    page.get_by_role("link", name="Prompt").last.click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.path().read_text().startswith("{")
    with direct(address) as stranger:
        assert stranger.get(download.value.url).status_code == 401
    page.goto(f"{address}/upload")
    page.locator("input[type=file]").set_input_files(
        {"name": "a.jsonl", "mimeType": "text/plain", "buffer": as_lines(logged([user("q")], "a"))}
    )
    expect(page.get_by_role("button", name="Import 1 session")).to_be_visible()
    assert blocked == []


@pytest.mark.slow
def test_eight_users_an_import_and_an_agent_work_at_once(browser, address, folder):
    store, is_done = Store(folder / "store.duckdb"), Event()
    for n in range(1, 8):
        send(address, calls(10 + n, 4, **{"session.id": f"own-{n}"}))
    before = len(store.listings())

    def agent():
        sent = 0
        while not is_done.wait(2):
            sent += 1
            send(address, calls(100 + sent, 1))
        return sent

    (logs := folder / "logs").mkdir()
    for n in range(8):
        (logs / f"{n}.jsonl").write_bytes(as_lines(logged([user(f"file {n}")], "a")))
    command = [sys.executable, "-m", "ctxreplay", "import", logs, "--db", store.database.path]
    with ExitStack() as stack:
        sending = stack.enter_context(ThreadPoolExecutor()).submit(agent)
        stack.callback(is_done.set)
        # One context shares its cache of scripts. Each tab is still a user of its own.
        context = stack.enter_context(browser.new_context(viewport={"width": 900, "height": 500}))
        context.request.post(address, form={"token": TOKEN})
        pages = {n: context.new_page() for n in range(1, 9)}
        for page in pages.values():  # a screen with no chart, since eight are slow to draw
            page.goto(f"{address}/priorities?session=own-1")
            expect(headline(page)).to_contain_text("A log holds no scores")
        importing = stack.enter_context(subprocess.Popen(command))
        pages[8].get_by_role("button", name="Simulate").click()
        expect(headline(pages[8])).not_to_contain_text("A log holds no scores")
        for n in range(2, 8):
            choose(pages[n], "Session", f"own-{n}")
        pages[1].keyboard.press("r")  # runs the script again, after all the others' changes
        for n, page in pages.items():
            settle(page)
            shown = f"own-{n}" if n < 8 else "own-1&policy=priority"
            expect(page).to_have_url(f"{address}/priorities?session={shown}")
            assert ("A log holds no scores" in headline(page).inner_text()) == (n < 8)
            expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
    assert (importing.returncode, len(store.listings())) == (0, before + 8 + sending.result())
    assert "Traceback" not in (folder / "server.log").read_text()
