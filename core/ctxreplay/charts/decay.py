"""Charts of scores, survival and lapses against age."""

from collections.abc import Mapping, Sequence, Sized
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from ctxreplay.analysis.lapses.curve import ForgettingCurve
from ctxreplay.charts import style
from ctxreplay.charts.style import Figure, PlotlyTrace
from ctxreplay.engine.scoring import Decay
from ctxreplay.views.decay import AgeUnit, ScoreLine, half_life

_TIME_UNITS = (("days", 86_400), ("hours", 3_600), ("minutes", 60))


def score_curves(lines: Sequence[ScoreLine], unit: AgeUnit, decay: Decay | None) -> Figure:
    shape = "hv" if decay and decay.steps else "linear"
    name, size = _scale(unit, max(max(line.ages) for line in lines))
    traces: list[PlotlyTrace] = []
    for line, colour in zip(lines, cycle(style.SERIES), strict=False):
        x, held = np.divide(line.ages, size), np.array(line.is_held)
        turns = {"customdata": [[turn] for turn in line.turns], "legendgroup": colour}
        turns |= {"hovertemplate": "turn %{customdata[0]:,}: %{y:.3~g}"}
        # The solid line covers the dotted one, up to each point that lacks the block.
        solid = np.where(held | np.r_[False, held[:-1]], line.scores, np.nan)
        for y, dash, width in ((line.scores, "dot", 1.5), (solid, "solid", 2.5)):
            look = {"color": colour, "dash": dash, "shape": shape, "width": width}
            trace = style.scatter(style.literal(line.name), _mode(line.turns), x, y, line=look)
            traces.append(trace | turns | {"showlegend": dash == "solid"})
        leaves = np.flatnonzero(~held & np.r_[True, held[:-1]])
        cross = {"symbol": "x", "size": 11, "color": colour}
        traces.append(
            style.scatter("", "markers", x[leaves], np.take(line.scores, leaves), marker=cross)
            | {"showlegend": False, "legendgroup": colour, "hoverinfo": "skip", "cliponaxis": False}
        )
    if not all(all(line.is_held) for line in lines):
        key = {"line": {"color": style.INK, "dash": "dot"}, "marker": {"symbol": "x", "size": 9}}
        traces.append(style.scatter("out of the prompt", "lines+markers", [None], [None], **key))
    return style.figure(
        traces,
        height=340,
        showlegend=True,
        xaxis={"title": f"age in {name}", "rangemode": "tozero", "showgrid": False},
        yaxis={"title": "score", "rangemode": "tozero"},
    )


def decay_functions(decays: Mapping[str, Decay]) -> Figure:
    """The first is the policy's own; any others are there to compare it with."""
    own = next(iter(decays.values()))
    reach = max(4 * own.half_life, 1.1 * own.steps[-1][0] if own.steps else 0)
    name, size = _scale(own.unit, reach)
    ages = np.linspace(0, reach, 400)
    traces = [
        style.scatter(label, "lines", ages / size, decay.weights(ages), hovertemplate="%{y:.0%}")
        | {"line": {"color": colour, "width": 2.5 if decay is own else 1.5}}
        for (label, decay), colour in zip(decays.items(), cycle(style.SERIES), strict=False)
    ]
    half = own.half_life / size
    return style.figure(
        traces,
        height=260,
        hovermode="x unified",
        xaxis={"title": f"age in {name}", "showgrid": False, "hoverformat": ".3~g"},
        yaxis={"title": "weight of recency", "tickformat": ".0%", "range": [-0.03, 1.05]},
        shapes=[style.vertical_line(half, dash="dot")],
        annotations=[
            style.note(f"half-life: {half_life(own)}", x=half, y=0.95, xanchor="left", xshift=4)
        ],
    )


def survival_curves(shares: Mapping[str, NDArray[np.float64]]) -> Figure:
    colour = style.COLOURS.get
    traces = [
        style.scatter(name.replace("_", " "), _mode(share), None, share, hovertemplate="%{y:.0%}")
        | {"line": {"color": colour(name, style.INK), "width": 3 if name == "all" else 1.5}}
        for name, share in shares.items()
    ]
    return style.figure(
        traces,
        height=260,
        hovermode="x unified",
        xaxis={"title": "age in turns", "showgrid": False, "tickformat": ",d"},
        yaxis={"title": "tokens in the prompt, whole", "tickformat": ".0%", "range": [-0.03, 1.05]},
    )


def forgetting_curve(curve: ForgettingCurve) -> Figure:
    """The lapse rate above, and below it the checks that each rate rests on."""
    bands = curve.bands
    names = [f"{band.nearest:,}–{band.furthest:,}" for band in bands]
    is_even = len({band.furthest - band.nearest for band in bands}) == 1
    x = (
        [(band.nearest + band.furthest) / 2 for band in bands]
        if is_even
        else list(range(len(bands)))
    )
    rates = np.array([band.rate for band in bands])
    low, high = np.array([band.interval for band in bands]).T
    whiskers = {"array": high - rates, "arrayminus": rates - low, "thickness": 1, "width": 3}
    traces = [
        style.scatter("lapse rate", "lines+markers", x, rates, error_y=whiskers)
        | {"line": {"color": style.ALERT}, "hovertemplate": "%{y:.0%}"},
        *(
            {"type": "bar", "name": name, "x": x, "y": counts, "yaxis": "y2"}
            | {"marker": {"color": colour}, "hovertemplate": "%{y:,}"}
            for name, counts, colour in (
                ("remembered", [band.remembered for band in bands], style.SERIES[0]),
                ("forgot", [band.forgotten for band in bands], style.SERIES[3]),
            )
        ),
    ]
    limit = curve.memory + 0.5 if curve.memory and is_even else None
    return style.figure(
        traces,
        height=380,
        hovermode="x unified",
        hoversubplots="axis",
        xaxis={"title": "messages back to the source", "showgrid": False, "anchor": "y2"}
        | {"tickvals": x, "ticktext": names},
        yaxis={
            "title": "lapse rate",
            "tickformat": ".0%",
            "range": [-0.04, 1.06],
            "domain": [0.42, 1],
        },
        yaxis2={"title": "replies", "domain": [0, 0.32], "tickformat": ",d", "nticks": 3},
        shapes=[style.vertical_line(limit, dash="dot")] if limit else [],
    )


def _mode(points: Sized) -> str:
    return "lines" if len(points) > 1 else "markers"


def _scale(unit: AgeUnit, oldest: float) -> tuple[str, int]:
    fitting = (one for one in _TIME_UNITS if unit == "seconds" and oldest >= 3 * one[1])
    return next(fitting, (unit, 1))
