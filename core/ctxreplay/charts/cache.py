"""What each turn reads from the cache, and what it pays for in full."""

import numpy as np

from ctxreplay.analysis.cost import Cost
from ctxreplay.charts import style
from ctxreplay.charts.style import Figure


def cache_use(cost: Cost, turn: int | None = None) -> Figure:
    figures = np.array([(one.tokens, one.cached, one.missed) for one in cost.turns])
    turns = style.thinned(np.arange(1, len(figures) + 1), figures[:, 2])
    tokens, cached, missed = figures[turns - 1].T
    parts = (
        ("read from the cache", cached, style.SERIES[0]),
        ("sent again after a break", missed, style.SERIES[3]),
        ("new, or too short to cache", tokens - cached - missed, style.COLOURS["unlogged"]),
    )
    traces = [style.band(name, turns, part, colour) for name, part, colour in parts if part.any()]
    causes = {one.turn: one.cause for one in cost.breaks}
    texts = [style.literal(causes.get(number, "")) for number in turns.tolist()]
    traces.append(
        style.total(turns, tokens) | {"text": texts, "hovertemplate": "%{y:,}<br>%{text}"}
    )
    return style.over_turns(traces, len(figures), turn, height=260)
