"""Shared colours, axes and traces. The colours suit any colour vision, in light and dark."""

import html
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import plotly.graph_objects as go

from ctxreplay.model import Section

Figure: TypeAlias = go.Figure
PlotlyTrace = dict[str, Any]

COLOURS: dict[str, str] = {
    "unlogged": "#A3A9B1",
    Section.SYSTEM: "#7E6BC4",
    Section.TOOLS: "#CC79A7",
    Section.GOAL: "#D55E00",
    Section.HISTORY: "#2B83C6",
    Section.TOOL_RESULTS: "#E69F00",
    Section.DOCUMENTS: "#009E73",
    Section.MEMORY: "#7CCBF0",
}
SERIES = ("#44AA99", "#AA4499", "#999933", "#CC6677", "#6699CC", "#997700")
"""For things that are not sections: factors, blocks and policies."""
INK = "#7D8590"
ALERT = "#E5484D"
UNMET = {
    "symbol": "triangle-down",
    "size": 11,
    "color": ALERT,
    "line": {"color": "white", "width": 1},
}
LAPSE = {"symbol": "circle-open", "size": 19, "color": ALERT, "line": {"width": 2.5}}
SHADE = "rgba(125,133,144,0.14)"

MAX_BARS = 80
_MAX_POINTS = 300

_LEGEND = {"orientation": "h", "x": 0, "y": 1.0, "yanchor": "bottom", "traceorder": "normal"}
_AXIS = {
    "automargin": True,
    "zeroline": False,
    "fixedrange": True,
    "ticklabelstandoff": 5,
    "showspikes": False,
}


