"""A bad run beside a good one: where their prompts first differ, and what the bad one lacked.

Blocks are matched by their kind, tool and text. Turns are matched by their place in a chain.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import unified_diff
from functools import cached_property
from itertools import zip_longest
from typing import Literal, NamedTuple

from ctxreplay.analysis.labels import block_name
from ctxreplay.engine.edits import Piece, State
from ctxreplay.engine.replay import Replay
from ctxreplay.model import FIXED_KINDS, Block, Kind, Origin, spans
from ctxreplay.text.phrases import common_start, counted, excerpt, listed
from ctxreplay.views.evictions import departures

_Key = tuple[Kind, str | None, str]
_UNMATCHED = (Kind.REASONING, Kind.SUMMARY)
"""Reasoning is often hidden, and a summary stands for what was dropped."""
_FIXED_NAMES = {Kind.SYSTEM: "system prompt", Kind.TOOL_DEFINITION: "tools"}
_MAX_DIFFED_LINES = 2000


class Divergence(NamedTuple):
    """Whether the runs differ in one respect, and from which of the bad run's turns."""

    what: str
    verdict: Literal["differs", "same", "cannot tell"]
    sentence: str
    turn: int = 0
    detail: str = ""


class Lack(NamedTuple):
    """A block of the good run's prompt that the bad run's prompt does not hold."""

    piece: Piece
    why: Literal["dropped", "differs", "not sent", "not logged", "comes later", "never had it"]
    sentence: str = ""


def _key(block: Block) -> _Key:
    return block.kind, block.tool, block.text


@dataclass(frozen=True)
class _Side:
    replay: Replay
    chain: list[int]

    @cached_property
    def content(self) -> list[int]:
        """All that its last prompt could have held, but for the system prompt and tools."""
        blocks, seen = self.replay.session.blocks, self.replay.delta(self.chain[-1]).seen
        own = (at for at in spans.positions(seen) if blocks[at].rewrites is None)
        return [at for at in own if blocks[at].kind not in (*FIXED_KINDS, *_UNMATCHED)]

    @cached_property
    def numbered(self) -> dict[tuple[_Key, int], int]:
        """The content by its key, and by how often that came before."""
        times, found = Counter[_Key](), {}
        for at in self.content:
            times[key := _key(self.replay.session.blocks[at])] += 1
            found[key, times[key]] = at
        return found

    @property
    def is_bare(self) -> bool:
        return self.replay.policy.follows_log and self.replay.session.is_transcript

    def arrival(self, at: int) -> int:
        return next(turn for turn in self.chain if spans.holds(self.replay.delta(turn).seen, at))

    def fixed(self, kind: Kind, turn: int) -> dict[str, str]:
        """The texts of one kind, by tool."""
        texts: dict[str, list[str]] = {}
        for block in (p.block for p in self.replay.pieces(turn) if p.block.kind is kind):
            texts.setdefault(block.tool or "", []).append(block.text)
        return {tool: "\n".join(parts) for tool, parts in texts.items()}

    def changes(self, kind: Kind, turn: int) -> bool:
        return any(p.block.kind is kind for some in self.replay.moves[turn - 1] for p in some)

    def may_hide(self, kind: Kind) -> bool:
        """Whether blocks of this kind may have been sent, though the log has none."""
        session = self.replay.session
        if any(block.kind is kind for block in session.blocks):
            return False
        is_recorded = all(session.turn(turn).origin is Origin.RECORDED for turn in self.chain)
        return not is_recorded or self.replay.unlogged > 0


