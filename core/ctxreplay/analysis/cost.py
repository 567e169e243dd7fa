"""What a replay's prompts would cost with an ideal prefix cache, and what the log was billed.

Real caches also miss for reasons that no log shows. So a saving is always one replay against
another under this model, and the bill stands apart.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ctxreplay.analysis.labels import block_name
from ctxreplay.analysis.shared_prefixes import shared_prefixes
from ctxreplay.engine.as_recorded import LOG
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.index.session_index import SessionIndex, TurnDelta
from ctxreplay.engine.replay import Replay
from ctxreplay.llm.endpoint import chat_model
from ctxreplay.model import Session, Turn
from ctxreplay.strategies.summary import Round
from ctxreplay.text.phrases import duration
from ctxreplay.tokens.prices import TYPICAL, Tariff, tariff


class TurnCost(NamedTuple):
    tokens: int
    cached: int
    weighted: float
    """The prompt's cost in units of one uncached token."""
    dollars: float | None
    missed: int
    """Tokens of the earlier prompt's size that could not be read from the cache."""
    cause: Piece | str | None


class CacheBreak(NamedTuple):
    turn: int
    kept: int
    """The tokens before the break."""
    missed: int
    cause: str
    is_edit: bool
    """False for a cache that expired, or another model's."""


@dataclass(frozen=True)
class Bill:
    """Summed over the recorded usage. A cost is None if any of its models has no known price."""

    turns: int
    prompt_tokens: int
    cached_tokens: int
    output_tokens: int
    input_cost: float | None
    output_cost: float | None


class Cost:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self.turns = list(_turn_costs(replay))
        self.cached_tokens = sum(turn.cached for turn in self.turns)
        self.summariser_cost, summariser_weight = _summariser(replay)
        self.weighted_tokens = sum(turn.weighted for turn in self.turns) + summariser_weight
        prompts = _total([turn.dollars for turn in self.turns])
        self.dollars = None if prompts is None else prompts + (self.summariser_cost or 0)
        """For all the prompts, and the summariser's calls."""

    @property
    def reuse(self) -> float:
        return self.cached_tokens / max(1, sum(turn.tokens for turn in self.turns))

    @property
    def amount(self) -> float:
        """Dollars if they are known, and else weighted tokens."""
        return self.weighted_tokens if self.dollars is None else self.dollars

    def of_tokens(self, tokens: int) -> float | None:
        """At this replay's average price for a prompt token."""
        return self.dollars and self.dollars * tokens / sum(turn.tokens for turn in self.turns)

    @cached_property
    def breaks(self) -> list[CacheBreak]:
        return [
            CacheBreak(
                number,
                one.cached,
                one.missed,
                self._cause(number, one.cause),
                isinstance(one.cause, Piece),
            )
            for number, one in enumerate(self.turns, 1)
            if one.cause and one.missed
        ]

    def _cause(self, turn: int, cause: Piece | str) -> str:
        if isinstance(cause, str):
            return cause
        if cause.at < 0:
            return f"{cause.block.id.partition('@')[0]} changed or moved what it adds"
        name = block_name(cause.block, self._replay.session.blocks, 50)
        event = next((e for e in self._replay.events_at(turn) if cause.at in e.blocks), None)
        if event is None:
            return f"“{name}” came, went or moved"
        author = "the application" if event.strategy == LOG else event.strategy
        return f"“{name}” was {event.edit.state} by {author}"


def billed(session: Session) -> Bill | None:
    used = [(turn, turn.usage) for turn in session.turns if turn.usage]
    if not used:
        return None
    inputs: list[float | None] = []
    outputs: list[float | None] = []
    for turn, usage in used:
        rates = _tariff(session, turn).rates(usage.prompt_tokens, usage.cache_seconds or 0)
        cached = (usage.cache_read_tokens, usage.cache_write_tokens)
        inputs.append(rates.for_prompt(usage.prompt_tokens, *cached) if rates else None)
        outputs.append(rates.output * usage.output_tokens if rates else None)
    return Bill(
        turns=len(used),
        prompt_tokens=sum(usage.prompt_tokens for _, usage in used),
        cached_tokens=sum(usage.cache_read_tokens for _, usage in used),
        output_tokens=sum(usage.output_tokens for _, usage in used),
        input_cost=_total(inputs),
        output_cost=_total(outputs),
    )


def _turn_costs(replay: Replay) -> Iterator[TurnCost]:
    session, index, totals = replay.session, replay.index, replay.tokens.tolist()
    stated, proven = _lifetimes(index)
    for delta, tokens, (shared, piece) in zip(
        index.deltas, totals, shared_prefixes(replay), strict=True
    ):
        prices, parent = _tariff(session, delta.turn), index.parent(delta.turn)
        cause: Piece | str | None = piece
        if (idle := _idle_seconds(index, delta)) > (stated or max(proven, prices.cache_seconds)):
            shared, cause = 0, f"it expired in {duration(idle)} without a call"
        elif parent and delta.turn.model and parent.turn.model not in (None, delta.turn.model):
            shared, cause = 0, "the model changed"
        cached = _cacheable(min(shared, tokens), prices)
        possible = _cacheable(min(totals[parent.turn.number - 1], tokens), prices) if parent else 0
        rates = prices.rates(tokens, stated)
        written = tokens - cached if tokens >= prices.min_cached_tokens else 0
        price = (rates or TYPICAL).for_prompt(tokens, cached, written)
        weighted = price / (rates or TYPICAL).input
        yield TurnCost(tokens, cached, weighted, price if rates else None, possible - cached, cause)


def _cacheable(tokens: int, prices: Tariff) -> int:
    return tokens - tokens % prices.cache_step_tokens if tokens >= prices.min_cached_tokens else 0


def _lifetimes(index: SessionIndex) -> tuple[int, float]:
    """The cache's lifetime as the usage states it, and the longest pause that it outlived."""
    used = [(delta, delta.turn.usage) for delta in index.deltas if delta.turn.usage]
    hits = (delta for delta, usage in used if usage.cache_read_tokens > usage.prompt_tokens / 2)
    return (
        max((usage.cache_seconds or 0 for _, usage in used), default=0),
        max((_idle_seconds(index, delta) for delta in hits), default=0),
    )


def _idle_seconds(index: SessionIndex, delta: TurnDelta) -> float:
    parent = index.parent(delta.turn)
    return delta.time - parent.time if parent and parent.time and delta.time else 0


def _summariser(replay: Replay) -> tuple[float | None, float]:
    """In dollars and in weighted tokens. A stand-in's round costs what the model's would have."""
    session, dollars, weighted = replay.session, list[float | None](), 0.0
    for number, round in replay.notes(Round):
        turn, (_, model, read, wrote) = session.turn(number), round.written
        own = _tariff(session, turn).rates()
        rates = tariff(model or chat_model(), turn.time).rates() or own
        dollars.append(read * rates.input + wrote * rates.output if rates else None)
        weighted += (
            dollars[-1] / own.input if own and dollars[-1] else read + wrote * TYPICAL.output
        )
    return _total(dollars), weighted


def _tariff(session: Session, turn: Turn) -> Tariff:
    return tariff(turn.model or session.model, turn.time)


def _total(amounts: list[float | None]) -> float | None:
    return None if None in amounts else sum(filter(None, amounts), 0.0)
