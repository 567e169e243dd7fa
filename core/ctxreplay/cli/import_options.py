"""The options that settle how a file is read, which every command that takes a log has."""

from pathlib import Path
from typing import Any, get_args

import click

from ctxreplay.model import InputError
from ctxreplay.readers.options import Column, DateOrder, ImportOptions
from ctxreplay.text.encoding import decode, unfenced

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_ELSEWHERE = (
    "It also takes the options by which `ctxreplay import` reads a file, such as --customer."
)
_OPTIONS: dict[str, dict[str, Any]] = {
    **{
        flag: {"multiple": True, "metavar": "NAME", "help": f"{what} Repeat it for several."}
        for flag, what in (
            ("--customer", "The speaker who is the customer; the others are then agents."),
            ("--agent", "A speaker who is an agent."),
            ("--private", "A speaker whose lines are private notes, and stay out of prompts."),
            ("--not-speaker", "In text, a label that is part of a message."),
        )
    },
    "--column": {
        "multiple": True,
        "metavar": "WHAT=HEADING",
        "help": f"The column, by heading or number, that holds: {', '.join(get_args(Column))}.",
    },
    "--dates": {"type": click.Choice(get_args(DateOrder)), "help": "How to read 03/04/2026."},
    "--encoding": {"help": "Of a file that is not Unicode. Default: a guess."},
    "--end-user": {"metavar": "ID", "help": "The customer's id, where the log names none."},
    "--model": {"help": "The model, where the log names none."},
    "--window": {"type": int, "help": "The context window, in tokens."},
    "--system": {"help": "The system prompt, where the log holds none."},
    "--system-file": {"type": _FILE, "help": "The same, from a file."},
    "--tools": {"type": _FILE, "help": "A JSON file of tool definitions, likewise."},
    "--tool-tokens": {"type": int, "help": "Their size, in place of the definitions."},
}


def add_to(command: click.Command, is_listed: bool = False) -> None:
    """A command's own option of the same name stays as it is."""
    own = {flag for option in command.params for flag in option.opts}
    command.epilog = None if is_listed else _ELSEWHERE
    command.params += (
        click.Option([flag], expose_value=False, callback=_keep, hidden=not is_listed, **settings)
        for flag, settings in _OPTIONS.items()
        if flag not in own
    )


def given() -> ImportOptions:
    """Those of the command that is running."""
    held = dict(click.get_current_context().meta.get(__name__, {}))
    if (file := held.pop("system_file", None)) and "system" in held:
        raise InputError("Give --system or --system-file, not both.")
    held["system"] = held.get("system") or _text_of(file)
    held["tools"] = _text_of(held.get("tools"))
    held["columns"] = dict(map(_column, held.pop("column", ())))
    return ImportOptions.of(held)


def _keep(context: click.Context, option: click.Parameter, value: object) -> None:
    if value not in (None, ()):
        context.meta.setdefault(__name__, {})[option.name] = value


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
