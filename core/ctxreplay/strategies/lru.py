"""The `lru` strategy."""

from collections.abc import Iterator
from typing import Literal

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop
from ctxreplay.engine.scoring import ScoringView
from ctxreplay.engine.strategy import Factors, Remedy, Trimming
from ctxreplay.engine.trimming import drop_lowest
from ctxreplay.model import Positions


class LeastRecentlyUsed(Trimming):
    """Drops what was least recently used: repeated, by one of its exact values, in a later message.

    Keeps ids and paths that the work returns to, and loses what was said once in plain words. It
    cuts anywhere in the prompt, which breaks the cache from there on.
    """

    kind: Literal["lru"] = "lru"
    ranks_by_order = False
    remedy = Remedy("switch to", "It drops what has gone unused the longest.")
    waits = True

    def trim(self, context: Context) -> Iterator[Drop]:
        return drop_lowest(context, self, self.thresholds(context), "the least recently used")

    def factors(self, view: ScoringView, at: Positions) -> Factors:
        later = 100 * (view.last_uses(at) - at) / view.delta.horizon
        return super().factors(view, at) | {"later use": later}
