"""Choosing the session and the policy."""

import os

import streamlit as st

from ctxreplay.model import InputError, Session
from ctxreplay.model.phrases import counted
from ctxreplay.samples import FIRST_SAMPLE
from ctxreplay.strategies.policy_file import preset
from pages.widgets import custody, data, live, text, view, what_if
from pages.widgets.scene import Scene

_MAX_CHOICES = 60
"""The picker lists the latest imports; the Sessions screen finds the rest."""


def scene() -> Scene:
    """Draws the sidebar, and returns what it has chosen."""
    if not view.current().session:
        _open_first()
    with st.sidebar:
        live.offer()
        try:
            session = data.session(view.current().session)
        except InputError:
            _picker(None)
            raise
        custody.log_view(session.id)
        _picker(session)
        policy = what_if.controls(data.run(session, preset("as-recorded")))
        _about(session)
    last = len(session.turns)
    return Scene(data.run(session, policy), min(view.current().turn or last, last))


def _open_first() -> None:
    """The log that the server was started with, the latest import, or else a sample."""
    latest = next((one.id for one in data.stored()), None)
    if first := os.environ.get("CTXREPLAY_FIRST_SESSION", latest):
        view.update(session=first)
    else:
        view.update(session=FIRST_SAMPLE, policy=view.current().policy or what_if.FIRST_POLICY)


def _picker(session: Session | None) -> None:
    stored = data.stored()
    listed = [*stored[:_MAX_CHOICES], *(one for one in stored if session and one.id == session.id)]
    names = {one.id: f"{one.name} · {one.id}" for one in (*listed, *data.sample_listings())}
    st.selectbox(
        "Session",
        list(names),
        index=None if session is None else 0,
        format_func=names.__getitem__,
        **view.bound("session_widget", session and session.id, view.open_session),
    )


def _about(session: Session) -> None:
    facts = [
        counted(len(session.turns), "turn"),
        session.model or "model not logged",
        session.format,
    ]
    text.quiet(" · ".join(facts))
    if view.current().priced_as or view.current().tool_tokens:
        text.quiet("What the log lacks is as given on the Tune screen.")
    if session.notes:
        with st.expander(counted(len(session.notes), "note") + " from reading"):
            for note in session.notes[:50]:
                text.quiet(note)
