"""Uses: texts that a reply took from its recorded prompt. Values and quotes are judged as these."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from ctxreplay.analysis.needs.need import Need, NeedKind
from ctxreplay.analysis.needs.presence import IsCopy, Trial, holds_whole, sweep
from ctxreplay.engine.edits import Piece


class Use(NamedTuple):
    """What one reply took from one place. It is true of the session, under any policy."""

    texts: tuple[str, ...]
    source: int
    nearest: frozenset[int]
    """For each text, the latest block of the recorded prompt that held it."""


def judged(
    trial: Trial,
    kind: NeedKind,
    by_turn: Mapping[int, list[Use]],
    texts_in: Callable[[Piece], Collection[str]],
    is_copy: IsCopy,
) -> Iterator[Need]:
    """A use of the newest unit, which every policy keeps, is a need only if it was cut out."""
    replay = trial.replay
    for delta, held in sweep(replay, texts_in, is_copy) if by_turn else ():
        turn = delta.turn.number
        for texts, source, nearest in by_turn.get(turn, ()):
            missing = [text for text in texts if text not in held]
            is_new = all(replay.index.unit[at] == delta.newest for at in nearest)
            if is_new and not (missing and turn in replay.cut_when_new):
                continue  # the newest unit had it, or had only an echo
            is_met = not missing and turn not in trial.refused
            is_verbatim = is_met and any(holds_whole(held[text], source) for text in texts)
            yield Need(turn, max(missing or texts, key=len), source, kind, is_met, is_verbatim)
