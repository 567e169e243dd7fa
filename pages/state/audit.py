"""Who is at the dashboard, and the store as they may use it."""

import streamlit as st

from ctxreplay.samples import samples
from ctxreplay.server.identity import actor_in
from ctxreplay.store import Store


def store() -> Store:
    return Store(via="dashboard", actor=actor_in(st.context.headers))


def log_view(id: str) -> None:
    """Once for each browser session."""
    viewed = st.session_state.setdefault("viewed", set())
    if id not in viewed and id not in samples():
        viewed.add(id)
        store().audit.record("view", [id])
