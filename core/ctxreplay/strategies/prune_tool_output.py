"""The `prune-tool-output` strategy."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal

import numpy as np
from pydantic import Field

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Piece, Rewrite
from ctxreplay.engine.scoring import ScoringView
from ctxreplay.engine.strategy import Factors, Strategy
from ctxreplay.model import Kind, Positions
from ctxreplay.text.shorten import head_and_tail, remark

_MIN_KEYS = 24
_CHARS_PER_ITEM = 80
_MAX_DEPTH = 12


class PruneToolOutput(Strategy):
    """Caps each tool result as it arrives: head and tail of text, the first items of JSON.

    JSON stays valid and says how many items were left out. The model never sees the middle of a
    long result, not even once. Nothing earlier changes, so the cache holds.
    """

    kind: Literal["prune-tool-output"] = "prune-tool-output"
    ranks_by_order = False

    max_tokens: int = Field(1000, ge=20, description="The most tokens in one result.")
    exclude_tools: tuple[str, ...] = Field((), description="Tools whose results stay whole.")

    def trim(self, context: Context) -> Iterator[Rewrite]:
        sizes = context.index.sizes
        for at in context.delta.fresh:
            piece = context.pieces.get(at)
            if piece and self.acts_on(piece) and sizes.scaled(sizes.content[at]) > self.max_tokens:
                text = piece.block.text
                cut = _pruned_json(text, self.max_tokens, context.count)
                cut = cut or head_and_tail(text, self.max_tokens, context.count)
                yield Rewrite(at, cut, f"longer than {self.max_tokens:,} tokens")

    def acts_on(self, piece: Piece) -> bool:
        return piece.block.kind is Kind.TOOL_RESULT and piece.block.tool not in self.exclude_tools

    def factors(self, view: ScoringView, at: Positions) -> Factors:
        whole = np.array([view.index.pieces[one].tokens or 1 for one in at.tolist()], float)
        return {"share under the cap": np.minimum(100, 100 * self.max_tokens / whole)}


def _pruned_json(text: str, max_tokens: int, count: Callable[[str], int]) -> str | None:
    """The most items of each list that fit. None if the text is not JSON."""
    try:
        value = json.loads(text) if text.lstrip()[:1] in ("[", "{") else None
    except (ValueError, RecursionError):
        return None
    if value is None:
        return None
    best, low, high = json.dumps(remark(len(text))), 0, max_tokens
    while low <= high:
        items = (low + high) // 2
        cut = json.dumps(_first(value, items, _MAX_DEPTH), ensure_ascii=False)
        if len(cut) < 20 * max_tokens and count(cut) <= max_tokens:
            best, low = cut, items + 1
        else:
            high = items - 1
    return best.encode(errors="backslashreplace").decode()  # half a surrogate pair stays escaped


def _first(value: object, items: int, depth: int) -> object:
    """Objects keep more entries than lists do, as each key says something new."""
    if isinstance(value, str) and len(value) > (chars := _CHARS_PER_ITEM * (items + 1)):
        return f"{value[:chars]} {remark(len(value) - chars)}"
    if isinstance(value, list):
        kept = [_first(item, items, depth - 1) for item in value[: items if depth else 0]]
        return [*kept, _left_out(len(value) - len(kept))] if len(kept) < len(value) else kept
    if isinstance(value, dict):
        most = max(items, min(_MIN_KEYS, 12 * items)) if depth else 0
        held = {key: _first(v, items, depth - 1) for key, v in islice(value.items(), most)}
        return held | ({"…": _left_out(len(value) - most)} if most < len(value) else {})
    return value


def _left_out(items: int) -> str:
    return f"[{items:,} more left out]"
