"""Choosing a set of stored sessions."""

from datetime import date
from functools import partial

import streamlit as st

from ctxreplay.model.session import shared_tags
from ctxreplay.store import Listing
from ctxreplay.store.listing import SessionFilter
from pages.state import cache, url_state
from pages.widgets import text


def are_set() -> bool:
    shown = url_state.current()
    return any((shown.tag, shown.model, shown.file, shown.since, shown.until))


def chosen() -> list[Listing]:
    """Draws the filters that the library gives something to choose in."""
    stored, shown = cache.stored(), url_state.current()
    values = {
        "tag": {tag for one in stored for tag in shared_tags(one.tags)},
        "model": {one.model for one in stored if one.model},
        "file": {one.source for one in stored},
    }
    picked = {}
    for name, options in values.items():
        picked[name] = getattr(shown, name) if getattr(shown, name) in options else None
        if len(options) > (name != "tag"):
            bound = url_state.bound(f"by_{name}", picked[name], partial(_set, name))
            st.selectbox(name.capitalize(), sorted(options), index=None, placeholder="Any", **bound)
    days = {"since": _day(shown.since), "until": _day(shown.until)}
    for name, day in days.items() if any(one.started for one in stored) else ():
        bound = url_state.bound(name, day, partial(_set, name))
        st.date_input(name.capitalize(), None, date(2000, 1, 1), **bound)
    ids = cache.matching(SessionFilter(picked["tag"], picked["model"], picked["file"], **days))
    return [one for one in stored if one.id in ids]


def supplied_note() -> None:
    if url_state.current().priced_as or url_state.current().tool_tokens:
        text.quiet("What a log lacks is as given on the Tune screen.")


def _set(name: str, value: object) -> None:
    url_state.update(**{name: str(value or "")})


def _day(typed: str) -> date | None:
    try:
        return max(date.fromisoformat(typed), date(2000, 1, 1))
    except ValueError:
        return None
