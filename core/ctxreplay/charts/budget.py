"""Bar charts of tokens: by part of a prompt or a bill, against allocations, over the library."""

from collections.abc import Sequence
from typing import Any

from ctxreplay.analysis.billing.parts import FIXED, MISSES, BillPart
from ctxreplay.charts import style
from ctxreplay.charts.style import Figure
from ctxreplay.model import Section
from ctxreplay.views.budget import Allowance, BreakdownNode
from ctxreplay.views.sentences import part_figures


def ranked_bars(parts: Sequence[BreakdownNode], prompt_tokens: int) -> Figure:
    labels = [
        f"{part.tokens:,} · {part.tokens / prompt_tokens:.0%}"
        + (f" · ×{len(part.pieces):,}" if len(part.pieces) > 1 else "")
        for part in parts
    ]
    colours = [style.COLOURS[part.band] for part in parts]
    return _labelled_bars([p.name for p in parts], [p.tokens for p in parts], colours, labels)


def bill_bars(parts: Sequence[BillPart]) -> Figure:
    known = style.COLOURS | {FIXED: style.COLOURS[Section.SYSTEM], MISSES: style.ALERT}
    names, labels = [part.name for part in parts], list(map(part_figures, parts))
    colours = [
        known.get(name.replace(" ", "_"), known.get(name, known["unlogged"])) for name in names
    ]
    return _labelled_bars(names, [100 * part.share for part in parts], colours, labels, reach=1.6)


def _labelled_bars(
    names: list[str], sizes: list[Any], colours: list[str], labels: list[str], reach: float = 1.3
) -> Figure:
    bars = style.row_bars("", sizes, colours)
    bars |= {"text": labels, "textposition": "outside", "cliponaxis": False, "hoverinfo": "none"}
    bars["customdata"] = [[i] for i in range(len(names))]
    return style.figure(
        [bars],
        height=20 + 32 * len(names),
        hovermode="y",
        bargap=0.3,
        xaxis={"visible": False, "range": [0, reach * max(1, *sizes)]},
        yaxis=style.rows_axis(names),
    )


def allocation_bars(allowances: Sequence[Allowance]) -> Figure:
    allocated = style.row_bars("allocated", [one.allocated for one in allowances], style.SHADE)
    allocated["marker"]["line"] = {"color": style.INK, "width": 1}
    colours = [style.COLOURS[one.band] for one in allowances]
    used = style.row_bars("used", [one.used for one in allowances], colours, width=0.28)
    notes = [
        style.note(
            f"<b>{one.name}</b>: {one.used:,} of {one.allocated:,}"
            + ("" if one.binds else " · never binds"),
            x=0,
            y=row - 0.25,
            xanchor="left",
            yanchor="bottom",
            font={"size": 12},
        )
        for row, one in enumerate(allowances)
    ]
    widest = max(1, *(max(one.used, one.allocated) for one in allowances))
    return style.figure(
        [bars | {"hovertemplate": "%{x:,}"} for bars in (allocated | {"width": 0.46}, used)],
        height=60 + 62 * len(allowances),
        margin={"l": 8, "r": 16, "t": 4, "b": 54},
        barmode="overlay",
        showlegend=False,
        xaxis={"title": "tokens used (solid) and allocated (outline)", "showgrid": False}
        | {"range": [0, 1.02 * widest], "tickformat": ",d"},
        yaxis={"visible": False, "range": [len(allowances) - 0.7, -0.7]},
        annotations=notes,
    )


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
