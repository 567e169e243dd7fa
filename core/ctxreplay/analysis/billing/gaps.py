"""Finding where bill and count disagree: the sign of a change that the log does not mark."""

from collections.abc import Collection

from ctxreplay.engine.replay import Replay
from ctxreplay.model import Origin, spans
from ctxreplay.tokens.calibration import Jump

_SHARP_SHARE = 0.05
"""In a rebuilt prompt, smaller falls come when an agent withdraws unlogged reminders."""
_LEAST_GAP = 50
_LEAST_BILLED_SHARE, _LEAST_BILLED_SHARE_BY_ANOTHER = 0.9, 0.75
"""Of the logged text, by a count that is exact or fitted, and by another model's tokenizer."""
_MOST_MISCOUNT, _LEAST_MISCOUNT, _USUAL_ERRORS = 0.1, 0.01, 5
"""A bill agrees within a tenth. Below a count that fits well, within a few of its usual errors."""
_MOST_UNLOGGED = (1000, 0.25)
"""What a provider's own instructions for tools may add to a request that the log holds."""


def sharp_drops(recorded: Replay) -> list[Jump]:
    """Falls that the log does not explain, nor a wrong guess at the size of a new attachment."""
    sizes, found = recorded.index.sizes, []
    for jump in sizes.jumps:
        delta = recorded.delta(jump.turn)
        share = 0 if delta.turn.origin is Origin.RECORDED else _SHARP_SHARE
        guessed = sizes.guesswork(spans.spanning(delta.entering))
        if -jump.tokens > max(guessed, share * int(recorded.tokens[jump.turn - 1])):
            found.append(jump)
    return found


def shortfall(recorded: Replay, turn: int) -> int:
    """The logged tokens that a far smaller bill has no room for, or 0.

    A bot that trims a little at every turn shows no fall, only a bill that stays behind. The fit
    may have taken that for a small scale, so the bill is also held against the unscaled count.
    """
    own, sizes = recorded.session.turn(turn), recorded.index.sizes
    if not own.usage or own.incomplete:
        return 0
    fit, bill = sizes.calibration, own.usage.prompt_tokens
    scaled = int(recorded.tokens[turn - 1] - recorded.bands[turn - 1]) - sizes.guesswork(own.prompt)
    share = _LEAST_BILLED_SHARE if sizes.is_exact else _LEAST_BILLED_SHARE_BY_ANOTHER
    floors = [(round(scaled / fit.scale), share), (scaled, _LEAST_BILLED_SHARE * fit.has_scale)]
    short = max((logged - bill for logged, least in floors if bill < least * logged), default=0)
    return short if short >= _LEAST_GAP else 0


def doubtful_drop(recorded: Replay, chain: Collection[int]) -> Jump | None:
    """The first unexplained fall among these turns that no compaction has come after."""
    turns = recorded.session.turns
    since = max((number for number in chain if turns[number - 1].compaction), default=0)
    return next((d for d in sharp_drops(recorded) if d.turn in chain and d.turn > since), None)


def disagreement(recorded: Replay, turn: int) -> str:
    """How this turn's bill departs from its count, in words. Empty if it agrees, or has none."""
    own = recorded.session.turn(turn)
    if not (usage := own.usage):
        return ""
    bill, count = usage.prompt_tokens, int(recorded.tokens[turn - 1])
    if short := shortfall(recorded, turn):
        count = bill + short
    sizes, share = recorded.index.sizes, _MOST_MISCOUNT
    is_close = sizes.calibration.has_scale or sizes.is_exact
    if bill < count and is_close and own.origin is Origin.RECORDED:
        share = min(share, max(_LEAST_MISCOUNT, _USUAL_ERRORS * sizes.median_error))
    if short or abs(bill - count) > max(_LEAST_GAP, share * bill):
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
