"""The result of a search: its shortlist, charts and downloads."""

import streamlit as st

from ctxreplay.charts import tuning as charts
from ctxreplay.policies.files import as_toml
from ctxreplay.text.phrases import counted
from ctxreplay.tuning.result import Candidate, HurtSession, Tuning, exported
from pages.shell import frame, what_if
from pages.state import cache, url_state
from pages.widgets import chart, rows, text

_FIGURES = ("needs met", "source verbatim", "cost")


def show(tuning: Tuning) -> None:
    named = {one.name: one for one in tuning.candidates}
    chosen = named.get(url_state.current().candidate, tuning.best)

    def pick(index: object) -> None:
        url_state.update(candidate=tuning.candidates[int(str(index))].name)

    roles: dict[int, list[str]] = {}
    for role, one in tuning.shortlist.items():
        roles.setdefault(one.index, []).append(role)
    text.with_needs(tuning.evidence)
    rows.show(
        list(roles),
        lambda i: _row(tuning, chosen, ", and ".join(roles[i]), tuning.candidates[i]),
        "shortlist",
        pick,
        look="wrapped",
    )
    with st.container(gap="xxsmall"):
        for caveat in tuning.caveats:
            text.quiet(caveat)
    against, over = st.tabs(["Cost against needs met", "Each strategy over budget"])
    with against:
        chart.show(charts.frontier(tuning, chosen), "frontier", on_data=pick)
    with over:
        figure = st.segmented_control(
            "Figure", _FIGURES, default=_FIGURES[0], required=True, label_visibility="collapsed"
        )
        chart.show(charts.over_budget(tuning, figure, chosen), "curves", on_data=pick)
    _chosen(tuning, chosen)


def _figures(tuning: Tuning, one: Candidate) -> str:
    monthly = url_state.current().monthly
    cost = tuning.amount(tuning.monthly(one, monthly) if monthly else one.cost)
    cost += " a month" if monthly else ""
    change = f" ({-one.saving:+.0%})" if round(one.saving, 2) else ""
    overflows = (
        f" · {counted(one.overflows, 'turn does', 'turns do')} not fit" if one.overflows else ""
    )
    needs = f"{one.needs_met:.1%} of needs met, {one.needs_verbatim:.0%} with the source verbatim"
    return f"{cost}{change} · {needs}{overflows}"


def _row(tuning: Tuning, chosen: Candidate, role: str, one: Candidate) -> rows.Row:
    return rows.Row(
        label=one.name,
        text=role,
        tag="" if one.is_within_limits else "outside the limits",
        detail=_figures(tuning, one),
        value=str(one.index),
        is_chosen=one is chosen,
    )


def _chosen(tuning: Tuning, chosen: Candidate) -> None:
    def open_trace(id: str) -> None:
        unmet = cache.run(cache.session(id), chosen.policy).needs
        url_state.open_session(id)
        what_if.adopt(chosen.policy)
        for need in (unmet.unmet + unmet.cut)[:1]:
            url_state.update(turn=need.turn, fact=need.value)
        frame.go(frame.FORGET)

    def as_row(one: HurtSession) -> rows.Row:
        asked = next((listing.name for listing in cache.stored() if listing.id == one.session), "")
        figure = f"{one.unmet:,} of {counted(one.needs, 'need')} unmet"
        return rows.Row(one.session, asked, figure, value=one.session)

    text.heading(chosen.name)
    text.quiet(_figures(tuning, chosen))
    with st.container(horizontal=True):
        name = f"{chosen.policy.name}.toml"
        st.download_button(
            "Download the policy",
            as_toml(chosen.policy),
            name,
            type="primary",
            icon=":material/download:",
            on_click="ignore",
        )
        st.download_button(
            "All results as CSV", lambda: exported(tuning, "csv"), "results.csv", on_click="ignore"
        )
        st.download_button(
            "As Parquet", lambda: exported(tuning, "parquet"), "results.parquet", on_click="ignore"
        )
    hurt = tuning.hurt(chosen)
    hint = "The sessions that it hurts most; click one to see why."
    text.quiet(hint if hurt else "It leaves no need unmet.")
    rows.show(hurt, as_row, "hurt", open_trace)
