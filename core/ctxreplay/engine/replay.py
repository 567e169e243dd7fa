"""The result of running a session under a policy."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ctxreplay.engine.as_recorded import follow_log
from ctxreplay.engine.edits import Event, Note, Piece, ReplayLog, State, Stay
from ctxreplay.engine.index.cache import index_of
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.loop import ReplayLoop
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.prompt import Prompt
from ctxreplay.engine.scoring import ScoringView
from ctxreplay.engine.services import OFFLINE, Completion, Services
from ctxreplay.engine.trimmer_loop import TrimmerLoop
from ctxreplay.model import Kind, Origin, Section, Session, spans

Counts = NDArray[np.int64]
_Result = TypeVar("_Result")
_Note = TypeVar("_Note", bound=Note)


class Replay:
    """A session run under a policy. Prompts and states are derived from its log on demand."""

    def __init__(self, session: Session, policy: Policy, services: Services = OFFLINE) -> None:
        self.session, self.policy, self.services = session, policy, services
        self.limit = policy.budget.limit_for(session)
        self.index = index_of(session, policy)
        self.record = follow_log(self.index) if policy.follows_log else self._simulate()

    def _simulate(self) -> ReplayLog:
        """Most trimmers go by their own settings, so another budget changes none of their edits."""
        trimmers = self.policy.trimmers
        if not trimmers or any(t.heeds_budget or t.knows_window or t.runs_code for t in trimmers):
            return self._folded()
        known, key = self.index.shared("trimmed"), repr(trimmers)
        record: ReplayLog = known.get(key) or self._folded()
        known.clear()
        known[key] = record
        return record

    def _folded(self) -> ReplayLog:
        forked = self.forks
        loop = (
            TrimmerLoop(self.index, self.policy, self.limit.tokens, forked)
            if self.policy.trimmers
            else ReplayLoop(self.index, self.policy, self.services, self.limit.tokens, forked)
        )
        for delta in self.index.deltas:
            loop.advance(delta)
        return loop.record

    @cached_property
    def forks(self) -> set[int]:
        """The turns that more than one turn continues."""
        continued = Counter(turn.continues for turn in self.session.turns)
        return {number for number, times in continued.items() if number and times > 1}

    @property
    def recorded(self) -> "Replay":
        """The same session as its log has it."""
        return self if self.policy.follows_log else self._as_recorded

    @cached_property
    def _as_recorded(self) -> "Replay":
        kept = {"goal": self.policy.goal, "retrievers": self.policy.retrievers}
        return Replay(self.session, Policy(baseline="as-recorded").model_copy(update=kept))

    def delta(self, turn: int) -> TurnDelta:
        return self.index.deltas[self.session.turn(turn).number - 1]

    def scoring_view(self, turn: int) -> ScoringView:
        return ScoringView(
            self.index, self.delta(turn), self.policy.seconds_per_turn, self.services
        )

    def chain(self, turn: int) -> list[int]:
        """The turns that lead up to this one, and itself."""
        chain = [turn]
        while earlier := self.session.turn(chain[-1]).continues:
            chain.append(earlier)
        return chain[::-1]

    def prompt(self, turn: int) -> Prompt:
        delta = self.delta(turn)
        return Prompt(
            turn=turn,
            pieces=self.pieces(turn),
            sections=dict(zip(Section, self.record.used[turn - 1], strict=True)),
            unlogged=int(self.bands[turn - 1]),
            framing=delta.framing,
            limit=None if self.limits is None else int(self.limits[turn - 1]),
            origin=delta.turn.origin if self.policy.follows_log else Origin.SIMULATED,
            basis=self.index.sizes.basis,
            whole_session=self.session.blocks if self.policy.trimmers else None,
        )

    def pieces(self, turn: int) -> list[Piece]:
        delta = self.delta(turn)
        if self.policy.follows_log:
            return [self.index.pieces[at] for at in spans.positions(delta.turn.prompt)]
        lane, first, last = self._stay_columns
        return list(self._stay_pieces[(lane == delta.lane) & (first <= turn) & (turn <= last)])

    def states(self, turn: int) -> dict[int, tuple[State, Event | None]]:
        """For each block that has arrived by this turn, its state and the edit behind it."""
        found: dict[int, tuple[State, Event | None]] = {}
        for number in self.chain(turn):
            for event in self.events_at(number):
                if event.edit.state is not State.RESTORED or number == turn:
                    found |= dict.fromkeys(event.blocks, (event.edit.state, event))
        for piece in self.pieces(turn):
            if piece.at >= 0 and piece.state is State.KEPT:
                found[piece.at] = (State.KEPT, None)
        return found

    def events_at(self, turn: int) -> list[Event]:
        return self._events_by_turn.get(turn, [])

    @cached_property
    def cut_when_new(self) -> dict[int, set[int]]:
        """By turn, the results and replies that the policy shortened in their first prompt."""
        index, found = self.index, dict[int, set[int]]()
        for event in () if self.policy.follows_log else self.events:
            if event.edit.state is not State.SHORTENED:
                continue
            delta = self.delta(event.turn)
            for at in set(event.blocks).intersection(delta.fresh):
                is_result_or_reply = index.blocks[at].kind in (Kind.TOOL_RESULT, Kind.ASSISTANT)
                if is_result_or_reply and index.unit[at] in delta.protected:
                    found.setdefault(event.turn, set()).add(at)
        return found

    def notes_at(self, turn: int) -> list[Note]:
        notes = self.record.notes
        start, stop = (bisect_left(notes, at, key=itemgetter(0)) for at in (turn, turn + 1))
        return [note for _, note in notes[start:stop]]

    def notes(self, kind: type[_Note], turn: int | None = None) -> list[tuple[int, _Note]]:
        """Each with its turn: all, or those of the turns that lead up to one."""
        found = [(at, note) for at, note in self.record.notes if isinstance(note, kind)]
        chain = set(self.chain(turn)) if turn and found else None
        return [pair for pair in found if chain is None or pair[0] in chain]

    @property
    def events(self) -> list[Event]:
        return self.record.events

    @property
    def model_calls(self) -> list[tuple[int, Completion]]:
        """The calls that strategies made or stood in for, each with its turn."""
        return [(turn, note.model_call) for turn, note in self.record.notes if note.model_call]

    @property
    def unlogged(self) -> int:
        """The unlogged band before any compaction of the log's own."""
        return self.index.sizes.calibration.overhead

    @cached_property
    def bands(self) -> Counts:
        """The unlogged band, turn by turn. What the log's compactions add is not simulated."""
        sizes, turns = self.index.sizes, self.session.turns
        if self.policy.follows_log and sizes.calibration.later:
            return np.array(list(map(sizes.unlogged, turns)), np.int64)
        return np.full(len(turns), self.unlogged, np.int64)

    @cached_property
    def stays(self) -> list[Stay]:
        """In prompt order."""
        return sorted(self.record.stays(), key=attrgetter("piece.place", "piece.at"))

    @cached_property
    def moves(self) -> list[tuple[list[Piece], list[Piece]]]:
        """For each turn, the pieces that came into its lane's prompt and those that left it."""
        moves: list[tuple[list[Piece], list[Piece]]] = [([], []) for _ in self.index.deltas]
        for piece, _, first, last in self.stays:
            moves[first - 1][0].append(piece)
            if last < len(moves):
                moves[last][1].append(piece)
        return moves

    @cached_property
    def sections(self) -> dict[Section, Counts]:
        """Each section's tokens, turn by turn."""
        return dict(zip(Section, np.array(self.record.used, np.int64).T, strict=True))

    @cached_property
    def sections_used(self) -> list[Section]:
        return [section for section, tokens in self.sections.items() if tokens.any()]

    @cached_property
    def framing(self) -> Counts:
        return np.array([delta.framing for delta in self.index.deltas], np.int64)

    @cached_property
    def tokens(self) -> Counts:
        total: Counts = np.array(self.record.used, np.int64).sum(axis=1)
        return total + self.framing + self.bands

    @cached_property
    def fixed(self) -> Counts:
        """The tokens outside the room, turn by turn."""
        own = self.sections[Section.SYSTEM] + self.sections[Section.TOOLS]
        return own + self.framing + self.bands

    @cached_property
    def limits(self) -> Counts | None:
        if (budget := self.policy.budget).room is not None:
            return (self.fixed + budget.room).clip(0, budget.cap)
        if self.limit.tokens is None:
            return None
        limits = np.full_like(self.fixed, self.limit.tokens)
        if self.policy.follows_log and not self.limit.is_from_policy:  # what was billed did fit
            is_billed = np.array([turn.usage is not None for turn in self.session.turns])
            limits[is_billed] = np.maximum(limits, self.tokens)[is_billed]
        return limits

    @cached_property
    def overflows(self) -> list[int]:
        """The turns that do not fit."""
        return (
            [] if self.limits is None else (np.flatnonzero(self.tokens > self.limits) + 1).tolist()
        )

    @cached_property
    def _stay_columns(self) -> Counts:
        return np.array([stay[1:] for stay in self.stays], np.int64).reshape(-1, 3).T.copy()

    @cached_property
    def _stay_pieces(self) -> NDArray[np.object_]:
        return np.fromiter((stay.piece for stay in self.stays), object)

    @cached_property
    def _events_by_turn(self) -> dict[int, list[Event]]:
        grouped = defaultdict(list)
        for event in self.events:
            grouped[event.turn].append(event)
        return grouped


def once_a_session(work: Callable[[Replay], _Result]) -> Callable[[Replay], _Result]:
    """Keeps a result that is the same under every policy in the session's cache."""
    return lambda replay: replay.session.cached(work, lambda: work(replay))
