"""Token estimates for images and attachments, from second-hand copies of providers' rules."""

import base64
import io
import logging
import re
from contextlib import suppress
from math import ceil, floor, inf, sqrt
from typing import TypeVar

from ctxreplay.model import Block
from ctxreplay.tokens.models import ModelFacts

_Rule = TypeVar("_Rule")

_ASSUMED_PIXELS = (1024, 1024)
"""For an image whose size is unknown, a page, and any other attachment."""
_THUMBNAIL, _HIGH, _LARGE, _ORIGINAL = (512, inf), (2048, 2500), (2048, 6144), (6000, 10_000)
"""The longest side in pixels, and the most 32-pixel patches."""
_OPENAI_PATCHES: dict[str, tuple[float, dict[str, tuple[float, float]]]] = {
    r"gpt-4\.1-mini": (1.62, {"auto": _LARGE}),
    r"gpt-4\.1-nano": (2.46, {"auto": (2048, 1536)}),
    r"o4-mini": (1.72, {"auto": (2048, 1536)}),
    r"gpt-5-nano": (1.5, {"auto": (2048, 1536)}),
    r"gpt-5(\.1-codex)?-mini": (1.2, {"auto": (2048, 1536)}),
    r"gpt-5\.[23]": (1.2, {"auto": _LARGE}),
    r"gpt-5\.4": (1.2, {"auto": _HIGH, "low": _LARGE, "original": _ORIGINAL}),
    r"gpt-5\.5": (1.2, {"auto": _ORIGINAL, "low": _THUMBNAIL, "high": _HIGH}),
    r"gpt-5\.[6-9]": (1.2, {"auto": (inf, 30_000), "low": _THUMBNAIL, "high": _HIGH}),
    r"gpt-[6-9]": (1.2, {"auto": (inf, 30_000), "low": _THUMBNAIL, "high": (inf, 2500)}),
}
"""Tokens for each patch, and the limits at each level of detail. One not listed is as `auto`."""
_OPENAI_TILES = {r"gpt-4o-mini": (2833, 5667), r"gpt-5": (70, 140), r"^o[13]": (75, 150)}
"""Tokens for an image, and for each of its 512-pixel tiles, where they differ from GPT-4o's."""
_LOW_RESOLUTION_CLAUDE = re.compile(r"claude-(3|\w+-4(?![-.][7-9]\b))")
_PAGE_TEXT_TOKENS = 800
"""A guess at the words of a page, which are billed beside its picture."""
_PDF_IN_BASE64 = "JVBERi0"


def media_tokens(block: Block, model: ModelFacts) -> int:
    if not (pages := _pages(block.data or "")):
        return _image_tokens(block, model)
    if model.family == "google":
        return pages * (258 if model.name.startswith(("gemini-1", "gemini-2")) else 560)
    return pages * (_image_tokens(block, model) + _PAGE_TEXT_TOKENS)


def _pages(address: str) -> int:
    """Of a PDF that the log holds, and that can be opened. Else 0."""
    start = address.find(",", 0, 300) + 1
    if not address.startswith(_PDF_IN_BASE64, start):
        return 0
    from pypdf import PdfReader  # slow to import, and seldom needed

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports every repair
    with suppress(Exception):  # a damaged file raises errors of many types
        return len(PdfReader(io.BytesIO(base64.urlsafe_b64decode(address[start:] + "=="))).pages)
    return 0


def _image_tokens(block: Block, model: ModelFacts) -> int:
    width, height = (max(1, side) for side in block.pixels or _ASSUMED_PIXELS)
    if model.family == "anthropic":
        edge, most = (1568, 1568) if _LOW_RESOLUTION_CLAUDE.match(model.name) else (2576, 4784)
        scale = min(1, edge / max(width, height))
        return min(_squares(width * scale, height * scale, 28), most)
    if model.family == "google":
        if not model.name.startswith(("gemini-1", "gemini-2")):
            return 1120
        if model.name.startswith("gemini-1") or max(width, height) <= 384:
            return 258
        return 258 * _squares(width, height, min(768, max(256, floor(min(width, height) / 1.5))))
    if rule := _rule(_OPENAI_PATCHES, model):
        longest, patches = rule[1].get(block.image_detail or "auto", rule[1]["auto"])
        scale = min(1, longest / max(width, height))
        width, height = (max(1, round(side * scale)) for side in (width, height))
        return ceil(round(rule[0] * _patches(width, height, patches), 6))
    base, each = _rule(_OPENAI_TILES, model) or (85, 170)
    if block.image_detail == "low":
        return base
    scale = min(1, 2048 / max(width, height), 768 / min(width, height))
    return base + each * _squares(width * scale, height * scale, 512)


def _rule(rules: dict[str, _Rule], model: ModelFacts) -> _Rule | None:
    return next((rule for sign, rule in rules.items() if re.search(sign, model.name)), None)


def _squares(width: float, height: float, side: int) -> int:
    return ceil(max(1, round(width)) / side) * ceil(max(1, round(height)) / side)


def _patches(width: int, height: int, most: float) -> float:
    """A larger image shrinks to the most patches, then until one side is a whole number of them."""
    if (patches := _squares(width, height, 32)) <= most:
        return patches
    fit = sqrt(32 * 32 * most / (width * height))
    scale = min(32 * max(1, floor(side * fit / 32)) / side for side in (width, height))
    return min(_squares(width * scale, height * scale, 32), most)
