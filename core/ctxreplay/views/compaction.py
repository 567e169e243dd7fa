"""The report on one of the log's own compactions: what it kept, and what was missed later."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ctxreplay.analysis.labels import subject
from ctxreplay.engine.index.session_index import TurnDelta
from ctxreplay.engine.replay import Replay
from ctxreplay.model import FIXED_KINDS, Block, Kind, spans
from ctxreplay.text.literals import is_context_specific
from ctxreplay.text.phrases import counted, excerpt

_QUOTED_WORDS = 12
"""A summary that holds this many of a message's first words quotes it."""
_LEAD_WORDS = 3
"""So does one that holds a first line this long, which introduces something pasted."""
_REREAD_CHARS = 500
"""A result this long that comes back unchanged was fetched again, whatever values it holds."""
_SOURCES = (Kind.USER, Kind.TOOL_RESULT)
_REPLIES = (Kind.ASSISTANT, Kind.TOOL_CALL)


class Instruction(NamedTuple):
    """A user's message that left, and whether the summary quotes it."""

    at: int
    is_quoted: bool


class Reappearance(NamedTuple):
    """The turn at which a lost value turned up again."""

    is_used: bool
    """By a reply. Otherwise it was only fetched."""
    turn: int


@dataclass(frozen=True)
class Loss:
    """Values of one block that the compaction did not keep."""

    at: int
    """The block that held the values."""
    values: list[str]
    came_back: Reappearance | None
    """If it is given, `values` are those that did."""

    @property
    def fate(self) -> str:
        if not self.came_back:
            return "not needed again"
        is_used, turn = self.came_back
        return f"{'used' if is_used else 'fetched'} again at turn {turn:,}"


@dataclass(frozen=True)
class CompactionReport:
    """One compaction's sizes, summary and losses."""

    turn: int
    tokens_before: int
    tokens_after: int
    is_billed: bool
    summary: str
    """Empty where the log does not hold it, or holds it encrypted."""
    instructions: list[Instruction]
    losses: list[Loss]
    by: str | None = None
    is_unreadable: bool = False
    """There is a summary, but what it kept cannot be told: `losses` are only what left."""

    @property
    def quoting(self) -> str:
        asked = f"{counted(len(self.instructions), 'message')} from the user"
        if not self.instructions:
            return "No message from the user left."
        if self.is_unreadable:
            return f"{asked} left. The log does not show what the summary kept of that."
        quoted = sum(one.is_quoted for one in self.instructions)
        return f"Of the {asked} that left, the prompt still quotes {quoted:,}."

    @property
    def sentence(self) -> str:
        unit = "billed tokens" if self.is_billed else "tokens"
        sizes = f"{self.tokens_before:,} to {self.tokens_after:,} {unit}"
        who = f", by {self.by}," if self.by else ""
        return f"The compaction before turn {self.turn:,}{who} cut the prompt from {sizes}."

    @property
    def aftermath(self) -> str:
        missed, blocks = sum(bool(one.came_back) for one in self.losses), len(self.losses)
        again = f"Values from {missed:,} of them" if missed else "None of those values"
        again += f" {'were' if missed else 'was'} fetched or used again."
        if self.is_unreadable and not blocks:
            return "Cannot tell what it lost, since the summary cannot be read."
        if self.is_unreadable:
            return f"{counted(blocks, 'block')} with values that the summary may hold left. {again}"
        if not blocks:
            return "It lost no exact value that the user gave, or that was used or fetched again."
        return f"It lost values of note from {counted(blocks, 'block')}. {again}"


def compaction_report(recorded: Replay, turn: int) -> CompactionReport:
    session, delta = recorded.session, recorded.delta(turn)
    blocks, earlier = session.blocks, session.turn(delta.turn.continues or turn)
    left = [*delta.leaving, *spans.positions(delta.turn.unsent)]
    new = (blocks[at] for at in delta.entering if blocks[at].kind is Kind.SUMMARY)
    summary = "\n\n".join(block.text for block in new if not block.is_unreadable_summary)
    kept = recorded.prompt(turn).blocks
    plain = _plain("\n".join(block.text for block in kept if block.kind not in FIXED_KINDS))
    instructions = [
        Instruction(at, _opening(blocks[at].text) in plain)
        for at in left
        if blocks[at].kind is Kind.USER and blocks[at].text.strip()
    ]
    if earlier is delta.turn:  # it came within the first call
        after = int(recorded.tokens[turn - 1])
        sizes = (after + sum(recorded.index.pieces[at].tokens for at in left), after, False)
    elif earlier.usage and delta.turn.usage:
        sizes = (earlier.usage.prompt_tokens, delta.turn.usage.prompt_tokens, True)
    else:
        sizes = (int(recorded.tokens[earlier.number - 1]), int(recorded.tokens[turn - 1]), False)
    losses, mark = _losses(recorded, turn, left, kept), delta.turn.compaction
    by = mark.by if mark else None
    is_unreadable = not summary or any(block.is_unreadable_summary for block in kept)
    is_unreadable &= any(b.kind is Kind.SUMMARY for b in kept) or delta.turn.origin != "recorded"
    return CompactionReport(turn, *sizes, summary, instructions, losses, by, is_unreadable)


