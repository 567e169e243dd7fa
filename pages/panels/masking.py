"""The choice to mask, wherever data comes in or goes out."""

from collections.abc import Sequence

import streamlit as st

from ctxreplay.model import Session
from ctxreplay.privacy import Masker
from ctxreplay.text.phrases import listed
from pages.state import audit
from pages.widgets import text

Patterns = tuple[str, ...] | None
"""The user's own, beside the built-in ones; None for no masking."""

_TAKES = "Keys, e-mail and IP addresses, and phone, card and bank numbers become placeholders."
_MISSES = (
    "Masking does not catch names, postal addresses, dates of birth, identity numbers, anything in "
    "an image, or a value written in an unusual way."
)


def choose(label: str, is_on: bool) -> Patterns:
    with st.container(horizontal=True, vertical_alignment="center"):
        is_on = st.toggle(label, is_on, key=label, help=_TAKES)
        with st.popover("Your own patterns", disabled=not is_on, type="tertiary"):
            lines = st.text_area(
                "Also mask these: a name or a regular expression on each line",
                placeholder="A customer's name\nACC-\\d{6}",
                key=f"{label}_patterns",
            )
    if not is_on:
        return None
    text.quiet(_MISSES)
    return tuple(filter(None, map(str.strip, lines.splitlines())))


def takes_names(names: Sequence[str]) -> bool:
    """Offers the customers' names, where the files give them."""
    distinct = list(dict.fromkeys(names))
    whose = "customer's name" if len(distinct) == 1 else "customers' names"
    label = text.plain(f"Also mask the {whose}: {listed(distinct)}")
    return bool(names) and st.checkbox(label, key="mask_names")


def preview(session: Session, patterns: Patterns, names: Sequence[str]) -> Session:
    """The session as it would be stored, after a line on what was masked."""
    if patterns is None:
        return session
    held = st.session_state.get("masked")
    if not held or held[0] is not session or held[1] != (patterns, names):
        masker = Masker(audit.store(), patterns)
        with st.spinner("Masking…"):
            held = session, (patterns, names), masker.session(session, names), masker.summary
        st.session_state["masked"] = held
    masked: Session = held[2]
    text.quiet(f"Masked here: {held[3]}." if held[3] else "Found nothing to mask here.")
    return masked
