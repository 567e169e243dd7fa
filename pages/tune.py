"""What is the cheapest policy that does not forget more?"""

import statistics

import streamlit as st

from ctxreplay.charts.tuning import peaks
from ctxreplay.model.phrases import counted
from pages.widgets import chart, data, filters, searching, text, tuned, view

with st.sidebar:
    listings = data.sample_listings()
    if data.stored():
        with st.expander("Which sessions", expanded=filters.are_set()):
            listings = filters.chosen()
    terms = searching.limits() | searching.assumptions(listings)
if not listings:
    text.headline("No stored session matches.")
    st.stop()

sizes = [one.peak_tokens for one in listings]
line = view.current().window or int(float(f"{statistics.median(sizes):.1g}"))
over = sum(size > line for size in sizes)
above = f"{over:,} of {counted(len(sizes), 'session')} exceed {line:,} tokens at their peak."

top = st.container()
tuning = searching.result(listings, terms)
with top:
    text.headline(tuning.sentence if tuning else above)
    if not tuning and not view.current().window:
        text.quiet("That line is near their median. Set your own window in the sidebar.")
    if not data.stored():
        text.quiet("These are the synthetic samples. Upload your own logs to tune on those.")
if tuning:
    tuned.show(tuning)
    st.subheader(above, anchor=False)
chart.show(peaks(sizes, line), "peaks")
