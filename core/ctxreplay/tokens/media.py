"""Token estimates for images and attachments, from second-hand copies of providers' rules."""

import re
from math import ceil, floor, sqrt
from typing import TypeVar

from ctxreplay.model import Block
from ctxreplay.tokens.models import ModelFacts

_Rule = TypeVar("_Rule")

_ASSUMED_PIXELS = (1024, 1024)
"""For an image whose size is unknown, and for any other attachment."""
_OPENAI_PATCHES = {
    r"gpt-(4\.1|5[.\d]*)-mini": (1.62, 1536),
    r"gpt-(4\.1|5[.\d]*)-nano": (2.46, 1536),
    r"o4-mini": (1.72, 1536),
    r"gpt-5\.[23]": (1.2, 1536),
    r"gpt-(5\.[4-9]|[6-9])": (1.2, 2500),
}
"""Tokens for each 32-pixel patch, and the most patches."""
_OPENAI_TILES = {r"gpt-4o-mini": (2833, 5667), r"gpt-5": (70, 140), r"^o[13]": (75, 150)}
"""Tokens for an image, and for each of its 512-pixel tiles, where they differ from GPT-4o's."""
_LOW_RESOLUTION_CLAUDE = re.compile(r"claude-(3|\w+-4(?![-.][7-9]\b))")


def media_tokens(block: Block, model: ModelFacts) -> int:
    width, height = (max(1, side) for side in block.pixels or _ASSUMED_PIXELS)
    if model.family == "anthropic":
        edge, most = (1568, 1568) if _LOW_RESOLUTION_CLAUDE.match(model.name) else (2576, 4784)
        scale = min(1, edge / max(width, height))
        return min(_squares(width * scale, height * scale, 28), most)
    if model.family == "google":
        if model.name.startswith("gemini-1"):
            return 258
        return 258 * _squares(width, height, 768) if model.name.startswith("gemini-2") else 1120
    if patches := _rule(_OPENAI_PATCHES, model):
        return ceil(patches[0] * _patches(width, height, patches[1]))
    base, each = _rule(_OPENAI_TILES, model) or (85, 170)
    if block.image_detail == "low":
        return base
    scale = min(1, 2048 / max(width, height), 768 / min(width, height))
    return base + each * _squares(width * scale, height * scale, 512)


def _rule(rules: dict[str, _Rule], model: ModelFacts) -> _Rule | None:
    return next((rule for sign, rule in rules.items() if re.search(sign, model.name)), None)


def _squares(width: float, height: float, side: int) -> int:
    return ceil(max(1, round(width)) / side) * ceil(max(1, round(height)) / side)


def _patches(width: int, height: int, most: int) -> int:
    """A larger image shrinks to the most patches, then until one side is a whole number of them."""
    if (patches := _squares(width, height, 32)) <= most:
        return patches
    fit = sqrt(32 * 32 * most / (width * height))
    scale = min(32 * max(1, floor(side * fit / 32)) / side for side in (width, height))
    return min(_squares(width * scale, height * scale, 32), most)
