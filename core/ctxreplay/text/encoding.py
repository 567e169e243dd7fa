"""Decoding a file's bytes as text, and repairing lone surrogates."""

import json
import re
from typing import Any, NamedTuple

import chardet

from ctxreplay.model import InputError

_FENCED = re.compile(r"\s*```\w*(\r?\n.*)\n```\s*", re.DOTALL)
"""As when it is copied from a chat or a web page."""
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
    found = chardet.detect(content, encoding_era=era, max_bytes=len(data) + 1)["encoding"]
    name = "utf-8" if found in (None, "ascii") else str(found).lower()
    is_unicode = name.startswith("utf")
    name = name if is_unicode else encoding or name
    return Decoded(data.decode(name, "replace"), name, not (is_unicode or encoding))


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
