"""The Evictions screen's figures: each block that left, when, why, and whether it was missed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ctxreplay.analysis.lapses.lapse import Lapse
from ctxreplay.analysis.needs.need import Need, gravest_first
from ctxreplay.engine.as_recorded import LOG
from ctxreplay.engine.edits import Event, Piece, State, Stay
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind
from ctxreplay.text.phrases import counted, listed


@dataclass
class Lifeline:
    """A block that left the prompt or was shortened, with its stays and what that cost."""

    piece: Piece
    stays: list[Stay]
    event: Event
    """Its first eviction."""
    evicted_at: int
    """The first turn that lacked it whole. A block that is restored at once has not left yet."""
    missed: list[Need] = field(default_factory=list)
    lapses: list[Lapse] = field(default_factory=list)

    @property
    def returns(self) -> list[Stay]:
        whole = (stay for stay in self.stays if stay.piece.state is not State.SHORTENED)
        return [stay for stay in whole if stay.first > self.evicted_at]

    def is_held(self, turn: int) -> bool:
        return turn < self.evicted_at or any(s.first <= turn <= s.last for s in self.returns)

    @property
    def cause(self) -> str:
        edit, by = self.event.edit, self.event.strategy
        who = "" if by == LOG else f" by {by}"
        said = f"{edit.state} at turn {self.event.turn:,}{who}: {edit.reason}"
        is_delayed = self.evicted_at > self.event.turn
        return said + f"; restored, and so first missing at turn {self.evicted_at:,}" * is_delayed

    @property
    def consequence(self) -> str:
        said = []
        if self.lapses:
            said.append(f"forgotten at {_turns([one.turn for one in self.lapses])}")
        if turns := [need.turn for need in self.missed if not need.is_from_lapse]:
            said.append(f"needed at {_turns(turns)}")
        if self.returns:
            said.append(f"back at {_turns([stay.first for stay in self.returns])}")
        return " · ".join(said)


def _turns(numbers: list[int]) -> str:
    distinct = sorted(set(numbers))
    return f"turn{'s' * (len(distinct) > 1)} {listed(distinct, 2)}"


def arrived(replay: Replay) -> list[int]:
    """The blocks that were ever in a prompt or were evicted on their way to one."""
    stayed = {stay.piece.at for stay in replay.stays if stay.piece.at >= 0}
    return sorted(stayed.union(*(event.blocks for event in replay.events if event.is_eviction)))


def departures(replay: Replay) -> dict[int, Lifeline]:
    """By position."""
    stays: dict[int, list[Stay]] = defaultdict(list)
    for stay in replay.stays:
        stays[stay.piece.at].append(stay)
    evictions = {at: e for e in reversed(replay.events) if e.is_eviction for at in e.blocks}
    last = {delta.lane: delta.turn.number for delta in replay.index.deltas}
    found = {}
    for at, event in sorted(evictions.items()):
        turn, lane = event.turn, replay.index.deltas[event.turn - 1].lane
        stays[at].sort(key=lambda stay: stay.first)
        for stay in stays[at]:
            is_back = stay.piece.state is State.RESTORED and stay.lane == lane
            if is_back and stay.first <= turn <= stay.last:
                turn = stay.last + 1
        if turn <= last[lane]:
            found[at] = Lifeline(replay.index.pieces[at], stays[at], event, turn)
    return found


def lifelines(
    replay: Replay, unmet: Sequence[Need] = (), lapses: Sequence[Lapse] = ()
) -> list[Lifeline]:
    """What a reply forgot first, then what one needed, then the user's words, then by size."""
    found, rank = departures(replay), dict[int, int]()
    for lapse in lapses:
        life = found.get(lapse.found.source)
        if life and lapse.is_sure and lapse.trace.verdict.is_lost:
            life.lapses.append(lapse)
            rank.setdefault(life.piece.at, len(rank))
    for need in gravest_first(unmet):
        if (life := found.get(need.source)) and need.turn >= life.evicted_at:
            life.missed.append(need)
            rank.setdefault(need.source, len(rank))

    def order(life: Lifeline) -> tuple[int, bool, int]:
        piece = life.piece
        return rank.get(piece.at, len(rank)), piece.block.kind is not Kind.USER, -piece.tokens

    return sorted(found.values(), key=order)


def evictions_headline(replay: Replay, lives: Sequence[Lifeline]) -> str:
    total = counted(len(arrived(replay)), "block")
    if not lives and (stripped := _stripped_reasoning(replay)):
        return f"Of the {total}, only reasoning left the prompt: {stripped}."
    if not lives:
        return f"None of the {total} left the prompt."
    cuts = (e for e in replay.events if e.is_eviction and e.edit.state is not State.SHORTENED)
    left = len({at for event in cuts for at in event.blocks} & {life.piece.at for life in lives})
    result = f"{len(lives):,} of {total} were shortened"
    if left:
        result = f"{left:,} of {total} left the prompt"
        result += f" and {len(lives) - left:,} more were shortened" * (left < len(lives))
    said = [f"{result}; the first at turn {min(life.evicted_at for life in lives):,}."]
    if back := [life for life in lives if life.returns]:
        held = {p.at for p in replay.pieces(len(replay.session.turns)) if p.state != "shortened"}
        last = sum(life.piece.at in held for life in back)
        said.append(
            f"{len(back):,} came back for a time, and the last prompt holds {last:,} of those."
        )
    if missed := sum(bool(life.missed or life.lapses) for life in lives):
        said.insert(1, f"Later replies needed {missed:,} of them.")
    marks = (turn.compaction.by for turn in replay.session.turns if turn.compaction)
    if replay.policy.follows_log and (authors := list(dict.fromkeys(filter(None, marks)))):
        said.append(f"It was compacted by {listed(authors)}.")
    return " ".join(said)


def _stripped_reasoning(replay: Replay) -> str | None:
    marks = (mark for turn in replay.session.turns for mark in turn.clearings)
    return next((mark.reason for mark in marks if mark.kind is Kind.REASONING), None)
