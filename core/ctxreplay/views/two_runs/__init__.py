"""A bad run beside a good one: where their prompts first differ, and what the bad one lacked.

Blocks are matched by their kind, tool and text. Turns are matched by their place in a chain, and
where several agents or branches interleave, each chain is compared with its like.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Final, Literal, NamedTuple

from ctxreplay.engine.edits import Piece, State
from ctxreplay.engine.replay import Replay
from ctxreplay.model import FIXED_KINDS, Kind
from ctxreplay.text.phrases import counted, listed
from ctxreplay.views.two_runs.divergences import Divergence, divergences, parting
from ctxreplay.views.two_runs.sides import held_whole, paired, sides_of

_ORDER = ("differs", "cannot tell", "same")
_CUTS: Final = ("dropped", "shortened")


class Lack(NamedTuple):
    """A block of the good run's prompt that the bad run's prompt does not hold."""

    piece: Piece
    why: Literal[
        "dropped",
        "shortened",
        "differs",
        "not sent",
        "not logged",
        "comes later",
        "had it less often",
        "never had it",
    ]
    sentence: str = ""


class TwoRuns:
    """The bad run is called "this run", and the good one "the other"."""

    def __init__(self, bad: Replay, good: Replay, turn: int, good_turn: int | None = None) -> None:
        """By default the good run's turn is the one at the same place, or else its last."""
        self._sides = sides_of(bad), sides_of(good)
        self._pairs = paired(*self._sides)
        self.turn, self._bad = turn, self._sides[0][bad.delta(turn).lane]
        partners = (other for own, other in self._pairs if own is self._bad)
        self._good = next(partners, self._pairs[0][1])
        place = min(self._bad.chain.index(turn), len(self._good.chain) - 1)
        self.good_turn = min(good_turn or self._good.chain[place], len(good.session.turns))
        self._good = self._sides[1][good.delta(self.good_turn).lane]

    @cached_property
    def divergences(self) -> list[Divergence]:
        """For each respect, the earliest difference in any pair of chains."""
        found: dict[str, list[Divergence]] = {}
        for one in (*(d for pair in self._pairs for d in divergences(*pair)), *self._unmatched()):
            found.setdefault(one.what, []).append(one)
        return [
            min(some, key=lambda d: (_ORDER.index(d.verdict), d.turn)) for some in found.values()
        ]

    def _unmatched(self) -> Iterator[Divergence]:
        matched = {side for pair in self._pairs for side in pair}
        for name, sides in zip(("this run", "the other"), self._sides, strict=True):
            for lane, side in sides.items():
                if side not in matched:
                    turn = next(t for t in side.chain if side.replay.delta(t).lane == lane)
                    said = (
                        f"Only {name} has the side call or branch that starts at its turn {turn:,}."
                    )
                    yield Divergence("content", "differs", said, turn)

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
    def _first_difference(self) -> str:
        runs = "runs" if self._bad.replay.policy.follows_log else "simulations"
        if differing := [one for one in self.divergences if one.verdict == "differs"]:
            first = min(one.turn for one in differing)
            where = listed([one.what for one in differing if one.turn == first], len(differing))
            return f"The two {runs} first differ at turn {first:,}, in {where}."
        own, other = (len(side.replay.session.turns) for side in (self._bad, self._good))
        lengths = f", but this one has {counted(own, 'turn')} and the other {other:,}"
        said = f"No difference shows in the prompts of the two {runs}{lengths * (own != other)}."
        if unknown := [one.what for one in self.divergences if one.verdict == "cannot tell"]:
            said += f" We cannot tell for {listed(unknown, len(unknown))}."
        return said

    @property
    def headline(self) -> str:
        lead = self._first_difference
        if not self.lacks:
            return f"{lead} At turn {self.turn:,}, nothing shows that only the other had."
        whys = Counter(one.why for one in self.lacks)
        cuts = [f"{why} {whys[why]:,}" for why in _CUTS if whys[why]]
        cause = f"; it had {listed(cuts)} of them" if cuts else ""
        lacked = counted(len(self.lacks), "block")
        when = f" at turn {self.good_turn:,}" * (self.good_turn != self.turn)
        lacking = f"At turn {self.turn:,}, this run lacks {lacked} that the other had{when}"
        return f"{lead} {lacking}{cause}."

    @cached_property
    def lacks(self) -> list[Lack]:
        """What was cut first; then the setup, the user's words and last the agent's, by size."""
        bad, good = self._bad.replay, self._good.replay
        states, own = bad.states(self.turn), held_whole(bad, self.turn)
        # Of equal blocks, each stands for the one that has as many before it.
        twins = {at: self._bad.numbered.get(key) for key, at in self._good.numbered.items()}
        there = {piece.at for pieces in own.values() for piece in pieces}
        found = []
        for key, pieces in held_whole(good, self.good_turn).items():
            absent_first = sorted(pieces, key=lambda piece: twins.get(piece.at) in there)
            for piece in absent_first[: max(0, len(pieces) - len(own.get(key, ())))]:
                if piece.block.kind in FIXED_KINDS:
                    found.append(self._fixed_lack(piece))
                elif (at := twins.get(piece.at)) is None or at in there:
                    is_known = (key, 1) in self._bad.numbered
                    found.append(Lack(piece, "had it less often" if is_known else "never had it"))
                elif event := states.get(at, (None, None))[1]:
                    said = f"{event.edit.state} at turn {event.turn:,}: {event.edit.reason}"
                    is_short = event.edit.state is State.SHORTENED
                    found.append(Lack(piece, "shortened" if is_short else "dropped", said))
                else:
                    found.append(Lack(piece, "comes later", f"at turn {self._bad.arrival(at):,}"))
        return sorted(filter(lambda lack: lack.why != "not logged", found), key=_gravity)

    def _fixed_lack(self, piece: Piece) -> Lack:
        block = piece.block
        if (own := self._bad.fixed(block.kind, self.turn).get(block.tool or "")) is not None:
            others = self._good.fixed(block.kind, self.good_turn)[block.tool or ""]
            return Lack(piece, "differs", parting(own, others))
        return Lack(piece, "not logged" if self._bad.may_hide(block.kind) else "not sent")


def _gravity(lack: Lack) -> tuple[int, ...]:
    kind = lack.piece.block.kind
    whose = kind not in FIXED_KINDS, kind is not Kind.USER, kind in (Kind.ASSISTANT, Kind.TOOL_CALL)
    return lack.why not in _CUTS, *whose, -lack.piece.tokens
