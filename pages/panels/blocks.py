"""Blocks and edits as rows."""

from collections.abc import Sequence

import streamlit as st

from ctxreplay.analysis.labels import block_name, gist
from ctxreplay.charts.style import COLOURS
from ctxreplay.engine.edits import Event, Insert, Piece, State
from ctxreplay.engine.policy import Pin
from ctxreplay.model import FIXED_KINDS, Kind, Section
from ctxreplay.text.phrases import counted, excerpt
from pages.shell import what_if
from pages.shell.selection import Selection
from pages.state import drafts, url_state
from pages.widgets import rows, text
from pages.widgets.rows import Row


def choose(block_id: str) -> None:
    url_state.update(block=block_id)


def piece_row(selection: Selection, piece: Piece, tag: str = "") -> Row:
    block = piece.block
    facts = [block.id, block.source, f"{block.time:%Y-%m-%d %H:%M:%S} UTC" if block.time else ""]
    if block.kind is Kind.MEDIA:
        facts.append("size estimated")
    elif block.kind is Kind.REASONING and not block.text:
        facts.append("size unknown" if block.tokens is None else "size from the bill")
    is_pinned = Pin(block=block.id) in selection.run.policy.pins
    action = "Unpin" if is_pinned else "Pin"
    if not selection.run.policy.is_ours:
        action = f"Pin it, and simulate {what_if.FIRST_POLICY}"
    state = "pinned" if is_pinned else "" if piece.state is State.KEPT else piece.state
    return Row(
        label=block.label,
        text=gist(block, selection.session.blocks, 160),
        figure=f"{piece.tokens:,}",
        colour=COLOURS[piece.section],
        tag=tag or state or ("goal" if piece.section is Section.GOAL else ""),
        detail=" · ".join(filter(None, facts)),
        body=block.text or "(no text in the log)",
        value=block.id,
        action=action if piece.at >= 0 and block.kind not in FIXED_KINDS else "",
        is_chosen=block.id == url_state.current().block,
    )


def show_pieces(
    selection: Selection, pieces: Sequence[Piece], key: str, per_page: int = 50
) -> None:
    chosen = url_state.current().block
    rows.show(
        pieces,
        lambda piece: piece_row(selection, piece),
        key,
        lambda block_id: toggle_pin(selection, block_id),
        per_page=per_page,
        start_at=next((i for i, piece in enumerate(pieces) if piece.block.id == chosen), 0),
    )


def show_chosen(selection: Selection) -> None:
    """The block that was clicked, whole, with what has become of it by this turn."""
    if (at := selection.block) is None:
        return
    state, event = selection.replay.states(selection.turn).get(at, (None, None))
    fate = f"is {state}" if state else "is not in the conversation yet"
    if event:
        fate = f"was {state} at turn {event.turn:,} by {event.strategy}: {event.edit.reason}"
    text.heading("The chosen block")
    st.text(f"It {fate}.")
    show_pieces(selection, [selection.replay.index.pieces[at]], "chosen_block")


def event_row(selection: Selection, event: Event) -> Row:
    """A click on it reports "turn block-id"."""
    edit, blocks, pieces = event.edit, selection.session.blocks, selection.replay.index.pieces
    lead = max((pieces[at] for at in event.blocks), key=lambda piece: piece.tokens, default=None)
    more = f" ({counted(len(event.blocks), 'block')})" if len(event.blocks) > 1 else ""
    name = block_name(lead.block, blocks, 120) + more if lead else event.strategy
    if isinstance(edit, Insert) and edit.copy_of is not None:
        lead = pieces[edit.copy_of]
        name = f"a copy of {block_name(lead.block, blocks, 110)}"
    elif isinstance(edit, Insert) and not lead:
        name = f"{edit.kind}: {excerpt(edit.text, 120)}"
    score = "" if edit.score is None else f" (score {edit.score:.3g})"
    return Row(
        label="added" if isinstance(edit, Insert) else edit.state,
        text=name,
        figure=f"{event.tokens:+,}",
        colour=COLOURS[lead.section if lead else Section.MEMORY],
        detail=f"turn {event.turn:,} · {event.strategy}: {edit.reason}{score}",
        value=f"{event.turn} {lead.block.id if lead else ''}",
    )


def show_events(
    selection: Selection, events: Sequence[Event], key: str, per_page: int = 12
) -> None:
    def pick(value: str) -> None:
        turn, _, block_id = value.partition(" ")
        url_state.update(turn=int(turn), block=block_id)

    start = next((i for i, event in enumerate(events) if event.turn == url_state.current().turn), 0)
    rows.show(
        events, lambda e: event_row(selection, e), key, pick, per_page=per_page, start_at=start
    )


def toggle_pin(selection: Selection, block_id: str) -> None:
    """Where no policy takes pins, it starts one that does."""
    pin = Pin(block=block_id)
    choose(block_id)  # so that its row stays open
    if not selection.run.policy.is_ours:
        drafts.choose(what_if.FIRST_POLICY)
    others = [held for held in drafts.current().pins if held != pin]
    pins = others if pin in selection.run.policy.pins else [*others, pin]
    drafts.edit(pins=[one.model_dump(exclude_none=True) for one in pins])
