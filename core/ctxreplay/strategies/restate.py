"""The `restate` strategy."""

import math
from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from ctxreplay.engine.additions import message_tokens
from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Insert, Piece, State
from ctxreplay.engine.scoring import ScoringView
from ctxreplay.engine.strategy import Adding, Factors, MaxTokens, positions
from ctxreplay.engine.trimming import current_scores
from ctxreplay.model import Kind, Positions
from ctxreplay.strategies.priority import Priority

_PRIORITY = Priority()
_WORTH_REPEATING = (Kind.USER, Kind.DOCUMENT, Kind.TOOL_RESULT)


class Restate(Adding):
    """Repeats pinned or top-scored blocks just before the newest unit, where models attend best.

    The remedy for a fact that is lost in the middle. It costs their tokens a second time, and
    since the copy moves at every turn, the cache breaks near the end of the prompt.
    """

    kind: Literal["restate"] = "restate"
    ranks_by_order = False
    memory_name = "restated copy"

    max_tokens: MaxTokens = 500
    blocks: Literal["pinned", "top-scored"] = Field(
        "pinned", description="The pins and the goal, or the highest priority scores."
    )
    top_k: int = Field(3, ge=1, description="The most blocks that it repeats.")

    def reserve(self, context: Context) -> int:
        return sum(tokens for _, tokens in self._copies(context, self.cap(context)))

    def fill(self, context: Context, space: int) -> Iterator[Insert]:
        return (copy for copy, _ in self._copies(context, space))

    def factors(self, view: ScoringView, at: Positions) -> Factors:
        return _PRIORITY.factors(view, at)

    def why_not(self, piece: Piece, room: int | None) -> str:
        """Why a pinned block that is not new has no copy."""
        most = min(self.max_tokens or math.inf, self.max_share * (room or math.inf))
        if piece.block.kind not in _WORTH_REPEATING:
            return "only the user's messages, documents and tool results are restated"
        if piece.tokens >= most:
            return f"too large to restate: {piece.tokens:,} tokens, and the most is {int(most):,}"
        return "not restated: too little space was left beside the other copies"

    def _copies(self, context: Context, space: int) -> list[tuple[Insert, int]]:
        sizes, new = context.index.sizes, set(context.delta.fresh)
        held = sorted(context.pinned) if self.blocks == "pinned" else list(context.pieces)
        pieces = [
            piece
            for piece in (context.pieces.get(at) for at in held if at not in new)
            if piece and piece.state is State.KEPT and piece.block.kind in _WORTH_REPEATING
        ]
        points = current_scores(context, _PRIORITY, positions(pieces)).tolist()
        ranked = zip(points, pieces, strict=True)
        copies: list[tuple[Insert, int]] = []
        for score, piece in sorted(ranked, key=lambda pair: -pair[0]):
            if len(copies) < self.top_k and sizes.scaled(sizes.content[piece.at]) < space:
                text = f"[Restated {piece.block.label}]\n{piece.block.text}"
                if (tokens := message_tokens(context, text)) <= space:
                    reason = f"{self.blocks}, and far back"
                    copy = Insert(text, reason, "before-newest", score=score, copy_of=piece.at)
                    copies.append((copy, tokens))
                    space -= tokens
        return copies
