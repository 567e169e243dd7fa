"""A server on loopback, and Chromium to drive it."""

import http.client
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

_FLAGS = [
    f"--disable-{what}" for what in ("background-networking", "component-update", "sync", "gpu")
]
_START_SECONDS = 90


def chromium_path() -> str | None:
    return os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=_FLAGS)


@contextmanager
def serving(folder: Path, command: Sequence[object], **environment: str) -> Iterator[str]:
    """Runs a Python module whose last argument is to be a port, and yields its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    words, log = [sys.executable, "-m", *map(str, command), str(port)], folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            words, cwd=folder, env=os.environ | environment, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start: {log.read_text()}")
            time.sleep(0.03)
        (folder / "server.pid").write_text(str(server.pid))
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


@contextmanager
def dashboard(folder: Path, *arguments: object, **environment: str) -> Iterator[str]:
    """`ctxreplay serve`, with its store in the folder."""
    command = ["ctxreplay", "serve", "--no-browser", "--db", folder / "store.duckdb", *arguments]
    with serving(folder, [*command, "--port"], **environment) as address:
        yield address


def wait_until_still(page: Page, quiet_ms: int = 700) -> float:
    """Until the script has run and the page stops changing. Returns when it last changed."""
    last: float = page.evaluate(
        """quiet => new Promise(resolve => {
            let last = performance.now();
            const watcher = new MutationObserver(() => { last = performance.now(); });
            const all = {subtree: true, childList: true, attributes: true, characterData: true};
            watcher.observe(document.body, all);
            const timer = setInterval(() => {
                const done = document.querySelector(
                    "[data-test-script-state=notRunning] [data-testid=stElementContainer]");
                const loading = document.querySelector("[data-testid=stSkeleton]");
                if (!done || loading || performance.now() - last < quiet) return;
                clearInterval(timer); watcher.disconnect(); resolve(last);
            }, 25);
        })""",
        quiet_ms,
    )
    return last


def _answers(port: int) -> bool:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        try:
            connection.request("GET", "/_stcore/health")
            connection.getresponse().close()
        except OSError:
            return False
    return True
