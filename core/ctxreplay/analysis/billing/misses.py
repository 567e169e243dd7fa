"""The real cache's misses, read from the billed usage, each with its likely cause."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from ctxreplay.analysis.cost import idle_seconds, lifetimes
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.replay import Replay
from ctxreplay.model import FIXED_KINDS, Kind, Turn, Usage, spans
from ctxreplay.text.phrases import duration
from ctxreplay.tokens.prices import Tariff, turn_tariff

_FIXED_WITHIN = 1.25
_LARGE_MISS = (4096, 0.5)
"""Tokens, or share of the prompt. Less is the lag of a cache that works, and counts as new text."""


class MissCause(StrEnum):
    """Why a cache missed."""

    PAUSE = "pause"
    COMPACTION = "compaction"
    MODEL = "model"
    TOOLS = "tools"
    EDIT = "edit"
    UNUSED = "unused"
    UNKNOWN = "unknown"


_STATED = {
    "model_changed": (MissCause.MODEL, "the model"),
    "tools_changed": (MissCause.TOOLS, "the tools"),
    "system_changed": (MissCause.TOOLS, "the system prompt"),
    "messages_changed": (MissCause.EDIT, "earlier messages"),
}


class CacheMiss(NamedTuple):
    """Tokens that the call before had been billed for, and that were not read from the cache."""

    turn: int
    tokens: int
    dollars: float | None
    """What they cost beyond a hit."""
    cause: MissCause
    reason: str


def cache_misses(recorded: Replay) -> Iterator[CacheMiss]:
    """For a replay that follows the log."""
    session, lifetime = recorded.session, None
    usages = [turn.usage for turn in session.turns if turn.usage]
    is_used = any(usage.cache_read_tokens or usage.cache_write_tokens for usage in usages)
    _, outlived = lifetimes(recorded.index)
    for delta in recorded.index.deltas:
        turn, parent = delta.turn, recorded.index.parent(delta.turn)
        if not (turn.usage and parent and parent.turn.usage):
            continue
        prices, lifetime = turn_tariff(session, turn), parent.turn.usage.cache_seconds or lifetime
        tokens = _missed(_size(recorded, parent.turn), turn.usage, prices)
        if tokens and (rate := _surcharge(turn.usage, prices)) != 0:
            cause = MissCause.UNUSED, "the log shows no use of the cache"
            if is_used:
                cause = _cause(
                    recorded, delta, parent.turn, lifetime or max(outlived, prices.cache_seconds)
                )
            yield CacheMiss(turn.number, tokens, rate and rate * tokens, *cause)


def _size(recorded: Replay, turn: Turn) -> int:
    """Its bill, unless that may be a sum of several passes."""
    billed = turn.usage.prompt_tokens if turn.usage else 0
    is_sum = turn.number not in recorded.index.sizes.gaps and not turn.incomplete
    return min(billed, int(recorded.tokens[turn.number - 1])) if is_sum else billed


def _missed(earlier: int, usage: Usage, prices: Tariff) -> int:
    expected = min(earlier, usage.prompt_tokens)
    missed, (least, share) = expected - usage.cache_read_tokens, _LARGE_MISS
    is_large = missed >= max(prices.cache_step_tokens, min(least, share * expected))
    return missed if is_large and expected >= prices.min_cached_tokens else 0


def _surcharge(usage: Usage, prices: Tariff) -> float | None:
    """What an uncached token of this call cost on average, less the price of a cached one."""
    rates, charge = prices.rates(usage.prompt_tokens), prices.charge(usage)
    if not (rates and charge):
        return None
    beyond = charge.input - usage.prompt_tokens * rates.cache_read
    is_cheaper = rates.cache_read < rates.input
    return beyond / max(1, usage.prompt_tokens - usage.cache_read_tokens) if is_cheaper else 0


def _cause(
    recorded: Replay, delta: TurnDelta, before: Turn, lifetime: float
) -> tuple[MissCause, str]:
    """The provider's own word, or else the first of these that would have been enough."""
    turn, blocks = delta.turn, recorded.session.blocks
    if stated := _STATED.get((turn.usage and turn.usage.miss_reason) or ""):
        return stated[0], f"the provider says that {stated[1]} changed"
    if turn.model and before.model and turn.model != before.model:
        return MissCause.MODEL, f"the model changed to {turn.model}"
    if turn.usage and before.usage and "fast" in {turn.usage.tier} ^ {before.usage.tier}:
        return MissCause.MODEL, "fast mode was switched"
    read = turn.usage.cache_read_tokens if turn.usage else 0
    # Other sessions may have kept the fixed prompt alive, but nothing after it.
    is_cold = read <= _FIXED_WITHIN * recorded.fixed[turn.number - 1]
    if is_cold and (idle := idle_seconds(recorded.index, delta)) > lifetime:
        pause = duration(idle) if idle >= 2 * lifetime else f"over {duration(lifetime)}"
        return MissCause.PAUSE, f"a pause of {pause}, which is longer than the cache lasts"
    if turn.compaction:
        return MissCause.COMPACTION, "a compaction"
    if kinds := {blocks[at].kind for at in (*delta.entering, *delta.leaving)} & FIXED_KINDS:
        what = "the tools" if Kind.TOOL_DEFINITION in kinds else "the system prompt"
        return MissCause.TOOLS, f"{what} changed"
    if delta.leaving and _explains(recorded, delta, before, read):
        reasons = (clearing.reason for clearing in turn.clearings)
        return MissCause.EDIT, f"an edit to the history ({next(reasons, 'by the application')})"
    if 0 < read < recorded.fixed[turn.number - 1]:
        return MissCause.UNKNOWN, f"unknown; only {read:,} tokens of the fixed prompt were read"
    return MissCause.UNKNOWN, "unknown"


def _explains(recorded: Replay, delta: TurnDelta, before: Turn, read: int) -> bool:
    """A cache of any prefix would still have held most of what came before the edit."""
    if turn_tariff(recorded.session, delta.turn).cache_breakpoints:
        return True
    gone, pieces = set(delta.leaving), recorded.index.pieces
    ahead = takewhile(lambda at: at not in gone, spans.positions(before.prompt))
    return read >= sum(pieces[at].tokens for at in ahead) / 2
