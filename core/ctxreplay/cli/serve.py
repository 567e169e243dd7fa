"""The `serve` command, which starts the dashboard."""

import os
import runpy
import sys
from functools import partial
from pathlib import Path

import click

from ctxreplay.cli import data, import_options, options
from ctxreplay.cli.importing import import_paths
from ctxreplay.policies.functions import SERVED, load_function
from ctxreplay.samples import app_folder
from ctxreplay.server.settings import Settings
from ctxreplay.store import Store
from ctxreplay.tokens.tokenizer import start_download


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@options.host
@click.option(
    "--allow-host",
    "names",
    multiple=True,
    metavar="NAME",
    help="A name that users or a proxy reach the server by. Repeat it for several.",
)
@click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next free one.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option(
    "--trimmer",
    "trimmers",
    multiple=True,
    metavar=options.FUNCTION,
    help="Offer your own function as a policy.",
)
@data.with_masking
@options.db
def serve(
    paths: tuple[Path, ...],
    host: str,
    names: tuple[str, ...],
    port: int | None,
    no_browser: bool,
    trimmers: tuple[str, ...],
    mask: bool,
    patterns: tuple[str, ...],
    db: Path | None,
) -> None:
    """Start the dashboard and the HTTP routes, after importing any PATHS.

    Masking applies to those, and to the traces that it receives.
    """
    host = host.strip("[]")
    os.environ["CTXREPLAY_HOSTS"] = " ".join((os.environ.get("CTXREPLAY_HOSTS", ""), *names, host))
    if mask:
        os.environ["CTXREPLAY_MASK"] = "1"
    if patterns:
        already = os.environ.get("CTXREPLAY_MASK_PATTERNS", "")
        os.environ["CTXREPLAY_MASK_PATTERNS"] = "\n".join([already, *patterns]).lstrip("\n")
    settings = Settings.from_environment()
    settings.check(host)
    SERVED.update((one.name, one) for one in map(load_function, trimmers))
    store = Store(db, options.VIA)
    store.listings()  # a store that cannot be used is better refused here than on a page
    store.database.check_cipher()
    masker = partial(settings.masker, store)
    masker()  # and so is a bad pattern
    results, failures = import_paths(paths, store, import_options.given(), masker=masker)
    if failures and not results:
        raise click.exceptions.Exit(2)
    start_download("o200k_base")
    os.environ["CTXREPLAY_DB"] = str(store.database.path)
    if results:
        os.environ["CTXREPLAY_FIRST_SESSION"] = str(results[0]["id"])
    sys.argv = ["streamlit", "run", str(app_folder() / "app.py"), *_flags(host, port, no_browser)]
    runpy.run_module("streamlit", run_name="__main__")


def _flags(host: str, port: int | None, no_browser: bool) -> list[str]:
    """A flag outranks the environment. The rest is in .streamlit/config.toml, beside the app."""
    shown = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return [
        f"--server.address={host}",
        f"--browser.serverAddress={shown}",
        "--browser.gatherUsageStats=false",
        "--server.baseUrlPath=",
        *([f"--server.port={port}"] if port else []),
        *(["--server.headless=true"] if no_browser else []),
    ]
