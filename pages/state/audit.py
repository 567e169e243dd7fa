"""What the dashboard owes the people whose data it holds, whichever screen is open."""

import sys

import streamlit as st

from ctxreplay.samples import samples
from ctxreplay.store import Store
from ctxreplay.text import literals

_erasures: dict[str, tuple[object, str]] = {}
"""For each store, its stamp when last looked at, and its last erasure then."""


def store() -> Store:
    return Store(via="dashboard")


def forget_erased() -> None:
    """Empties the caches if any process has erased something since the last look."""
    held = store()
    path, stamp = str(held.database.path), held.database.stamp
    seen_stamp, seen = _erasures.get(path, (None, None))
    if stamp != seen_stamp:
        _erasures[path] = stamp, (latest := held.settings.last_erasure)
        if seen not in (None, latest):
            _empty_caches()


def log_view(id: str) -> None:
    """Once for each browser session."""
    viewed = st.session_state.setdefault("viewed", set())
    if id not in viewed and id not in samples():
        viewed.add(id)
        store().audit.record("view", [id])


def _empty_caches() -> None:
    """The package's bounded caches hold pieces of text too. The unbounded hold only tables."""
    st.cache_resource.clear()
    st.cache_data.clear()
    literals.forget()
    modules = [module for name, module in [*sys.modules.items()] if name.startswith("ctxreplay.")]
    for function in [value for module in modules for value in vars(module).values()]:
        if hasattr(function, "cache_info") and function.cache_info().maxsize:
            function.cache_clear()
