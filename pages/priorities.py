"""The Priorities screen: what is about to go, and why?"""

import streamlit as st

from ctxreplay.charts.priorities import around_cut_off
from ctxreplay.views.decay import has_clock
from ctxreplay.views.priorities import ranking, ranking_strategies
from pages.panels import blocks, memory, strategy_picker
from pages.shell import sidebar, turns, what_if
from pages.widgets import chart, rows, text

now = sidebar.selection()
strategies = ranking_strategies(now.replay)
if not strategies:
    now.headline(f"Nothing is ranked under {now.run.policy.name}.")
    what_if.offer("Scores come from a policy that chooses what to trim.")
    st.stop()

ranked = ranking(now.replay, now.turn, strategy_picker.chosen(strategies))
now.headline(ranked.headline)
turns.picker(now)
strategy_picker.picker(strategies)
if ranked.gone or ranked.waiting:
    chart.show(around_cut_off(ranked), "scores", on_data=blocks.choose)

facts = [
    "A unit is a message with its tool calls and their results.",
    f"Under {ranked.strategy.kind} it scores as its best block, and ties go oldest first.",
    f"{len(ranked.waiting):,} are above the cut-off and {len(ranked.gone):,} below.",
]
if now.run.policy.budget.allocation:
    facts.append("The section furthest over its share gives way first.")
if ranked.strategy.decay_function() and not has_clock(now.replay):
    facts.append(f"The log has no times: a turn counts as {now.run.policy.seconds_per_turn:g} s.")
text.quiet(" ".join(facts))

memory.shortlist(now, per_page=10)
blocks.show_chosen(now)
if ranked.protected:
    text.heading("Protected, whatever the score")
    rows.show(
        ranked.protected,
        lambda one: blocks.piece_row(now, one.piece, one.protection or ""),
        "protected",
        lambda block_id: blocks.toggle_pin(now, block_id),
    )
