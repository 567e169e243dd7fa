"""The dashboard's navigation and routes."""

import gc
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from threading import Thread

import anyio
import streamlit as st
from starlette.formparsers import MultiPartParser

from ctxreplay import server
from ctxreplay.charts.timeline import timeline
from ctxreplay.engine.replay import Replay
from ctxreplay.model import InputError
from ctxreplay.policies.files import preset
from ctxreplay.samples import FIRST_SAMPLE, samples
from ctxreplay.store import Store
from pages.shell import frame
from pages.state import cache


def main() -> None:
    st.set_page_config(page_title="ctxreplay", page_icon=frame.ICON, layout="wide")
    groups = {
        group: [
            st.Page(screen.file, title=screen.title, icon=screen.icon, default=screen is frame.HOME)
            for screen in screens
        ]
        for group, screens in frame.SCREENS.items()
    }
    frame.show(st.navigation(groups, position="top"))


def warm_up() -> None:
    """Loads the vocabulary, the prices and Plotly's tables while the browser is still loading."""
    timeline(Replay(samples()[FIRST_SAMPLE], preset("as-recorded"))).to_json()


async def tidy_memory() -> None:
    """What a command or a route deletes leaves the memory, also while no screen is drawn."""
    while True:
        with suppress(InputError):  # the next screen will say what is wrong with the store
            await anyio.to_thread.run_sync(cache.forget_erased)
        await anyio.to_thread.run_sync(cache.collect)
        await anyio.sleep(2)


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    # Plotly breaks if it runs while another thread, such as DuckDB's, is importing pandas.
    import_module("pandas")
    async with (
        server.enforcing_retention(Store(via="server")),
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(tidy_memory)
        if not st.get_option("server.headless"):  # Streamlit opens no browser for an `App`
            host, port = map(st.get_option, ("browser.serverAddress", "server.port"))
            Thread(target=webbrowser.open, args=[f"http://{host}:{port}"], daemon=True).start()
        Thread(target=warm_up, daemon=True).start()
        yield
        tasks.cancel_scope.cancel()


gc.set_threshold(100_000)  # a replay makes many small objects, and hardly any cycles
MultiPartParser.spool_max_size = 0  # or a large upload would lie on the disk, in the clear
settings = server.Settings.from_environment()
# Given a callable, a direct link to a page still goes through `main`; given a path, it would not.
app = st.App(
    main,
    middleware=server.middleware(settings),
    routes=server.http_routes(settings),
    lifespan=lifespan,
)
