"""Asking for a search's limits, and running it."""

import hashlib
from collections.abc import Sequence
from typing import Any

import streamlit as st

from ctxreplay.samples import samples
from ctxreplay.store import Listing, Store
from ctxreplay.text.phrases import counted
from ctxreplay.tokens.prices import price_version
from ctxreplay.tuning.result import Tuning
from ctxreplay.tuning.search import tune
from pages.state import cache, url_state


def limits() -> dict[str, Any]:
    chosen = url_state.current()
    st.slider("Least needs met", 50, 100, format="%d%%", **url_state.field("least", _least()))
    _number("Window in tokens", "window", "No prompt may be larger.")
    facts = [fact for fact in chosen.must_keep.split("\n") if any(map(str.isalnum, fact))]
    st.multiselect(
        "Facts that must be kept",
        facts,
        accept_new_options=True,
        placeholder="None",
        help="Besides those marked in single sessions.",
        **url_state.bound("facts", facts, lambda new: url_state.update(must_keep="\n".join(new))),
    )
    return {"window": chosen.window or None, "must_keep": tuple(facts)}


def assumptions(listings: Sequence[Listing]) -> dict[str, Any]:
    chosen = url_state.current()
    with st.expander("What the logs lack", expanded=all(not one.model for one in listings)):
        st.text_input(
            "Model",
            placeholder="Such as gpt-4o",
            help="For logs that name none.",
            **url_state.field("priced_as"),
        )
        _number("Tokens of tool definitions", "tool_tokens", "For logs that leave them out.")
        _number("Sessions a month", "monthly", "To project the monthly cost.")
    return {"model": chosen.priced_as.strip() or None, "tool_tokens": chosen.tool_tokens or None}


def result(listings: Sequence[Listing], terms: dict[str, Any]) -> Tuning | None:
    """The search for these sessions and terms, once the user has asked for it."""
    store, ids = Store(), [one.id for one in listings]
    marks = cache.marks()
    search = ([(one.id, one.turns) for one in listings], terms, sorted(marks.items()))
    asked = hashlib.blake2s(repr(search).encode(), digest_size=6).hexdigest()
    if st.session_state.get("searched") != (asked, price_version()):
        slot = st.empty()
        label = f"Tune on {counted(len(ids), 'session')}"
        if url_state.current().tuned != asked and not slot.button(label, type="primary"):
            return None
        url_state.update(tuned="")
        with slot.container():
            bar = st.progress(0.0, "Replaying under every policy…")
            st.button("Cancel")  # any click stops this run; the sessions done so far stay cached
        st.session_state["tuning"] = tune(
            store.stream(ids) if cache.stored() else samples().values(),
            progress=lambda done: bar.progress(
                done / len(ids), f"{done:,} of {len(ids):,} sessions"
            ),
            marks=lambda id: marks.get(id, ()),
            cache=cache.scores(),
            **terms,
        )
        st.session_state["searched"] = asked, price_version()
        slot.empty()
    url_state.update(tuned=asked)
    st.session_state["tuning"] = st.session_state["tuning"].with_target(_least() / 100)
    tuning: Tuning = st.session_state["tuning"]
    return tuning


def _least() -> int:
    return min(100, max(50, url_state.current().least or 95))


def _number(label: str, name: str, help: str) -> None:
    bound = url_state.bound(
        name,
        getattr(url_state.current(), name) or None,
        lambda new: url_state.update(**{name: new or 0}),
    )
    st.number_input(label, 1, value=None, step=500, placeholder="Not given", help=help, **bound)
