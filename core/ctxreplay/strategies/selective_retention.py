"""The `selective-retention` strategy."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Literal

import numpy as np
from pydantic import Field

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop, Piece
from ctxreplay.engine.index.session_index import SessionIndex
from ctxreplay.engine.scoring import ScoringView
from ctxreplay.engine.strategy import Factors, Remedy, Trimming, TrimTo
from ctxreplay.engine.trimming import drop_lowest, victims
from ctxreplay.model import Kind, Positions
from ctxreplay.text.statements import states_fact, states_preference

_RULES = {
    "a recent exchange": 100,
    "a stated preference": 90,
    "a fact": 80,
    "task-critical": 70,
    "a long explanation": 30,
    "off-topic talk": 20,
    "intermediate reasoning": 10,
    "a repeat": 5,
}
_RECENT, _PREFERENCE, _FACT, _CRITICAL, _LONG, _OFF_TOPIC, _REASONING, _REPEAT = _RULES.values()
_NAMES = {points: name for name, points in _RULES.items()}
_KEPT_FROM = 70


class SelectiveRetention(Trimming):
    """Sorts blocks by rule, and drops reasoning, repeats, long explanations and off-topic talk.

    Keeps the last exchanges, facts, stated preferences and what bears on the goal; these go,
    lowest first, only if the rest was not enough. The rules read English. It cuts all over the
    prompt, which breaks the cache, so by default it waits until the room is full.
    """

    kind: Literal["selective-retention"] = "selective-retention"
    ranks_by_order = False
    remedy = Remedy("switch to", "It drops small talk and repeats first.")

    trim_to: TrimTo = 0.0
    keep_exchanges: int = Field(5, ge=0, description="How many of the latest exchanges stay.")
    long_tokens: int = Field(150, ge=1, description="A reply of more tokens is an explanation.")

    def trim(self, context: Context) -> Iterator[Drop]:
        points: dict[int, int] = {}

        def unwanted() -> list[int]:
            at = np.fromiter(chain.from_iterable(context.units.values()), np.int64)
            scored = self._points(context.scoring_view, at)
            if not (low := at[scored < _KEPT_FROM]).size:
                return []
            points.update(zip(at.tolist(), scored.tolist(), strict=True))
            found = []
            for unit in dict.fromkeys(context.index.arrays.unit[low].tolist()):
                members = [] if context.is_protected(unit) else context.units[unit]
                if members and points[best := max(members, key=points.__getitem__)] < _KEPT_FROM:
                    found.append(best)
                else:
                    found += (one for one in members if points[one] == _REASONING)
            return sorted(found, key=points.__getitem__)

        def holding(at: int) -> list[Piece]:
            return context.unit_pieces(context.index.unit[at])

        for at in victims(context, self.thresholds(context), unwanted, holding):
            is_beside_kept = any(points[piece.at] >= _KEPT_FROM for piece in holding(at))
            yield Drop(at, _NAMES[points[at]], points[at], alone=is_beside_kept)
        yield from drop_lowest(context, self, (1, 1), "worth keeping, but the room is full")

    def factors(self, view: ScoringView, at: Positions) -> Factors:
        scored = self._points(view, at)
        return {
            name: np.where(scored == points, float(points), 0)
            for name, points in _RULES.items()
            if points in scored
        }

    def _points(self, view: ScoringView, at: Positions) -> Positions:
        """Each by the first rule that applies. A repeat is of a block earlier in `at`."""
        index = view.index
        scored, content = self._table(index)[at].T
        scored[(scored == _OFF_TOPIC) & view.mention_goal(at)] = _CRITICAL
        is_repeat = scored != _REASONING
        is_repeat[np.unique(content, return_index=True)[1]] = False
        scored[is_repeat] = _REPEAT
        units = index.arrays.unit[at].tolist()
        ages = view.delta.exchange - np.fromiter(map(index.exchange.get, units, repeat(0)), int)
        return np.where(ages < self.keep_exchanges, _RECENT, scored)

    def _table(self, index: SessionIndex) -> Positions:
        """For each block, its points by content alone, and a number that equal content shares."""
        known = index.shared((self.kind, self.long_tokens))
        table: Positions = known.get("table", np.zeros((0, 2), np.int64))
        if new := [
            (self._by_content(index, at), hash((block.kind, block.text)))
            for at, block in enumerate(index.blocks[len(table) :], len(table))
        ]:
            table = known["table"] = np.concatenate([table, new])
        return table

    def _by_content(self, index: SessionIndex, at: int) -> int:
        block = index.blocks[at]
        if block.kind is Kind.REASONING:
            return _REASONING
        if block.kind is Kind.USER and states_preference(block.text):
            return _PREFERENCE
        if block.kind is Kind.ASSISTANT and index.pieces[at].tokens > self.long_tokens:
            return _LONG
        is_fact = index.lexicon.literals(at) or (
            block.kind is Kind.USER and states_fact(block.text)
        )
        return _FACT if is_fact else _OFF_TOPIC
