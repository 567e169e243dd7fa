"""The `sliding-window` strategy."""

from collections.abc import Iterator
from typing import Literal

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop
from ctxreplay.engine.strategy import Trimming
from ctxreplay.engine.trimming import drop_oldest


class SlidingWindow(Trimming):
    """Drops the oldest units until the prompt fits.

    Keeps the recent past and loses early facts. Each cut breaks the cache from its place on, so
    lower `trim_to` to cut less often.
    """

    kind: Literal["sliding-window"] = "sliding-window"
    waits = True

    def trim(self, context: Context) -> Iterator[Drop]:
        return drop_oldest(context, self.thresholds(context), "the oldest message")
