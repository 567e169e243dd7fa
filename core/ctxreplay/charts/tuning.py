"""Charts that compare policies."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, groupby
from typing import Any

import numpy as np

from ctxreplay.charts import style
from ctxreplay.charts.style import Figure, PlotlyTrace
from ctxreplay.engine.replay import Replay
from ctxreplay.text.phrases import percent
from ctxreplay.tuning.candidates import variation
from ctxreplay.tuning.outcome import Candidate
from ctxreplay.tuning.result import Tuning

FIGURES: dict[str, Callable[[Candidate], float]] = {
    "needs met": lambda one: one.worst_kind_met,
    "whole sources": lambda one: one.needs_verbatim,
    "user's words": lambda one: one.user_words_kept,
    "cost": lambda one: 1 - one.saving,
}
_PERCENT = {"tickformat": ".0%"}
_RING = {"color": style.ALERT, "symbol": "circle-open", "size": 20, "line": {"width": 2}}
_DASHES = ("solid", "dash", "dot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down")
"""Drawn hollow, so that designs with the same figures do not hide each other."""


def sizes_compared(replays: Mapping[str, Replay]) -> Figure:
    count, traces = max(len(replay.tokens) for replay in replays.values()), []
    for (name, replay), colour in zip(replays.items(), style.SERIES, strict=False):
        turns = style.thinned(np.arange(1, len(replay.tokens) + 1), replay.tokens)
        traces.append(style.line(style.literal(name), turns, replay.tokens[turns - 1], colour))
    return style.over_turns(traces, count, None, height=260)


def peaks(tokens: Sequence[int], budget: int) -> Figure:
    """Sessions from the largest down; very many are thinned evenly."""
    ranks = np.unique(np.linspace(0, len(tokens) - 1, 200).round().astype(int))
    sizes = np.sort(tokens)[::-1][ranks]
    colours = np.where(sizes > budget, style.SERIES[3], style.SERIES[4])
    bars = {"type": "bar", "x": ranks + 1, "y": sizes, "marker": {"color": colours}}
    return style.figure(
        [bars | {"hovertemplate": "%{y:,} tokens<extra></extra>"}],
        height=210,
        bargap=0.15,
        xaxis={"title": "sessions, the largest first", "showgrid": False, "tickformat": ",d"}
        | ({"dtick": 1} if len(tokens) < 12 else {}),
        yaxis={"title": "peak tokens", "tickformat": ",d"},
        shapes=[style.horizontal_line(budget)],
    )


def frontier(tuning: Tuning, chosen: Candidate) -> Figure:
    """A click reports a candidate's index."""

    def marks(name: str, held: Sequence[Candidate], **marker: Any) -> PlotlyTrace:
        x, y = [1 - one.saving for one in held], [one.worst_kind_met for one in held]
        return style.scatter(name, "markers", x, y, marker={"size": 9} | marker) | _clickable(held)

    controls = [one for one in tuning.candidates if one.policy.baseline]
    tried = [one for one in tuning.candidates if not one.policy.baseline]
    allowed = [one for one in tried if one.is_within_limits]
    barred = [one for one in tried if not one.is_within_limits]
    traces = [
        marks("frontier", tuning.frontier)
        | {"mode": "lines", "line": {"color": style.INK, "width": 1}},
        marks("outside the limits", barred, color=style.SERIES[1], symbol="circle-open", size=7),
        marks("within the limits", allowed, color=style.SERIES[4]),
        marks("controls", controls, color=style.INK, symbol="square", size=11),
        marks("chosen", [chosen], **_RING),
    ]
    return style.figure(
        traces,
        height=340,
        showlegend=True,
        xaxis=_PERCENT | {"title": "net cost, against as-recorded"},
        yaxis=_PERCENT | {"title": "needs met, of the worst kind"},
        shapes=[style.horizontal_line(tuning.min_needs_met)],
    )


def over_budget(tuning: Tuning, figure: str, chosen: Candidate) -> Figure:
    """One curve for each design at its usual settings, of one of `FIGURES`."""
    sized = [c for c in tuning.candidates if c.policy.budget.room and not variation(c.policy)]
    sized.sort(key=lambda one: (one.policy.name, one.policy.budget.room))
    looks = ((colour, dash) for dash in cycle(_DASHES) for colour in style.SERIES)
    traces: list[PlotlyTrace] = []
    for (name, group), (colour, dash), symbol in zip(
        groupby(sized, lambda c: c.policy.name), looks, cycle(_SYMBOLS), strict=False
    ):
        held = list(group)
        x, y = [one.policy.budget.room for one in held], list(map(FIGURES[figure], held))
        curve = style.scatter(style.literal(name), "lines+markers", x, y) | _clickable(held)
        curve["line"] = {"color": colour, "dash": dash, "width": 1.5}
        curve["marker"] = {"symbol": f"{symbol}-open", "size": 8, "line": {"width": 1.5}}
        traces.append(curve)
    if room := chosen.policy.budget.room:
        ring = style.points("chosen", [room], [FIGURES[figure](chosen)], _RING)
        traces.append(ring | {"hovertemplate": None, "hoverinfo": "skip"})
    counts = Counter(one.policy.budget.room or 0 for one in sized)
    rooms = sorted(room for room in counts if counts[room] == max(counts.values()))
    return style.figure(
        traces,
        height=340,
        showlegend=True,
        legend={"orientation": "v", "font": {"size": 11}},
        xaxis={"title": "room in tokens", "type": "log", "tickvals": rooms, "tickformat": ",d"},
        yaxis=_PERCENT | {"title": figure},
        shapes=[style.horizontal_line(tuning.min_needs_met)] if figure == "needs met" else [],
    )


def _clickable(held: Sequence[Candidate]) -> dict[str, Any]:
    hover = [
        f"{style.literal(one.name)}<br>cost {1 - one.saving:.0%}; keeps {one.needs_phrase} and "
        f"{percent(one.user_words_kept)} of the user's words<br>{one.breach}"
        for one in held
    ]
    return style.clickable([[one.index] for one in held], hover)
