"""The library at a glance."""

from collections.abc import Sequence
from typing import Any

from ctxreplay.charts import style
from ctxreplay.charts.style import Figure

_PERCENTILES = (("99th percentile", 2, 0.25), ("90th percentile", 1, 0.55), ("median", 0, 1))


def section_percentiles(sections: Sequence[tuple[Any, ...]]) -> Figure:
    """From each section's name and its three percentiles."""
    colours = [style.COLOURS.get(name, style.INK) for name, _ in sections]
    traces = [
        style.row_bars(name, [sizes[column] for _, sizes in sections], colours)
        | {"opacity": opacity, "hovertemplate": "%{x:,}"}
        for name, column, opacity in _PERCENTILES
    ]
    figures = [" · ".join(f"{size:,}" for size in sizes) for _, sizes in sections]
    traces.append(style.labels(figures, [sizes[-1] for _, sizes in sections]))
    widest = max(sizes[-1] for _, sizes in sections)
    return style.figure(
        traces,
        height=80 + 30 * len(sections),
        barmode="overlay",
        bargap=0.3,
        showlegend=False,
        xaxis={"title": "tokens in a prompt", "tickformat": ",d", "range": [0, 1.3 * widest]}
        | {"showgrid": False},
        yaxis=style.rows_axis([name.replace("_", " ") for name, _ in sections]),
    )
