"""The Findings screen: what is wrong or wasteful in this session?"""

import streamlit as st

from ctxreplay.analysis.billing.misses import CacheMiss
from ctxreplay.analysis.cost import CacheBreak
from ctxreplay.charts.budget import bill_bars
from ctxreplay.charts.timeline import cache_use
from ctxreplay.views import sentences
from pages.panels import findings, report_button
from pages.shell import sidebar, turns, what_if
from pages.widgets import chart, rows, text

now = sidebar.selection()
run = now.run


def as_row(one: CacheBreak) -> rows.Row:
    return rows.Row(
        label=f"turn {one.turn:,}",
        text=f"after {one.kept:,} cached tokens: {one.cause}",
        figure=f"{one.missed:,}",
        value=str(one.turn),
        is_chosen=one.turn == now.turn,
    )


def miss_row(miss: CacheMiss) -> rows.Row:
    return rows.Row(
        label=f"turn {miss.turn:,}",
        text=miss.reason,
        figure=sentences.miss_figures(miss),
        value=str(miss.turn),
        is_chosen=miss.turn == now.turn,
    )


now.headline(sentences.findings_headline(run.findings, bool(run.caveats)))
findings.show(now, run.findings)
text.with_needs(run.needs.sentence)
with st.container(horizontal=True, vertical_alignment="center"):
    report_button.button(now)

if parts := run.account.parts:
    text.heading("Where the billed input went")
    text.quiet(sentences.bill_sentence(run.bill))
    chart.show(bill_bars(parts), "bill")
if misses := run.account.worst_misses:
    text.heading("The real cache's misses, and their likely causes")
    rows.show(misses, miss_row, "misses", lambda turn: turns.go_to(int(turn)), per_page=6)

text.heading(sentences.cost_sentence(run.cost))
text.quiet(
    f"{what_if.change(run)} Modelled costs assume that the cache works at its best. "
    + ("" if parts else sentences.bill_sentence(run.bill))
)
chart.show(cache_use(run.cost), "cache", turns.go_to, turn=now.turn)
if breaks := run.cost.breaks:
    text.heading(f"Where the modelled cache broke: {len(breaks):,}")
    start = next((i for i, one in enumerate(breaks) if one.turn == now.turn), 0)
    rows.show(
        breaks, as_row, "breaks", lambda turn: turns.go_to(int(turn)), per_page=10, start_at=start
    )
