"""Work that is the same under every policy, done once for as long as the session is in memory."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from ctxreplay.engine.index.lexicon import Lexicon
from ctxreplay.engine.replay import Replay

_Result = TypeVar("_Result")


def once_a_session(work: Callable[[Replay], _Result]) -> Callable[[Replay], _Result]:
    done: WeakKeyDictionary[Lexicon, _Result] = WeakKeyDictionary()

    def result(replay: Replay) -> _Result:
        if (lexicon := replay.index.lexicon) not in done:
            done[lexicon] = work(replay)
        return done[lexicon]

    return result
