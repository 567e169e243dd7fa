"""Reading images, files and other encoded data, none of which is text of the prompt."""

import base64
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any, get_args

from ctxreplay.model import ImageDetail, Kind
from ctxreplay.text.json_values import Object, as_name, as_text, dig, first
from ctxreplay.wire.message import Part

_HEADER_CHARS = 200_000
"""Enough base64 to reach the size of a JPEG that opens with a thumbnail."""
_DATA_URL = re.compile(r"data:[^,\s]{0,200};base64,")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/_-]{60,}+\r?\n)*+[A-Za-z0-9+/_-]*+={0,2}\s*")
_LEAST_BASE64_CHARS = 200
_MEDIUM = re.compile("image|audio|video|document|pdf")


def media_part(raw: Object, what: str) -> Part:
    """A block that names the attachment. The encoded bytes stay out of its text."""
    data = _address(raw)
    if data and data.startswith("data:image/"):
        what = "image"
    if what != "image":
        return Part(Kind.MEDIA, f"[{what}]", data=data)
    asked = (raw.get("detail"), dig(raw, "image_url", "detail"))
    detail: ImageDetail = next((one for one in get_args(ImageDetail) if one in asked), "auto")
    return image_part(_pixels(data) if data else None, data, detail)


def image_part(
    pixels: tuple[int, int] | None, data: str | None = None, detail: ImageDetail = "auto"
) -> Part:
    size = f" {pixels[0]}×{pixels[1]}" if pixels else ""
    text = f"[image{size}, low detail]" if detail == "low" else f"[image{size}]"
    return Part(Kind.MEDIA, text, data=data, pixels=pixels, image_detail=detail)


def inline_data(address: str) -> tuple[str, str] | None:
    """A data URL's media type and base64."""
    found = _DATA_URL.match(address)
    return (found[0][5:].partition(";")[0], address[found.end() :]) if found else None


def unknown_parts(raw: object, kind: Kind) -> list[Part]:
    """A part in a shape that no reader knows: its JSON, and an attachment for any encoded data."""
    encoded: list[str] = []
    rest = without_encoded(raw, encoded)
    if not encoded:
        return [Part(kind, as_text(rest))]
    named = _MEDIUM.search(as_text(rest).lower())
    what = "file" if not named or named[0] == "pdf" else named[0]
    is_worded = kind is not Kind.UNKNOWN or any(" " in text for text in _strings(rest))
    attached = [media_part({"data": data}, what) for data in encoded]
    return [Part(kind, as_text(rest)), *attached] if is_worded else attached


def without_encoded(value: object, encoded: list[str]) -> Any:
    """A JSON value without ciphertext, and with its encoded files moved to `encoded`."""
    if isinstance(value, list) and _is_bytes(value):
        encoded.append(base64.b64encode(bytes(value)).decode())
        return ""
    if isinstance(value, list):
        return [without_encoded(item, encoded) for item in value]
    if isinstance(value, dict):
        held = ((key, item) for key, item in value.items() if not _is_ciphertext(key, item))
        return {key: without_encoded(item, encoded) for key, item in held}
    if isinstance(value, str) and is_encoded(value):
        encoded.append(value)
        return ""
    return value


def _is_ciphertext(key: str, value: object) -> bool:
    is_signature = key.lower().endswith("signature") and is_encoded(str(value))
    return is_signature or key.startswith("encrypted_")


def is_encoded(text: str) -> bool:
    is_long = len(text) >= _LEAST_BASE64_CHARS
    is_pythons = is_long and text.startswith(("b'", 'b"')) and "\\x" in text
    return bool(_DATA_URL.match(text) or is_pythons or (is_long and _BASE64.fullmatch(text)))


def _is_bytes(values: list[Any]) -> bool:
    """As JavaScript saves a buffer."""
    is_long = len(values) >= _LEAST_BASE64_CHARS
    return is_long and all(type(value) is int and 0 <= value < 256 for value in values)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _address(raw: Object) -> str | None:
    held = first(raw, "image_url", "source", "file", "input_audio", "inlineData", "inline_data")
    if isinstance(held, str):
        return held
    held = held if isinstance(held, dict) else raw
    keys = ("url", "uri", "data", "base64", "bytes", "file_data", "image", "content")
    content = as_name(first(held, *keys))
    if not content or ":" in content[:10]:
        return content
    mime = first(held, "media_type", "mime_type", "mimeType", "mediaType")
    return f"data:{as_name(mime) or 'application/octet-stream'};base64,{content}"


def _pixels(address: str) -> tuple[int, int] | None:
    if not address.startswith("data:"):
        return None
    from PIL import Image  # slow to import, and seldom needed

    encoded = address[:_HEADER_CHARS].partition(",")[2]
    try:
        header = io.BytesIO(base64.urlsafe_b64decode(encoded[: len(encoded) // 4 * 4]))
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(header, formats=("PNG", "JPEG", "GIF", "WEBP")) as image,
        ):
            return image.size
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
