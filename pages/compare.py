"""The Compare screen: policies side by side on one session, or two sessions."""

from itertools import starmap

import streamlit as st

from ctxreplay.analysis.labels import block_name
from ctxreplay.analysis.needs.need import Need
from ctxreplay.charts.tuning import sizes_compared
from ctxreplay.engine.edits import Piece, State
from ctxreplay.model import Kind
from ctxreplay.policies.functions import SERVED
from ctxreplay.text.phrases import counted
from ctxreplay.views.compare import (
    AlignedBlock,
    aligned,
    comparison_headline,
    figures,
    losses,
)
from ctxreplay.views.effect import unequal_totals
from ctxreplay.views.sentences import bill_sentence
from pages.panels import two_sessions
from pages.panels.asking import ask_again, verify
from pages.shell import sidebar, turns, what_if
from pages.state import cache, drafts, url_state
from pages.widgets import chart, rows, table, text

now, names = sidebar.selection(), cache.policy_names()
if url_state.current().other:
    two_sessions.show(now)
    st.stop()

own = drafts.label(now.run.policy)
has_tools = any(block.kind is Kind.TOOL_RESULT for block in now.session.blocks)
usual = [
    "as-recorded",
    own,
    *SERVED,
    "sliding-window",
    "working-set" if has_tools else "keep-user",
    "summary",
]
asked = [name for name in url_state.current().compared.split("\n") if name in (*names, own)]
is_cleared = url_state.current().compared == url_state.NOTHING
chosen = [] if is_cleared else list(dict.fromkeys(asked or usual))[:4]
runs = {name: now.run if name == own else what_if.beside(now.run, name) for name in chosen}
scored = {name: run.scored for name, run in runs.items()}


def held(row: AlignedBlock, piece: Piece | None) -> str:
    if piece is None:  # what another policy added was never here to go
        return table.GONE if row.shown.at >= 0 else "–"
    return f"{piece.tokens:,}" if piece.state is State.KEPT else f"{piece.state}, {piece.tokens:,}"


def loss_line(need: Need, first_turns: list[int]) -> list[str]:
    return [need.description, *(f"turn {turn:,}" if turn else "–" for turn in first_turns)]


def as_line(row: AlignedBlock) -> list[str]:
    name = block_name(row.shown.block, now.session.blocks, 90)
    return [name, *(held(row, piece) for piece in row.pieces)]


now.headline(comparison_headline(scored) if scored else "Choose the policies to compare.")
with st.container(horizontal=True):
    two_sessions.switch(now)
    st.multiselect(
        "Policies",
        list(dict.fromkeys([*names, own])),
        max_selections=4,
        label_visibility="collapsed",
        **url_state.bound(
            "compared",
            chosen,
            lambda picked: url_state.update(compared="\n".join(picked) or url_state.NOTHING),
        ),
    )
if not scored:
    st.stop()
table.show(["", *runs], ([name, *cells] for name, cells in figures([*scored.values()]).items()))
text.with_needs(
    "The replies are held fixed, so this shows what was available to the model, not how it would "
    f"have answered. A ledger or summary flatters needs met. {bill_sentence(now.run.bill)} "
    + unequal_totals(run.needs.by_kind for run in scored.values())
)
if lost := losses([*scored.values()]):
    text.heading(f"What was needed and lost: {len(lost):,}")
    holder, page_of_losses = rows.paged(lost, "losses", per_page=8)
    with holder:
        table.show(["first lacking at", *runs], starmap(loss_line, page_of_losses))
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
if simulated := [name for name, run in runs.items() if not run.policy.follows_log]:
    text.heading("Would the model act the same?")
    is_open = url_state.current().asking == "verify" and len(simulated) > 1
    name = st.selectbox("Policy to verify", simulated, width=260) if is_open else simulated[0]
    verify.show([now.session], runs[name].policy, name)
