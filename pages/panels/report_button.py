"""The button that downloads a report."""

import streamlit as st

from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.privacy import Masker
from ctxreplay.samples import samples
from pages.shell import what_if
from pages.shell.selection import Selection
from pages.state import audit
from pages.widgets import download


def button(selection: Selection, fact: Fact | None = None) -> None:
    place, store = st.container(width="content"), audit.store()
    is_masked = st.checkbox(
        "Masked", help="Hides keys, e-mail addresses, and phone, card and bank numbers."
    )

    is_example = what_if.has_example_budget(selection.run)

    def written() -> str:
        from ctxreplay.report import report_on  # its templates are seldom needed

        if selection.session.id not in samples():
            store.audit.record("export", [selection.session.id])
        masker = Masker(store) if is_masked else None
        return report_on(selection.run, selection.turn, fact, masker, is_example)

    name = "report.html" if is_masked else f"report-{selection.session.id}.html"
    with place:
        download.export("Download the report", written, name, "text/html")
