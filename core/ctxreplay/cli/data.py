"""The `export`, `delete` and `encrypt` commands, and the masking options."""

import sys
from collections.abc import Callable
from pathlib import Path

import click

from ctxreplay import privacy
from ctxreplay.cli import options
from ctxreplay.cli.options import VIA
from ctxreplay.cli.output import check_output, print_json, say
from ctxreplay.model import InputError
from ctxreplay.privacy import Masker
from ctxreplay.store import Store, files
from ctxreplay.text.phrases import counted

_session = click.argument("session", required=False)
_user = click.option("--user", metavar="ID", help="All the sessions of this end user.")
_related = click.option(
    "--related",
    is_flag=True,
    help="Also the doubtful ones, such as sessions with no end user that mention this one.",
)


def with_masking(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command `mask` and `patterns`, for `masker`."""
    mask = click.option(
        "--mask",
        is_flag=True,
        help="Mask keys, e-mail and IP addresses, and phone, card and bank numbers.",
    )
    patterns = click.option(
        "--mask-pattern",
        "patterns",
        multiple=True,
        metavar="REGEX",
        help="Also mask these words, or what this matches. Implies --mask, and can be repeated.",
    )
    return mask(patterns(command))


def masker(store: Store, mask: bool, patterns: tuple[str, ...]) -> Masker | None:
    return Masker(store, patterns) if mask or patterns else None


@click.command()
@_session
@_user
@_related
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Default: standard output.")
@with_masking
@options.db
def export(
    session: str | None,
    user: str | None,
    related: bool,
    output: Path | None,
    mask: bool,
    patterns: tuple[str, ...],
    db: Path | None,
) -> None:
    """Write a stored SESSION and its sub-agents in a format that imports unchanged."""
    store = Store(db, VIA)
    case = privacy.find_case(store, session, user, related)
    if case.included or case.related:
        say(case.preview("exports"), err=True)
    if output:
        check_output(output)
    lines = map(str.encode, privacy.export(store, case, masker(store, mask, patterns)))
    if output is None:
        sys.stdout.buffer.writelines(lines)
        return
    try:
        with open(output, "wb", opener=files.open_privately) as file:
            file.writelines(lines)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from None
    say(f"Exported {counted(len(case.ids), 'session')} to {output}.")


@click.command()
@_session
@_user
@_related
@click.option("--expired", is_flag=True, help="The sessions that are past the retention period.")
@click.option("--dry-run", is_flag=True, help="Only show what was found.")
@click.option("--yes", is_flag=True, help="Do not ask first. Only a terminal is asked.")
@options.db
@options.as_json
def delete(
    session: str | None,
    user: str | None,
    related: bool,
    expired: bool,
    dry_run: bool,
    yes: bool,
    db: Path | None,
    as_json: bool,
) -> None:
    """Erase a stored SESSION with its versions and sub-agents, and all made from them."""
    store = Store(db, VIA)
    if not expired:
        case = privacy.find_case(store, session, user, related)
    elif session or user:
        raise InputError("--expired takes no session and no end user.")
    elif days := privacy.retention_days(store):
        case = privacy.overdue(store, days)
    else:
        raise InputError("The store has no retention period; set one on the Data screen.")
    if dry_run and as_json:
        print_json(case.as_found())
        return
    is_asked = bool(case.ids) and not yes and sys.stdin.isatty()
    if dry_run or is_asked or case.included or case.related:
        say(case.preview("deletes"), err=not dry_run)
    if dry_run:
        return
    if is_asked:
        click.confirm("It cannot be undone. Go on?", abort=True, err=True)
    privacy.delete(store, case)
    if as_json:
        print_json(case.as_deleted())
    else:
        say(case.outcome)
    if case.leaves_copy:
        raise click.exceptions.Exit(1)


@click.command()
@options.db
def encrypt(db: Path | None) -> None:
    """Encrypt the store with the key in CTXREPLAY_KEY or CTXREPLAY_KEY_FILE.

    To change the key, also give the present one in CTXREPLAY_OLD_KEY or CTXREPLAY_OLD_KEY_FILE.
    """
    store = Store(db, VIA)
    if not store.database.encrypt():
        say(f"{store.database.path} already has this key. Nothing was changed.")
        return
    store.audit.record("encrypt", ())
    say(f"Encrypted {store.database.path}. Keep the key safe: nothing else opens it.")
