"""Building the prompt pieces for `Insert` and `Restore` edits."""

from dataclasses import replace

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Insert, Piece, Restore, State, Where
from ctxreplay.engine.index.session_index import START
from ctxreplay.model import Block, Kind, Section
from ctxreplay.tokens.counter import MESSAGE_TOKENS

_NUDGE = 1e-5
_OWN_MESSAGE = -1


def message_tokens(context: Context, text: str) -> int:
    """What a text costs as a message of its own."""
    return context.count(text) + context.index.sizes.scaled(MESSAGE_TOKENS)


def inserted(context: Context, edit: Insert, name: str, order: float, held: Piece | None) -> Piece:
    """The piece for an insert: `held` again, if that is in the same place."""
    place = _place(context, edit.where, edit.after, order)
    if held:
        return held if held.place == place else replace(held, place=place)
    # As user text: what is quoted from history must not gain the system prompt's authority.
    block = Block(f"{name}@{context.delta.turn.number}", edit.kind, edit.text, "user", _OWN_MESSAGE)
    tokens = message_tokens(context, edit.text)
    return Piece(block, -1, tokens, Section.MEMORY, place, added_by=name, copy_of=edit.copy_of)


def restored(context: Context, edit: Restore, order: int) -> Piece:
    """Words return to their place as they were. All else is quoted, so no tool pair is broken."""
    at, place = edit.at, _place(context, edit.where, edit.at, order)
    if (held := context.added.get(at)) and held.place == place:
        return held
    known: dict[int, Piece] = context.index.shared(("restored", edit.where))
    piece = known.get(at)
    if piece is None:
        block = context.index.blocks[at]
        if lead := _lead(block, edit.where):
            block = Block(block.id, Kind.MEMORY, lead + block.text, "user", _OWN_MESSAGE)
        else:
            block = replace(block, message=_OWN_MESSAGE)
        tokens = restored_tokens(context, at, edit.where)
        piece = known[at] = Piece(block, at, tokens, Section.MEMORY, place, State.RESTORED)
    elif piece.place != place:
        piece = known[at] = Piece(piece.block, at, piece.tokens, piece.section, place, piece.state)
    return piece


def restored_tokens(context: Context, at: int, where: Where) -> int:
    sizes, lead = context.index.sizes, _lead(context.index.blocks[at], where)
    return sizes.scaled(sizes.content[at] + MESSAGE_TOKENS) + (context.count(lead) if lead else 0)


def _lead(block: Block, where: Where) -> str:
    is_plain = where == "in-order" and block.kind in (Kind.USER, Kind.ASSISTANT)
    return "" if is_plain else f"[Earlier {block.label}]\n"


def _place(context: Context, where: Where, after: int | None, order: float) -> float:
    pieces, newest = context.index.pieces, context.delta.newest
    if where == "in-order" and after is not None:
        unit = context.units.get(context.index.unit[after])
        last = max(pieces[at].place for at in (after, *unit)) if unit else pieces[after].place
        return last + _NUDGE * (order + 1)
    if where == "before-newest" and newest is not None:
        return pieces[newest].place - 0.0005 + _NUDGE * order
    return START + order
