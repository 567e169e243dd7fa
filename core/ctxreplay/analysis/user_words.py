"""The share of the user's words that a replay's prompts kept. No detector has a say in it."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ctxreplay.engine.edits import Piece, State
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind
from ctxreplay.text.phrases import counted, percent

SHORT_TOKENS = 500
"""No message counts for more, so that one pasted log does not outweigh all that was typed."""


class UserWords(NamedTuple):
    """Tokens of the user's messages so far, summed over all turns."""

    kept: int
    said: int
    cut_messages: int = 0
    """Long ones that lost a part, which the share may not show."""

    @property
    def share(self) -> float | None:
        return self.kept / self.said if self.said else None

    @property
    def phrase(self) -> str:
        if self.kept < self.said:
            return f"{percent(self.kept / self.said)} of the user's words"
        middles = f" but the middle of {counted(self.cut_messages, 'long message')}"
        return f"all the user's words{middles if self.cut_messages else ''}"


def user_words(replay: Replay) -> UserWords:
    index = replay.index
    weights = {
        at: min(SHORT_TOKENS, index.sizes.content[at])
        for at, block in enumerate(index.blocks)
        if block.kind is Kind.USER and block.rewrites is None
    }

    def weight(piece: Piece) -> int:
        if piece.state is State.SHORTENED:
            return min(weights[piece.at], index.count(piece.block.text))
        return weights[piece.at]

    said: dict[int | None, int] = {None: 0}
    held: dict[int, dict[int, set[Piece]]] = defaultdict(lambda: defaultdict(set))
    in_lane: Counter[int] = Counter()
    kept, cut = 0, set[int]()
    for delta, (came, left) in zip(index.deltas, replay.moves, strict=True):
        new, gone = (
            sum(weights.get(at, 0) for at in some) for some in (delta.fresh, delta.replaced)
        )
        said[delta.turn.number] = said[delta.turn.continues] + new - gone
        for piece in (piece for piece in (*came, *left) if piece.at in weights):
            forms = held[delta.lane][piece.at]  # a restored copy may stand beside its original
            in_lane[delta.lane] -= max(map(weight, forms), default=0)
            forms ^= {piece}
            if piece.state is State.SHORTENED:
                cut.add(piece.at)
            in_lane[delta.lane] += max(map(weight, forms), default=0)
        kept += min(in_lane[delta.lane], said[delta.turn.number])
    return UserWords(kept, sum(said.values()), len(cut))
