"""Finding turns where the bill shows that less was sent than the log suggests."""

from ctxreplay.engine.replay import Replay
from ctxreplay.tokens.calibration import Jump

_SHARP_SHARE = 0.05
"""Smaller falls come when a provider strips old reasoning."""
_LEAST_BILLED_SHARE = 0.75
"""A tokenizer's miscount is smaller than the rest."""


def sharp_drops(replay: Replay) -> list[Jump]:
    """Falls that neither the blocks nor a compaction mark explain."""
    return [
        jump
        for jump in replay.index.sizes.jumps
        if (turn := replay.session.turn(jump.turn)).usage and not turn.compaction
        if -jump.tokens >= _SHARP_SHARE * (turn.usage.prompt_tokens - jump.tokens) > 0
    ]


def is_underbilled(replay: Replay, turn: int) -> bool:
    """A bot that trims a little at every turn shows no fall, only a bill that stays behind."""
    usage, logged = replay.session.turn(turn).usage, int(replay.tokens[turn - 1]) - replay.unlogged
    return usage is not None and usage.prompt_tokens < _LEAST_BILLED_SHARE * logged
