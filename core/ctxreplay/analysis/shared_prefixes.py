"""How much of each prompt is the same as the start of the one before it."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ctxreplay.engine.edits import Piece
from ctxreplay.engine.replay import Replay
from ctxreplay.model import FIXED_KINDS, Section, Spans

_LEADING = {Section.TOOLS: 0, Section.SYSTEM: 1}
"""Providers put the tools ahead of the system prompt."""
_MAX_INSERTED = 50
"""How far to look for a piece that others were put ahead of."""


class Prefix(NamedTuple):
    tokens: int
    broken_by: Piece | None
    """The first piece that left or came in, if that was before the earlier prompt's end."""


def shared_prefixes(replay: Replay) -> Iterator[Prefix]:
    return _recorded(replay) if replay.policy.follows_log else _simulated(replay)


def _recorded(replay: Replay) -> Iterator[Prefix]:
    """An application may send the same blocks in another order, so its prompts are compared."""
    for delta in replay.index.deltas:
        if (parent := replay.index.parent(delta.turn)) is None:
            yield Prefix(0, None)
            continue
        whole = Prefix(int(replay.tokens[parent.turn.number - 1]), None)
        adds_fixed = any(replay.session.blocks[at].kind in FIXED_KINDS for at in delta.entering)
        if _extends(delta.turn.prompt, parent.turn.prompt) and not adds_fixed:
            yield whole
        else:
            before, now = (_as_sent(replay.pieces(one.turn.number)) for one in (parent, delta))
            yield _broken(before, now, replay.unlogged) or whole


def _simulated(replay: Replay) -> Iterator[Prefix]:
    """Pieces keep their order, so only what follows the first to come or leave is compared."""
    pieces = _as_sent({stay.piece: None for stay in replay.stays})
    rank = {piece: i for i, piece in enumerate(pieces)}
    sizes, totals = [piece.tokens for piece in pieces], replay.tokens.tolist()
    lanes: dict[int, list[int]] = defaultdict(list)
    for delta, (came, left) in zip(replay.index.deltas, replay.moves, strict=True):
        parent, held = replay.index.parent(delta.turn), lanes[delta.lane]
        if parent and parent.lane != delta.lane:
            before = replay.pieces(parent.turn.number)
            held += sorted(map(rank.__getitem__, before))
            came, left = list({*came} - {*before}), list({*before} - {*came})
        same = bisect_left(held, min(map(rank.__getitem__, came + left), default=len(pieces)))
        tail = held[same:]
        for piece in left:
            del held[bisect_left(held, rank[piece])]
        for piece in came:
            insort(held, rank[piece])
        broken = None
        if tail:
            ahead = replay.unlogged + sum(map(sizes.__getitem__, held[:same]))
            was, now = (map(pieces.__getitem__, ranks) for ranks in (tail, held[same:]))
            broken = _broken(was, now, ahead)
        yield broken or Prefix(totals[parent.turn.number - 1] if parent else 0, None)


def _broken(before: Iterable[Piece], now: Iterable[Piece], tokens: int) -> Prefix | None:
    """By their text: a message that is dropped and at once recalled breaks nothing."""
    rest = iter(now)
    for old in before:
        new = next(rest, None)
        if new is None or (old.block.kind, old.block.text) != (new.block.kind, new.block.text):
            is_pushed_back = new is not None and old in islice(rest, _MAX_INSERTED)
            return Prefix(tokens, new if is_pushed_back else old)
        tokens += old.tokens
    return None


def _as_sent(pieces: Iterable[Piece]) -> list[Piece]:
    return sorted(pieces, key=lambda piece: _LEADING.get(piece.section, 2))


def _extends(prompt: Spans, earlier: Spans) -> bool:
    if not earlier or len(prompt) < len(earlier):
        return not earlier
    *lead, (start, stop) = prompt[: len(earlier)]
    return tuple(lead) == earlier[:-1] and start == earlier[-1][0] and stop >= earlier[-1][1]
