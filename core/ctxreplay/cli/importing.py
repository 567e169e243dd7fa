"""The `import` and `sessions` commands."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from ctxreplay import privacy
from ctxreplay.cli import data, import_options, options
from ctxreplay.cli.output import print_json, print_table, say
from ctxreplay.cli.watch import Watcher
from ctxreplay.model import InputError
from ctxreplay.model.session import TICKET_FORMATS
from ctxreplay.readers import Reading, read_each
from ctxreplay.readers.archives import files_at
from ctxreplay.readers.options import ImportOptions
from ctxreplay.store import Imported, Store
from ctxreplay.store.importing import kept_beside
from ctxreplay.text.phrases import counted, excerpt

_MAX_NOTES = 200
_GROUP_BYTES, _BLOCK_BYTES = 50_000_000, 1000
_CLEAR_LINE = "\r\x1b[K"


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--watch", is_flag=True, help="Keep running, and import the logs as they grow.")
@data.with_masking
@options.db
@options.as_json
def import_(
    paths: tuple[Path, ...],
    watch: bool,
    mask: bool,
    patterns: tuple[str, ...],
    db: Path | None,
    as_json: bool,
) -> None:
    """Load logs, transcripts, folders or archives into the store.

    A bad file is reported, and the others still load.
    """
    store, choices = Store(db, options.VIA), import_options.given()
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
        for group in _in_groups(read_each(files_at(path), choices, _show_progress)):
            files += len(group)
            _clear_progress()
            for reading in (reading for reading in group if reading.fault):
                say(reading.refusal if reading.name == path.name else reading.skip, err=True)
                failures += not reading.is_other_file
            results += _stored([one for one in group if not one.fault], store, quiet, masker)
        failures += len(results) == before
        if files > 1 and not quiet:
            say(f"{path}: {counted(len(results) - before, 'session')} in {files:,} files")
    return results, failures


def _in_groups(readings: Iterable[Reading]) -> Iterator[list[Reading]]:
    """A transaction takes as long as fifty small chats, so small files share one."""
    group, size = list[Reading](), 0
    for reading in readings:
        group.append(reading)
        size += sum(len(block.text) + _BLOCK_BYTES for s in reading.sessions for block in s.blocks)
        if size > _GROUP_BYTES:
            yield group
            group, size = [], 0
    yield group


def _stored(
    readings: list[Reading], store: Store, quiet: bool, masker: Callable[[], privacy.Masker | None]
) -> Iterator[dict[str, object]]:
    """Nothing is said of a file before it is stored."""
    masked = {}
    for n, reading in enumerate(readings):
        if masking := masker():
            readings[n] = replace(reading, sessions=list(map(masking.session, reading.sessions)))
            masked[n] = f"  Masked {masking.summary or 'nothing'}."
    if not readings:
        return
    progress = partial(_show_progress, name=readings[-1].name, doing="Storing")
    outcomes = store.add_files([reading.sessions for reading in readings], progress)
    _clear_progress()
    for n, (reading, imported) in enumerate(zip(readings, outcomes, strict=True)):
        for one, s in zip(imported, reading.sessions, strict=True):
            yield {"id": one.id, "outcome": one.outcome, "turns": len(s.turns), "notes": s.notes}
        if not quiet:
            _report(reading, imported)
        if n in masked and not quiet:
            say(masked[n])


def _report(reading: Reading, imported: list[Imported]) -> None:
    outcomes = Counter(one.outcome for one in imported)
    told = ", ".join(f"{counted(n, 'session')} {outcome}" for outcome, n in outcomes.items())
    only = f": {imported[0].id}" if len(imported) == 1 else ""
    say(f"{reading.name} ({reading.sessions[0].format}): {told}{only}")
    if beside := kept_beside(reading.sessions, imported):
        say(f"  {beside}")
    lacking = sum(s.format in TICKET_FORMATS and not s.user_id for s in reading.sessions)
    if lacking and len(reading.sessions) > 1:
        say(
            f"  No end user is named in {counted(lacking, 'conversation')}. Deleting a customer "
            "goes by that: use --column user=NAME to say where it is.",
            err=True,
        )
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


def _clear_progress() -> None:
    if sys.stderr.isatty():
        click.echo(_CLEAR_LINE, err=True, nl=False)


@click.command()
@click.option("--search", default="", help="Only sessions that hold all these words.")
@options.db
@options.as_json
def sessions(search: str, db: Path | None, as_json: bool) -> None:
    """List the stored sessions."""
    listings = privacy.search(Store(db), search)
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
