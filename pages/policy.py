"""The Policy screen: building a policy, and saving it."""

import streamlit as st

from ctxreplay.analysis.identification import identified
from ctxreplay.charts.timeline import timeline
from ctxreplay.model import InputError
from ctxreplay.policies.files import parse_policy, presets, save_policy
from ctxreplay.views.evictions import evictions_headline
from ctxreplay.views.sentences import cost_sentence
from pages.panels import policy_editor
from pages.shell import sidebar, what_if
from pages.state import audit, cache
from pages.widgets import chart, download, paste, text

now = sidebar.selection()
policy, store = now.run.policy, audit.store()
tools = sorted({block.tool for block in now.session.blocks if block.tool})


def save() -> None:
    try:
        what_if.simulate(save_policy(store, policy, st.session_state["name"]).name)
        st.toast("Saved. It is now in the list of policies.")
    except InputError as error:
        st.toast(text.plain(str(error)), icon=":material/error:")


def forget() -> None:
    store.policies.save(policy.name, None)
    what_if.adopt(policy)


def load() -> None:
    if file := st.session_state["policy_file"]:
        try:
            what_if.adopt(parse_policy(file.getvalue(), file.name))
        except InputError as error:
            st.session_state["refusal"] = str(error)


now.headline(evictions_headline(now.replay))
if refusal := st.session_state.pop("refusal", None):
    text.error(refusal)
left, right = st.columns([3, 2], gap="large")
with left:
    if policy.follows_log and (found := identified(now.replay)).trimmer:
        st.text(found.sentence)
        st.button(
            "Change its settings", type="primary", on_click=what_if.adopt, args=(found.policy,)
        )
    elif policy.follows_log:
        what_if.offer(
            "The log's own prompts cannot be edited. Start from a policy.", "sliding-window"
        )
    elif policy.runs_code:
        st.text("This is your own function. Change its file, and start the server again.")
    elif policy.trimmers:
        policy_editor.strategies(now.replay, tools)
        for trimmer in (one for one in policy.trimmers if one.settings):
            paste.show(trimmer.product, trimmer.settings)
    else:
        steps, size, kept = st.tabs(["Strategies", "Budget", "Pins"])
        with steps:
            policy_editor.strategies(now.replay, tools)
        with size:
            policy_editor.budget(policy)
        with kept:
            policy_editor.pins(policy, tools)
with right:
    # In this narrow column the legend may take a line for each name.
    chart.show(timeline(now.replay).update_layout(height=440), "preview")
    text.with_needs(
        f"{now.run.needs.sentence} {cost_sentence(now.run.cost)} {what_if.change(now.run)}"
    )
    if not (policy.follows_log or policy.runs_code):
        with (
            st.form("saving", border=False),
            st.container(horizontal=True, vertical_alignment="bottom"),
        ):
            name = "" if policy.name in presets() else policy.name
            st.text_input("Save it under a name", name, key="name", placeholder="support-bot")
            st.form_submit_button(
                "Save",
                type="primary",
                on_click=save,
                disabled=not store.actor.is_admin,
                help=None if store.actor.is_admin else "Only an administrator may save a policy.",
            )
        with st.container(horizontal=True):
            download.policy("Download as TOML", policy)
            if policy.name in cache.saved() and store.actor.is_admin:
                st.button("Remove from the saved policies", on_click=forget)
    st.file_uploader("Open a policy file", key="policy_file", on_change=load, max_upload_size=1)
