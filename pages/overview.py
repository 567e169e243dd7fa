"""The Overview screen: where do the library's tokens go?"""

import streamlit as st

from ctxreplay.analysis.caveats import over_sessions
from ctxreplay.analysis.library_stats import stats_table, update_stats
from ctxreplay.charts.budget import section_percentiles
from ctxreplay.store import Store
from ctxreplay.text.phrases import counted, dollars
from ctxreplay.views.sentences import FINDING_NAMES
from pages.panels import filters
from pages.shell import frame
from pages.state import url_state
from pages.widgets import chart, progress, rows, table, text

with st.sidebar:
    ids = [one.id for one in filters.chosen()]
if not ids:
    text.headline("No stored session matches.")
    st.button("Upload a log", icon=frame.UPLOAD.icon, on_click=frame.go, args=(frame.UPLOAD,))
    st.stop()

with progress.cancellable("Surveying new sessions…") as tell:
    update_stats(store := Store(), ids, tell)
stats = stats_table(store)
sections, found = stats.section_sizes(ids), stats.commonest_findings(ids)
median, high, _ = dict(sections)["whole prompt"]


def open_costliest(id: str) -> None:
    url_state.open_session(id)
    frame.go(frame.FINDINGS)


text.headline(
    f"Across {counted(len(ids), 'session')}, the median prompt holds {median:,} tokens, "
    f"and one in ten holds {high:,} or more."
)
text.quiet("As recorded or rebuilt, by the product's own counts: median · 90th · 99th percentile.")
for caveat in over_sessions(store.first_notes(ids), len(ids)):
    text.quiet(caveat)
chart.show(section_percentiles(sections), "sections")
left, right = st.columns(2, gap="large")
with left:
    text.heading("The costliest tools")
    table.show(
        ["tool", "calls", "prompt tokens", "modelled cost"],
        (
            [tool, f"{calls:,}", f"{tokens:,}", dollars(cost) if cost else "no price"]
            for tool, calls, tokens, cost in stats.costliest_tools(ids)
        ),
    )
    text.quiet("Calls and results count again in every prompt that holds them.")
with right:
    text.heading("The commonest findings")
    rows.show(
        found,
        lambda row: rows.Row(
            "",
            FINDING_NAMES.get(row[0], row[0]),
            figure=f"{row[1]:,} of {counted(len(ids), 'session')}",
            value=row[2],
        ),
        "codes",
        open_costliest,
    )
    text.quiet("Click one to open its costliest session." if found else "There are none.")
