"""The Compare screen's figures: one turn's prompts under several policies, block by block."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ctxreplay.analysis.cost import Cost
from ctxreplay.analysis.needs.detect import ENOUGH, Needs
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.replay import Replay
from ctxreplay.text.phrases import more_or_less


@dataclass(frozen=True)
class AlignedBlock:
    """One row of the comparison."""

    pieces: list[Piece | None]
    """What each policy's prompt holds of one block, or of one strategy's additions."""

    @property
    def shown(self) -> Piece:
        return max(filter(None, self.pieces), key=lambda piece: piece.tokens)

    @property
    def differs(self) -> bool:
        return len({piece and piece.block.text for piece in self.pieces}) > 1


def aligned(replays: Sequence[Replay], turn: int) -> list[AlignedBlock]:
    """In prompt order."""
    rows: dict[int | str, list[Piece | None]] = {}
    for column, replay in enumerate(replays):
        for piece in replay.pieces(turn):
            key = piece.at if piece.at >= 0 else piece.block.text
            rows.setdefault(key, [None] * len(replays))[column] = piece
    found = [AlignedBlock(pieces) for pieces in rows.values()]
    return sorted(found, key=lambda row: min((p.place, p.at) for p in row.pieces if p))


def comparison_headline(runs: Mapping[str, tuple[Cost, Needs]]) -> str:
    """Of those that meet the most needs, the cheapest, against the first."""
    (first, (base, _)), *_ = runs.items()
    name = min(runs, key=lambda name: (len(runs[name][1].unmet), runs[name][0].amount))
    cost, needs = runs[name]
    if len(needs.all) < ENOUGH:
        cheapest = min(runs, key=lambda name: runs[name][0].amount)
        return f"The cheapest is {cheapest}, but there are too few needs to judge what it forgets."
    if name == first:
        return f"No other policy here meets as many needs as {first} for less."
    price = more_or_less(cost.amount / base.amount - 1)
    return f"{name} meets {needs.met / len(needs.all):.0%} of needs and costs {price} than {first}."
