"""The errors that users see, and helpers that word them."""

from collections.abc import Iterable
from types import UnionType

from pydantic import ValidationError


class InputError(ValueError):
    """A file, policy or argument cannot be used. The message names the cause."""


class NotAllowed(InputError):
    """Whoever is signed in may not do this."""


class NotALog(InputError):
    """A file is of another kind, as opposed to a log with a fault."""


class UnknownFormat(NotALog):
    """No reader recognises a text file."""


def expect(name: str, value: object, kind: type | UnionType, in_words: str) -> None:
    """Raises `InputError` unless an argument of a public function is of this kind."""
    if not isinstance(value, kind):
        raise InputError(f"{name} must be {in_words}, not {type(value).__name__}.")


def unknown_name(what: str, name: object, valid: Iterable[str]) -> InputError:
    return InputError(f"Unknown {what} {name!r}. Choose from: {', '.join(valid)}.")


def explain(error: ValidationError, within: str = "") -> str:
    """Each faulty field with what is wrong with it, on one line."""
    faults = []
    for fault in error.errors():
        field = ".".join(str(step) for step in (within, *fault["loc"]) if step not in ("", "[key]"))
        message = fault["msg"].removeprefix("Value error, ")
        faults.append(f"{field}: {message}" if field else message)
    return "; ".join(faults)
