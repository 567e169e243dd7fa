"""The Decay screen: what does age do to a block?"""

import streamlit as st

from ctxreplay.analysis.labels import block_name
from ctxreplay.charts.decay import decay_functions, score_curves, survival_curves
from ctxreplay.views import decay
from pages.panels import strategy_picker
from pages.panels.forgetting import curve
from pages.panels.policy import editor
from pages.shell import sidebar, turns, what_if
from pages.state import url_state
from pages.widgets import chart, text

now = sidebar.selection()
blocks, strategies = now.session.blocks, decay.scoring_strategies(now.replay)
shares = decay.survival(now.replay)
is_unseen = now.replay is now.replay.recorded and now.session.is_transcript
now.headline(decay.survival_headline(shares, is_unseen))

bot = curve.of_same_bot(now.run)
measured = st.container() if bot and bot.curve.step else None

recency = None
if strategies:
    strategy_picker.picker(strategies)
    strategy = strategy_picker.chosen(strategies)
    recency = strategy.decay_function()
    positions = {blocks[at].id: at for at in decay.scored_blocks(now.replay)}
    wanted = url_state.current().plotted
    plotted = [id for id in wanted.split(" ") if id in positions]
    is_example = not plotted and wanted != url_state.NOTHING
    shown = decay.example_blocks(now.replay) if is_example else [positions[id] for id in plotted]
    unit = decay.age_unit(now.replay, recency)
    lines = decay.score_lines(now.replay, strategy, shown[:6], unit)
    if is_example and decay.are_jagged(lines):
        lines, shown = lines[-1:], shown[-1:]
    plotted = [blocks[at].id for at in shown[:6]]
    with st.container(horizontal=True, key="beside_heading"):
        text.heading(f"Score against age, under {strategy.kind}")
        chooser = st.popover("Choose blocks", type="tertiary", key="chooser", on_change="rerun")
    if chooser.open:  # naming every block of a long session takes a while
        names = {id: f"{at + 1}. {block_name(blocks[at], blocks)}" for id, at in positions.items()}
        chooser.multiselect(
            "Blocks",
            list(names),
            format_func=names.__getitem__,
            max_selections=6,
            width=520,
            **url_state.bound(
                "plotted",
                plotted,
                lambda ids: url_state.update(plotted=" ".join(ids) or url_state.NOTHING),
            ),
        )
    if strategy.decay_settings:
        place = now.run.policy.strategies.index(strategy)
        editor.strategy_settings(now.run.policy, place, strategy.decay_settings)
    if lines:
        chart.show(score_curves(lines, unit, recency), "ages", on_data=turns.go_to)

left, right = st.columns(2, gap="large")
with left:
    text.heading("What survives, by age")
    chart.show(survival_curves(shares), "survival")
with right:
    text.heading("The decay function")
    if recency is None:
        chart.show(decay_functions(decay.USUAL_DECAYS), "function")
        if strategies and strategy.decay_settings:
            text.quiet("These are examples. At a rate of 0, no score decays.")
        else:
            what_if.offer("These are examples. No score decays here, but one can in a simulation.")
    else:
        chart.show(decay_functions(decay.beside_others(recency)), "function")
        clock = f" The log has no times: a turn counts as {now.run.policy.seconds_per_turn:g} s."
        text.quiet(
            f"{decay.describe(recency)}. This is the policy's model, not a measurement."
            + ("" if decay.has_clock(now.replay) else clock)
        )
if bot:
    with measured or st.container():  # a result goes first, and a lack of one last
        curve.show(bot, can_simulate=True)
