"""The user's choices, which persist across screens and in the URL."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import streamlit as st

from ctxreplay.privacy.detectors import contacts
from ctxreplay.privacy.typed import as_stored
from ctxreplay.store import Store


@dataclass(frozen=True)
class UrlState:
    """The query parameters of a screen's address."""

    session: str = ""
    turn: int = 0
    """0 for the last."""
    policy: str = ""
    """The name of the policy that is being simulated; empty for as-recorded."""
    budget: int = 0
    """0 for the policy's own, or half of the session's peak room."""
    edited: str = ""
    """The policy as JSON, if it was changed on screen."""
    block: str = ""
    part: str = ""
    rows: str = ""
    curve: str = ""
    ranked_by: str = ""
    plotted: str = ""
    fact: str = ""
    compared: str = ""
    other: str = ""
    """The session that this one is compared with."""
    other_turn: int = 0
    asking: str = ""
    """Which of Verify and Probe is open. Only a click pays for either."""
    # The rest is about the library, and outlasts a change of session.
    search: str = ""
    order: str = ""
    tag: str = ""
    model: str = ""
    file: str = ""
    since: str = ""
    until: str = ""
    scope: str = ""
    """Not empty if a policy's effect is shown for the filtered sessions."""
    split: str = ""
    """The tag by which the overview is split."""
    grouping: str = ""
    within: str = ""
    """The group of lapses whose conversations are listed."""
    target: str = ""
    """The product to tune; empty for the one that wrote the logs."""
    least: int = 0
    allow_loss: int = 0
    window: int = 0
    must_keep: str = ""
    priced_as: str = ""
    tool_tokens: int = 0
    monthly: int = 0
    tuned: str = ""
    """A digest of the search that was asked for, so that a link runs it again."""
    group: int = 0
    """Of unlike sessions. 0 for the first; one past the last for all together."""
    candidate: str = ""
    ask: str = ""
    """The model to ask; empty for the summariser."""


NOTHING = "-"
"""In a list that has a default, an empty choice."""
_NAMES = [field.name for field in fields(UrlState)]
_NUMBERS = [name for name in _NAMES if getattr(UrlState, name) == 0]
_FOR_ANY_SESSION = ("search", "must_keep")
"""These cannot be masked to suit one session, so personal values keep them out of the address."""


def current() -> UrlState:
    view: UrlState = st.session_state.get("view") or _from_url()
    return view


def update(**changes: Any) -> None:
    st.session_state["view"] = replace(current(), **changes)


def open_session(id: str, **changes: Any) -> None:
    """As recorded. Unsaved changes to a policy wait among the drafts."""
    kept = {name: getattr(current(), name) for name in _NAMES[_NAMES.index("search") :]}
    st.session_state["view"] = UrlState(session=id, **kept, **changes)


def show_whole_library() -> None:
    update(search="", tag="", model="", file="", since="", until="", within="")


def adopt_url() -> None:
    """Follows the browser's back and forward buttons. A page link carries no parameters."""
    if st.session_state.get("echo"):  # a widget began this run, perhaps from an address that lags
        return
    parameters = st.query_params.to_dict()
    if parameters and parameters != st.session_state.get("written_url"):
        st.session_state["view"] = _from_url()


def write_url() -> None:
    parameters = {name: str(value) for name, value in asdict(current()).items() if value}
    for name in parameters.keys() & _FOR_ANY_SESSION:
        if _is_personal(parameters[name]):
            del parameters[name]
    if parameters != st.query_params.to_dict():
        st.query_params.from_dict(parameters)
    st.session_state["written_url"] = parameters


def bound(key: str, value: object, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """Arguments that make a widget show `value` and report a change, and hold no state itself."""

    def report() -> None:
        st.session_state["reported"] = key, st.session_state[key]
        on_change(st.session_state[key])

    # Sent back, a widget's own value would undo the keys that were pressed since it reported.
    if st.session_state.get("echo") != (key, value):
        st.session_state[key] = value
    return {"key": key, "on_change": report}


def begin_run() -> None:
    """A widget's report holds for one run. In a later one, the widget may be drawn afresh."""
    st.session_state["echo"] = st.session_state.pop("reported", None)


def field(name: str, value: object = None) -> dict[str, Any]:
    """Binds a widget to one field of the view."""
    shown = getattr(current(), name) if value is None else value
    return bound(
        f"{name}_widget", shown, lambda new: update(**{name: new or getattr(UrlState, name)})
    )


def _is_personal(words: str) -> bool:
    known = st.session_state.setdefault("personal", {})
    if hash(words) not in known:
        known[hash(words)] = any(contacts(words)) or as_stored(Store(), words) != words
    return bool(known[hash(words)])


def _from_url() -> UrlState:
    given: dict[str, Any] = {name: text for name, text in st.query_params.items() if name in _NAMES}
    for name in given.keys() & _NUMBERS:
        given[name] = int(given[name]) if given[name].isdecimal() and len(given[name]) < 12 else 0
    return UrlState(**given)
