"""Decoding a file's bytes as text, and repairing lone surrogates."""

import json
import re
from typing import Any, NamedTuple

import chardet

from ctxreplay.model import InputError

_FENCED = re.compile(r"\s*```\w*(\r?\n.*)\n```\s*", re.DOTALL)
"""As when it is copied from a chat or a web page."""
_ASCII_SAMPLE = 200_000
_SURROGATE = re.compile("[\ud800-\udfff]")
ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
"""JSON without one holds no lone surrogate."""


class Decoded(NamedTuple):
    """A file's text, and the encoding that it was read in."""

    text: str
    encoding: str
    is_guess: bool


def decode(data: bytes, encoding: str | None = None) -> Decoded:
    """In the detected encoding. `encoding` takes the place of any that is not Unicode."""
    content = data[: len(data.rstrip(b"\0")) + 3]  # without the zeros that a crash leaves
    era = chardet.EncodingEra.MODERN_WEB
    evidence = _ASCII_SAMPLE if data.isascii() else len(data) + 1  # the first accent may come late
    found = chardet.detect(content, encoding_era=era, max_bytes=evidence)["encoding"]
    name = "utf-8" if found in (None, "ascii") else str(found).lower()
    is_unicode = name.startswith("utf")
    name = name if is_unicode else encoding or name
    text = data.decode(name, "replace")
    return Decoded(text, name, not (is_unicode or encoding or text.isascii()))


def unfenced(text: str) -> str:
    """The text of a file, without a Markdown fence around it. Raises `InputError` if blank."""
    text = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
    if not text or text.isspace():
        raise InputError("the file is empty")
    return text


def without_surrogates(text: str) -> str:
    """With U+FFFD for each lone surrogate, which can be neither stored nor sent."""
    return _SURROGATE.sub("\ufffd", text)


def json_without_surrogates(value: object) -> Any:
    """The same for every string in a JSON value. A value that has none is returned itself."""
    text = json.dumps(value, ensure_ascii=False)
    return value if (repaired := without_surrogates(text)) == text else json.loads(repaired)
