"""The Compare screen: policies side by side on one session."""

import streamlit as st

from ctxreplay.analysis.labels import block_name
from ctxreplay.charts.tuning import sizes_compared
from ctxreplay.engine.edits import Piece, State
from ctxreplay.model import Kind
from ctxreplay.run import Run
from ctxreplay.text.phrases import counted, dollars
from ctxreplay.views.compare import AlignedBlock, aligned, comparison_headline
from ctxreplay.views.sentences import bill_sentence
from pages.panels import ask_again
from pages.shell import sidebar, turns, what_if
from pages.state import cache, url_state
from pages.widgets import chart, rows, table, text

now, names = sidebar.selection(), cache.policy_names()
own = now.run.policy.name
has_tools = any(block.kind is Kind.TOOL_RESULT for block in now.session.blocks)
usual = ["as-recorded", own, "sliding-window", "coding-agent" if has_tools else "ledger", "summary"]
asked = [name for name in url_state.current().compared.split("\n") if name in (*names, own)]
chosen = list(dict.fromkeys(asked or usual))[:4]
runs = {name: now.run if name == own else what_if.beside(now.run, name) for name in chosen}


def figures(run: Run) -> dict[str, str]:
    totals, limit = run.totals, run.replay.limits
    return {
        "Budget": "none" if limit is None else f"{limit.max():,}",
        "Prompt tokens, all turns": f"{totals.prompt_tokens:,}",
        "Largest prompt": f"{totals.peak_tokens:,}",
        "Modelled input cost": f"{run.cost.weighted_tokens:,.0f} weighted tokens"
        if totals.input_cost is None
        else dollars(totals.input_cost),
        "Read from the cache": f"{run.cost.reuse:.0%}",
        "Needs met": f"{totals.needs_met:,} of {totals.needs:,}",
        "Needs with the source verbatim": f"{totals.needs_verbatim:,} of {totals.needs:,}",
        "Turns that do not fit": f"{totals.overflows:,}",
    }


def held(row: AlignedBlock, piece: Piece | None) -> str:
    if piece is None:  # what another policy added was never here to go
        return table.GONE if row.shown.at >= 0 else "–"
    return f"{piece.tokens:,}" if piece.state is State.KEPT else f"{piece.state}, {piece.tokens:,}"


def as_line(row: AlignedBlock) -> list[str]:
    name = block_name(row.shown.block, now.session.blocks, 90)
    return [name, *(held(row, piece) for piece in row.pieces)]


now.headline(comparison_headline({name: (run.cost, run.needs) for name, run in runs.items()}))
st.multiselect(
    "Policies",
    list(dict.fromkeys([*names, own])),
    max_selections=4,
    label_visibility="collapsed",
    **url_state.bound(
        "compared", chosen, lambda picked: url_state.update(compared="\n".join(picked))
    ),
)
columns = [figures(run) for run in runs.values()]
table.show(["", *runs], ([name, *(column[name] for column in columns)] for name in columns[0]))
text.with_needs(
    "The replies are held fixed, so this shows what was available to the model, not how it would "
    f"have answered. A ledger or summary flatters needs met. {bill_sentence(now.run.bill)}"
)
replays = {name: run.replay for name, run in runs.items()}
chart.show(sizes_compared(replays), "compared_sizes", turns.go_to, turn=now.turn)
turns.picker(now)

blocks = aligned(list(replays.values()), now.turn)
differing = [row for row in blocks if row.differs]
with st.container(horizontal=True, vertical_alignment="center"):
    text.heading(f"The prompts differ in {len(differing):,} of {counted(len(blocks), 'block')}")
    shown = blocks if st.toggle("Show all") else differing
holder, page = rows.paged(shown, "differences", per_page=25)
with holder:
    table.show(["tokens of each block", *runs], map(as_line, page))
ask_again.show(runs, now.turn)
