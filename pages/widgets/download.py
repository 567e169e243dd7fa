"""The buttons that download: exports, which are for administrators, and policies."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from ctxreplay.engine.policy import Policy
from ctxreplay.policies.files import as_toml
from pages.state import audit


def export(label: str, data: Callable[[], str | bytes], name: str, mime: str, **look: Any) -> None:
    """A viewer's button has nothing behind it: that it is greyed out binds only a browser."""
    look["icon"] = ":material/download:"
    if audit.store().actor.is_admin:
        # A new run could withdraw the file before it is fetched.
        st.download_button(label, data, name, mime, on_click="ignore", **look)
    else:
        st.button(label, disabled=True, help="Only an administrator may export.", **look)


def policy(label: str, chosen: Policy, **look: Any) -> None:
    st.download_button(
        label,
        "" if chosen.runs_code else as_toml(chosen),
        f"{chosen.name}.toml",
        "application/toml",
        on_click="ignore",
        icon=":material/download:",
        disabled=chosen.runs_code,
        **look,
    )
