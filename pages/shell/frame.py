"""The list of screens, and the navigation and styles around each."""

from contextlib import suppress
from html import escape
from pathlib import Path
from typing import NamedTuple

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from ctxreplay.model import InputError
from ctxreplay.server.identity import AT_THE_MACHINE
from ctxreplay.server.tokens import HOLDER
from pages.state import audit, cache, url_state
from pages.widgets import text


class Screen(NamedTuple):
    """A screen's script, title and icon."""

    file: str
    title: str
    icon: str


HOME = Screen("pages/prompt.py", "Prompt", ":material/stacked_bar_chart:")
SESSIONS = Screen("pages/sessions.py", "Sessions", ":material/list:")
UPLOAD = Screen("pages/upload.py", "Upload", ":material/upload:")
FORGET = Screen("pages/forget.py", "Why did it forget?", ":material/help:")
FINDINGS = Screen("pages/findings.py", "Findings", ":material/flag:")
LAPSES = Screen("pages/lapses.py", "Lapses", ":material/manage_search:")
POLICY = Screen("pages/policy.py", "Policy", ":material/edit:")
COMPARE = Screen("pages/compare.py", "Compare", ":material/compare_arrows:")
TUNE = Screen("pages/tune.py", "Tune", ":material/tune:")
SCREENS = {
    "Library": [
        SESSIONS,
        UPLOAD,
        Screen("pages/data.py", "Data", ":material/database:"),
    ],
    "Inspect": [
        HOME,
        Screen("pages/budget.py", "Budget", ":material/pie_chart:"),
        Screen("pages/priorities.py", "Priorities", ":material/sort:"),
        Screen("pages/evictions.py", "Evictions", ":material/logout:"),
        Screen("pages/placement.py", "Placement", ":material/align_horizontal_center:"),
        Screen("pages/decay.py", "Decay", ":material/trending_down:"),
    ],
    "Explain": [FORGET, FINDINGS, LAPSES],
    "Tune": [
        POLICY,
        COMPARE,
        TUNE,
        Screen("pages/overview.py", "Overview", ":material/analytics:"),
    ],
}
ICON = str(Path(__file__).with_name("icon.svg"))
"""A file of our own: Streamlit would fetch a named icon from Google."""
_LOGO = str(Path(__file__).with_name("logo.svg"))
_CSS = """<style>
[data-testid="stMainBlockContainer"] { padding: 4.2rem 2.5rem 4rem; max-width: 1500px; }
/* Folded away, it would still take the keyboard through all its controls. */
[data-testid="stSidebar"][data-collapsed="true"] * { visibility: hidden !important; }
[data-testid="stSidebarHeader"] { margin-bottom: 0.5rem; }
.st-key-screens { border-bottom: 1px solid rgba(125, 133, 144, 0.3); padding-bottom: 0.3rem; }
/* Fading while a replay runs would flicker at each move of a slider, and take a core from it. */
[data-stale="true"] { transition: opacity 0s 1.5s !important; }
@media (max-width: 640px) { [data-testid="stMainBlockContainer"] { padding-inline: 1rem; } }
.st-key-beside_heading { padding-top: 0.75rem; }
.st-key-beside_heading button { min-height: 0; }
.headline { font-size: 1.3rem; font-weight: 600; line-height: 1.35; margin: 0; }
.quiet { font-size: 0.875rem; opacity: 0.7; margin: 0; }
.account { text-align: right; padding-top: 0.3rem; }
.headline, .quiet { overflow-wrap: anywhere; }
</style>"""


def go(screen: Screen) -> None:
    """For callbacks, which cannot change the page themselves."""
    st.session_state["going"] = screen


def show(page: StreamlitPage) -> None:
    """Runs a screen under links to the others of its group."""
    url_state.begin_run()
    if (going := st.session_state.pop("going", None)) and going.title != page.title:
        st.switch_page(going.file)
    st.html(_CSS)
    st.logo(_LOGO, size="large")
    url_state.adopt_url()
    group = next(g for g in SCREENS.values() if any(s.title == page.title for s in g))
    with st.container(horizontal=True, key="screens", gap="xsmall"):
        for screen in group:
            st.page_link(screen.file, label=screen.title, icon=screen.icon)
        _account()
    try:
        url_state.write_url()
        _forget_erased()
        page.run()
    except InputError as error:
        text.error(error)
    with suppress(InputError):  # it has just been shown
        url_state.write_url()


def _forget_erased() -> None:
    latest = cache.forget_erased()
    if st.session_state.setdefault("erasure", latest) != latest:
        st.session_state["erasure"] = latest
        for key in ("in_use", "tuning", "searched", "fixes_for"):  # they quote sessions
            st.session_state.pop(key, None)


def _account() -> None:
    actor = audit.store().actor
    if actor not in (AT_THE_MACHINE, HOLDER):
        who = escape(f"{actor.name} ({'administrator' if actor.is_admin else 'viewer'})")
        st.html(f'<p class="quiet account">{who} · <a href="/sign-out">Sign out</a></p>')
