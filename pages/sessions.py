"""The library."""

import streamlit as st

from ctxreplay.model.phrases import counted
from pages.widgets import data, frame, listings, text, view

stored, chosen = data.stored(), view.current()

if stored:
    found = [one for one in data.stored(chosen.search) if not chosen.tag or chosen.tag in one.tags]
    total = counted(len(stored), "session")
    if chosen.search or chosen.tag:
        text.headline(f"{len(found):,} of {total} match.")
    else:
        text.headline(f"{total}, with {counted(sum(one.turns for one in stored), 'turn')} in all.")
    words, tag, order = st.columns([4, 1, 1])
    words.text_input(
        "Search",
        placeholder="Search ids, titles and every message",
        label_visibility="collapsed",
        icon=":material/search:",
        **view.field("search"),
    )
    if tags := sorted({tag for one in stored for tag in one.tags}):
        bound = view.bound(
            "tag", chosen.tag if chosen.tag in tags else None, lambda t: view.update(tag=t or "")
        )
        tag.selectbox(
            "Tag", tags, index=None, placeholder="Any tag", label_visibility="collapsed", **bound
        )
    first = chosen.order if chosen.order in listings.ORDERS else "latest"
    order.selectbox(
        "Order",
        list(listings.ORDERS),
        format_func=lambda name: f"{name.capitalize()} first",
        label_visibility="collapsed",
        **view.field("order", first),
    )
    listings.show(sorted(found, key=listings.ORDERS[first]), "stored")
else:
    text.headline("You have no sessions yet.")
    st.text("Upload a log, run `ctxreplay import LOG`, or open a sample below.")
    if st.button("Upload a log", type="primary", icon=frame.UPLOAD.icon):
        st.switch_page(frame.UPLOAD.file)

st.subheader("Synthetic samples", anchor=False)
listings.show(data.sample_listings(), "samples")
