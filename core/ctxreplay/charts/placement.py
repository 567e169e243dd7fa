"""Lost-in-the-middle charts: a prompt under a curve, a block's drift, and accuracy by length."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctxreplay.analysis.depth_curves import DepthCurve
from ctxreplay.analysis.labels import block_name
from ctxreplay.analysis.needs.need import Need
from ctxreplay.charts import style
from ctxreplay.charts.style import Figure, PlotlyTrace
from ctxreplay.model import FIXED_KINDS, Block, Section
from ctxreplay.views.lengths import BOUNDS, LENGTH_CURVES, MIDPOINTS
from ctxreplay.views.placement import DEPTHS, Curve, PlacedBlock, Placement

_THINNEST = 0.004
"""Neighbours of one section are drawn as one until they are this wide."""


def strip(placement: Placement, blocks: Sequence[Block], unmet: Sequence[Need] = ()) -> Figure:
    traces = [_curve(placement), _important(placement, blocks)]
    if any(placed.copy_depth is not None for placed in placement.important):
        traces += _copies(placement, blocks)
    if missed := [need for need in unmet if need.turn == placement.turn]:
        traces.append(_unmet(placement, blocks, missed))
    if placement.unlogged_end:
        traces.append(_bars("unlogged", [(0, placement.unlogged_end, "", "not in the log")]))
    stretches: dict[str, list[tuple[float, float, str, str]]] = {}
    for run in _runs(placement.blocks):
        block = max(run, key=lambda placed: placed.piece.tokens).piece.block
        text = f"{block_name(block, blocks)} · {sum(p.piece.tokens for p in run):,} tokens"
        stretch = (run[0].start, run[-1].end, block.id, style.literal(text))
        stretches.setdefault(run[0].piece.section, []).append(stretch)
    traces += (_bars(band, held) for band, held in stretches.items())
    troughs = list(filter(None, [placement.curve.trough]))
    scale = {"range": [-4, 106]} if isinstance(placement.curve, DepthCurve) else {}
    return style.figure(
        traces,
        height=340,
        barmode="overlay",
        bargap=0,
        showlegend=True,
        xaxis={
            "title": "from the start of the prompt to its end",
            "tickformat": ".0%",
            "range": [-0.01, 1.01],
        }
        | {"anchor": "y2", "showgrid": False},
        yaxis={"title": "answered rightly", "ticksuffix": "%", "domain": [0.3, 1]} | scale,
        yaxis2={"domain": [0, 0.2], "visible": False},
        shapes=[_shade(x0=low, x1=high, yref="paper", y0=0.22, y1=1) for low, high in troughs],
        annotations=[
            style.note("missed most often", x=sum(trough) / 2, yref="paper", y=1, yanchor="top")
            for trough in troughs
        ],
    )


def drift_line(depths: NDArray[np.float64], curve: Curve | DepthCurve) -> Figure:
    turns = style.thinned(np.arange(1, len(depths) + 1), np.nan_to_num(depths))
    line = style.line("depth", turns, depths[turns - 1], style.SERIES[0])
    line["hovertemplate"] = "turn %{x}: %{y:.0%}<extra></extra>"
    if np.isfinite(line["y"]).sum() <= style.MAX_BARS:  # one turn alone would draw no line
        line |= {"mode": "lines+markers", "marker": {"size": 5}}
    return style.figure(
        [line],
        height=220,
        hovermode="x",
        xaxis=style.turns_axis(len(depths)),
        yaxis={"title": "depth", "tickformat": ".0%", "range": [-0.03, 1.03]},
        shapes=[
            _shade(xref="paper", x0=0, x1=1, y0=low, y1=high)
            for low, high in filter(None, [curve.trough])
        ],
    )


def by_length(tokens: int) -> Figure:
    lines = [
        style.line(curve.model, MIDPOINTS, curve.accuracy, colour) | {"hovertemplate": "%{y}%"}
        for curve, colour in zip(LENGTH_CURVES, style.SERIES, strict=False)
    ]
    ends = np.log10([min(tokens, BOUNDS[0]) / 1.3, max(tokens, BOUNDS[-1]) * 1.3])
    ticks = {"tickvals": [10**power for power in range(1, 7)], "tickformat": ",d"}
    here = {"x": math.log10(tokens), "yref": "paper", "y": 0.05, "xanchor": "left", "xshift": 4}
    return style.figure(
        lines,
        height=240,
        showlegend=True,
        xaxis={"title": "tokens in the prompt", "type": "log", "range": ends} | ticks,
        yaxis={"title": "accuracy", "ticksuffix": "%", "range": [0, 105]},
        shapes=[style.vertical_line(tokens, "dot")],
        annotations=[style.note("this prompt", **here)],
    )


def _curve(placement: Placement) -> PlotlyTrace:
    look = {"color": style.SERIES[1], "width": 2}
    if isinstance(curve := placement.curve, Curve):
        is_muted = not placement.is_measured_size
        look |= {"color": style.INK, "dash": "dot"} if is_muted else {}
        name = f"{curve.model} in 2023" + ", on other prompt sizes" * is_muted
        line = style.scatter(name, "lines+markers", DEPTHS, curve.accuracy, line=look)
        hover = {"hovertemplate": "measured: %{y}%<extra></extra>"}
        return line | hover | {"opacity": 0.6 if is_muted else 1}
    accuracy = np.array([100 * point.accuracy for point in curve.points])
    low, high = 100 * np.array([point.interval for point in curve.points]).T
    return style.scatter(
        style.literal(curve.model),
        "lines+markers",
        [point.depth for point in curve.points],
        accuracy,
        line=look,
        error_y={"array": high - accuracy, "arrayminus": accuracy - low, "thickness": 1},
        hovertext=[f"{point.right} of {point.asked} right" for point in curve.points],
        hoverinfo="text",
    )


def _runs(blocks: Sequence[PlacedBlock]) -> list[list[PlacedBlock]]:
    runs: list[list[PlacedBlock]] = []
    for placed in blocks:
        is_alike = runs and runs[-1][0].piece.section is placed.piece.section
        if is_alike and placed.end - runs[-1][0].start < _THINNEST:
            runs[-1].append(placed)
        else:
            runs.append([placed])
    return runs


def _bars(band: str, stretches: list[tuple[float, float, str, str]]) -> PlotlyTrace:
    starts, ends, ids, texts = zip(*stretches, strict=True)
    widths = np.subtract(ends, starts)
    edge = {"color": "rgba(255,255,255,0.6)", "width": np.where(widths > 0.004, 0.7, 0)}
    bars = style.row_bars(band.replace("_", " "), widths, style.COLOURS[band], base=starts)
    bars["marker"]["line"] = edge
    return bars | {"yaxis": "y2", "y": [0] * len(ids)} | style.clickable([[i] for i in ids], texts)


def _important(placement: Placement, blocks: Sequence[Block]) -> PlotlyTrace:
    shown, depths = placement.important, [placed.depth for placed in placement.important]
    marker = {"symbol": "diamond", "size": 12, "line": {"color": "white", "width": 1}}
    marker["color"] = [style.COLOURS[placed.piece.section] for placed in shown]
    hover = [style.literal(block_name(p.piece.block, blocks)) + f"<br>{p.remark}" for p in shown]
    marks = style.scatter("important block", "markers", depths, [*map(placement.curve.at, depths)])
    return marks | {"marker": marker} | style.clickable([[p.piece.block.id] for p in shown], hover)


def _copies(placement: Placement, blocks: Sequence[Block]) -> list[PlotlyTrace]:
    """A star for each, joined to its original."""
    shown, colour = [p for p in placement.important if p.depths[1:]], style.COLOURS[Section.MEMORY]
    x = [depth for placed in shown for depth in (*placed.depths, None)]
    y = [None if depth is None else placement.curve.at(depth) for depth in x]
    joins = style.scatter("", "lines", x, y, line={"color": colour, "dash": "dash", "width": 1.5})
    star = {"symbol": "star", "size": 15, "color": colour, "line": {"color": style.INK, "width": 1}}
    hover = [style.literal(f"A copy of {block_name(p.piece.block, blocks)}") for p in shown]
    return [
        joins | {"showlegend": False, "hoverinfo": "skip"},
        style.scatter("its restated copy", "markers", x[1::3], y[1::3], marker=star)
        | style.clickable([[placed.piece.block.id] for placed in shown], hover),
    ]


def _unmet(placement: Placement, blocks: Sequence[Block], needs: Sequence[Need]) -> PlotlyTrace:
    """On the strip, where each one's source would have stood."""
    said = [one for one in placement.blocks if one.piece.block.kind not in FIXED_KINDS]
    x = [next((p.start for p in said if p.piece.at >= need.source), 1) for need in needs]
    marks = style.scatter("unmet need", "markers", x, [0.5] * len(x), marker=style.UNMET)
    marks |= {"yaxis": "y2", "cliponaxis": False}
    hover = [style.literal(f"Lacking: {need.description}") for need in needs]
    return marks | style.clickable([[blocks[need.source].id] for need in needs], hover)


def _shade(**bounds: Any) -> dict[str, Any]:
    look = {"type": "rect", "fillcolor": style.SHADE, "line": {"width": 0}, "layer": "below"}
    return look | bounds
