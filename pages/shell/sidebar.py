"""The sidebar, which chooses the session and the policy."""

import os

import streamlit as st

from ctxreplay.model import InputError, Session
from ctxreplay.policies.files import preset
from ctxreplay.samples import FIRST_SAMPLE
from ctxreplay.store import Store
from ctxreplay.text.phrases import counted
from pages.panels import filters
from pages.shell import what_if
from pages.shell.selection import NOTES_SHOWN, Selection
from pages.state import audit, cache, url_state
from pages.widgets import live, text

_MAX_CHOICES = 60
"""The picker lists the latest imports; the Sessions screen finds the rest."""
_GONE = (
    "This conversation is not stored here. It may have been deleted. Choose another in the "
    "sidebar, or find it under Library, on Sessions."
)


def selection() -> Selection:
    """Draws the sidebar, and returns what it has chosen."""
    if not url_state.current().session:
        _open_first()
    with st.sidebar:
        live.offer()
        try:
            session = cache.session(url_state.current().session)
        except InputError:
            _picker(None)
            if Store().digest(url_state.current().session):
                raise
            raise InputError(_GONE) from None
        audit.log_view(session.id)
        _picker(session)
        policy = what_if.controls(cache.run(session, preset("as-recorded")))
        _about(session)
    last = len(session.turns)
    return Selection(cache.run(session, policy), min(url_state.current().turn or last, last))


def _open_first() -> None:
    """The log that the server was started with, the latest import, or a sample at its lapse."""
    latest = next((one.id for one in cache.stored()), None)
    if first := os.environ.get("CTXREPLAY_FIRST_SESSION", latest):
        url_state.update(session=first)
    else:
        story = cache.run(cache.session(FIRST_SAMPLE), preset("as-recorded")).lapses[0]
        url_state.update(session=FIRST_SAMPLE, turn=url_state.current().turn or story.turn)


def _picker(session: Session | None) -> None:
    stored = cache.stored()
    listed = [*stored[:_MAX_CHOICES], *(one for one in stored if session and one.id == session.id)]
    names = {one.id: f"{one.name} · {one.id}" for one in (*listed, *cache.sample_listings())}
    st.selectbox(
        "Session",
        list(names),
        index=None if session is None else 0,
        format_func=names.__getitem__,
        **url_state.bound("session_widget", session and session.id, what_if.switch_session),
    )


def _about(session: Session) -> None:
    turns, model = counted(len(session.turns), "turn"), session.model or "model not logged"
    text.quiet(f"{turns} · {model} · {session.format}")
    filters.supplied_note()
    if len(session.notes) > NOTES_SHOWN:
        with st.expander(counted(len(session.notes), "note") + " from reading"):
            for note in session.notes[:50]:
                text.quiet(note)