def _plain(text: str, max_words: int | None = None) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text.casefold())[:max_words], ""])


def _opening(text: str) -> str:
    line = text.strip().partition("\n")[0]
    is_lead = line.rstrip().endswith(":") and len(line.split()) >= _LEAD_WORDS
    return _plain(line if is_lead else text, _QUOTED_WORDS)


def _losses(recorded: Replay, turn: int, left: list[int], kept: list[Block]) -> list[Loss]:
    """First what came back; then the user's words, which no tool can fetch; then what was used."""
    blocks, lexicon = recorded.session.blocks, recorded.index.lexicon
    held = {v for at in left if blocks[at].kind in _SOURCES for v in lexicon.literals(at)}
    rest = "\n".join(block.text for block in kept)
    # A path is not lost while the name that ends it is kept.
    lost = {v for v in held if is_context_specific(v) and v.rpartition("/")[2] not in rest}
    first_at = {value: at for at in reversed(left) for value in lexicon.literals(at)}
    relied_on = {v for at in left if blocks[at].kind in _REPLIES for v in lexicon.literals(at)}
    used, fetched = _used(recorded, turn, lost), _fetched(recorded, turn, lost, left)
    ranked = []
    for at in (at for at in left if blocks[at].kind in _SOURCES):
        own = [value for value in lexicon.literals(at) if value in lost and first_at[value] == at]
        is_users = blocks[at].kind is Kind.USER
        if values := sorted(used.keys() & own, key=lambda value: (used[value], value)):
            rank, came_back = 3, Reappearance(True, used[values[0]])
        elif at in fetched:
            rank, came_back, values = 2, Reappearance(False, fetched[at][0]), fetched[at][1]
        else:
            values = sorted(own, key=lambda value: (value not in relied_on, value[0].isdigit()))
            rank, came_back = int(is_users), None
        names = {value.rpartition("/")[2] for value in values if "/" in value}
        values = [value for value in values if value not in names]
        weight = len(values if came_back else relied_on.intersection(values))
        if values and (rank or weight):
            ranked.append((-rank, -weight, at, Loss(at, values, came_back)))
    return [loss for *_, loss in sorted(ranked)]


def _afterwards(recorded: Replay, turn: int) -> list[TurnDelta]:
    return [s for s in recorded.index.deltas[turn - 1 :] if s.lane == recorded.delta(turn).lane]


def _used(recorded: Replay, turn: int, lost: set[str]) -> dict[str, int]:
    """The lost values that a later reply holds, each with the first such turn."""
    index = recorded.index
    return {
        value: delta.turn.number
        for delta in reversed(_afterwards(recorded, turn))
        for at in spans.positions(delta.turn.reply)
        if index.blocks[at].kind in _REPLIES
        for value in lost.intersection(index.lexicon.literals(at))
    }


def _fetched(
    recorded: Replay, turn: int, lost: set[str], left: list[int]
) -> dict[int, tuple[int, list[str]]]:
    """The lost results whose call was repeated, each with the turn and what that brought back."""
    blocks, lexicon = recorded.session.blocks, recorded.index.lexicon
    latest = {asked: at for at in left if (asked := _asked(blocks, at))}
    fetched: dict[int, tuple[int, list[str]]] = {}
    for delta in _afterwards(recorded, turn):
        for at in delta.entering:
            if (asked := _asked(blocks, at)) and (old := latest.get(asked)) is not None:
                again, text = lost.intersection(lexicon.literals(at)), blocks[old].text
                values = [value for value in lexicon.literals(old) if value in again]
                if values or (len(text) >= _REREAD_CHARS and text == blocks[at].text):
                    fetched.setdefault(old, (delta.turn.number, values or [excerpt(text, 40)]))
    return fetched


def _asked(blocks: Sequence[Block], at: int) -> tuple[str | None, str] | None:
    """For a tool's result, the tool and the file, command or query behind it."""
    call, is_result = blocks[at].call, blocks[at].kind is Kind.TOOL_RESULT
    return (blocks[call].tool, subject(blocks[call])) if is_result and call is not None else None
