"""The Placement screen: where in the prompt does each block sit?"""

import streamlit as st

from ctxreplay.analysis.labels import block_name
from ctxreplay.charts.placement import drift_line, strip
from ctxreplay.charts.style import COLOURS
from ctxreplay.views.placement import CURVES, MEASURED_TOKENS, PlacedBlock, drift, placement
from pages.panels import blocks
from pages.shell import sidebar, turns
from pages.state import url_state
from pages.widgets import chart, rows, text

now = sidebar.selection()
curve = CURVES.get(url_state.current().curve) or next(iter(CURVES.values()))
placed = placement(now.replay, now.turn, curve)
listed = placed.in_trough or placed.important
followed = now.block if now.block is not None else next((one.piece.at for one in listed), None)


def as_row(one: PlacedBlock) -> rows.Row:
    return rows.Row(
        label=f"at {one.depth:.0%}",
        text=block_name(one.piece.block, now.session.blocks, 120),
        figure=f"{one.piece.tokens:,}",
        colour=COLOURS[one.piece.section],
        detail=one.importance or "",
        value=one.piece.block.id,
        is_chosen=one.piece.at == followed,
    )


now.headline(placed.headline)
turns.picker(now)
chart.show(strip(placed, now.session.blocks, now.run.needs.unmet), "strip", on_data=blocks.choose)

caveat = "It is a guide to risk, not a prediction for another model."
if not placed.is_measured_size:
    caveat += (
        f" It is muted because it was measured at {MEASURED_TOKENS[0]:,} to "
        f"{MEASURED_TOKENS[1]:,} tokens, and this prompt has {placed.tokens:,}."
    )
words, choice = st.columns([4, 1], vertical_alignment="center")
with words:
    text.quiet(f"{curve.citation} {caveat}")
choice.selectbox(
    "Curve", list(CURVES), label_visibility="collapsed", **url_state.field("curve", curve.model)
)

left, right = st.columns(2, gap="medium")
with left:
    text.heading("In the trough" if placed.in_trough else "Important blocks")
    rows.show(listed, as_row, "important", blocks.choose, per_page=10)
if followed is not None:
    with right:
        text.heading("Drift across turns")
        text.quiet(block_name(now.session.blocks[followed], now.session.blocks, 70))
        depths = drift(now.replay, followed, now.turn)
        chart.show(drift_line(depths, curve), "drift", turns.go_to, turn=now.turn)
blocks.show_chosen(now)
