"""Splitting the billed input into the fixed prompt, history by section, and cache misses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ctxreplay.analysis.billing.bill import STARTED, BilledCall, billed_calls
from ctxreplay.analysis.billing.misses import CacheMiss, cache_misses
from ctxreplay.engine.budget import ROOM_SECTIONS
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Scores, Session, Turn
from ctxreplay.tokens.prices import TYPICAL, turn_tariff

FIXED, MISSES = "fixed prompt", "cache misses"
_ADDED = "unlogged, after a compaction"
_NAMES = (FIXED, _ADDED, *(section.replace("_", " ") for section in ROOM_SECTIONS))


class BillPart(NamedTuple):
    """One part of the billed input. The parts' tokens sum to the bill, and so do their dollars."""

    name: str
    tokens: int
    """Cache misses have none of their own: they make other parts' tokens dearer."""
    dollars: float | None
    share: float
    """Of the dollars; of weighted tokens where a model has no price."""


@dataclass(frozen=True)
class Account:
    """Where a session's billed input went."""

    parts: list[BillPart]
    """The largest first. Empty if there is no bill."""
    misses: list[CacheMiss]

    @property
    def worst_misses(self) -> list[CacheMiss]:
        return sorted(self.misses, key=lambda miss: (-(miss.dollars or 0), -miss.tokens))

    def part(self, name: str) -> BillPart | None:
        return next((part for part in self.parts if part.name == name), None)


def account(recorded: Replay, relatives: Sequence[Session] = ()) -> Account:
    """For a replay that follows the log."""
    calls = billed_calls(recorded.session, relatives)
    is_priced = all(call.charge for call in calls)
    own = {call.turn.number for call in calls if call.turn}
    misses = {miss.turn: miss for miss in cache_misses(recorded) if miss.turn in own}
    base = np.minimum(recorded.bands, recorded.unlogged)
    sizes = np.array(
        [
            recorded.fixed - recorded.bands + base,
            recorded.bands - base,
            *(recorded.sections[section] for section in ROOM_SECTIONS),
        ],
        float,
    ).T
    sums: dict[str, Scores] = defaultdict(lambda: np.zeros(2))
    for call in calls:
        paid, read_rate = _prices(recorded.session, call, is_priced)
        if not call.turn:
            name = call.purpose if call.purpose == STARTED else f"{call.purpose} calls"
            sums[name] += (call.usage.prompt_tokens, paid)
            continue
        miss = misses.get(call.turn.number)
        uncached = max(1, call.usage.prompt_tokens - call.usage.cache_read_tokens)
        beyond = paid - call.usage.prompt_tokens * read_rate
        missed = beyond * miss.tokens / uncached if miss else 0
        sums[MISSES] += (0, missed)
        whole = sizes[call.turn.number - 1]
        tokens = call.usage.prompt_tokens * _shares(whole)
        new = _grown(sizes, call.turn) if miss or call.usage.cache_read_tokens else whole
        dollars = tokens * read_rate + (beyond - missed) * _shares(new)
        for name, *figures in zip(_NAMES, tokens, dollars, strict=True):
            sums[name] += figures
    return Account(_parts(sums, is_priced), list(misses.values()))


def _prices(session: Session, call: BilledCall, is_priced: bool) -> tuple[float, float]:
    """What its input cost, and the price of one cached token."""
    usage = call.usage
    if not (is_priced and call.charge):
        cached = (usage.cache_read_tokens, usage.cache_write_tokens)
        return TYPICAL.for_prompt(usage.prompt_tokens, *cached), TYPICAL.cache_read
    rates = turn_tariff(session, call.turn).rates(usage.prompt_tokens) if call.turn else None
    return call.charge.input, rates.cache_read if rates else 0


def _grown(sizes: Scores, turn: Turn) -> Scores:
    """What is new at a turn, which pays for being written to the cache."""
    now: Scores = sizes[turn.number - 1]
    if not turn.continues:
        return now
    grown: Scores = (now - sizes[turn.continues - 1]).clip(0)
    return grown if grown.any() else now


def _shares(sizes: Scores) -> Scores:
    shares: Scores = sizes / sizes.sum()
    return shares


def _parts(sums: dict[str, Scores], is_priced: bool) -> list[BillPart]:
    ranked = sorted((name for name in sums if sums[name].any()), key=lambda name: -sums[name][1])
    running = np.cumsum([0, *(sums[name][0] for name in ranked)]).round()
    whole = sum(sums[name][1] for name in ranked) or 1
    return [
        BillPart(name, int(tokens), paid if is_priced else None, float(paid / whole))
        for name, tokens in zip(ranked, np.diff(running), strict=True)
        for paid in [float(sums[name][1])]
    ]
