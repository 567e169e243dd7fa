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
        f"{part.tokens:,} tokens · {part.tokens / prompt_tokens:.0%}"
        + (f" · {len(part.pieces):,} blocks" if len(part.pieces) > 1 else "")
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
    return _labelled_bars(names, [100 * part.share for part in parts], colours, labels)


def _labelled_bars(
    names: list[str], sizes: list[Any], colours: list[str], labels: list[str]
) -> Figure:
    bars = style.row_bars("", sizes, colours)
    bars |= {"text": labels, "textposition": "outside", "cliponaxis": False, "hoverinfo": "none"}
    bars["customdata"] = [[i] for i in range(len(names))]
    return style.figure(
        [bars],
        height=20 + 32 * len(names),
        hovermode="y",
        bargap=0.3,
        xaxis={"visible": False, "range": [0, 1.6 * max(1, *sizes)]},
        yaxis=style.rows_axis(names),
    )


def allocation_bars(allowances: Sequence[Allowance]) -> Figure:
    """Each share as an outline, with what its sections hold inside. The remainder is last."""
    allocated = style.row_bars("allocated", [one.allocated for one in allowances], style.SHADE)
    allocated["marker"]["line"] = {"color": style.INK, "width": 1}
    colours = [style.COLOURS.get(one.band or "", style.INK) for one in allowances]
    used = style.row_bars("used", [one.used for one in allowances], colours, width=0.2)
    room = sum(one.allocated for one in allowances)
    return style.figure(
        [
            *(bars | {"hovertemplate": "%{x:,}"} for bars in (allocated | {"width": 0.36}, used)),
            style.captions(list(map(_allowance_caption, allowances)), x=0, above=0.2),
        ],
        height=16 + 48 * len(allowances),
        barmode="overlay",
        showlegend=False,
        xaxis={"visible": False, "range": [0, 1.01 * max(1, room, *(a.used for a in allowances))]},
        yaxis={"visible": False, "range": [len(allowances) - 0.7, -0.7]},
    )


def _allowance_caption(one: Allowance) -> str:
    lead = f"<b>{'unallocated' if one.is_remainder else one.name} {one.percent}</b>"
    if not one.name:
        return f"{lead} · {one.allocated:,} tokens"
    holders = f" by {one.name}" if one.is_remainder else ""
    spare = " · never full" if not one.binds else " · over its share" * (one.used > one.allocated)
    return f"{lead} · {one.used:,} of {one.allocated:,} tokens used{holders}{spare}"


_PERCENTILES = (("99th percentile", 2, 0.25), ("90th percentile", 1, 0.55), ("median", 0, 1))


def section_percentiles(sections: Sequence[tuple[Any, ...]]) -> Figure:
    """From each section's name and its three percentiles."""
    colours = [style.COLOURS.get(name, style.INK) for name, _ in sections]
    traces = [
        style.row_bars(name, [sizes[column] for _, sizes in sections], colours)
        | {"opacity": opacity, "hovertemplate": "%{x:,}"}
        for name, column, opacity in _PERCENTILES
    ]
    figures = ["median {:,} · 90th {:,} · 99th {:,}".format(*sizes) for _, sizes in sections]
    traces.append(style.labels(figures, [sizes[-1] for _, sizes in sections]))
    widest = max(sizes[-1] for _, sizes in sections)
    return style.figure(
        traces,
        height=80 + 30 * len(sections),
        barmode="overlay",
        bargap=0.3,
        showlegend=False,
        xaxis={
            "title": "tokens in a prompt, by percentile",
            "tickformat": ",d",
            "range": [0, 1.55 * widest],
        }
        | {"showgrid": False},
        yaxis=style.rows_axis([name.replace("_", " ") for name, _ in sections]),
    )
