"""Following values through a replay's prompts, without being fooled by echoes.

The replies are held fixed, so a reply may repeat a value that its prompt, under this policy, did
not have. Such a copy proves nothing, and neither do the results and memories that repeat it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ctxreplay.engine.edits import Piece, State
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Review, spans

Holders = Mapping[str, Collection[Piece]]
IsCopy = Callable[[str, int], bool]
"""Whether the reply's block at this position must have taken the value from its prompt."""
_WHOLE = (State.KEPT, State.RESTORED)


class Trial(NamedTuple):
    """What a detector of needs is handed."""

    replay: Replay
    refused: Collection[int]
    """The turns that did not fit, and so held nothing."""
    must_keep: Sequence[str]
    reviews: Sequence[Review]


def seen_before(first_at: Mapping[str, int]) -> IsCopy:
    """For values that nobody would think of twice, given where each first appears."""
    return lambda value, at: first_at.get(value, at) < at


def is_whole(piece: Piece) -> bool:
    """Whether it is one of the log's blocks, with all of its text."""
    return piece.at >= 0 and piece.state in _WHOLE


def holds_whole(pieces: Iterable[Piece], at: int) -> bool:
    return any(piece.at == at and piece.state in _WHOLE for piece in pieces)


def first_seen(holders: Sequence[int], delta: TurnDelta) -> int | None:
    """The first of these blocks that is in this turn's own history."""
    for at in holders:
        if at >= delta.horizon or spans.holds(delta.seen, at):
            return at if at < delta.horizon else None
    return None


def sweep(
    replay: Replay, values_in: Callable[[Piece], Collection[str]], is_copy: IsCopy | None
) -> Iterator[tuple[TurnDelta, Holders]]:
    """For each turn, the pieces of its prompt that soundly hold each value.

    What is yielded changes with the next turn.
    """
    lanes: dict[int, dict[str, set[Piece]]] = defaultdict(dict)
    echoes: dict[int | None, set[str]] = {}
    trimmed_echoes: set[str] = set()
    memories: dict[str, list[str]] = {}

    def echoes_in(piece: Piece) -> Collection[str]:
        return echoes.get(piece.at) or echoes.get(piece.block.call) or ()

    for delta, (came, left) in zip(replay.index.deltas, replay.moves, strict=True):
        held = lanes[delta.lane]
        if echoes:
            trimmed_echoes.update(*map(echoes_in, left))
        for piece in came:
            values = values_in(piece)
            if piece.at < 0:  # a summary or a ledger may have taken in an echo as that left
                sound = [v for v in values if v in held or v not in trimmed_echoes]
                values = memories.setdefault(piece.block.text, sound)
            unsound = echoes_in(piece) if values and echoes else ()
            for value in values:
                if value not in unsound:
                    held.setdefault(value, set()).add(piece)
        for piece in left:
            for value in values_in(piece):
                if pieces := held.get(value):
                    pieces.discard(piece)
                    if not pieces:
                        del held[value]
        yield delta, held
        if is_copy is None:
            continue
        for at in spans.positions(delta.turn.reply):
            said = values_in(replay.index.pieces[at])
            if lacking := {v for v in said if v not in held and is_copy(v, at)}:
                echoes[at] = lacking
