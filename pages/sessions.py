"""The Sessions screen: searching and listing the library."""

import streamlit as st

from ctxreplay.model.session import shared_tags
from ctxreplay.text.phrases import counted
from pages.panels import session_list
from pages.shell import frame
from pages.state import cache, url_state
from pages.widgets import live, text

stored, chosen = cache.stored(), url_state.current()
live.offer_sessions(len(stored))

if stored:
    found = [one for one in cache.stored(chosen.search) if not chosen.tag or chosen.tag in one.tags]
    total = counted(len(stored), "session")
    if chosen.search or chosen.tag:
        text.headline(f"{len(found):,} of {total} match.")
    else:
        text.headline(f"{total}, with {counted(sum(one.turns for one in stored), 'turn')} in all.")
    words, tag, order = st.columns([4, 1, 1])
    words.text_input(
        "Search",
        placeholder="Search ids, names and every message",
        label_visibility="collapsed",
        icon=":material/search:",
        **url_state.field("search"),
    )
    if tags := sorted({tag for one in stored for tag in shared_tags(one.tags)}):
        bound = url_state.bound(
            "tag",
            chosen.tag if chosen.tag in tags else None,
            lambda t: url_state.update(tag=t or ""),
        )
        tag.selectbox(
            "Tag", tags, index=None, placeholder="Any tag", label_visibility="collapsed", **bound
        )
    first = chosen.order if chosen.order in session_list.ORDERS else "latest"
    order.selectbox(
        "Order",
        list(session_list.ORDERS),
        format_func=lambda name: f"{name.capitalize()} first",
        label_visibility="collapsed",
        **url_state.field("order", first),
    )
    session_list.show(sorted(found, key=session_list.ORDERS[first]), "stored")
else:
    text.headline("You have no sessions yet.")
    st.text("Upload a log, run `ctxreplay import LOG`, or open a sample below.")
    if st.button("Upload a log", type="primary", icon=frame.UPLOAD.icon):
        st.switch_page(frame.UPLOAD.file)

text.heading("Synthetic samples")
session_list.show(cache.sample_listings(), "samples")
