"""Where two chains first differ: in system prompt, tools, content, what was dropped, and model."""

from collections.abc import Sequence
from difflib import unified_diff
from itertools import zip_longest
from typing import Literal, NamedTuple

from ctxreplay.analysis.labels import block_name
from ctxreplay.model import Kind
from ctxreplay.text.phrases import common_start, excerpt, listed
from ctxreplay.views.two_runs.sides import BlockKey, RunSide, key_of

_FIXED_NAMES = {Kind.SYSTEM: "system prompt", Kind.TOOL_DEFINITION: "tools"}
_MAX_DIFFED_LINES = 2000


class Divergence(NamedTuple):
    """Whether the runs differ in one respect, and from which of the bad run's turns."""

    what: str
    verdict: Literal["differs", "same", "cannot tell"]
    sentence: str
    turn: int = 0
    detail: str = ""


def divergences(bad: RunSide, good: RunSide) -> list[Divergence]:
    fixed = (_fixed(kind, bad, good) for kind in _FIXED_NAMES)
    return [*fixed, _content(bad, good), _dropped(bad, good), _model(bad, good)]


def _fixed(kind: Kind, bad: RunSide, good: RunSide) -> Divergence:
    what = _FIXED_NAMES[kind]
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
            if list(own.items()) != list(others.items()):
                said = _tool_changes(own, others)
                if kind is Kind.SYSTEM:
                    said = parting(own.get("", ""), others.get("", ""))
                texts = ("\n".join(one.values()) for one in (own, others))
                return Divergence(what, "differs", said, turn, _diff(*texts))
    return Divergence(what, "same", "The same at every turn that both reach.")


def _content(bad: RunSide, good: RunSide) -> Divergence:
    sides = bad, good
    for pair in zip_longest(*(side.content for side in sides)):
        if None in pair:
            shorter = "this run" if pair[0] is None else "the other"
            return Divergence("content", "same", f"The same until {shorter} ends.")
        own, other = (s.replay.session.blocks[at] for s, at in zip(sides, pair, strict=True))
        if key_of(own) != key_of(other):
            names = [
                block_name(b, s.replay.session.blocks)
                for b, s in zip((own, other), sides, strict=True)
            ]
            said = "This run has “{}” where the other has “{}”.".format(*names)
            if key_of(own)[:2] == key_of(other)[:2]:
                said = f"{own.label.capitalize()}: {parting(own.text, other.text)}"
            turn, detail = bad.arrival(pair[0]), _diff(own.text, other.text)
            return Divergence("content", "differs", said, turn, detail)
    return Divergence("content", "same", "The same messages, calls and results.")


def _dropped(bad: RunSide, good: RunSide) -> Divergence:
    what, sides = "what was dropped", (bad, good)
    if any(side.is_bare for side in sides):
        return Divergence(what, "cannot tell", "A transcript does not show what was sent.")
    gone = list(map(_evictions, sides))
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
        return Divergence(what, "differs", sentence, bad.chain[place])
    if later := [min(some.values()) for some in gone if some and min(some.values())[0] >= reach]:
        said = f"Nothing while both run. After the shorter one has ended, {later[0][1]}."
        return Divergence(what, "same", said)
    return Divergence(what, "same", "The same." if any(gone) else "Neither log shows any.")


def _evictions(side: RunSide) -> dict[tuple[BlockKey, int], tuple[int, str]]:
    """Each evicted block with the place in the chain at which it left, and a sentence on that."""
    places, blocks = {turn: i for i, turn in enumerate(side.chain)}, side.replay.session.blocks
    return {
        key: (places[life.evicted_at], f"“{block_name(blocks[at], blocks)}” was {life.cause}")
        for key, at in side.numbered.items()
        if (life := side.left.get(at)) and life.evicted_at in places
    }


def _model(bad: RunSide, good: RunSide) -> Divergence:
    for turn, other in zip(bad.chain, good.chain, strict=False):
        sessions = bad.replay.session, good.replay.session
        own, others = (
            s.turn(n).model or s.model for s, n in zip(sessions, (turn, other), strict=True)
        )
        if not (own and others):
            return Divergence("model", "cannot tell", "The logs do not both name it.")
        if own != others:
            return Divergence("model", "differs", f"{own} here, {others} there.", turn)
    return Divergence("model", "same", f"{own}.")


def parting(own: str, other: str) -> str:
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
    said = " ".join(f"{lead} {listed(names, 5)}." for lead, names in groups if names)
    return said or "The same tools, in another order."


def _diff(own: str, other: str) -> str:
    lines = [text.splitlines() for text in (other, own)]
    if max(map(len, lines)) > _MAX_DIFFED_LINES:  # a diff's time can be quadratic
        return f"THIS RUN\n{own}\n\nTHE OTHER\n{other}"
    return "\n".join(unified_diff(lines[0], lines[1], "the other", "this run", n=1, lineterm=""))
