"""Following values through a replay's prompts, without being fooled by echoes.

The replies are held fixed, so a reply may repeat a value that its prompt, under this policy, did
not have. Such a copy proves nothing, and neither do the results and memories that repeat it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping

from ctxreplay.engine.edits import Piece
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.replay import Replay
from ctxreplay.model import spans

Holders = Mapping[str, Collection[Piece]]


def sweep(
    replay: Replay, values_in: Callable[[Piece], Collection[str]], first_at: Mapping[str, int]
) -> Iterator[tuple[TurnDelta, Holders]]:
    """For each turn, the pieces of its prompt that soundly hold each value.

    `first_at` is where each value first appears. What is yielded changes with the next turn.
    """
    lanes: dict[int, dict[str, set[Piece]]] = defaultdict(dict)
    echoes: dict[int | None, set[str]] = {}
    trimmed_echoes: set[str] = set()
    memories: dict[str, list[str]] = {}

    def echoes_in(piece: Piece) -> Collection[str]:
        return echoes.get(piece.at) or echoes.get(piece.block.call) or ()

    for delta, (came, left) in zip(replay.index.deltas, replay.moves, strict=True):
        held = lanes[delta.lane]
        trimmed_echoes.update(*map(echoes_in, left))
        for piece in came:
            values, text, unsound = values_in(piece), piece.block.text, echoes_in(piece)
            if piece.at < 0:  # a summary or a ledger may have taken in an echo as that left
                sound = [v for v in values if v in held or v not in trimmed_echoes]
                values = memories.setdefault(text, sound)
            for value in values:
                if value not in unsound:
                    held.setdefault(value, set()).add(piece)
        for piece in left:
            for value in values_in(piece):
                held.get(value, set()).discard(piece)
                if not held.get(value, True):
                    del held[value]
        yield delta, held
        for at in spans.positions(delta.turn.reply):
            said = values_in(replay.index.pieces[at])
            if lacking := {v for v in said if v not in held and first_at.get(v, at) < at}:
                echoes[at] = lacking
