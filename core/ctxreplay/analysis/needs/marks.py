"""Must-keep needs: facts that the user has marked. Every later prompt must hold each one."""

from collections.abc import Iterator

from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.analysis.needs.need import Need
from ctxreplay.analysis.needs.presence import Trial, first_seen, holds_whole


def find(trial: Trial) -> Iterator[Need]:
    return (need for words in trial.must_keep if (need := _followed(trial, words)))


def _followed(trial: Trial, words: str) -> Need | None:
    fact = Fact.typed(words)
    if not (holders := fact.holders(trial.replay.session.blocks)):
        return None
    need = None
    for delta, pieces in fact.follow(trial.replay):
        if (source := first_seen(holders, delta)) is not None:
            is_met = bool(pieces) and delta.turn.number not in trial.refused
            is_verbatim = is_met and holds_whole(pieces, source)
            need = Need(delta.turn.number, words, source, "must-keep", is_met, is_verbatim)
            if not is_met:
                break
    return need
