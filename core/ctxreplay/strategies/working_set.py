"""The `working-set` strategy."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from pydantic import Field

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop, Piece, Rewrite, State
from ctxreplay.engine.index.requests import rests_on
from ctxreplay.engine.index.session_index import SessionIndex
from ctxreplay.engine.strategy import Trimming, TrimTo
from ctxreplay.engine.trimming import victims
from ctxreplay.model import Kind
from ctxreplay.text.quotes import replaced_lines

_LIFE_OF_OTHERS, _LIFE_OF_REASONING, _LIFE_OF_EDITED = 0.25, 0.05, 2
"""Each as a multiple of the life of a file's text."""
_WORTH_CLEARING_TOKENS = 100
_SUPERSEDED = 0.8
"""The share of a result's lines that a later one must repeat."""
_LOOK_EVERY_TURNS = 3
_HEAD_CHARS = 400
_FILE_NAME = re.compile(r"\w\.[a-z]{1,5}$")
_RUNS_OR_SEARCHES = re.compile(r"(?<![\w/.-])(?:\w*grep|rg|find|\w*test|git|ls|python3?)(?![\w/.])")
_CLEARED = "[cleared; call the tool again if it is needed]"


class _Call(NamedTuple):
    """What a command does, as far as its text shows."""

    files: frozenset[str]
    is_edit: bool
    is_read: bool


class _Candidate(NamedTuple):
    life_left: float
    """Its life over its age. Under 1, it is out of use."""
    at: int
    tokens: int
    edit: Drop | Rewrite
    is_being_edited: bool


@dataclass
class _Use:
    """What the turns so far have shown to be in use."""

    named_at: dict[str, int] = field(default_factory=dict)
    edited_at: dict[str, int] = field(default_factory=dict)
    superseded: set[int] = field(default_factory=set)
    carried_tokens: int = 0
    """What was out of use, summed over the turns since the last cut."""

    def __copy__(self) -> "_Use":
        return _Use({**self.named_at}, {**self.edited_at}, {*self.superseded}, self.carried_tokens)


class WorkingSet(Trimming):
    """Keeps the files that are being read and edited, and clears what has gone out of use.

    A read that a later one repeats goes first, then old reasoning and the output of commands. A
    file that was just edited goes last, and only to get halfway to `trim_to`. It never touches the
    user's words, so put `keep-user` after it. Each cut breaks the cache, so it waits until the room
    is full or the cut would pay for itself.
    """

    kind: Literal["working-set"] = "working-set"
    waits = True
    tunable: ClassVar[Mapping[str, float]] = {"trim_to": 1, "keep_turns": math.inf}

    trim_to: TrimTo = 0.4
    keep_turns: int = Field(
        30, ge=0, description="How long a file's text stays in use; twice that once it is edited."
    )
    payback: float = Field(
        17, ge=0, description="How many cached tokens cost as much as one written to the cache."
    )
    min_tokens: int = Field(4000, ge=0, description="A smaller history is cut only to fit.")

    def is_idle(self, peak: int, room: int) -> bool:
        return super().is_idle(peak, room) and peak < self.min_tokens

    def trim(self, context: Context) -> Iterator[Drop | Rewrite]:
        use: _Use = context.memo.setdefault(self, _Use())
        _observe(context, use)
        ranked: list[_Candidate] = []

        def worst_first() -> range:
            ranked[:] = sorted(
                self._candidates(context, use), key=lambda c: (c.is_being_edited, *c[:2])
            )
            return range(len(ranked))

        def holding(i: int) -> list[Piece]:
            if isinstance(ranked[i].edit, Rewrite):
                return [piece] if (piece := context.pieces.get(ranked[i].at)) else []
            return context.unit_pieces(context.index.unit[ranked[i].at])

        halfway = context.share(sum(thresholds := self.thresholds(context)) / 2)
        for i in victims(context, thresholds, worst_first, holding):
            if ranked[i].is_being_edited and context.content + context.reserved <= halfway:
                break
            yield ranked[i].edit
        is_large = context.content >= self.min_tokens
        if not ranked and is_large and context.delta.depth % _LOOK_EVERY_TURNS == 0:
            worst_first()
            unused = sum(one.tokens for one in ranked if one.life_left < 1)
            use.carried_tokens += _LOOK_EVERY_TURNS * unused
            if use.carried_tokens < self.payback * (context.content - unused):
                return
        if ranked:
            use.carried_tokens = 0
            yield from (one.edit for one in ranked if one.life_left < 1 and is_large)

    def _candidates(self, context: Context, use: _Use) -> Iterator[_Candidate]:
        """Each large result and thought, and then what is left of its unit."""
        index, now = context.index, context.delta.depth
        in_hand = {index.unit[at] for at in rests_on(index, context.delta)}
        for unit in context.droppable():
            is_users = context.units[unit] == [unit] and index.blocks[unit].kind is Kind.USER
            if is_users or unit in in_hand:
                continue
            pieces, age = context.unit_pieces(unit), now - index.born[unit] + 1
            longest, rest, holds_edited = self.keep_turns * _LIFE_OF_OTHERS / age, 0, False
            for piece in pieces:
                kind, at, life = piece.block.kind, piece.at, 0.0
                if kind is Kind.REASONING:
                    life = self.keep_turns * _LIFE_OF_REASONING / age
                    drop = Drop(at, "old reasoning", alone=True)
                    yield _Candidate(life, at, piece.tokens, drop, is_being_edited=False)
                    continue
                is_large = piece.tokens > _WORTH_CLEARING_TOKENS and piece.state is State.KEPT
                if (is_large or kind is Kind.TOOL_RESULT) and at not in use.superseded:
                    life = self.keep_turns * _life_left(context, use, piece, age)
                    longest = max(longest, life * 1.001)
                if is_large and kind not in (Kind.USER, Kind.ASSISTANT, Kind.TOOL_CALL):
                    is_edited = life >= 1 and self._is_being_edited(context, use, at)
                    holds_edited |= is_edited
                    why = "a later result repeats it" if at in use.superseded else "out of use"
                    yield _Candidate(life, at, piece.tokens, Rewrite(at, _CLEARED, why), is_edited)
                else:
                    rest += piece.tokens
            if all(piece.block.kind is not Kind.USER for piece in pieces):
                yield _Candidate(longest, unit, rest, Drop(unit, "out of use"), holds_edited)

    def _is_being_edited(self, context: Context, use: _Use, at: int) -> bool:
        call = _call(context.index, at)
        since = context.delta.depth - self.keep_turns * _LIFE_OF_OTHERS
        return call.is_read and any(
            use.edited_at.get(name, -math.inf) >= since for name in call.files
        )


