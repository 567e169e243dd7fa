"""Running a screen without a browser."""

import html
import re
from unittest.mock import patch

from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from pages.shell.frame import SCREENS
from tests.support.shared import ROOT

_ABOUT_THE_LIBRARY = ("Sessions", "Upload", "Data", "Tune", "Overview", "Lapses")
SESSION_SCREENS = [
    s.file for held in SCREENS.values() for s in held if s.title not in _ABOUT_THE_LIBRARY
]


def screen(file, **parameters):
    app = AppTest.from_file(str(ROOT / file), default_timeout=120)
    app.query_params.update({name: str(value) for name, value in parameters.items()})
    return rerun(app)


def rerun(app_or_widget):
    # Looking through every installed package for components takes longer than most screens do.
    with patch.object(BidiComponentManager, "discover_and_register_components"):
        app = app_or_widget.run()
    assert not app.exception, [*app.exception[0].stack_trace, app.exception[0].value]
    return app


def labelled(widgets, label):
    (found,) = (widget for widget in widgets if widget.label == label)
    return found


def table_rows(app):
    """The first table's cells, by the name of their row."""
    body = next(item.proto.body for item in app.get("html") if "<table" in item.proto.body)
    rows = (re.findall(r">([^<>]*)</t[hd]>", row) for row in body.split("<tr>")[1:])
    return {html.unescape(name): cells for name, *cells in rows}


def headline(app):
    found = (re.search('class="headline">(.*)</p>', item.proto.body) for item in app.get("html"))
    return html.unescape(next(match[1] for match in found if match))
