"""The chart of the scores around the cut-off, each split by factor."""

from itertools import cycle
from typing import Any

from ctxreplay.charts import style
from ctxreplay.charts.style import Figure
from ctxreplay.views.priorities import RankedUnit, Ranking

_SHOWN_ABOVE, _SHOWN_BELOW = 12, 8


def around_cut_off(ranking: Ranking) -> Figure:
    """Under an allocation, each share has a heading and a cut-off of its own."""
    shares = list(dict.fromkeys(one.share for one in (*ranking.gone, *ranking.waiting)))
    shown: list[RankedUnit | None] = []
    shapes, notes = [], []
    for share in shares:
        waiting, gone = (
            [u for u in us if u.share == share] for us in (ranking.waiting, ranking.gone)
        )
        above = waiting[: max(4, _SHOWN_ABOVE // len(shares))][::-1]
        below = gone[::-1][: max(3, _SHOWN_BELOW // len(shares))]
        if (following := ranking.next_to_go) in waiting and following not in above:
            above = [following, *above[1:]]
        heading = (
            f"<b>{share or 'The lowest scores'}</b>: {len(gone):,} evicted, {len(waiting):,} kept"
        )
        notes.append(style.note(heading, x=0, y=len(shown), xanchor="left", font={"size": 13}))
        cut = len(shown) + len(above) + 0.5
        shown += [None, *above, *below]
        shapes += [style.horizontal_line(cut), _shade(cut, len(shown) - 0.5)]
        label = style.note("cut-off", xref="paper", x=1, y=cut, xanchor="right", yanchor="bottom")
        notes.append(label | {"font": {"size": 12, "color": style.ALERT}})
    rows = {row: one for row, one in enumerate(shown) if one}
    units, places = list(rows.values()), {"y": list(rows)}
    traces = [
        style.row_bars(factor, [one.factors[factor] for one in units], colour)
        | {"customdata": [[one.piece.block.id] for one in units], "hovertemplate": "%{x:.3~g}"}
        for factor, colour in zip(units[0].factors, cycle(style.SERIES), strict=False)
    ]
    traces.append(style.labels([_verdict(u, ranking) for u in units], [u.score for u in units]))
    return style.figure(
        [trace | places for trace in traces],
        height=90 + 27 * len(shown),
        barmode="stack",
        bargap=0.3,
        showlegend=True,
        xaxis={"title": "score: the lowest goes first", "showgrid": False}
        | {"range": [0, 1.9 * max(1, *(one.score for one in units))]},
        yaxis=style.rows_axis([one.name if one else "" for one in shown]),
        annotations=notes,
        shapes=shapes,
    )


def _shade(top: float, bottom: float) -> dict[str, Any]:
    look = {"type": "rect", "line": {"width": 0}, "layer": "below"}
    across = {"xref": "paper", "x0": 0, "x1": 1, "y0": top, "y1": bottom}
    return look | across | {"fillcolor": "rgba(229,72,77,0.07)"}


def _verdict(one: RankedUnit, ranking: Ranking) -> str:
    lead = f"<b>{one.score:.3g}</b> · {one.tokens:,} tokens"
    if one.leaves is None:
        return lead
    other = f" by {one.leaves.strategy}" * (one.leaves.strategy != ranking.strategy.kind)
    if one.leaves.turn == ranking.turn:
        return f"{lead} · {one.leaves.edit.state} now{other}"
    if one is ranking.next_to_go:
        return f"{lead} · <b>next to go, at turn {one.leaves.turn:,}</b>"
    return f"{lead} · goes at turn {one.leaves.turn:,}"
