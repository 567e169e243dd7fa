"""The replay loop for trimmers: each prompt is what they return, and its changes are the edits."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import chain, compress, count
from operator import is_not

from ctxreplay.engine.editor import ENGINE
from ctxreplay.engine.edits import Drop, Event, Insert, Piece, ReplayLog, Restore, Rewrite, State
from ctxreplay.engine.index.session_index import START, SessionIndex, TurnDelta
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.trimmer import HeldMessage, Messages, TrimmerTurn, messages_of, tokens_of
from ctxreplay.model import Block, Kind, Section, spans

ATTACHED = Block("", Kind.DOCUMENT, "[Attached after a compaction, and not logged]", "user", -1)
_NUDGE = 1e-6
_IN_STEP_WITHIN = 0.002


@dataclass
class _Lane:
    turn: TrimmerTurn
    held: Messages = field(default_factory=list)
    """What the application would hand to its trimmers."""
    sent: Messages = field(default_factory=list)
    placed: list[tuple[Piece, ...]] = field(default_factory=list)
    """The pieces of each of those, with places that sort them as they were sent."""
    tools: dict[int, Piece] = field(default_factory=dict)
    used: Counter[Section] = field(default_factory=Counter)
    logged: int = 0
    """The tokens of the blocks in the log's own prompt."""

    @property
    def pieces(self) -> list[Piece]:
        return [*self.tools.values(), *chain.from_iterable(self.placed)]

    def fork(self) -> "_Lane":
        """`held` and `sent` are replaced at each turn, never changed."""
        own = {name: copy(getattr(self, name)) for name in ("turn", "placed", "tools", "used")}
        return replace(self, **own)


class TrimmerLoop:
    """Runs a policy's trimmers over the turns, one `advance` at a time."""

    def __init__(
        self, index: SessionIndex, policy: Policy, limit: int | None, forked: Collection[int] = ()
    ) -> None:
        self.index, self.record, self.limit = index, ReplayLog(), limit
        self._trimmers, self._room, self._forked = policy.trimmers, policy.budget.room, forked
        self._lanes: dict[int, _Lane] = {}
        self._snapshots: dict[int | None, _Lane] = {}
        self._moved: dict[tuple[Piece, float], Piece] = {}

    def advance(self, delta: TurnDelta) -> TrimmerTurn:
        lane = self._lanes.get(delta.lane) or self._open_lane(delta)
        turn, sizes = lane.turn, self.index.sizes
        turn.delta, turn.notes = delta, []
        self._retool(lane)
        turn.fixed = lane.used[Section.TOOLS] + delta.framing + sizes.calibration.overhead
        turn.limit = self.limit if self._room is None else turn.fixed + self._room
        lane.held = messages = grown(lane.held, self.index, delta)
        for trimmer in self._trimmers:
            messages = trimmer.trimmed(turn, messages)
            lane.held = messages if trimmer.is_lasting else lane.held
        self._compare_with_log(lane, messages)
        if turn.attached:
            messages = _with_attachment(turn, messages, self._trimmers[0].kind)
        self._send(lane, messages)
        self.record.notes += ((delta.turn.number, note) for note in turn.notes)
        self.record.used.append(tuple(map(lane.used.__getitem__, Section)))
        if delta.turn.number in self._forked:
            self._snapshots[delta.turn.number] = lane.fork()
        return turn

    def pieces(self, lane: int) -> list[Piece]:
        return self._lanes[lane].pieces

    def _open_lane(self, delta: TurnDelta) -> _Lane:
        start = self._snapshots.get(delta.turn.continues)
        lane = start.fork() if start else _Lane(TrimmerTurn(self.index, delta))
        self.record.lane(delta.lane).update(dict.fromkeys(lane.pieces, delta.turn.number))
        return self._lanes.setdefault(delta.lane, lane)

    def _retool(self, lane: _Lane) -> None:
        delta, pieces = lane.turn.delta, self.index.pieces
        gone = [lane.tools.pop(at) for at in delta.replaced if at in lane.tools]
        new = {at: pieces[at] for at in delta.fresh if pieces[at].section is Section.TOOLS}
        lane.tools |= new
        self._swap(lane, gone, list(new.values()))
        self.record.events += (_replaced(delta, piece) for piece in gone)

    def _compare_with_log(self, lane: _Lane, messages: Messages) -> None:
        """While the prompts are the log's own, its bill says best how large they are."""
        turn, delta, sizes = lane.turn, lane.turn.delta, self.index.sizes
        lane.logged += sum(map(sizes.block, delta.entering)) - sum(map(sizes.block, delta.leaving))
        own = (sent := tokens_of(messages)) + lane.used[Section.TOOLS]
        turn.is_in_step = abs(own - lane.logged) <= _IN_STEP_WITHIN * own
        if turn.is_in_step and delta.turn.number in sizes.gaps and delta.turn.usage:
            turn.attached = max(0, sizes.unlogged(delta.turn) - sizes.calibration.overhead)
            turn.drift += delta.turn.usage.prompt_tokens - sent - turn.tokens([])
        elif sent + turn.tokens([]) < turn.last_tokens:
            turn.drift = 0
        turn.last_tokens = sent + turn.tokens([])

    def _send(self, lane: _Lane, messages: Messages) -> None:
        differences = compress(count(), map(is_not, lane.sent, messages))
        same = next(differences, min(len(lane.sent), len(messages)))
        before = list(chain.from_iterable(lane.placed[same:]))
        last = lane.placed[same - 1][-1] if same else None
        lane.sent, lane.placed[same:] = messages, self._placed(messages[same:], last)
        after = list(chain.from_iterable(lane.placed[same:]))
        self._swap(lane, before, after)
        self.record.events += self._events(lane.turn.delta, before, after)

    def _placed(self, messages: Messages, last: Piece | None) -> Iterator[tuple[Piece, ...]]:
        for message in messages:
            pieces = []
            for piece in message.pieces:
                if last and (piece.place, piece.at) <= (last.place, last.at):
                    key = piece, max(START, last.place + _NUDGE)
                    piece = self._moved.setdefault(key, replace(piece, place=key[1]))
                pieces.append(last := piece)
            yield tuple(pieces)

    def _swap(self, lane: _Lane, before: Sequence[Piece], after: Sequence[Piece]) -> None:
        delta, was, now = lane.turn.delta, set(before), set(after)
        for piece in (piece for piece in before if piece not in now):
            self.record.leave(piece, delta.lane, delta.turn.number)
            lane.used[piece.section] -= piece.tokens
        for piece in (piece for piece in after if piece not in was):
            self.record.lane(delta.lane)[piece] = delta.turn.number
            lane.used[piece.section] += piece.tokens

    def _events(self, delta: TurnDelta, before: list[Piece], after: list[Piece]) -> Iterator[Event]:
        """Of several trimmers, the first is taken to drop and the last to shorten."""
        index, number = self.index, delta.turn.number
        first, last = self._trimmers[0], self._trimmers[-1]
        fresh = (index.pieces[at] for at in delta.fresh)
        had = {_key(p): p for p in chain(before, fresh) if p.section is not Section.TOOLS}
        state = State.DROPPED
        for piece in after:
            block, old, own = piece.block, had.pop(_key(piece), None), (piece.at,) * (piece.at >= 0)
            if old and old.block is not block and piece.state is State.SHORTENED:
                edit = Rewrite(piece.at, block.text, last.reason)
                yield Event(number, last.kind, edit, own, piece.tokens - old.tokens)
            elif not old and (piece.at < 0 or block.kind is Kind.SUMMARY):
                state = State.SUMMARISED if block.kind is Kind.SUMMARY else state
                added = Insert(block.text, first.reason, kind=block.kind)
                yield Event(number, first.kind, added, own, piece.tokens)
            elif not old or (old.state, piece.state) == (State.SHORTENED, State.KEPT):
                back = Restore(piece.at, "the application sent it again")
                yield Event(number, last.kind, back, own, piece.tokens - (old.tokens if old else 0))
        units: dict[int, list[Piece]] = {}
        for piece in (piece for piece in had.values() if piece.at >= 0):
            is_lost = piece.block.kind is Kind.SYSTEM and not _has_system(index, delta)
            if piece.at in delta.replaced and not is_lost:
                yield _replaced(delta, piece)
            else:
                units.setdefault(index.unit[piece.at], []).append(piece)
        for pieces in units.values():
            drop = Drop(pieces[0].at, first.reason, state=state)
            freed = sum(piece.tokens for piece in pieces)
            yield Event(number, first.kind, drop, tuple(piece.at for piece in pieces), -freed)


