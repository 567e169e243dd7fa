"""Applying edits to a context, and refusing those that would make the prompt invalid."""

from dataclasses import replace
from typing import TypeVar

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import (
    Drop,
    Edit,
    Event,
    Note,
    Piece,
    ReplayLog,
    Restore,
    Rewrite,
    State,
)
from ctxreplay.model import FIXED_KINDS, Kind, Section, spans

ENGINE = "engine"
_Cut = TypeVar("_Cut", Drop, Rewrite)
_TOOLS = Section.TOOLS  # looking up an enum's member is slow enough to matter in the loop


class Editor:
    """Applies edits to one lane's context, and logs them."""

    def __init__(self, context: Context, record: ReplayLog, lane: int, turn: int) -> None:
        self.context, self._record, self._lane, self.turn = context, record, lane, turn
        self._since = record.lane(lane)
        self._since |= dict.fromkeys([*context.pieces.values(), *context.added.values()], turn)

    def begin(self) -> None:
        """Starts a turn: what was replaced leaves, and what is new arrives."""
        context, delta = self.context, self.context.delta
        index, policy = context.index, context.policy
        self.turn, context.trimmed = delta.turn.number, []
        for at in delta.replaced:
            context.tools.discard(at)
            if at in context.pieces:
                edit = Drop(at, "not part of this call", state=State.REPLACED)
                self.note(ENGINE, edit, (at,), -self._remove(at))
            if at in context.pinned:
                context.pinned.remove(at)
                context.pinned_units = {index.unit[pinned] for pinned in context.pinned}
        for at in delta.fresh:
            piece, unit = index.pieces[at], index.unit[at]
            if unit != at and unit not in context.units:
                self._recall_unit(unit, at)
            self._add(piece)
            if piece.section is _TOOLS:
                context.tools.add(at)
            is_goal = at == delta.goal and policy.pin_goal
            if is_goal or (policy.pins and any(pin.matches(piece.block) for pin in policy.pins)):
                context.pinned.add(at)
                context.pinned_units.add(unit)

    def apply(self, strategy: str, edit: Drop | Rewrite | Restore | Note) -> None:
        if isinstance(edit, Note):
            self._record.notes.append((self.turn, edit))
        elif edit.at in self.context.index.sealed and getattr(edit, "alone", True):
            return
        elif edit.at in self.context.tools:
            self._retool(strategy, edit)
        elif isinstance(edit, Drop):
            self._drop(strategy, _with_share(self.context, edit))
        elif isinstance(edit, Rewrite):
            self._rewrite(strategy, _with_share(self.context, edit))

    def set_added(self, added: dict[object, Piece]) -> None:
        """Swaps in this turn's inserted and restored pieces."""
        for key, piece in self.context.added.items():
            if added.get(key) is not piece:
                self._record.leave(piece, self._lane, self.turn)
        for piece in added.values():
            self._since.setdefault(piece, self.turn)
        self.context.added = added

    def note(self, strategy: str, edit: Edit, blocks: tuple[int, ...], tokens: int) -> None:
        self._record.events.append(Event(self.turn, strategy, edit, blocks, tokens))

    def _drop(self, strategy: str, edit: Drop) -> None:
        context = self.context
        unit = context.index.unit[edit.at]
        if unit not in context.units or context.is_protected(unit):
            return
        if edit.alone and context.index.blocks[edit.at].kind is Kind.REASONING:
            if edit.at in context.pieces:
                self._evict(strategy, edit, (edit.at,), -self._remove(edit.at))
            return
        blocks, freed = tuple(context.units.pop(unit)), 0
        for piece in map(context.pieces.pop, blocks):
            self._record.leave(piece, self._lane, self.turn)
            context.used[piece.section] -= piece.tokens
            freed += piece.tokens
        context.content -= freed
        self._evict(strategy, edit, blocks, -freed)

    def _rewrite(self, strategy: str, edit: Rewrite) -> None:
        context, sizes = self.context, self.context.index.sizes
        old = context.pieces.get(edit.at)
        if old is None or edit.at in context.pinned or old.block.kind in FIXED_KINDS:
            return
        tokens = context.count(edit.text) + sizes.scaled(sizes.framing[edit.at])
        if old.block.kind is Kind.USER and context.is_protected(context.index.unit[edit.at]):
            return
        if tokens < old.tokens:
            block = replace(old.block, text=edit.text, data=None, pixels=None, tokens=None)
            new = Piece(block, old.at, tokens, old.section, old.place, State.SHORTENED)
            self._record.leave(old, self._lane, self.turn)
            context.pieces[edit.at], self._since[new] = new, self.turn
            context.used[old.section] += tokens - old.tokens
            context.content += tokens - old.tokens
            self._evict(strategy, edit, (edit.at,), tokens - old.tokens)

    def _evict(self, strategy: str, edit: Edit, blocks: tuple[int, ...], tokens: int) -> None:
        self.context.gone.update(blocks)
        self.context.trimmed += blocks
        self.note(strategy, edit, blocks, tokens)

    def _retool(self, strategy: str, edit: Drop | Rewrite | Restore) -> None:
        """A tool definition goes between whole, shortened and absent, as often as is asked."""
        context, sizes = self.context, self.context.index.sizes
        old, whole = context.pieces.get(edit.at), context.index.pieces[edit.at]
        new = None if isinstance(edit, Drop) else whole
        if isinstance(edit, Rewrite):
            block = replace(whole.block, text=edit.text, tokens=None)
            tokens = sizes.scaled(sizes.counter.content(block) + sizes.framing[edit.at])
            if tokens < whole.tokens:
                new = replace(whole, block=block, tokens=tokens, state=State.SHORTENED)
        if (old and old.state) == (new and new.state) or edit.at in context.pinned:
            return
        freed = self._remove(edit.at) if old else 0
        if new:
            self._add(new)
        self.note(strategy, edit, (edit.at,), (new.tokens if new else 0) - freed)

    def _recall_unit(self, unit: int, arriving: int) -> None:
        """A result that comes late brings back its call, should that have left."""
        index, delta = self.context.index, self.context.delta
        parent = index.parent(delta.turn)
        seen = parent.seen if parent else ()
        earlier = [at for at in index.members[unit] if spans.holds(seen, at)]
        if earlier and index.blocks[arriving].kind is Kind.TOOL_RESULT:
            for at in earlier:
                self._add(index.pieces[at])
            tokens = sum(index.pieces[at].tokens for at in earlier)
            self.note(ENGINE, Restore(unit, "its result arrived late"), tuple(earlier), tokens)

    def _add(self, piece: Piece) -> None:
        context = self.context
        context.pieces[piece.at], self._since[piece] = piece, self.turn
        context.used[piece.section] += piece.tokens
        if piece.block.kind not in FIXED_KINDS:
            context.content += piece.tokens
            context.units.setdefault(context.index.unit[piece.at], []).append(piece.at)

    def _remove(self, at: int) -> int:
        context = self.context
        piece = context.pieces.pop(at)
        self._record.leave(piece, self._lane, self.turn)
        context.used[piece.section] -= piece.tokens
        if piece.block.kind not in FIXED_KINDS:
            context.content -= piece.tokens
            members = context.units[unit := context.index.unit[at]]
            members.remove(at)
            if not members:
                del context.units[unit]
        return piece.tokens


def _with_share(context: Context, edit: _Cut) -> _Cut:
    """Under an allocation, an edit is the worst of its share's sections, and not of the prompt."""
    if not (pool := context.giving_way):
        return edit
    load, size = context.load(pool), int(context.share(pool.share))
    standing = f"{load - size:,} tokens over" if load > size else f"at {load / (size or 1):.0%} of"
    name = pool.name(section for section, tokens in context.used.items() if tokens)
    reason = f"{edit.reason} in {name}, which stood {standing} its share of {pool.percent}"
    return replace(edit, reason=reason, pool=pool)
