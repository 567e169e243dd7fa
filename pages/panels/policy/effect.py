"""What the simulated policy does, beside the log: for the open session, or for a set."""

import streamlit as st

from ctxreplay.policies.files import preset, with_budget
from ctxreplay.text.phrases import counted
from ctxreplay.views.effect import Effect, effect_figures, unequal_totals
from pages.panels import filters
from pages.shell import what_if
from pages.shell.selection import Selection
from pages.state import cache, effects, url_state
from pages.widgets import table, text

_SCOPES = {"": "This session", "set": "A set of sessions"}


def show(selection: Selection) -> None:
    policy, session = selection.run.policy, selection.session
    policies = {"as logged": preset("as-recorded")}
    if policy.is_ours and policy.budget.allocation:
        policies["no shares"] = with_budget(policy, allocation={}, lending=True)
        policies["these shares"] = policy
    else:
        policies["this policy"] = policy
    scope = "set" if url_state.current().scope else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.segmented_control(
            "What it does to",
            list(_SCOPES),
            format_func=_SCOPES.__getitem__,
            required=True,
            label_visibility="collapsed",
            **url_state.field("scope", scope),
        )
        ids = _chosen_ids() if scope else []
    if not scope:
        found = [Effect.of(cache.run(session, one).scored) for one in policies.values()]
    elif ids:
        found = effects.over(ids, list(policies.values()))
    else:
        text.quiet("No stored session matches.")
        return
    figures = effect_figures(dict(zip(policies, found, strict=True)))
    table.show(["", *policies], ([name, *cells] for name, cells in figures.items()))
    said = "Costs include what is fetched again. The replies are held fixed."
    if scope:
        kind = "session" if cache.stored() else "synthetic sample"
        said = f"Summed over {counted(len(ids), kind)}. {said}"
    if scope and what_if.has_example_budget(selection.run):
        said += f" Each gets the open session's example budget of {policy.budget.total:,} tokens."
    text.with_needs(f"{said} {unequal_totals(one.needs for one in found)}")


def _chosen_ids() -> list[str]:
    if not cache.stored():
        return [one.id for one in cache.sample_listings()]
    with st.popover("Filtered" if filters.are_set() else "All", icon=":material/filter_list:"):
        return [one.id for one in filters.chosen()]
