"""The options that commands share, and the sessions and runs that they name."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ctxreplay.cli import import_options
from ctxreplay.cli.output import say
from ctxreplay.engine.index.cache import use_sizes
from ctxreplay.engine.policy import Policy
from ctxreplay.llm.paid_calls import Estimate
from ctxreplay.model import InputError, Session, unknown_name
from ctxreplay.policies.files import find_policy, resized
from ctxreplay.policies.functions import load_function
from ctxreplay.readers import read_each, read_with
from ctxreplay.readers.archives import files_at
from ctxreplay.readers.supplied import amend
from ctxreplay.run import Run
from ctxreplay.samples import samples
from ctxreplay.store import Store
from ctxreplay.store.listing import SessionFilter

VIA = "command line"
FUNCTION = "FILE.py:FUNCTION"
FILE = click.Path(path_type=Path, dir_okay=False)


class Number(click.FloatRange):
    """A range that refuses "nan", which no limit could ever break."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


db = click.option(
    "--db",
    type=click.Path(path_type=Path),
    help="The store. Default: $CTXREPLAY_DB, or a file in your user data folder.",
)
host = click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="The address to listen on. Any but loopback needs $CTXREPLAY_TOKEN.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
choice = click.option("--session", "choice", help="In a file of several sessions, the id of one.")
turn = click.option("--turn", type=int, help="The turn, from 1. Default: the last.")
tag = click.option("--tag", help="Only the sessions with this tag.")
must_keep = click.option("--must-keep", multiple=True, help="A fact that may never leave.")
group = click.option(
    "--group", type=click.IntRange(1), help="Of unlike sessions, only this group, from 1."
)
model = click.option("--model", help="The model of logs that name none.")
tool_tokens = click.option(
    "--tool-tokens", type=click.IntRange(1), help="The size of tools that logs leave out."
)


def workers(command: Callable[..., None]) -> Callable[..., None]:
    remote = click.option(
        "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead."
    )
    local = click.option(
        "--workers", type=click.IntRange(1), help="Local processes. Default: one a core."
    )
    return local(remote(command))


def size(command: Callable[..., None]) -> Callable[..., None]:
    budget = click.option("--budget", type=int, help="The most tokens in a prompt.")
    room = click.option("--room", type=int, help="The budget less system, tools and unlogged band.")
    return budget(room(command))


def policy(command: Callable[..., None], default: str = "as-recorded") -> Callable[..., None]:
    """Hands the command `policy`: a name, or the policy of a user's function."""

    @click.option("--policy", help=f"A preset, a file or a saved policy. Default: {default}.")
    @click.option("--trimmer", metavar=FUNCTION, help="Your own function, in place of a policy.")
    @size
    @wraps(command)
    def either(policy: str | None, trimmer: str | None, **others: Any) -> None:
        if policy and trimmer:
            raise click.UsageError("Give --policy or --trimmer, not both.")
        command(policy=load_function(trimmer) if trimmer else policy, **others)

    return either


def with_run(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command a SESSION argument and the policy options, and calls it with the run."""

    @click.argument("session")
    @choice
    @policy
    @click.option("--yes", is_flag=True, help="Pay for any model calls without asking.")
    @db
    @wraps(command)
    def resolved(
        session: str,
        choice: str | None,
        policy: Policy | str | None,
        budget: int | None,
        room: int | None,
        yes: bool,
        db: Path | None,
        **others: Any,
    ) -> None:
        store = Store(db, VIA)
        chosen = resized(find_policy(store, policy or "as-recorded"), budget, room)
        found, beside = _session_among(session, choice, store)
        command(_with_models(Run(found, chosen, store, beside), yes), **others)

    return resolved


def consent(is_agreed: bool) -> Callable[[Estimate], bool]:
    """Says what the calls would take, and asks, if there is someone to ask."""

    def confirm(estimate: Estimate) -> bool:
        say(f"Using the model takes {estimate}.", err=True)
        return is_agreed or (sys.stdin.isatty() and click.confirm("Make these calls?", err=True))

    return confirm


def _with_models(run: Run, is_agreed: bool) -> Run:
    if run.unpaid and consent(is_agreed)(run.unpaid):
        run = run.paid()
    if run.unpaid:
        say("Offline rules stand in for the calls not made; --yes makes them.", err=True)
    if run.caveat:
        say(run.caveat, err=True)
    return run


def find_session(name: str, choice: str | None, store: Store) -> Session:
    """A log file, a stored session's id, or a sample's."""
    return _session_among(name, choice, store)[0]


def _session_among(name: str, choice: str | None, store: Store) -> tuple[Session, list[Session]]:
    """With the sessions that were read beside it."""
    if not Path(name).exists():
        try:
            session = store.load(name)
        except InputError:
            if name in samples():
                return _amended(samples()[name]), []
            if "/" in name or Path(name).suffix[1:].isalpha():
                raise InputError(f"Cannot read {name}: no such file or directory.") from None
            raise
        session = _amended(session)
        use_sizes(session, store.sizes(session))
        return session, []
    found = {session.id: session for session in read_with(Path(name), import_options.given())}
    if choice is not None and choice not in found:
        raise unknown_name("session", choice, found)
    roots = [id for id, session in found.items() if session.parent not in found] or list(found)
    if choice is None and len(found) > 1:
        click.echo(
            f"{name} holds {len(found)} sessions; this is {roots[0]}. Choose with --session.",
            err=True,
        )
    return found[choice or roots[0]], list(found.values())


def _amended(session: Session) -> Session:
    """One that was read earlier, with what the options supply."""
    given = import_options.given()
    if given.sides or given.columns or given.dates or given.encoding:
        raise InputError(
            f"{session.id} has been read already. To read it otherwise, name its file."
        )
    return amend(session, given)


def streamed(
    names: Sequence[str], store: Store, tag: str | None = None, is_quiet: bool = False
) -> Iterator[Session]:
    """Files, folders and stored sessions by id; with no names, the whole store.

    A log that cannot be read is an error, since a result without it would mislead.
    """
    if not names:
        yield from map(_amended, store.stream(store.matching(SessionFilter(tag or None))))
    for name in names:
        path = Path(name)
        found = _in_files(path, is_quiet) if path.exists() else [find_session(name, None, store)]
        yield from (session for session in found if not tag or tag in session.tags)


def _in_files(path: Path, is_quiet: bool) -> Iterator[Session]:
    for reading in read_each(files_at(path), import_options.given()):
        if reading.is_other_file and reading.name != path.name:
            if not is_quiet:
                say(reading.skip, err=True)
        elif reading.fault:
            raise InputError(reading.refusal)
        yield from reading.sessions
