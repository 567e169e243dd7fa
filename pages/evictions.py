"""The Evictions screen: what left the prompt, when, and why?"""

import streamlit as st

from ctxreplay.charts.evictions import life_bars, outflow
from ctxreplay.views.evictions import evictions_headline, lifelines
from pages.panels import blocks, memory
from pages.shell import sidebar, turns, what_if
from pages.state import url_state
from pages.widgets import chart, rows, text

now = sidebar.selection()
lives = lifelines(now.replay, now.run.needs.unmet, now.run.lapses)
first, _, last = url_state.current().rows.partition("-")
within = range(int(first), int(last) + 1) if first.isdecimal() and last.isdecimal() else ()
chosen = [life for life in lives if life.piece.at in within]


def open_row(row: int, turn: int | None = None) -> None:
    url_state.update(turn=turn or page[row].evicted_at, block=page[row].piece.block.id)


now.headline(evictions_headline(now.replay, lives))
if not lives:
    what_if.offer("Under a smaller budget, this shows what would go first.", budget=0)
turns.picker(now)
blocks.show_chosen(now)
if lives:
    chart.show(outflow(lives, len(now.session.turns)), "outflow", turns.go_to, turn=now.turn)
    with st.container(horizontal=True, key="beside_heading"):
        text.heading("What left: first what was missed, then the user's words, then the largest")
        if chosen:
            st.button("All blocks", type="tertiary", on_click=lambda: url_state.update(rows=""))
    holder, page = rows.paged(chosen or lives, "lives", per_page=10)
    with holder:
        chart.show(life_bars(page, now.session), "lives", on_data=open_row)
memory.summaries(now)

if edits := now.replay.events:
    text.heading(f"Every edit, in order: {len(edits):,}")
    blocks.show_events(now, edits, "log")
