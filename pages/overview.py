"""The Overview screen: where do the library's tokens go?"""

import streamlit as st

from ctxreplay.analysis.caveats import over_sessions
from ctxreplay.charts.budget import section_percentiles
from ctxreplay.engine.replay import Replay
from ctxreplay.policies.files import preset
from ctxreplay.store import Store
from ctxreplay.text.phrases import counted, dollars
from ctxreplay.views.sentences import FINDING_NAMES
from ctxreplay.views.split import SplitStats, split, splitting_tags, typical_pair
from ctxreplay.views.two_runs import TwoRuns
from pages.panels import filters
from pages.shell import frame
from pages.state import cache, url_state
from pages.widgets import chart, rows, table, text

with st.sidebar:
    listings = filters.chosen()
    ids = [one.id for one in listings]
    tags, tag = splitting_tags(listings), url_state.current().split
    if tags:
        st.selectbox(
            "Split by a tag",
            tags,
            index=None,
            placeholder="Such as before and after",
            **url_state.bound(
                "split", tag if tag in tags else None, lambda new: url_state.update(split=new or "")
            ),
        )
    filters.supplied_note()
if not ids:
    text.headline("No stored session matches.")
    st.button("Upload a log", icon=frame.UPLOAD.icon, on_click=frame.go, args=(frame.UPLOAD,))
    st.stop()

sides = split(listings, tag) if tag in tags else None
ids = [one.id for some in sides.values() for one in some] if sides else ids
stats, caveats = cache.stats(ids), over_sessions(Store().first_notes(ids), len(ids))


def open_on(screen: frame.Screen, id: str, other: str = "") -> None:
    url_state.open_session(id, other=other)
    frame.go(screen)


if sides:
    compared, pair = SplitStats(sides, stats), [one.id for one in typical_pair(sides)]
    text.headline(compared.headline)
    text.quiet(" ".join(["As logged. A difference need not come from the tag.", *caveats]))
    table.show(["", *sides], ([name, *cells] for name, cells in compared.figures.items()))
    first, second = (Replay(Store().load(id), preset("as-recorded")) for id in pair)
    text.heading("A typical session of each")
    st.text(f"{' and '.join(pair)}. {TwoRuns(first, second, 1).setup_sentence}")
    st.button("Compare the two", type="primary", on_click=open_on, args=(frame.COMPARE, *pair))
    st.stop()

sections, found = stats.section_sizes(ids), stats.commonest_findings(ids)
median, high, _ = dict(sections)["whole prompt"]
text.headline(
    f"Across {counted(len(ids), 'session')}, the median prompt holds {median:,} tokens, "
    f"and one in ten holds {high:,} or more."
)
text.quiet(" ".join(["As logged, by ctxreplay's own counts.", *caveats]))
chart.show(section_percentiles(sections), "sections")
left, right = st.columns(2, gap="large")
with left:
    text.heading("The tools that take the most tokens")
    table.show(
        ["tool", "calls", "tokens sent", "modelled cost"],
        (
            [tool, f"{calls:,}", f"{tokens:,}", dollars(cost) if cost else "no price"]
            for tool, calls, tokens, cost in stats.costliest_tools(ids)
        ),
    )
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
        lambda id: open_on(frame.FINDINGS, id),
    )
    text.quiet("Click one to open its costliest session." if found else "There are none.")
