"""Request needs: the messages that the work in hand rests on.

Each is one need for each request that rests on it, met if all that request's prompts hold it.
"""

from collections.abc import Iterator

from ctxreplay.analysis.needs.need import Need
from ctxreplay.analysis.needs.passages import follow
from ctxreplay.analysis.needs.presence import Trial
from ctxreplay.engine.index.requests import rests_on
from ctxreplay.engine.replay import Replay, once_a_session
from ctxreplay.model import spans


def find(trial: Trial) -> Iterator[Need]:
    """What every policy protects, such as the request itself, is a need only if the log lost it."""
    replay, by_turn = trial.replay, resting_on(trial.replay)
    said_in = {at: (replay.session.blocks[at].text,) for some in by_turn for at in some}
    found: dict[tuple[int | None, int], Need] = {}
    settled = set()
    for delta, held in follow(replay, said_in):
        turn = delta.turn.number
        for at in by_turn[turn - 1]:
            (text,), key = said_in[at], (delta.request, at)
            is_held = key not in settled and text in held
            if key in settled or (is_held and replay.index.unit[at] in delta.protected):
                continue
            is_met = is_held and turn not in trial.refused
            is_verbatim = is_met and held.holds_whole(text, at)
            found[key] = Need(turn, text, at, "request", is_met, is_verbatim)
            if not is_met:
                settled.add(key)
            if not is_held and held.cannot_tell(text):
                del found[key]
    yield from found.values()


@once_a_session
def resting_on(replay: Replay) -> list[list[int]]:
    """For each turn, the positions of those messages, less any that the log has since replaced."""
    index, gone = (
        replay.index,
        {at for t in replay.session.turns for at in spans.positions(t.replaced)},
    )
    return [[at for at in rests_on(index, delta) if at not in gone] for delta in index.deltas]