class TwoRuns:
    """The bad run is called "this run", and the good one "the other"."""

    def __init__(self, bad: Replay, good: Replay, turn: int, good_turn: int | None = None) -> None:
        """By default the good run's turn is the one at the same place, or else its last."""
        self.turn, last = turn, len(good.session.turns)
        self._bad, self._good = _side(bad, turn), _side(good, min(good_turn or last, last))
        place = min(self._bad.chain.index(turn), len(self._good.chain) - 1)
        self.good_turn = min(good_turn, last) if good_turn else self._good.chain[place]

    @cached_property
    def divergences(self) -> list[Divergence]:
        return [*map(self._fixed, _FIXED_NAMES), self._content(), self._dropped(), self._model()]

    @property
    def setup_sentence(self) -> str:
        """What was different before anything was said."""
        setup = [one for one in self.divergences if one.what not in ("content", "what was dropped")]
        verdicts = {"differs": "They differ in", "same": "They share", "cannot tell": "Not logged:"}
        named = {
            lead: [f"the {one.what}" for one in setup if one.verdict == verdict]
            for verdict, lead in verdicts.items()
        }
        return " ".join(f"{lead} {listed(names)}." for lead, names in named.items() if names)

    @property
    def headline(self) -> str:
        differing = [one for one in self.divergences if one.verdict == "differs"]
        lead = "No difference shows in what the two logs hold."
        if differing:
            first = min(one.turn for one in differing)
            where = listed([one.what for one in differing if one.turn == first], 5)
            lead = f"The two runs first differ at turn {first:,}, in {where}."
        if not self.lacks:
            return f"{lead} At turn {self.turn:,}, this run shows all that the other had."
        dropped = sum(one.why == "dropped" for one in self.lacks)
        cause = f"; it had dropped {dropped:,} of them" if dropped else ""
        lacked = counted(len(self.lacks), "block")
        when = f" at turn {self.good_turn:,}" * (self.good_turn != self.turn)
        lacking = f"At turn {self.turn:,}, this run lacks {lacked} that the other had{when}"
        return f"{lead} {lacking}{cause}."

    @cached_property
    def lacks(self) -> list[Lack]:
        """What was dropped first, then by size, with the agent's own words last."""
        bad, good = self._bad.replay, self._good.replay
        pieces, states = bad.pieces(self.turn), bad.states(self.turn)
        whole = [p for p in pieces if p.state is not State.SHORTENED]
        held = {_key(bad.session.blocks[p.at] if p.at >= 0 else p.block) for p in whole}
        known = {key: at for (key, _), at in reversed(self._bad.numbered.items())}
        found = []
        for piece in good.pieces(self.good_turn):
            block = good.session.blocks[piece.at] if piece.at >= 0 else piece.block
            is_part = piece.state is State.SHORTENED
            if is_part or block.kind in _UNMATCHED or _key(block) in held:
                continue
            if block.kind in FIXED_KINDS:
                found.append(self._fixed_lack(piece))
            elif (at := known.get(_key(block))) is None:
                found.append(Lack(piece, "never had it"))
            elif event := states.get(at, (None, None))[1]:
                said = f"{event.edit.state} at turn {event.turn:,}: {event.edit.reason}"
                found.append(Lack(piece, "dropped", said))
            else:
                found.append(Lack(piece, "comes later", f"at turn {self._bad.arrival(at):,}"))
        return sorted(filter(lambda lack: lack.why != "not logged", found), key=_gravity)

    def _fixed_lack(self, piece: Piece) -> Lack:
        block = piece.block
        if (own := self._bad.fixed(block.kind, self.turn).get(block.tool or "")) is not None:
            others = self._good.fixed(block.kind, self.good_turn)[block.tool or ""]
            return Lack(piece, "differs", _parting(own, others))
        return Lack(piece, "not logged" if self._bad.may_hide(block.kind) else "not sent")

    def _fixed(self, kind: Kind) -> Divergence:
        bad, good, what = self._bad, self._good, _FIXED_NAMES[kind]
        if hidden := [side for side in (bad, good) if side.may_hide(kind)]:
            whose = "This run's log does" if hidden == [bad] else "The other's log does"
            said = f"{'The logs do' if hidden[1:] else whose} not hold the {what}."
            bands = bad.replay.unlogged, good.replay.unlogged
            if all(bands):
                said += " Billed but not logged: {:,} tokens here, {:,} there.".format(*bands)
            return Divergence(what, "cannot tell", said)
        for turn, other in zip(bad.chain, good.chain, strict=False):
            if turn == bad.chain[0] or bad.changes(kind, turn) or good.changes(kind, other):
                own, others = bad.fixed(kind, turn), good.fixed(kind, other)
                if own != others:
                    said = _tool_changes(own, others)
                    if kind is Kind.SYSTEM:
                        said = _parting(own.get("", ""), others.get("", ""))
                    texts = ("\n".join(t for _, t in sorted(one.items())) for one in (own, others))
                    return Divergence(what, "differs", said, turn, _diff(*texts))
        return Divergence(what, "same", "The same at every turn that both reach.")

    def _content(self) -> Divergence:
        sides = self._bad, self._good
        for pair in zip_longest(*(side.content for side in sides)):
            if None in pair:
                shorter = "this run" if pair[0] is None else "the other"
                return Divergence("content", "same", f"The same until {shorter} ends.")
            own, other = (s.replay.session.blocks[at] for s, at in zip(sides, pair, strict=True))
            if _key(own) != _key(other):
                names = [
                    block_name(b, s.replay.session.blocks)
                    for b, s in zip((own, other), sides, strict=True)
                ]
                said = "This run has “{}” where the other has “{}”.".format(*names)
                if _key(own)[:2] == _key(other)[:2]:
                    said = f"{own.label.capitalize()}: {_parting(own.text, other.text)}"
                turn, detail = self._bad.arrival(pair[0]), _diff(own.text, other.text)
                return Divergence("content", "differs", said, turn, detail)
        return Divergence("content", "same", "The same messages, calls and results.")

    def _dropped(self) -> Divergence:
        what, sides = "what was dropped", (self._bad, self._good)
        if any(side.is_bare for side in sides):
            return Divergence(what, "cannot tell", "A transcript does not show what was sent.")
        # For each side, its evicted blocks by the place in the chain at which they left.
        gone: list[dict[tuple[_Key, int], tuple[int, str]]] = []
        for side in sides:
            left, places = departures(side.replay), {t: i for i, t in enumerate(side.chain)}
            lives = {key: left[at] for key, at in side.numbered.items() if at in left}
            blocks = side.replay.session.blocks
            gone.append(
                {
                    key: (place, f"“{block_name(life.piece.block, blocks)}” was {life.cause}")
                    for key, life in lives.items()
                    if (place := places.get(life.evicted_at)) is not None
                }
            )
        reach = min(len(side.chain) for side in sides)
        parted = [
            (place, key not in sides[1 - i].numbered, i, said)
            for i in (0, 1)
            for key, (place, said) in gone[i].items()
            if place < min(reach, gone[1 - i].get(key, (reach,))[0])
        ]
        if parted:
            place, is_unshared, i, said = min(parted, key=lambda one: one[:3])
            names = ("this run", "the other")
            other = "never had it" if is_unshared else "kept it"
            sentence = f"In {names[i]}, {said}. {names[1 - i].capitalize()} {other}."
            return Divergence(what, "differs", sentence, self._bad.chain[place])
        if later := [
            min(some.values()) for some in gone if some and min(some.values())[0] >= reach
        ]:
            said = f"Nothing while both run. After the shorter one has ended, {later[0][1]}."
            return Divergence(what, "same", said)
        return Divergence(what, "same", "The same." if any(gone) else "Neither log shows any.")

    def _model(self) -> Divergence:
        for turn, other in zip(self._bad.chain, self._good.chain, strict=False):
            sessions = self._bad.replay.session, self._good.replay.session
            own, others = (
                s.turn(n).model or s.model for s, n in zip(sessions, (turn, other), strict=True)
            )
            if not (own and others):
                return Divergence("model", "cannot tell", "The logs do not both name it.")
            if own != others:
                return Divergence("model", "differs", f"{own} here, {others} there.", turn)
        return Divergence("model", "same", f"{own}.")


