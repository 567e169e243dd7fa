"""Finding the lines that an edit quotes, in any tool's format, and those that a text holds."""

import re
from collections.abc import Iterator

from ctxreplay.text.json_values import unpacked

_MIN_CHARS = 8
"""A shorter line, such as a closing brace, could come from anywhere."""
_LINE = re.compile(
    r"^(?>[^\S\n]*(?:(?:\S+?[:-])?\d+(?:[\t→:|-]|  ))?(?:[-+]|[^\S\n])*)"
    rf"(?=.*?[^\W\d_])(.{{{_MIN_CHARS - 1},}}\S)",
    re.MULTILINE,
)
"""One with a letter, after its margin: its number, the file that a search names, a diff's sign."""
_OLD_FIELD = re.compile(r"old|original|before", re.IGNORECASE)
_SEARCH_FIELD = re.compile(r"search|find", re.IGNORECASE)
_HUNK = re.compile(r"^(?:@@|\*\*\* Update File:).*\n((?:[-+ ].*\n?|\n)+)", re.MULTILINE)
_SEARCH_BLOCK = re.compile(r"^[<-]{3,} SEARCH.*\n((?:.*\n)*?)={3,}", re.MULTILINE)


def lines_in(text: str) -> list[str]:
    """Its lines without margins, in order. JSON is read for the text inside it."""
    return [line for _, part in _strings(unpacked(text)) for line in _lines(part)]


def replaced_lines(call: str) -> list[str]:
    """The lines that an edit must match: its old text, or a patch's context and removals."""
    fields = list(_strings(unpacked(call)))
    has_replacement = any("replace" in name.lower() for name, _ in fields)
    found: list[str] = []
    for name, text in fields:
        if _OLD_FIELD.match(name) or (has_replacement and _SEARCH_FIELD.match(name)):
            found += _lines(text)
        for hunk in _HUNK.findall(text):
            found += _lines(re.sub(r"(?m)^\+.*", "", hunk))
        found += _lines("".join(_SEARCH_BLOCK.findall(text)))
    return list(dict.fromkeys(found))


def _lines(text: str) -> list[str]:
    return _LINE.findall(text)


def _strings(value: object) -> Iterator[tuple[str, str]]:
    """Each string with the name of its field."""
    pending = [("", value)]
    while pending:
        name, held = pending.pop()
        if isinstance(held, str):
            yield name, held
        elif isinstance(held, dict):
            pending += reversed(held.items())
        elif isinstance(held, list):
            pending += ((name, item) for item in reversed(held))
