"""The `last-turns` strategy."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop
from ctxreplay.engine.strategy import Trigger, Trimming, TrimTo
from ctxreplay.engine.trimming import victims


class LastTurns(Trimming):
    """Keeps the last few exchanges, the one under way included, whatever their size.

    An exchange is a user's message and all that follows until the next. Sliding breaks the cache
    at every exchange. Tumbling (1 to 5, then 6 to 10) breaks it once a round, but starts each
    round with only the goal and, for one turn, the reply before.
    """

    kind: Literal["last-turns"] = "last-turns"

    trigger: Trigger = 0.0
    trim_to: TrimTo = 0.0
    keep_exchanges: int = Field(5, ge=1, description="How many exchanges stay.")
    window: Literal["sliding", "tumbling"] = Field("sliding", description="How the window moves.")

    def trim(self, context: Context) -> Iterator[Drop]:
        view, kept = context.scoring_view, self.keep_exchanges
        reason = f"older than the last {kept} exchanges"
        if self.window == "tumbling":
            kept = (max(1, context.delta.exchange) - 1) % kept + 1
            reason = f"from an earlier round of {self.keep_exchanges} exchanges"

        def too_old() -> list[int]:
            return [unit for unit in context.droppable() if view.exchanges_old(unit) >= kept]

        for unit in victims(context, self.thresholds(context), too_old, context.unit_pieces):
            yield Drop(unit, reason)
