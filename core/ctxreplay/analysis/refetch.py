"""The expected cost of fetching again the tool results that a policy takes out.

The rule was fitted on what coding agents did after real compactions; `docs/figures.md` has its
limits. What the log itself took out is not charged, since the log has what followed.
"""

import math
from typing import NamedTuple

from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind, Section, spans
from ctxreplay.text.phrases import counted, more_or_less
from ctxreplay.tokens.prices import TYPICAL, turn_tariff

_PESSIMISTIC = 3.7
"""The pessimistic case is this many times the expected one."""
_SHARE_AT_ANY_AGE, _SHARE_BY_AGE, _LEAST_AGE = 0.037, 1.35, 3
_TOKENS_A_CALL = 6700


class Refetch(NamedTuple):
    """What an agent is expected to fetch again under a policy, and the price of that."""

    tokens: float
    calls: float
    weighted: float
    dollars: float
    """For the turns that have a price."""


class Saving(NamedTuple):
    """A policy's saving against another's cost, in shares. It is negative if it costs more."""

    net: float
    pessimistic: float
    extra_turns: float
    """The share of turns that, added at this policy's average cost, would cancel the saving."""

    @classmethod
    def of(cls, net_cost: float, refetched: float, baseline: float) -> "Saving":
        if not (net_cost and baseline):
            return cls(0, 0, 0)
        worst = net_cost + (_PESSIMISTIC - 1) * refetched
        return cls(1 - net_cost / baseline, 1 - worst / baseline, max(0, baseline / net_cost - 1))

    def doubts(self, turns: float) -> str:
        """The pessimistic case and the break-even point, for sessions of this many turns."""
        said = []
        if round(self.pessimistic, 2) != round(self.net, 2):
            worst = more_or_less(-self.pessimistic)
            said.append(f"If the agent fetches much more again than expected, it costs {worst}.")
        if round(self.net, 2) > 0:
            extra = counted(math.ceil(self.extra_turns * turns), "extra turn")
            said.append(f"{extra} in a session of {turns:,.0f} would cancel the saving.")
        return " ".join(said)


def refetch(replay: Replay, lifetime: int) -> Refetch:
    """The tokens are priced as new input, and each extra call as a cached read of the prompt."""
    session, by_turn = replay.session, _tokens_by_turn(replay)
    weighted = dollars = 0.0
    for turn, tokens in by_turn.items():
        prompt, prices = int(replay.tokens[turn - 1]), turn_tariff(session, session.turn(turn))
        known = prices.rates(prompt, lifetime)
        rates, is_cached = known or TYPICAL, prompt >= prices.min_cached_tokens
        call = rates.for_prompt(prompt, prompt * is_cached, 0)
        token = rates.for_prompt(1, 0, int(is_cached))
        price = tokens * (token + call / _TOKENS_A_CALL)
        weighted += price / rates.input
        dollars += price if known else 0
    tokens = sum(by_turn.values())
    return Refetch(tokens, tokens / _TOKENS_A_CALL, weighted, dollars)


def _tokens_by_turn(replay: Replay) -> dict[int, float]:
    index, found = replay.index, dict[int, float]()
    if replay.policy.follows_log:
        return found
    for delta, (came, left) in zip(index.deltas, replay.moves, strict=True):
        turn = delta.turn.number
        if not any(event.is_eviction for event in replay.events_at(turn)):
            continue
        freed = {at: index.pieces[at].tokens for at in delta.fresh}
        for pieces, sign in ((left, 1), (came, -1)):
            for piece in (piece for piece in pieces if piece.section is not Section.MEMORY):
                freed[piece.at] = freed.get(piece.at, 0) + sign * piece.tokens
        if tokens := sum(
            tokens * _share_fetched(delta.depth - index.born[at])
            for at, tokens in freed.items()
            if tokens > 0 and index.blocks[at].kind is Kind.TOOL_RESULT
            if spans.holds(delta.turn.prompt, at)
        ):
            found[turn] = tokens
    return found


def _share_fetched(age_in_calls: int) -> float:
    return _SHARE_AT_ANY_AGE + _SHARE_BY_AGE / max(_LEAST_AGE, age_in_calls)
