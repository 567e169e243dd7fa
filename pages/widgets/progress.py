"""A progress bar with a Cancel button, for long work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

import streamlit as st

_SECONDS_BETWEEN = 0.1


@contextmanager
def cancellable(label: str, resumes: bool = True) -> Iterator[Callable[[float], None]]:
    """Yields what to tell the share that is done. Nothing shows until that is first called.

    Any click stops a script. Work that `resumes` with each run waits to be asked, once cancelled.
    """
    key, slot, bar, told = f"cancelled {label}", st.empty(), None, 0.0

    def mark(is_cancelled: bool) -> None:
        st.session_state[key] = is_cancelled and resumes

    def tell(share: float) -> None:
        nonlocal bar, told
        if not bar and st.session_state.get(key):
            with slot.container():
                st.info("You cancelled this. It will go on from near where it stopped.")
                st.button("Go on", type="primary", on_click=mark, args=(False,))
            st.stop()
        if not bar:
            with slot.container():
                bar = st.progress(0.0, label)
                st.button("Cancel", key=f"cancel {label}", on_click=mark, args=(True,))
        if monotonic() - told > _SECONDS_BETWEEN:
            bar.progress(share, label)
            told = monotonic()

    try:
        yield tell
    except Exception:
        slot.empty()
        raise
    slot.empty()
