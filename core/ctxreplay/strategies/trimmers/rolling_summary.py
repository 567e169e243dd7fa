"""The `rolling-summary` trimmer."""

import sys
from typing import Any, ClassVar, Literal

from pydantic import Field

from ctxreplay.engine.trimmer import Messages, TrimmerTurn
from ctxreplay.model import Kind
from ctxreplay.strategies.trimmers.message_window import MessageWindow
from ctxreplay.strategies.trimmers.summarising import Summarising, has_new_summary


class RollingSummary(MessageWindow, Summarising):
    """Summarises all but the last messages, as a few lines of an application's own code would.

    The summary is the log's own where that has one, and otherwise a stand-in of the same size.
    """

    kind: Literal["rolling-summary"] = "rolling-summary"  # type: ignore[assignment]
    product: ClassVar[str] = ""
    trigger_variants: ClassVar[tuple[dict[str, Any], ...]] = ({}, {"counts_summary": False})

    keep: int = Field(10, ge=0, description="How much of the end stays as it is.")
    trigger: int = Field(30, ge=0, description="It acts above this; 0 for at every call.")
    counts_summary: bool = Field(True, description="An earlier summary counts towards `trigger`.")

    def load(self, messages: Messages) -> int:
        return super().load(
            [m for m in messages if self.counts_summary or m.kind is not Kind.SUMMARY]
        )

    def in_place_of(self, turn: TrimmerTurn, gone: Messages) -> Messages:
        logged = (
            [one for one in turn.recorded if one.kind is Kind.SUMMARY] if turn.is_in_step else []
        )
        if logged and not has_new_summary(turn):  # it came out the same again
            return logged
        return [self.summary(turn, gone, reads=sys.maxsize)]

    @property
    def rule(self) -> str:
        return f"summarises all but {self.kept}{self.when}"

    @property
    def settings(self) -> str:
        return ""
