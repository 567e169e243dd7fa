"""The chart of the units around the cut-off, each score split by factor."""

from itertools import cycle

from ctxreplay.charts import style
from ctxreplay.charts.style import Figure
from ctxreplay.views.priorities import RankedUnit, Ranking

_SHOWN_ABOVE, _SHOWN_BELOW = 12, 8


def around_cut_off(ranking: Ranking) -> Figure:
    above, below = ranking.waiting[:_SHOWN_ABOVE][::-1], ranking.gone[::-1][:_SHOWN_BELOW]
    if (following := ranking.next_to_go) and following not in above:
        above = [following, *above[1:]]
    shown = above + below
    traces = [
        style.row_bars(factor, [one.factors[factor] for one in shown], colour)
        | {"customdata": [[one.piece.block.id] for one in shown], "hovertemplate": "%{x:.3~g}"}
        for factor, colour in zip(shown[0].factors, cycle(style.SERIES), strict=False)
    ]
    traces.append(
        style.labels([_verdict(one, ranking) for one in shown], [one.score for one in shown])
    )
    cut = len(above) - 0.5
    across = {"xref": "paper", "x0": 0, "x1": 1, "y0": cut}
    label = style.note("cut-off", xref="paper", x=1, y=cut, xanchor="right", yanchor="top")
    return style.figure(
        traces,
        height=90 + 27 * len(shown),
        barmode="stack",
        bargap=0.3,
        showlegend=True,
        xaxis={"title": "score", "showgrid": False}
        | {"range": [0, 1.7 * max(1, *(one.score for one in shown))]},
        yaxis=style.rows_axis([one.name for one in shown]),
        annotations=[label | {"font": {"size": 12, "color": style.ALERT}}],
        shapes=[
            style.horizontal_line(cut),
            across
            | {"type": "rect", "y1": len(shown) - 0.5, "line": {"width": 0}, "layer": "below"}
            | {"fillcolor": "rgba(229,72,77,0.07)"},
        ],
    )


def _verdict(one: RankedUnit, ranking: Ranking) -> str:
    lead = f"<b>{one.score:.3g}</b> · {one.tokens:,} tokens"
    if one.leaves is None:
        return lead
    if one.leaves.turn == ranking.turn:
        return f"{lead} · {one.leaves.edit.state} now"
    following = ", the next" if one is ranking.next_to_go else ""
    return f"{lead} · goes at turn {one.leaves.turn:,}{following}"
