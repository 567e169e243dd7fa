"""The Placement screen: where in the prompt does each block sit?"""

import streamlit as st

from ctxreplay.analysis.labels import block_name
from ctxreplay.charts.placement import by_length, drift_line, strip
from ctxreplay.charts.style import COLOURS
from ctxreplay.views.lengths import OTHER_STUDIES, length_sentence
from ctxreplay.views.placement import CURVES, PlacedBlock, curves_for, drift, placement
from pages.panels import blocks
from pages.panels.asking import probe
from pages.shell import sidebar, turns
from pages.state import url_state
from pages.widgets import chart, rows, text

now = sidebar.selection()
curves = curves_for(now.replay, now.turn)
name = url_state.current().curve if url_state.current().curve in curves else next(iter(curves))
curve = curves[name]
placed = placement(now.replay, now.turn, curve)
buried = placed.in_trough
listed = sorted(placed.important, key=lambda one: (one.importance != "pinned", one not in buried))
followed = now.block if now.block is not None else next((one.piece.at for one in listed), None)


def as_row(one: PlacedBlock) -> rows.Row:
    return rows.Row(
        label=f"at {one.depth:.0%}",
        text=block_name(one.piece.block, now.session.blocks, 120),
        figure=f"{one.piece.tokens:,}",
        colour=COLOURS[one.piece.section],
        tag="easily missed" if one in buried else "",
        detail=one.remark,
        value=one.piece.block.id,
        is_chosen=one.piece.at == followed,
    )


now.headline(placed.headline)
turns.picker(now)
chart.show(strip(placed, now.session.blocks, now.run.needs.unmet), "strip", on_data=blocks.choose)

words, choice = st.columns([3, 1], vertical_alignment="center")
with words:
    text.quiet(placed.caption)
choice.selectbox(
    "Curve", list(curves), label_visibility="collapsed", **url_state.field("curve", name)
)
probe.show(now.session)

left, right = st.columns(2, gap="medium")
with left:
    text.heading("Important blocks")
    rows.show(listed, as_row, "important", blocks.choose, per_page=10)
if followed is not None:
    with right:
        text.heading("Where it sits, turn by turn")
        text.quiet(block_name(now.session.blocks[followed], now.session.blocks, 70))
        depths = drift(now.replay, followed, now.turn)
        chart.show(drift_line(depths, curve), "drift", turns.go_to, turn=now.turn)
if name in CURVES:
    text.heading("Newer models, by the length of the prompt")
    text.quiet(length_sentence(placed.tokens))
    chart.show(by_length(placed.tokens), "lengths")
    text.quiet(OTHER_STUDIES)
blocks.show_chosen(now)
