"""The context window that a log's own bills and compactions show, where the listed one is wrong."""

from typing import NamedTuple

from ctxreplay.model import Session
from ctxreplay.tokens.models import model_facts

_EARLIEST_COMPACTION = 0.7
"""An agent that compacts by itself below this share of the listed window had a smaller one."""


class ShownWindow(NamedTuple):
    """The most tokens that a session's prompts could hold, and the evidence for it."""

    tokens: int | None
    """None if the log shows only that the window was larger than listed."""
    source: str


def shown_window(session: Session) -> ShownWindow | None:
    """None where the log states its window, or agrees with the listed one."""
    if session.window:
        return None
    listed = model_facts(session.model).window
    peak = max((turn.usage.prompt_tokens for turn in session.turns if turn.usage), default=0)
    marks = (turn.compaction for turn in session.turns if turn.compaction)
    at = max((mark.tokens_before or 0 for mark in marks if mark.trigger == "auto"), default=0)
    if at and at >= _EARLIEST_COMPACTION * peak:
        if not listed or at < _EARLIEST_COMPACTION * listed or peak > listed:
            source = f"what the log shows: the agent compacts by itself at {at:,} tokens"
            return ShownWindow(max(at, peak), source)
    elif listed and peak > listed:
        source = f"unknown: a call of {peak:,} tokens was billed, though {listed:,} are listed"
        return ShownWindow(None, source)
    return None
