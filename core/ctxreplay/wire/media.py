"""Images and other attachments, in the shapes that providers use."""

import base64
import binascii
import io
import warnings

from PIL import Image

from ctxreplay.model import Kind
from ctxreplay.text.json_values import Object, as_name, dig, first
from ctxreplay.wire.message import Part

_HEADER_CHARS = 200_000
"""Enough base64 to reach the size of a JPEG that opens with a thumbnail."""


def media_part(raw: Object, what: str) -> Part:
    """A block that names the attachment. The encoded bytes stay out of its text."""
    data = _address(raw)
    if data and data.startswith("data:image/"):
        what = "image"
    pixels = _pixels(data) if data and what == "image" else None
    size = f" {pixels[0]}×{pixels[1]}" if pixels else ""
    detail = ", low detail" if "low" in (raw.get("detail"), dig(raw, "image_url", "detail")) else ""
    return Part(Kind.MEDIA, f"[{what}{size}{detail}]", data=data, pixels=pixels)


def _address(raw: Object) -> str | None:
    held = first(raw, "image_url", "source", "file", "input_audio", "inlineData", "inline_data")
    if isinstance(held, str):
        return held
    held = held if isinstance(held, dict) else raw
    content = as_name(first(held, "url", "uri", "data", "base64", "file_data", "image", "content"))
    if not content or ":" in content[:10]:
        return content
    mime = first(held, "media_type", "mime_type", "mimeType", "mediaType")
    return f"data:{as_name(mime) or 'application/octet-stream'};base64,{content}"


def _pixels(address: str) -> tuple[int, int] | None:
    if not address.startswith("data:"):
        return None
    encoded = address[:_HEADER_CHARS].partition(",")[2]
    try:
        header = io.BytesIO(base64.b64decode(encoded[: len(encoded) // 4 * 4]))
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(header, formats=("PNG", "JPEG", "GIF", "WEBP")) as image,
        ):
            return image.size
    except (OSError, ValueError, binascii.Error, Image.DecompressionBombError):
        return None
