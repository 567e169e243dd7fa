"""The `codex` trimmer."""

import math
from collections.abc import Iterator
from typing import ClassVar, Literal

import tomli_w
from pydantic import Field

from ctxreplay.engine.trimmer import Messages, TrimmerTurn
from ctxreplay.model import Kind
from ctxreplay.strategies.trimmers.measures import fitting_end
from ctxreplay.strategies.trimmers.products.compacting import Compacting
from ctxreplay.strategies.trimmers.products.output_limits import CHARACTERS_A_TOKEN, with_limits
from ctxreplay.strategies.trimmers.summarising import SummaryTokens

_MOST_OF_WINDOW = 0.9
_USER_TOKENS = 20_000


class Codex(Compacting):
    """Codex's automatic compaction and its limit on output.

    It follows the local compaction, which keeps the newest 20,000 tokens of the user's messages
    beside a summary. OpenAI's remote one keeps more, and cannot be read. A greater limit cannot
    bring back output that the log has cut.
    """

    kind: Literal["codex"] = "codex"
    knows_window: ClassVar[bool] = True
    product: ClassVar[str] = "codex"
    formats: ClassVar[tuple[str, ...]] = ("codex",)
    keeps_more: ClassVar[tuple[str, ...]] = (
        "model_auto_compact_token_limit",
        "tool_output_token_limit",
    )
    threshold_setting: ClassVar[str] = "model_auto_compact_token_limit"

    model_auto_compact_token_limit: int = Field(
        0, ge=0, description="It compacts from this size on; 0, and at most, 90% of the window."
    )
    tool_output_token_limit: int = Field(0, ge=0, description="Tokens of a result; 0 as logged.")
    summary_tokens: SummaryTokens = 2000

    def threshold(self, turn: TrimmerTurn) -> float:
        # A log states the usable window, which is 95% of the model's.
        most = _MOST_OF_WINDOW / 0.95 * (turn.limit or math.inf)
        return min(self.model_auto_compact_token_limit or most, most)

    def spared(self, turn: TrimmerTurn, messages: Messages) -> Messages:
        said = [message for message in messages if message.kind is Kind.USER]
        return said[fitting_end([message.tokens for message in said], _USER_TOKENS) :]

    def trimmed(self, turn: TrimmerTurn, messages: Messages) -> Messages:
        most = self.tool_output_token_limit * CHARACTERS_A_TOKEN or math.inf
        return super().trimmed(turn, with_limits(turn, messages, lambda _: most))

    @property
    def rule(self) -> str:
        limit = self.model_auto_compact_token_limit
        return f"compacts at {f'{limit:,} tokens' if limit else '90% of the window'}, as Codex does"

    @property
    def settings(self) -> str:
        changed = self.model_dump(include=set(self.keeps_more), exclude_defaults=True)
        return "# In ~/.codex/config.toml, above any [table]\n" + tomli_w.dumps(changed)

    @classmethod
    def choices(cls, room: int, fixed: int) -> Iterator[dict[str, int]]:
        for choice in super().choices(room, fixed):
            yield from (choice, choice | {"tool_output_token_limit": 2500})
