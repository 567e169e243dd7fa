"""The Tune screen: what is the cheapest policy that does not forget more?"""

import statistics

import streamlit as st

from ctxreplay.charts.tuning import peaks
from ctxreplay.text.phrases import counted
from pages.panels import filters, tune_form, tune_result
from pages.state import cache, url_state
from pages.widgets import chart, text

with st.sidebar:
    listings = cache.sample_listings()
    if cache.stored():
        with st.expander("Which sessions", expanded=filters.are_set()):
            listings = filters.chosen()
    terms = tune_form.target(listings) | tune_form.limits() | tune_form.assumptions(listings)
if not listings:
    text.headline("No stored session matches.")
    st.stop()

sizes = cache.peaks(listings)
line = url_state.current().window or int(float(f"{statistics.median(sizes):.1g}"))
over = sum(size > line for size in sizes)
above = f"{over:,} of {counted(len(sizes), 'session')} exceed {line:,} tokens at their peak."

top = st.container()
tuning = tune_form.result(listings, terms)
with top:
    tuning = tuning and tune_result.group(tuning)
    text.headline(tuning.sentence if tuning else above)
    if not tuning and not url_state.current().window:
        text.quiet("That line is near their median. Set your own window in the sidebar.")
    if not cache.stored():
        text.quiet("These are the synthetic samples. Upload your own logs to tune on those.")
if tuning:
    tune_result.show(tuning)
    text.heading(above)
chart.show(peaks(sizes, line), "peaks")
