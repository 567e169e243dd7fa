"""The Lapses screen: in which conversations did the bot forget, and why?"""

import streamlit as st

from ctxreplay.analysis.forgetting.verdict import VERDICT_NAMES
from ctxreplay.scanning.session_scan import SessionScan
from ctxreplay.scanning.summary import GROUPINGS, LapseCount, ScanSummary
from ctxreplay.text.phrases import counted
from pages.panels import filters
from pages.panels.forgetting import curve, lapse
from pages.shell import frame
from pages.state import audit, cache, url_state
from pages.widgets import download, rows, text

with st.sidebar:
    ids = [one.id for one in filters.chosen()]
if cache.stored() and not ids:
    text.headline("No stored session matches.")
    st.stop()
everything, chosen, store = cache.scanned(ids), url_state.current(), audit.store()
grouping = chosen.grouping if chosen.grouping in GROUPINGS else GROUPINGS[0]
counts = everything.by(grouping)
group = next((one.name for one in counts if one.name == chosen.within), None)
summary = everything.within(grouping, group) if group else everything
ranks = {one.session: rank for rank, one in enumerate(summary.worst, 1)}


def conversation_row(one: SessionScan) -> rows.Row:
    worst = one.lapses[0]
    more = f" · and {counted(len(one.lapses) - 1, 'more lapse')}" * (len(one.lapses) > 1)
    return rows.Row(
        f"{ranks[one.session]:,}. {one.session}",
        worst.sentence,
        colour=lapse.COLOURS[worst.is_sure],
        tag=worst.status,
        detail=f"{one.title}\n{VERDICT_NAMES[worst.cause]}{more}",
        value=one.session,
    )


def group_row(one: LapseCount) -> rows.Row:
    return rows.Row(
        "",
        one.name,
        f"{one.with_lapses:,} of {one.conversations:,}",
        detail=f"{one.sure:,} sure, {one.possible:,} possible",
        value=one.name,
        is_chosen=one.name == group,
    )


def read(id: str) -> None:
    worst = next(one for one in summary.worst if one.session == id).lapses[0]
    url_state.open_session(id, turn=worst.turn)
    frame.go(frame.FORGET)


def exported(summary: ScanSummary = summary) -> bytes:
    if ids:
        store.audit.record("export", [one.session for one in summary.worst], "lapses")
    return summary.as_csv()


text.headline(everything.sentence)
text.quiet(" ".join(["These are the synthetic samples."] * (not ids) + everything.caveats))
if everything.worst:
    left, right = st.columns([3, 2], gap="large")
    with left:
        with st.container(horizontal=True, key="beside_heading"):
            text.heading(f"The worst first: {group}" if group else "The worst first")
            download.export("Download as CSV", exported, "lapses.csv", "text/csv", type="tertiary")
        rows.show(summary.worst, conversation_row, "worst", read, per_page=20, look="wrapped")
    with right:
        text.heading("Conversations with lapses")
        st.segmented_control(
            "By",
            GROUPINGS,
            required=True,
            label_visibility="collapsed",
            **url_state.bound("by", grouping, lambda by: url_state.update(grouping=by, within="")),
        )
        rows.show(
            counts,
            group_row,
            "groups",
            lambda name: url_state.update(within="" if name == group else name),
            per_page=12,
            look="wrapped",
        )
        text.quiet("Click a group to list only its conversations, and again for all.")
    if ids:
        curve.show(everything)
