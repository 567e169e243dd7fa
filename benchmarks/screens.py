"""The dashboard in Chromium, against a bare Streamlit app with one empty Plotly chart.

A round trip runs from the click or key to the page's last change.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.browsing import chromium, dashboard, serving, wait_until_still
from benchmarks.measuring import Row, in_turns
from benchmarks.workloads import support_sessions, tool_session
from ctxreplay.model import Session
from ctxreplay.store import Store

TURNS, SESSIONS = 2000, 10_000
_SCREENS = (
    "",
    "budget",
    "priorities",
    "evictions",
    "placement",
    "decay",
    "forget",
    "findings",
    "policy",
    "compare",
)
_VIEW = f"?session=tools-{TURNS}&policy=priority&turn=1500&fact=REF-1001"
_STAMP = """() => {
    for (const name of ["click", "keydown"])
        document.addEventListener(name, () => { window.actedAt = performance.now(); }, true);
}"""
Action = Callable[[Page, int], object]


def starting() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        ours, bare = (partial(server, Path(name)) for server in (dashboard, _bare))
        yield Row("Start to first chart", *in_turns(partial(_start, browser), ours, bare), 2)


def long_session() -> Iterator[Row]:
    with _measuring([tool_session(TURNS)]) as round_trip:
        for number, screen in enumerate(_SCREENS):
            # A budget of its own, so that no screen finds its replays in the cache.
            url, title = f"{screen}{_VIEW}&budget={32_000 + 10 * number}", screen or "prompt"
            if move := _MOVES.get(screen, _next_turn):
                yield round_trip(f"Move the turn: {title}", url, move, 3)
            yield round_trip(f"Change the budget: {title}", url, _slide, 5)


def library() -> Iterator[Row]:
    with _measuring(list(support_sessions(SESSIONS))) as round_trip:
        yield round_trip(f"Open {SESSIONS:,} sessions", "sessions", _open_sessions, 5)
        yield round_trip(f"Search {SESSIONS:,} sessions", "sessions", _search, 5)


@contextmanager
def _measuring(sessions: list[Session]) -> Iterator[Callable[[str, str, Action, int], Row]]:
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        Store(Path(name, "store.duckdb")).add(sessions)
        with _bare(Path(name)) as bare, dashboard(Path(name)) as address:
            floor = _round_trips(_opened(browser, bare), _next)

            def measured(work: str, url: str, action: Action, most: int) -> Row:
                with _opened(browser, f"{address}/{url}") as page:
                    return Row(work, *in_turns(next, _round_trips(page, action), floor), most)

            yield measured


def _bare(folder: Path) -> AbstractContextManager[str]:
    settings = [
        "--server.address=127.0.0.1",
        "--server.headless=true",
        "--browser.gatherUsageStats=false",
    ]
    app = Path(__file__).with_name("floor_app.py")
    return serving(
        folder,
        ["streamlit", "run", app, *settings, "--server.fileWatcherType=none", "--server.port"],
    )


def _opened(browser: Browser, url: str) -> Page:
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.goto(url)
    wait_until_still(page, 1500)
    page.evaluate(_STAMP)
    return page


def _round_trips(page: Page, action: Action) -> Iterator[float]:
    for number in count():
        action(page, number)
        elapsed = wait_until_still(page) - page.evaluate("window.actedAt")
        if page.get_by_test_id("stException").count():
            raise SystemExit(f"{page.url} failed.")
        yield elapsed


def _start(browser: Browser, server: Callable[[], AbstractContextManager[str]]) -> float:
    with browser.new_page() as page:
        start = time.perf_counter()
        with server() as address:
            page.goto(address)
            page.locator(".main-svg").first.wait_for(timeout=60_000)
            return 1000 * (time.perf_counter() - start)


def _next(page: Page, _: int) -> None:
    page.get_by_role("button", name="Next").click()


def _next_turn(page: Page, _: int) -> None:
    page.locator(".st-key-next button").click()


def _slide(page: Page, _: int) -> None:
    page.get_by_role("slider", name="Budget in tokens").press("ArrowRight")


def _open_sessions(page: Page, _: int) -> None:
    links = page.locator(".st-key-screens")
    links.get_by_role("link", name="Upload").click()
    wait_until_still(page)
    links.get_by_role("link", name="Sessions").click()


def _search(page: Page, number: int) -> None:
    box = page.get_by_role("textbox", name="Search")
    box.fill(("A-104321", "invoice limit", "chat-77", "REF-1234", "no such words")[number])
    box.press("Enter")


_MOVES: dict[str, Action | None] = {
    "forget": lambda page, number: page.locator(".chat .right").nth(number).click(),
    "findings": lambda page, number: page.locator(".st-key-breaks .row").nth(number).click(),
    "decay": None,  # these two show all the turns at once
    "policy": None,
}
