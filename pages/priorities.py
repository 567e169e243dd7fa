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
    is_log = now.run.policy.follows_log
    now.headline("A log holds no scores." if is_log else f"{now.run.policy.name} ranks nothing.")
    what_if.offer("Scores come from a policy that chooses what to trim.")
    st.stop()

ranked = ranking(now.replay, now.turn, strategy_picker.chosen(strategies))
now.headline(ranked.headline)
if ranked.explanation:
    st.text(ranked.explanation)
turns.picker(now)
strategy_picker.picker(strategies)
if ranked.gone or ranked.waiting:
    chart.show(around_cut_off(ranked), "scores", on_data=blocks.choose)
    clock = f" The log has no times: a turn counts as {now.run.policy.seconds_per_turn:g} s."
    text.quiet(
        "A message leaves with its tool calls and their results, and has the best of their scores."
        + clock * bool(ranked.strategy.decay_function() and not has_clock(now.replay))
    )
if edits := [event for event in now.replay.events_at(now.turn) if event.is_eviction]:
    text.heading("What left at this turn, and why")
    blocks.show_events(now, edits, "edits", per_page=6)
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
