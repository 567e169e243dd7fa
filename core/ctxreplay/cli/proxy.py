"""The `proxy` command."""

import asyncio
import signal
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ctxreplay.cli import data, options
from ctxreplay.cli.output import say
from ctxreplay.engine.policy import Policy
from ctxreplay.model import InputError
from ctxreplay.policies.files import find_policy, resized
from ctxreplay.privacy.patterns import UserPatterns
from ctxreplay.server.settings import Settings
from ctxreplay.store import Store
from ctxreplay.text.phrases import counted
from ctxreplay.tokens.tokenizer import tokenizer

if TYPE_CHECKING:
    from aiohttp.web import AppRunner


@click.command()
@click.option("--upstream", required=True, metavar="URL", help="The provider's address.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8788, help="Default: 8788. 0 takes a free one."
)
@options.host
@partial(options.policy, default="none")
@click.option(
    "--shadow", is_flag=True, help="Change nothing, and report what the policy would save."
)
@click.option(
    "--cache-markers", is_flag=True, help="Place cache markers in requests that have none."
)
@data.with_masking
@options.db
def proxy(
    upstream: str,
    port: int,
    host: str,
    policy: Policy | str | None,
    budget: int | None,
    room: int | None,
    shadow: bool,
    cache_markers: bool,
    mask: bool,
    patterns: tuple[str, ...],
    db: Path | None,
) -> None:
    """Stand between an agent and its provider: record each call, and apply a policy.

    Give the agent the proxy's address as its base URL. Masking applies to what is stored.
    """
    from ctxreplay.proxy.recorder import Recorder  # aiohttp is slow to import
    from ctxreplay.proxy.saver import Saver
    from ctxreplay.proxy.server import Proxy, upstream_url
    from ctxreplay.proxy.shadow import Shadow
    from ctxreplay.proxy.trimming import AppliedPolicy

    if not policy and (shadow or cache_markers or budget or room):
        raise click.UsageError("--shadow, --budget, --room and --cache-markers need --policy.")
    url, host, store = upstream_url(upstream), host.strip("[]"), Store(db, "proxy")
    given = replace(Settings.from_environment(), team=None, trace_token="")  # nobody signs in here
    settings = replace(given, masks=given.masks or mask, patterns=(*given.patterns, *patterns))
    settings.check(host)
    store.database.check_cipher()
    UserPatterns(settings.patterns)  # a bad one is better refused now
    chosen = resized(find_policy(store, policy), budget, room) if policy else None
    report = lru_cache(1000)(partial(say, err=True))  # so that a lasting fault is said once
    shadowing = Shadow(chosen, say) if chosen and shadow else None
    trimming = AppliedPolicy(chosen, cache_markers) if chosen and not shadow else None
    recorder = Recorder(report)
    saver = Saver(recorder, store, partial(settings.masker, store), report, shadowing)
    tokenizer("o200k_base")  # loading it would hold up the first call
    saver.start()
    with suppress(KeyboardInterrupt):
        asyncio.run(
            _serve(Proxy(url, settings, recorder, trimming).runner(), host, port, str(url.origin()))
        )
    saver.stop()
    if shadowing:
        say(shadowing.sentence)
    if saver.unsaved:
        raise InputError(
            f"The latest calls of {counted(len(saver.unsaved), 'conversation')} are not saved."
        )


async def _serve(runner: "AppRunner", host: str, port: int, upstream: str) -> None:
    """Until it is interrupted or told to end."""
    from aiohttp.web import TCPSite

    stopping = asyncio.Event()
    with suppress(NotImplementedError):  # as on Windows
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    await runner.setup()
    try:
        await TCPSite(runner, host, port).start()
        address = f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
        say(f"Passing {address} on to {upstream}. Press Ctrl+C to stop.", err=True)
        await stopping.wait()
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    finally:
        await runner.cleanup()
