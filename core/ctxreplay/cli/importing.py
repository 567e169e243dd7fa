"""The `import` command with the options that settle how a file is read, and `sessions`."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, get_args

import click

from ctxreplay import privacy
from ctxreplay.cli import data, options
from ctxreplay.cli.output import print_json, print_table, say
from ctxreplay.cli.watch import Watcher
from ctxreplay.model import InputError
from ctxreplay.readers import Reading, read_each
from ctxreplay.readers.archives import files_at
from ctxreplay.readers.options import Column, DateOrder, ImportOptions
from ctxreplay.store import Imported, Store
from ctxreplay.text.encoding import decode, unfenced
from ctxreplay.text.phrases import counted, excerpt

_MAX_NOTES = 200
_CLEAR_LINE = "\r\x1b[K"
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OPTIONS = (
    *(
        click.option(flag, multiple=True, metavar="NAME", help=f"{what} Repeat it for several.")
        for flag, what in (
            ("--customer", "The speaker who is the customer; the others are then agents."),
            ("--agent", "A speaker who is an agent."),
            ("--private", "A speaker whose lines are private notes, and stay out of prompts."),
            ("--not-speaker", "In text, a label that is part of a message."),
        )
    ),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="WHAT=HEADING",
        help=f"The column, by heading or number, that holds: {', '.join(get_args(Column))}.",
    ),
    click.option("--dates", type=click.Choice(get_args(DateOrder)), help="How to read 03/04/2026."),
    click.option("--encoding", help="Of a file that is not Unicode. Default: a guess."),
    click.option("--model", help="The model, where the log names none."),
    click.option("--window", type=int, help="The context window, in tokens."),
    click.option("--system", help="The system prompt, where the log holds none."),
    click.option("--system-file", type=_FILE, help="The same, from a file."),
    click.option("--tools", type=_FILE, help="A JSON file of tool definitions, likewise."),
    click.option("--tool-tokens", type=int, help="Their size, in place of the definitions."),
)


def _with_choices(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command these options, and calls it with their `ImportOptions` as `choices`."""

    @wraps(command)
    def resolved(system_file: Path | None, **others: Any) -> None:
        given = {name: others.pop(name) for name in ImportOptions.model_fields}
        if system_file and given["system"]:
            raise InputError("Give --system or --system-file, not both.")
        given["system"] = given["system"] or _text_of(system_file)
        given["tools"] = _text_of(given["tools"])
        given["columns"] = dict(map(_column, given["columns"]))
        command(choices=ImportOptions.of(given), **others)

    for option in reversed(_OPTIONS):
        option(resolved)
    return resolved


def _column(pair: str) -> tuple[str, str]:
    what, equals, heading = pair.partition("=")
    if not equals:
        raise InputError(f"Write --column as WHAT=HEADING, such as text=Body, not {pair!r}.")
    return what.strip().lower(), heading


def _text_of(path: Path | None) -> str | None:
    try:
        return unfenced(decode(path.read_bytes()).text).strip() if path else None
    except (InputError, OSError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--watch", is_flag=True, help="Keep running, and import the logs as they grow.")
@_with_choices
@data.with_masking
@options.db
@options.as_json
def import_(
    paths: tuple[Path, ...],
    watch: bool,
    choices: ImportOptions,
    mask: bool,
    patterns: tuple[str, ...],
    db: Path | None,
    as_json: bool,
) -> None:
    """Load logs, transcripts, folders or archives into the store.

    A bad file is reported, and the others still load.
    """
    store = Store(db, data.VIA)
    masker = partial(data.masker, store, mask, patterns)
    masker()  # refuses a bad pattern before anything is read
    if watch and as_json:
        raise InputError("--watch prints a line for each change, and takes no --json.")
    if watch:
        Watcher(paths, store, choices, masker).run()
        return
    results, failures = import_paths(paths, store, choices, as_json, masker)
    if expired := privacy.expire(store).ids:
        say(f"Deleted {counted(len(expired), 'session')} past the retention period.", err=True)
    if as_json:
        print_json(results)
    if failures:
        raise click.exceptions.Exit(2)


def import_paths(
    paths: Sequence[Path],
    store: Store,
    choices: ImportOptions,
    quiet: bool = False,
    masker: Callable[[], privacy.Masker | None] = lambda: None,
) -> tuple[list[dict[str, object]], int]:
    """What became of each session, and how many files failed.

    A file that is no log at all is no failure where logs lie beside it.
    """
    results: list[dict[str, object]] = []
    failures = 0
    for path in paths:
        before, files = len(results), 0
        for reading in read_each(files_at(path), choices, _show_progress):
            files += 1
            if reading.fault:
                _clear_progress()
                say(reading.refusal if reading.name == path.name else reading.skip, err=True)
                failures += not reading.is_other_file
                continue
            if masking := masker():
                reading = replace(reading, sessions=list(map(masking.session, reading.sessions)))
            imported = store.add(reading.sessions, partial(_show_storing, reading.name))
            _clear_progress()
            results += (
                {"id": one.id, "outcome": one.outcome, "turns": len(s.turns), "notes": s.notes}
                for one, s in zip(imported, reading.sessions, strict=True)
            )
            if not quiet:
                _report(reading, imported)
            if masking and not quiet:
                say(f"  Masked {masking.summary or 'nothing'}.")
        failures += len(results) == before
        if files > 1 and not quiet:
            say(f"{path}: {counted(len(results) - before, 'session')} in {files:,} files")
    return results, failures


def _report(reading: Reading, imported: list[Imported]) -> None:
    outcomes = Counter(one.outcome for one in imported)
    told = ", ".join(f"{counted(n, 'session')} {outcome}" for outcome, n in outcomes.items())
    only = f": {imported[0].id}" if len(imported) == 1 else ""
    say(f"{reading.name} ({reading.sessions[0].format}): {told}{only}")
    notes = list(dict.fromkeys(note for session in reading.sessions for note in session.notes))
    for note in notes[:_MAX_NOTES]:
        say(f"  {note}")
    if rest := notes[_MAX_NOTES:]:
        say(f"  And {counted(len(rest), 'more note')}; --json lists them all.")


def _show_progress(share: float, name: str, doing: str = "Reading") -> None:
    """One line that rewrites itself, and only on a terminal."""
    if sys.stderr.isatty():
        shown = "".join(filter(str.isprintable, name[-50:]))
        click.echo(f"{_CLEAR_LINE}{share:4.0%} {doing} {shown}", err=True, nl=False)


def _show_storing(name: str, share: float) -> None:
    _show_progress(share, name, "Storing")


def _clear_progress() -> None:
    if sys.stderr.isatty():
        click.echo(_CLEAR_LINE, err=True, nl=False)


@click.command()
@click.option("--search", default="", help="Only sessions that hold this text.")
@options.db
@options.as_json
def sessions(search: str, db: Path | None, as_json: bool) -> None:
    """List the stored sessions."""
    listings = Store(db).listings(search)
    if as_json:
        print_json([vars(one) | {"title": one.name} for one in listings])
    elif listings:
        rows = [
            (one.id, one.turns, one.peak_tokens, one.model, excerpt(one.name, 60))
            for one in listings
        ]
        print_table(("id", "turns", "peak tokens", "model", "title"), rows)
    else:
        say("No session holds that text." if search else "No sessions yet: ctxreplay import LOG")
