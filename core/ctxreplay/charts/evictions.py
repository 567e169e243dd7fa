"""Charts of what left the prompt: how much at each turn, and the life of each block."""

from collections import Counter
from collections.abc import Sequence

from ctxreplay.analysis.labels import block_name
from ctxreplay.charts import style
from ctxreplay.charts.style import Figure, PlotlyTrace
from ctxreplay.engine.edits import State
from ctxreplay.model import Section, Session
from ctxreplay.views.evictions import Lifeline

_MAX_COLUMNS = 120
_MAX_MARKS = 30
_CROSS = {"symbol": "x", "size": 10, "color": style.INK}


def outflow(lifelines: Sequence[Lifeline], turns: int) -> Figure:
    """The tokens of the blocks that first left or were cut, by section and stretch of turns."""
    width = -(-turns // _MAX_COLUMNS)
    sizes: dict[Section, Counter[int]] = {}
    for life in lifelines:
        start = life.evicted_at - (life.evicted_at - 1) % width
        sizes.setdefault(life.piece.section, Counter())[start] += life.piece.tokens
    traces = [
        {"type": "bar", "name": band.replace("_", " "), "marker": {"color": style.COLOURS[band]}}
        | {"x": list(tokens), "y": list(tokens.values()), "offset": -0.5, "width": 0.9 * width}
        | {"hovertemplate": "from turn %{x}: %{y:,} tokens"}
        for band, tokens in sizes.items()
    ]
    return style.figure(
        traces,
        height=190,
        barmode="stack",
        hovermode="x",
        showlegend=True,
        xaxis=style.turns_axis(turns),
        yaxis={"title": "tokens evicted", "tickformat": ",d", "nticks": 4},
    )


def life_bars(lifelines: Sequence[Lifeline], session: Session) -> Figure:
    """One row a block, under its name and the reason that it left. A click reports row and turn."""
    turns, rows = len(session.turns), list(enumerate(lifelines))
    track = style.row_bars("", [turns] * len(rows), style.SHADE, base=0.5, width=0.2)
    traces = [track | {"showlegend": False, "hoverinfo": "skip"}]
    traces += (_bars(lifelines, turns, is_whole) for is_whole in (True, False))
    for name, marker, shift, points in (
        ("evicted", _CROSS, 0.5, [(row, life.evicted_at) for row, life in rows]),
        (
            "a reply needed it",
            style.UNMET,
            0,
            [(row, need.turn) for row, life in rows for need in life.missed[:_MAX_MARKS]],
        ),
        (
            "a reply forgot it",
            style.LAPSE,
            0,
            [(r, x.turn) for r, life in rows for x in life.lapses],
        ),
    ):
        x, y = [number - shift for _, number in points], [row for row, _ in points]
        marks = style.scatter(name, "markers", x, y, marker=marker, cliponaxis=False)
        traces.append(marks | style.clickable(points, [f"{name}: turn {n:,}" for _, n in points]))
    traces.append(style.captions([_caption(life, session) for life in lifelines], 0.5, above=0.14))
    return style.figure(
        [trace for trace in traces if trace["x"]],
        height=90 + 64 * len(lifelines),
        margin={"l": 8, "r": 16, "t": 34, "b": 54},
        barmode="overlay",
        showlegend=True,
        xaxis=style.turns_axis(turns),
        yaxis={"visible": False, "range": [len(lifelines) - 0.75, -0.8]},
    )


def _caption(life: Lifeline, session: Session) -> str:
    name = style.literal(block_name(life.piece.block, session.blocks, 70))
    lead = [f"<b>{name}</b>", f"{life.piece.tokens:,} tokens", life.consequence]
    cause = f'<span style="color:{style.INK}">{style.literal(life.cause)}</span>'
    return " · ".join(filter(None, lead)) + f"<br>{cause}"


def _bars(lifelines: Sequence[Lifeline], turns: int, is_whole: bool) -> PlotlyTrace:
    """The turns in which each is in the prompt: whole, or else shortened."""
    name, stays = (
        "in the prompt" if is_whole else "there, but shortened",
        [
            (row, life.piece.section, stay.first, min(stay.last, turns))
            for row, life in enumerate(lifelines)
            for stay in life.stays
            if (stay.piece.state is not State.SHORTENED) is is_whole
        ],
    )
    rows, bands, firsts, lasts = zip(*stays, strict=True) if stays else [()] * 4
    lengths = [last - first + 1 for first, last in zip(firsts, lasts, strict=True)]
    look = {"y": rows, "base": [first - 0.5 for first in firsts], "width": 0.2}
    look["opacity"] = 1 if is_whole else 0.35
    hover = [f"{name}: turns {first:,}–{last:,}" for *_, first, last in stays]
    bars = style.row_bars(name, lengths, [style.COLOURS[band] for band in bands]) | look
    return bars | style.clickable([[row] for row in rows], hover)
