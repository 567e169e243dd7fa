"""The `clear-tool-results` strategy."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop, Piece, Rewrite
from ctxreplay.engine.strategy import Trimming, TrimTo
from ctxreplay.engine.trimming import victims
from ctxreplay.model import Kind


class ClearToolResults(Trimming):
    """Replaces all but the latest tool results with a short placeholder, oldest first.

    Keeps the conversation and the record of what was called, and loses what the tools said. The
    cache breaks at the oldest result cleared, so by default it waits until the room is full and
    then clears them all. Set `trigger` to 0 to clear at every turn.
    """

    kind: Literal["clear-tool-results"] = "clear-tool-results"
    waits = True

    trim_to: TrimTo = 0.0
    keep_last: int = Field(3, ge=0, description="How many of the latest results stay whole.")
    exclude_tools: tuple[str, ...] = Field((), description="Tools whose results stay whole.")
    clear_arguments: bool = Field(False, description="Also clear the arguments of their calls.")
    clear_reasoning: bool = Field(False, description="Also drop the reasoning before their calls.")
    placeholder: str = Field("[cleared]", max_length=500, description="What stands in a result.")

    def trim(self, context: Context) -> Iterator[Drop | Rewrite]:
        reason = f"older than the last {self.keep_last} tool results"
        for at in victims(
            context,
            self.thresholds(context),
            lambda: self._old_results(context),
            lambda at: [context.pieces[at]],
        ):
            yield Rewrite(at, self.placeholder, reason)
            call = context.index.blocks[at].call
            for piece in context.unit_pieces(context.index.unit[at]):
                block = piece.block
                if piece.at != at and call is not None and block.call == call:
                    yield Rewrite(piece.at, self.placeholder, reason)  # an image inside the result
                elif piece.at == call and self.clear_arguments:
                    yield Rewrite(piece.at, "{}", "the arguments of a cleared result")
                elif block.kind is Kind.REASONING and self.clear_reasoning:
                    yield Drop(piece.at, "the reasoning before a cleared result", alone=True)

    def acts_on(self, piece: Piece) -> bool:
        block = piece.block
        is_whole = block.kind is Kind.TOOL_RESULT and block.text != self.placeholder
        return is_whole and block.tool not in self.exclude_tools

    def _old_results(self, context: Context) -> list[int]:
        """A result that the model has not yet seen is never old."""
        results = [p for p in context.pieces.values() if p.block.kind is Kind.TOOL_RESULT]
        new = set(context.delta.fresh)
        return [
            piece.at
            for piece in results[: max(0, len(results) - self.keep_last)]
            if self.acts_on(piece) and piece.at not in new and piece.at not in context.pinned
        ]
