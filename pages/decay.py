"""What does age do to a block?"""

import streamlit as st

from ctxreplay.analysis import ageing
from ctxreplay.analysis.labels import block_name
from ctxreplay.charts.decay import decay_functions, score_curves, survival_curves
from pages.widgets import chart, ranked_by, sidebar, text, turns, view, what_if

now = sidebar.scene()
blocks, strategies = now.session.blocks, ageing.scoring_strategies(now.replay)
shares = ageing.survival(now.replay)
now.headline(ageing.survival_headline(shares))

decay = None
if strategies:
    ranked_by.picker(strategies)
    strategy = ranked_by.chosen(strategies)
    decay = strategy.decay_function()
    positions = {blocks[at].id: at for at in ageing.scored_blocks(now.replay)}
    asked = [id for id in view.current().plotted.split(" ") if id in positions]
    plotted = asked or [blocks[at].id for at in ageing.telling_blocks(now.replay)]
    with st.container(horizontal=True, key="beside_heading"):
        st.subheader(f"Score against age, under {strategy.kind}", anchor=False)
        chooser = st.popover("Choose blocks", type="tertiary", key="chooser", on_change="rerun")
    if chooser.open:  # naming every block of a long session takes a while
        names = {id: f"{at + 1}. {block_name(blocks[at], blocks)}" for id, at in positions.items()}
        chooser.multiselect(
            "Blocks",
            list(names),
            format_func=names.__getitem__,
            max_selections=6,
            width=520,
            **view.bound("plotted", plotted[:6], lambda ids: view.update(plotted=" ".join(ids))),
        )
    if plotted:
        unit = ageing.age_unit(now.replay, decay)
        lines = ageing.score_lines(
            now.replay, strategy, [positions[id] for id in plotted[:6]], unit
        )
        chart.show(score_curves(lines, unit, decay), "ages", on_data=turns.go_to)
        text.quiet(
            "A cross marks where a block left; the dotted line is what it would have scored."
        )

left, right = st.columns(2, gap="large")
with left:
    st.subheader("What survives, by age", anchor=False)
    chart.show(survival_curves(shares), "survival")
with right:
    st.subheader("The decay function", anchor=False)
    if decay is None:
        chart.show(decay_functions(ageing.USUAL_DECAYS), "function")
        what_if.offer(f"No score decays under {now.run.policy.name}. The chart has example rates.")
    else:
        chart.show(decay_functions(ageing.beside_others(decay)), "function")
        clock = f" The log has no times: a turn counts as {now.run.policy.seconds_per_turn:g} s."
        text.quiet(
            f"{ageing.describe(decay)}. This is the policy's model, not a measurement."
            + ("" if ageing.has_clock(now.replay) else clock)
        )