def literal(text: str) -> str:
    """Plotly reads tags in labels, and `%{...}` in hover text."""
    return html.escape(text, quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def figure(traces: Sequence[PlotlyTrace], height: int, **layout: Any) -> Figure:
    for name in {"xaxis", "yaxis"} | {key for key in layout if key[1:5] == "axis"}:
        axis = layout.get(name, {})
        title = {"text": axis.get("title"), "font": {"size": 12}, "standoff": 14}
        layout[name] = _AXIS | axis | {"title": title}
    top, bottom = (34, 54) if layout["xaxis"].get("visible", True) else (8, 8)
    defaults = {
        "height": height,
        # Plotly widens a margin that is too narrow, but draws the whole chart again to do so.
        "margin": {"l": _left_margin(layout["yaxis"]), "r": 16, "t": top, "b": bottom},
        "legend": _LEGEND,
        "hoverlabel": {"align": "left", "namelength": -1},
        "template": "none",
        "dragmode": False,
    }
    return go.Figure(list(traces), defaults | layout)


def _left_margin(axis: dict[str, Any]) -> int:
    if "ticktext" not in axis:
        return 78 if axis.get("visible", True) else 8
    return round(20 + 5.6 * max((len(html.unescape(n)) for n in axis["ticktext"]), default=0))


def row_bars(name: str, x: Any, colour: Any, **more: Any) -> PlotlyTrace:
    """Horizontal bars, by default one a row. `colour` may be one for each."""
    bars = {"type": "bar", "orientation": "h", "name": name, "marker": {"color": colour}}
    return bars | {"x": x, "y": list(range(len(x)))} | more


def scatter(name: str, mode: str, x: Any, y: Any, **more: Any) -> PlotlyTrace:
    return {"type": "scatter", "mode": mode, "name": name, "x": x, "y": y} | more


def clickable(data: Sequence[Any], hover: Sequence[str]) -> dict[str, Any]:
    """For each point of a trace, what a click on it reports and what hovering shows."""
    return {"customdata": data, "hovertext": hover, "hoverinfo": "text"}


def labels(texts: Sequence[str], x: Sequence[float]) -> PlotlyTrace:
    """Words beyond the end of each row's bar. Annotations would be many times slower."""
    look = {"mode": "text", "textposition": "middle right", "textfont": {"size": 11}}
    words = {"text": [f"\u2002{text}" for text in texts], "x": x, "y": list(range(len(texts)))}
    return {"type": "scatter", "showlegend": False, "hoverinfo": "skip"} | look | words


def captions(texts: Sequence[str], x: float, above: float) -> PlotlyTrace:
    """Words over each row's bar, which leaves the bars all the width."""
    y = [row - above for row in range(len(texts))]
    look = {"text": texts, "textposition": "top right", "textfont": {"size": 12}}
    return labels(texts, [x] * len(texts)) | look | {"y": y, "meta": "captions"}


def rows_axis(names: Sequence[str]) -> dict[str, Any]:
    """One row a name, from the top. Rows are numbered, as two may share a name."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [literal(name) for name in names],
        "range": [len(names) - 0.5, -0.5],
        "showgrid": False,
    }


def turns_axis(turns: int) -> dict[str, Any]:
    axis = {"title": "turn", "range": [0.5, turns + 0.5], "tickformat": ",d", "showgrid": False}
    return axis | {"dtick": 1} if turns < 12 else axis


def vertical_line(x: float, dash: str = "solid") -> dict[str, Any]:
    look = {"color": INK, "width": 1.5, "dash": dash}
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": look}


def note(text: str, **position: Any) -> dict[str, Any]:
    return {"text": text, "showarrow": False, "font": {"size": 11, "color": INK}} | position


def horizontal_line(y: float) -> dict[str, Any]:
    """A limit."""
    look = {"color": ALERT, "width": 1.5, "dash": "dash"}
    return {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y, "line": look}


def thinned(turns: Any, sizes: Any, most: int = _MAX_POINTS) -> Any:
    """Of each stretch of turns that is a few pixels wide, the one with the largest size."""
    turns = np.asarray(turns)
    stretch = (turns - 1) * most // max(most, len(sizes))
    order = np.lexsort((-np.asarray(sizes)[turns - 1], stretch))
    return turns[order[np.flatnonzero(np.diff(stretch[order], prepend=-1))]]


def band(name: str, turns: Any, tokens: Any, colour: str) -> PlotlyTrace:
    """One layer of a stack: bars while they can be told apart, and else an area."""
    trace = {"name": name, "x": turns, "y": tokens, "hovertemplate": "%{y:,}"}
    if len(turns) <= MAX_BARS:
        return trace | {"type": "bar", "marker": {"color": colour}}
    area = {"type": "scatter", "mode": "none", "stackgroup": "prompt", "fillcolor": colour}
    return trace | area | {"line": {"shape": "hvh"}}


def points(name: str, turns: Any, tokens: Any, marker: dict[str, Any]) -> PlotlyTrace:
    return scatter(name, "markers", turns, tokens, marker=marker, hovertemplate="%{y:,}")


def line(name: str, turns: Any, values: Any, colour: str) -> PlotlyTrace:
    """Markers only while they can be told apart: a browser is slow to draw them."""
    mode = "lines+markers" if len(turns) <= MAX_BARS else "lines"
    look = {"color": colour, "width": 2}
    return scatter(name, mode, turns, values, line=look, hovertemplate="%{y:,}")


def total(turns: Any, tokens: Any) -> PlotlyTrace:
    """A stack's sum, which shows only on hovering."""
    return line("total", turns, tokens, "rgba(0,0,0,0)") | {"mode": "lines", "showlegend": False}


def over_turns(
    traces: Sequence[PlotlyTrace], turns: int, chosen: int | None, height: int
) -> Figure:
    return figure(
        traces,
        height,
        barmode="stack",
        bargap=0.12 if turns > 4 else 0.5,
        hovermode="x unified",
        showlegend=True,
        xaxis=turns_axis(turns) | {"unifiedhovertitle": {"text": "turn %{x}"}},
        yaxis={"title": "tokens", "rangemode": "tozero", "tickformat": ",d"},
        shapes=[vertical_line(chosen)] if chosen else [],
    )
