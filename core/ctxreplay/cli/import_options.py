"""The options that settle how a file is read, and supply what it lacks."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from ctxreplay.model import InputError
from ctxreplay.readers.options import Column, DateOrder, ImportOptions
from ctxreplay.text.encoding import decode, unfenced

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


def with_choices(command: Callable[..., None]) -> Callable[..., None]:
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