def _life_left(context: Context, use: _Use, piece: Piece, age: int) -> float:
    """For a life of one turn. A file's age is lessened by each mention of its name."""
    kind, call = piece.block.kind, _call(context.index, piece.at)
    holds_text = kind is Kind.TOOL_CALL or (kind is Kind.TOOL_RESULT and call.is_read)
    is_receipt = call.is_edit and piece.tokens <= _WORTH_CLEARING_TOKENS
    if is_receipt or not (call.files and holds_text and piece.state is State.KEPT):
        return _LIFE_OF_OTHERS / age
    idle = context.delta.depth - max(use.named_at.get(name, 0) for name in call.files) + 1
    life = 1 if call.files.isdisjoint(use.edited_at) else _LIFE_OF_EDITED
    return life / math.sqrt(age * min(age, idle))


def _observe(context: Context, use: _Use) -> None:
    index, lines = context.index, context.index.lexicon.lines
    for at in context.delta.fresh:
        kind = index.blocks[at].kind
        if kind in (Kind.TOOL_CALL, Kind.ASSISTANT):
            call = _call(index, at)
            use.named_at |= dict.fromkeys(call.files, context.delta.depth)
            use.edited_at |= dict.fromkeys(call.files if call.is_edit else (), context.delta.depth)
        elif kind is Kind.TOOL_RESULT and (piece := context.pieces.get(at)):
            new = lines(at) if piece.state is State.KEPT else frozenset()
            use.superseded.update(
                old.at
                for old in (context.pieces.values() if new else ())
                if old.block.kind is kind and old.at < at and old.state is State.KEPT
                if _is_read_again(index, old.at, at)
                or len(lines(old.at) & new) >= _SUPERSEDED * len(lines(old.at)) > 0
            )


def _is_read_again(index: SessionIndex, old: int, new: int) -> bool:
    first, second = (index.blocks[_command(index, at)] for at in (old, new))
    is_same = first is not second and (first.tool, first.text) == (second.tool, second.text)
    return is_same and (call := _call(index, new)).is_read and bool(call.files)


def _command(index: SessionIndex, at: int) -> int:
    """A result's call, or the reply that ran it. Any other block stands for itself."""
    block = index.blocks[at]
    if block.kind is not Kind.TOOL_RESULT:
        return at
    return index.unit[at] if block.call is None else block.call


def _call(index: SessionIndex, at: int) -> _Call:
    known: dict[int, _Call] = index.shared("calls")
    if (at := _command(index, at)) not in known:
        block = index.blocks[at]
        command = block.text.rpartition("```bash")[2][:_HEAD_CHARS]
        names = (value.rpartition("/")[2] for value in index.lexicon.literals_in(command))
        known[at] = _Call(
            frozenset(filter(_FILE_NAME.search, names)),
            bool(replaced_lines(block.text)) or "sed -i" in command,
            not _RUNS_OR_SEARCHES.search(f"{block.tool or ''} {command}".lower()),
        )
    return known[at]
