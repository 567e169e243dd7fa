"""The `keep-user` strategy."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop, Piece, Rewrite, State
from ctxreplay.engine.index.requests import rests_on
from ctxreplay.engine.scoring import ScoringView
from ctxreplay.engine.strategy import Factors, Remedy, Trimming, TrimTo
from ctxreplay.engine.trimming import cut_new_results, victims
from ctxreplay.model import Kind, Positions
from ctxreplay.text.shorten import head_and_tail

_LEAST_FOR_NEW_RESULTS = 0.25
"""The share of the room that new tool results may take from the user's words."""
_BATCH = 0.9
"""The share of the room that the user's words are cut down to, once they must go."""
_ATTACHED = "[left out]"


class KeepUser(Trimming):
    """Drops the oldest of everything but the user's words, which go last.

    Old pastes are cut to their two ends. If even the user's words do not fit, the oldest go, but
    for their standing rules and the messages that the latest request rests on. Each cut breaks the
    cache from near the start, so it cuts in large batches.
    """

    kind: Literal["keep-user"] = "keep-user"
    ranks_by_order = False
    remedy = Remedy("switch to", "It keeps all that the user said, and drops the rest first.", 0)
    waits = True

    trim_to: TrimTo = 0.5
    paste_tokens: int = Field(600, ge=20, description="What an old, longer message is cut to.")

    def trim(self, context: Context) -> Iterator[Drop | Rewrite]:
        in_hand: set[int] = set()

        def others() -> Iterator[int]:
            in_hand.update(context.index.unit[at] for at in rests_on(context.index, context.delta))
            return (unit for unit in context.droppable() if unit not in in_hand)

        for unit in victims(context, self.thresholds(context), others, context.unit_pieces):
            if _said_in(context, unit):
                yield from self._lightened(context, unit)
            else:
                yield Drop(unit, "the oldest that is not the user's")
        if _is_over(context, 1):
            yield from self._last_resort(context)

    def factors(self, view: ScoringView, at: Positions) -> Factors:
        order, is_users = super().factors(view, at)["order"], view.are(Kind.USER, at)
        return {"order": order / 2, "the user's words": np.where(is_users, 50.0, 0.0)}

    def _last_resort(self, context: Context) -> Iterator[Drop | Rewrite]:
        index, units = context.index, context.droppable()
        in_hand = {index.unit[at] for at in rests_on(index, context.delta)}
        for unit in (unit for unit in units if _is_over(context, 1)):
            if _said_in(context, unit):
                yield from self._lightened(context, unit)
            elif unit in in_hand:
                yield from self._shortened(context, context.unit_pieces(unit))
        yield from cut_new_results(context, context.share(_LEAST_FOR_NEW_RESULTS))
        if not _is_over(context, 1):
            return
        for unit in sorted(units, key=in_hand.__contains__):
            if _is_over(context, 1 if unit in in_hand else _BATCH):
                yield from _down_to_rules(context, unit)
        yield from cut_new_results(context)
        yield from cut_new_results(context, kind=Kind.ASSISTANT)

    def _lightened(self, context: Context, unit: int) -> Iterator[Rewrite]:
        """A message of the user's, without what was attached to it or pasted into it."""
        for piece in context.unit_pieces(unit):
            if piece.block.kind is not Kind.USER:
                yield Rewrite(piece.at, _ATTACHED, "attached to an old message")
        yield from self._shortened(context, _said_in(context, unit))

    def _shortened(self, context: Context, pieces: list[Piece]) -> Iterator[Rewrite]:
        index = context.index
        for piece in pieces:
            is_text = piece.block.kind in (Kind.USER, Kind.ASSISTANT) and piece.state is State.KEPT
            if is_text and index.sizes.content[piece.at] > self.paste_tokens:
                ends = head_and_tail(piece.block.text, self.paste_tokens, index.count)
                rules = index.lexicon.rules(piece.at) if piece.block.kind is Kind.USER else ()
                text = "\n".join([ends, *(rule for rule in rules if rule not in ends)])
                yield Rewrite(
                    piece.at, text, f"an old message of over {self.paste_tokens:,} tokens"
                )


def _said_in(context: Context, unit: int) -> list[Piece]:
    return [piece for piece in context.unit_pieces(unit) if piece.block.kind is Kind.USER]


def _is_over(context: Context, share: float) -> bool:
    return context.content + context.reserved > context.share(share)


def _down_to_rules(context: Context, unit: int) -> Iterator[Drop | Rewrite]:
    reason = "even the user's words do not fit"
    rules = {piece.at: context.index.lexicon.rules(piece.at) for piece in _said_in(context, unit)}
    if not any(rules.values()):
        yield Drop(unit, reason)
        return
    for at, said in rules.items():
        yield Rewrite(at, "\n".join(said) or _ATTACHED, f"{reason}, so only their rules stay")