def _side(replay: Replay, turn: int) -> _Side:
    """The chain through a turn, to the end of its lane."""
    lane = replay.delta(turn).lane
    last = max(delta.turn.number for delta in replay.index.deltas if delta.lane == lane)
    return _Side(replay, replay.chain(last))


def _gravity(lack: Lack) -> tuple[bool, bool, bool, int]:
    kind = lack.piece.block.kind
    is_agents = kind in (Kind.ASSISTANT, Kind.TOOL_CALL)
    return lack.why != "dropped", kind not in FIXED_KINDS, is_agents, -lack.piece.tokens


def _parting(own: str, other: str) -> str:
    """The words around the first difference."""
    shared = common_start([own, other])
    start = shared.rfind(" ", 0, max(0, len(shared) - 20)) + 1 if len(shared) > 40 else 0
    start = max(start, len(shared) - 40)
    here, there = ("…" * bool(start) + excerpt(text[start:], 90) for text in (own, other))
    if here == there:
        return "They differ in white space."
    return f"“{here}” here, “{there}” there."


def _tool_changes(own: dict[str, str], others: dict[str, str]) -> str:
    groups: Sequence[tuple[str, list[str]]] = (
        ("Only the other has", [name for name in others if name not in own]),
        ("Only this run has", [name for name in own if name not in others]),
        ("Defined otherwise:", [n for n in own if others.get(n, own[n]) != own[n]]),
    )
    return " ".join(f"{lead} {listed(names, 5)}." for lead, names in groups if names)


def _diff(own: str, other: str) -> str:
    lines = [text.splitlines() for text in (other, own)]
    if max(map(len, lines)) > _MAX_DIFFED_LINES:  # a diff's time can be quadratic
        return f"THIS RUN\n{own}\n\nTHE OTHER\n{other}"
    return "\n".join(unified_diff(lines[0], lines[1], "the other", "this run", n=1, lineterm=""))
