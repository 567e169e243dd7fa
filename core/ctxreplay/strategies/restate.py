"""The `restate` strategy."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from ctxreplay.engine.additions import message_tokens
from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Insert, State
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
        return sum(tokens for _, _, tokens in self._copies(context, self.cap(context)))

    def fill(self, context: Context, space: int) -> Iterator[Insert]:
        for text, score, _ in self._copies(context, space):
            yield Insert(text, f"{self.blocks}, and far back", "before-newest", score=score)

    def factors(self, view: ScoringView, at: Positions) -> Factors:
        return _PRIORITY.factors(view, at)

    def _copies(self, context: Context, space: int) -> list[tuple[str, float, int]]:
        sizes, new = context.index.sizes, set(context.delta.fresh)
        held = sorted(context.pinned) if self.blocks == "pinned" else list(context.pieces)
        pieces = [
            piece
            for piece in (context.pieces.get(at) for at in held if at not in new)
            if piece and piece.state is State.KEPT and piece.block.kind in _WORTH_REPEATING
        ]
        points = current_scores(context, _PRIORITY, positions(pieces)).tolist()
        ranked = zip(points, pieces, strict=True)
        copies: list[tuple[str, float, int]] = []
        for score, piece in sorted(ranked, key=lambda pair: -pair[0]):
            if len(copies) < self.top_k and sizes.scaled(sizes.content[piece.at]) < space:
                text = f"[Restated {piece.block.label}]\n{piece.block.text}"
                if (tokens := message_tokens(context, text)) <= space:
                    copies.append((text, score, tokens))
                    space -= tokens
        return copies