def grown(held: Messages, index: SessionIndex, delta: TurnDelta) -> Messages:
    """The messages after a turn's changes. An application that lost its system prompt has it."""
    new = messages_of(index, delta.fresh)
    gone = set(delta.replaced)
    systems = {at for at in gone if index.blocks[at].kind is Kind.SYSTEM}
    if any(message.kind is Kind.SYSTEM for message in new):
        lost = (m.main.at for m in held if m.kind is Kind.SYSTEM and m.main.at >= 0)
        gone |= {at for at in lost if not spans.holds(delta.turn.prompt, at) or at in delta.fresh}
    elif systems and not _has_system(index, delta):
        gone -= systems
    messages = list(_without(held, gone) if gone else held)
    for message in new:
        at = len(messages)
        while at and messages[at - 1].main.place > message.main.place:
            at -= 1
        messages.insert(at, message)
    return messages


def _without(messages: Messages, gone: set[int]) -> Iterator[HeldMessage]:
    for message in messages:
        if len(left := [p for p in message.pieces if p.at not in gone]) == len(message.pieces):
            yield message
        elif left:
            yield HeldMessage(tuple(left), message.index)


def _has_system(index: SessionIndex, delta: TurnDelta) -> bool:
    return any(index.blocks[at].kind is Kind.SYSTEM for at in spans.positions(delta.turn.prompt))


def _with_attachment(turn: TrimmerTurn, messages: Messages, by: str) -> Messages:
    at = next((i for i, message in enumerate(messages) if message.kind is not Kind.SYSTEM), 0)
    return [*messages[:at], turn.inserted(ATTACHED, by, turn.attached), *messages[at:]]


def _key(piece: Piece) -> object:
    return piece.at if piece.at >= 0 else piece.block


def _replaced(delta: TurnDelta, piece: Piece) -> Event:
    edit = Drop(piece.at, "not part of this call", state=State.REPLACED)
    return Event(delta.turn.number, ENGINE, edit, (piece.at,), -piece.tokens)
