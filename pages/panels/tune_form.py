"""Asking for a search's limits, and running it."""

import hashlib
from collections.abc import Sequence
from typing import Any

import streamlit as st

from ctxreplay.model import InputError
from ctxreplay.policies.functions import SERVED
from ctxreplay.store import Listing
from ctxreplay.text.phrases import counted
from ctxreplay.tokens.prices import price_version, tariff
from ctxreplay.tuning.limits import Target
from ctxreplay.tuning.products import PRODUCTS
from ctxreplay.tuning.result import Tuning
from ctxreplay.tuning.search import Reread, tune
from pages.state import cache, url_state
from pages.widgets import progress, text

_OURS = "ctxreplay"


def target(listings: Sequence[Listing]) -> dict[str, Any]:
    names = {_OURS: "a ctxreplay policy"} | PRODUCTS
    if (chosen := url_state.current().target) not in names:
        chosen = cache.product([one.id for one in listings]) or _OURS
    st.selectbox(
        "What to tune",
        list(names),
        format_func=lambda name: names[name][0].upper() + names[name][1:],
        help="A policy runs behind the proxy or in Python. The others give settings to paste.",
        **url_state.field("target", chosen),
    )
    return {"target": None if chosen == _OURS else chosen}


def limits() -> dict[str, Any]:
    chosen = url_state.current()
    least = min(100, max(50, chosen.least or 95))
    st.slider(
        "Least met of each kind of need", 50, 100, format="%d%%", **url_state.field("least", least)
    )
    st.toggle(
        "Let the user's words go",
        help="Otherwise only old pastes are shortened, and no request, rule or new result is lost.",
        **url_state.bound(
            "lossy", bool(chosen.allow_loss), lambda on: url_state.update(allow_loss=int(on))
        ),
    )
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
    _number("Sessions a month", "monthly", "To project the monthly cost of input.")
    target = {"min_needs_met": least / 100, "allow_loss": bool(chosen.allow_loss)}
    return target | {"window": chosen.window or None, "must_keep": tuple(facts)}


def assumptions(listings: Sequence[Listing]) -> dict[str, Any]:
    chosen = url_state.current()
    is_open = bool(chosen.priced_as or chosen.tool_tokens) or all(not x.model for x in listings)
    with st.expander("What the logs lack", expanded=is_open):
        st.text_input(
            "Model",
            placeholder="Such as gpt-4o",
            help="For logs that name none.",
            **url_state.field("priced_as"),
        )
        if (model := chosen.priced_as.strip()) and not tariff(model).rates():
            text.quiet(f"The model “{model}” is unknown, so it has no price.")
        _number("Tokens of tool definitions", "tool_tokens", "For logs that leave them out.")
    return {"model": model or None, "tool_tokens": chosen.tool_tokens or None}


def result(listings: Sequence[Listing], terms: dict[str, Any]) -> Tuning | None:
    """The search for these sessions and terms, once the user has asked for it.

    A new target needs no new asking: most of its replays are cached, and the rest refine it.
    """
    ids, marks, reviews = [one.id for one in listings], cache.marks(), cache.reviews()
    lasting = {name: term for name, term in terms.items() if name not in Target._fields}
    search = ([(one.id, one.turns) for one in listings], lasting, sorted(marks.items()))
    asked = hashlib.blake2s(repr(search).encode(), digest_size=6).hexdigest()
    if st.session_state.get("searched") != (done := (asked, terms, price_version(), reviews)):
        slot = st.empty()
        label = f"Tune on {counted(len(ids), 'session')}"
        if url_state.current().tuned != asked and not slot.button(label, type="primary"):
            return None
        url_state.update(tuned="")
        slot.empty()
        try:
            with progress.cancellable("Replaying under every policy…", resumes=False) as tell:
                tell(0)
                st.session_state["tuning"] = tune(
                    Reread(lambda: cache.sessions(ids)),
                    policies=list(SERVED.values()),
                    progress=lambda finished: tell(finished / len(ids)),
                    marks=lambda id: marks.get(id, ()),
                    reviews=lambda id: reviews.get(id, ()),
                    cache=cache.scores(),
                    **terms,
                )
        except InputError as error:
            text.error(error)
            return None
        st.session_state["searched"] = done
    url_state.update(tuned=asked)
    tuning: Tuning = st.session_state["tuning"]
    return tuning


def _number(label: str, name: str, help: str) -> None:
    bound = url_state.bound(
        name,
        getattr(url_state.current(), name) or None,
        lambda new: url_state.update(**{name: new or 0}),
    )
    st.number_input(label, 1, value=None, step=500, placeholder="Not given", help=help, **bound)
