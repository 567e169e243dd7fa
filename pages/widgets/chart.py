"""Drawing a figure, and hearing its clicks.

`st.plotly_chart` builds a chart anew, and lays it out twice, whenever its figure changes. This
component updates the chart in place, and moves the line at the chosen turn without drawing at all.
"""

from collections.abc import Callable

import streamlit as st

from ctxreplay.charts.style import Figure
from ctxreplay.server.routes import SCRIPT_PATH
from pages.widgets.component import Component

_CHART = Component("chart", is_isolated=False)  # Plotly puts its styles in the page's head


def show(
    figure: Figure,
    key: str,
    on_x: Callable[[float], object] | None = None,
    on_data: Callable[..., object] | None = None,
    turn: int | None = None,
) -> None:
    """A click calls `on_x` with the point's x, or `on_data` with its `customdata`."""

    def clicked() -> None:
        if (point := st.session_state[key].get("clicked")) and on_x:
            on_x(point["x"])
        elif point and on_data and point["customdata"]:
            on_data(*point["customdata"])

    cursor = None
    if turn:
        start, stop = figure.layout.xaxis.range
        cursor = (turn - start) / (stop - start)
    shown = {"figure": figure.to_json(), "height": figure.layout.height, "cursor": cursor}
    shown |= {"library": SCRIPT_PATH, "is_clickable": bool(on_x or on_data)}
    _CHART.show(key, shown, on_clicked_change=clicked)
