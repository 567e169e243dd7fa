"""Finding where bill and count disagree: the sign of a change that the log does not mark."""

from collections.abc import Collection

from ctxreplay.engine.replay import Replay
from ctxreplay.model import Origin
from ctxreplay.tokens.calibration import Jump

_SHARP_SHARE = 0.05
"""Smaller falls come when an agent withdraws reminders that it never logged."""
_LEAST_BILLED = (50, 0.75)
"""Tokens, and share of the logged text. A tokenizer's miscount is smaller than the rest."""
_AGREES_WITHIN = (50, 0.1)
"""Tokens, and share of the bill."""
_MOST_UNLOGGED = (1000, 0.25)
"""What a provider's own instructions for tools may add to a request that the log holds."""


def sharp_drops(recorded: Replay) -> list[Jump]:
    """Falls that the log does not explain."""
    return [
        jump
        for jump in recorded.index.sizes.jumps
        if (turn := recorded.session.turn(jump.turn)).usage
        if -jump.tokens >= _SHARP_SHARE * (turn.usage.prompt_tokens - jump.tokens) > 0
    ]


def shortfall(recorded: Replay, turn: int) -> int:
    """The logged tokens that a far smaller bill has no room for, or 0.

    A bot that trims a little at every turn shows no fall, only a bill that stays behind. The fit
    may have taken that for a scale below 1, so such a scale is undone.
    """
    own, (least, share) = recorded.session.turn(turn), _LEAST_BILLED
    if not own.usage or own.incomplete:
        return 0
    logged = int(recorded.tokens[turn - 1] - recorded.bands[turn - 1])
    logged = round(logged / min(1, recorded.index.sizes.calibration.scale))
    short = logged - own.usage.prompt_tokens
    return short if short >= least and own.usage.prompt_tokens < share * logged else 0


def doubtful_drop(recorded: Replay, chain: Collection[int]) -> Jump | None:
    """The first unexplained fall among these turns that no compaction has come after."""
    turns = recorded.session.turns
    since = max((number for number in chain if turns[number - 1].compaction), default=0)
    return next((d for d in sharp_drops(recorded) if d.turn in chain and d.turn > since), None)


def disagreement(recorded: Replay, turn: int) -> str:
    """How this turn's bill departs from its count, in words. Empty if it agrees, or has none."""
    if not (usage := recorded.session.turn(turn).usage):
        return ""
    bill, count = usage.prompt_tokens, int(recorded.tokens[turn - 1])
    if short := shortfall(recorded, turn):
        count = bill + short
    if short or abs(bill - count) > max(_AGREES_WITHIN[0], _AGREES_WITHIN[1] * bill):
        way = "more" if bill > count else "fewer"
        return (
            f"turn {turn:,} was billed {bill:,} tokens, {abs(bill - count):,} {way} than the "
            f"{count:,} that the log accounts for"
        )
    if drop := doubtful_drop(recorded, set(recorded.chain(turn))):
        return f"the bill falls by {-drop.tokens:,} tokens at turn {drop.turn:,}, unexplained"
    return ""


def surplus(recorded: Replay, turn: int) -> str:
    """Says so if a recorded request was billed for much that it does not hold."""
    own, band = recorded.session.turn(turn), int(recorded.bands[turn - 1])
    most = max(_MOST_UNLOGGED[0], _MOST_UNLOGGED[1] * int(recorded.tokens[turn - 1]))
    if own.origin is Origin.RECORDED and band > most:
        return f"the bill holds {band:,} tokens that are not in the recorded request"
    return ""
