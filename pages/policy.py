"""The Policy screen: building a policy, and saving it."""

import streamlit as st

from ctxreplay.analysis.identification import identified
from ctxreplay.charts.timeline import timeline
from ctxreplay.policies.files import preset
from ctxreplay.views.effect import Effect, effect_headline
from pages.panels.policy import allocation, editor, effect, saving
from pages.shell import frame, sidebar, what_if
from pages.state import cache, drafts
from pages.widgets import chart, paste, text

now = sidebar.selection()
policy = now.run.policy
tools = sorted({block.tool for block in now.session.blocks if block.tool})

if policy.follows_log:
    now.headline("This is the session as it was logged. Start from a policy, or open one.")
else:
    logged = Effect.of(cache.run(now.session, preset("as-recorded")).scored)
    now.headline(effect_headline(drafts.label(policy), Effect.of(now.run.scored), logged))
left, right = st.columns(2, gap="large")
with left:
    if policy.follows_log and (found := identified(now.replay)).trimmer:
        st.text(found.sentence)
        st.button(
            "Change its settings", type="primary", on_click=drafts.adopt, args=(found.policy,)
        )
    elif policy.follows_log:
        what_if.offer("The simplest policy drops the oldest messages.", "sliding-window")
    elif policy.runs_code:
        st.text("This is your own function. Change its file, and start the server again.")
    elif policy.trimmers:
        editor.strategies(now.replay, tools)
        for trimmer in (one for one in policy.trimmers if one.settings):
            paste.show(trimmer.product, trimmer.settings)
    else:
        steps, size, kept = st.tabs(["Strategies", "Budget", "Pins"])
        with steps:
            editor.strategies(now.replay, tools)
        with size:
            editor.budget(now.replay)
        with kept:
            editor.pins(policy, tools)
    if policy.is_ours:
        text.heading("Allocation")
        allocation.show(now)
    st.button(
        "Search for the best settings", icon=frame.TUNE.icon, on_click=frame.go, args=(frame.TUNE,)
    )
with right:
    outcome = st.container()  # filled last, since a set of sessions takes a while
    if not (policy.follows_log or policy.runs_code):
        saving.show(policy)
    saving.opener()
chart.show(timeline(now.replay), "preview")
if not policy.follows_log:
    with outcome:
        effect.show(now)
