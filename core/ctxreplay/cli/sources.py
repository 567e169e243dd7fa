"""Streaming the sessions that `tune` and `check` are given."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ctxreplay.cli.options import find_session
from ctxreplay.cli.output import say
from ctxreplay.model import InputError, Session
from ctxreplay.readers import read_each
from ctxreplay.readers.archives import files_at
from ctxreplay.readers.options import ImportOptions
from ctxreplay.store import Store


def streamed(names: Sequence[str], store: Store, tag: str | None = None) -> Iterator[Session]:
    """Files, folders and stored sessions by id; with no names, the whole store.

    A log that cannot be read is an error, since a result without it would mislead.
    """
    if not names:
        yield from store.stream([one.id for one in store.listings() if not tag or tag in one.tags])
    for name in names:
        found = _in_files(Path(name)) if Path(name).exists() else [find_session(name, None, store)]
        yield from (session for session in found if not tag or tag in session.tags)


def _in_files(path: Path) -> Iterator[Session]:
    for reading in read_each(files_at(path), ImportOptions()):
        if reading.is_other_file and reading.name != path.name:
            say(reading.skip, err=True)
        elif reading.fault:
            raise InputError(reading.refusal)
        yield from reading.sessions
