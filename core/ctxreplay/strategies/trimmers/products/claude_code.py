"""The `claude-code` trimmer."""

import json
import math
from collections.abc import Iterator
from typing import ClassVar, Literal

from pydantic import Field

from ctxreplay.engine.trimmer import Messages, TrimmerTurn
from ctxreplay.strategies.trimmers.products.compacting import AttachedTokens, Compacting
from ctxreplay.strategies.trimmers.products.output_limits import CHARACTERS_A_TOKEN, with_limits
from ctxreplay.strategies.trimmers.summarising import SummaryTokens

_VARIABLES = {"BASH_MAX_OUTPUT_LENGTH", "MAX_MCP_OUTPUT_TOKENS"}


class ClaudeCode(Compacting):
    """Claude Code's automatic compaction and its limits on output.

    It compacts 33,000 tokens below the window, as 2.1 releases do; that margin is observed, not
    documented, and has changed before. A user's `/compact` and the log's micro-compactions are
    replayed where they happened. The files that it attaches again count by size alone, and a
    greater limit cannot bring back output that the log has cut.
    """

    kind: Literal["claude-code"] = "claude-code"
    product: ClassVar[str] = "claude-code"
    formats: ClassVar[tuple[str, ...]] = ("claude-code",)
    keeps_more: ClassVar[tuple[str, ...]] = ("autoCompactWindow", "BASH_MAX_OUTPUT_LENGTH")
    threshold_setting: ClassVar[str] = "autoCompactWindow"
    margin: ClassVar[int] = 33_000

    autoCompactEnabled: bool = Field(True, description="It compacts by itself.")
    autoCompactWindow: int = Field(
        200_000, ge=100_000, le=1_000_000, description="The window. Give no more than the model's."
    )
    BASH_MAX_OUTPUT_LENGTH: int = Field(
        30_000, ge=1, description="Characters of a command's output."
    )
    MAX_MCP_OUTPUT_TOKENS: int = Field(25_000, ge=1, description="Tokens of an MCP tool's result.")
    summary_tokens: SummaryTokens = 3000
    attached_tokens: AttachedTokens = 13_000

    def threshold(self, turn: TrimmerTurn) -> float:
        return super().threshold(turn) if self.autoCompactEnabled else math.inf

    def trimmed(self, turn: TrimmerTurn, messages: Messages) -> Messages:
        if turn.delta.turn.clearings:
            copies = (turn.index.pieces[at] for at in turn.delta.entering)
            texts = {p.at: p.block.text for p in copies if p.block.rewrites is not None}
            messages = [
                turn.edited(one, {p: texts[p.at] for p in one.pieces if p.at in texts})
                for one in messages
            ]
        return super().trimmed(turn, with_limits(turn, messages, self._most_characters))

    @property
    def rule(self) -> str:
        if not self.autoCompactEnabled:
            return "compacts only when asked to"
        return f"compacts at {self.autoCompactWindow - self.margin:,} tokens, as Claude Code does"

    @property
    def settings(self) -> str:
        changed = self.model_dump(include=_VARIABLES, exclude_defaults=True)
        file = self.model_dump(include={"autoCompactEnabled", "autoCompactWindow"})
        file |= {"env": {name: str(value) for name, value in changed.items()}} if changed else {}
        return json.dumps(file, indent=2) + "\n"

    @classmethod
    def choices(cls, room: int, fixed: int) -> Iterator[dict[str, int]]:
        for choice in (*super().choices(room, fixed), {"autoCompactWindow": 100_000}, {}):
            yield from (choice, choice | {"BASH_MAX_OUTPUT_LENGTH": 10_000})

    def _most_characters(self, tool: str) -> float:
        if tool.startswith("mcp__"):
            return self.MAX_MCP_OUTPUT_TOKENS * CHARACTERS_A_TOKEN
        return self.BASH_MAX_OUTPUT_LENGTH if tool == "Bash" else math.inf
