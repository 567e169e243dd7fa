"""The result of a search: its shortlist, charts and downloads."""

from collections.abc import Callable

import streamlit as st

from ctxreplay.analysis.needs.need import gravest_first
from ctxreplay.charts import tuning as charts
from ctxreplay.text.phrases import counted, percent
from ctxreplay.tuning.export import exported
from ctxreplay.tuning.outcome import Candidate, HurtSession
from ctxreplay.tuning.result import Tuning
from ctxreplay.tuning.search import Reread
from ctxreplay.views.worst_turn import worst_turn
from pages.panels import worst_turn as worst_turn_panel
from pages.panels.asking import verify
from pages.shell import frame
from pages.state import cache, drafts, url_state
from pages.widgets import chart, download, paste, rows, text


def group(tuning: Tuning) -> Tuning:
    """Of unlike sessions, the result for the group that is picked."""
    if not tuning.groups:
        return tuning
    parts = dict(enumerate([*tuning.groups, tuning], 1))
    number = min(url_state.current().group or 1, len(parts))
    st.radio(
        "These sessions are unlike, so each group is tuned apart.",
        list(parts),
        format_func=lambda n: "One policy for all" if parts[n] is tuning else parts[n].label,
        horizontal=True,
        **url_state.bound("group", number, lambda n: url_state.update(group=n, candidate="")),
    )
    return parts[number]


def show(tuning: Tuning) -> None:
    named = {one.name: one for one in tuning.candidates}
    chosen = named.get(url_state.current().candidate, tuning.best)

    def pick(index: object) -> None:
        url_state.update(candidate=tuning.candidates[int(str(index))].name)

    roles: dict[int, list[str]] = {}
    for role, one in tuning.shortlist.items():
        roles.setdefault(one.index, []).append(role)
    text.with_needs(tuning.evidence)
    if not tuning.needs:
        return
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
    if tuning.product:
        if chosen.settings and chosen is not tuning.baseline:
            paste.show(tuning.product, chosen.settings)
        chart.show(charts.frontier(tuning, chosen), "frontier", on_data=pick)
    else:
        _charts(tuning, chosen, pick)
    _chosen(tuning, chosen)


def _charts(tuning: Tuning, chosen: Candidate, pick: Callable[[object], None]) -> None:
    against, over = st.tabs(["Cost against needs met", "Each strategy over budget"])
    with against:
        chart.show(charts.frontier(tuning, chosen), "frontier", on_data=pick)
    with over:
        figure = st.segmented_control(
            "Figure",
            list(charts.FIGURES),
            default="needs met",
            required=True,
            label_visibility="collapsed",
        )
        chart.show(charts.over_budget(tuning, figure, chosen), "curves", on_data=pick)


def _figures(tuning: Tuning, one: Candidate) -> str:
    monthly = url_state.current().monthly
    cost = tuning.amount(tuning.monthly(one, monthly) if monthly else one.cost)
    cost += " a month, input only" if monthly else ""
    change = f" ({-one.saving:+.0%})" if round(one.saving, 2) else ""
    overflows = (
        f" · {counted(one.overflows, 'turn does', 'turns do')} not fit" if one.overflows else ""
    )
    words = f"{percent(one.user_words_kept)} of the user's words"
    whole = f"{percent(one.needs_verbatim)} of needs have their whole source"
    return f"{cost}{change} · keeps {one.needs_phrase} and {words} · {whole}{overflows}"


def _row(tuning: Tuning, chosen: Candidate, role: str, one: Candidate) -> rows.Row:
    return rows.Row(
        label=one.name,
        text=role,
        tag=one.breach,
        detail=_figures(tuning, one),
        value=str(one.index),
        is_chosen=one is chosen,
    )


def _chosen(tuning: Tuning, chosen: Candidate) -> None:
    def open_trace(id: str) -> None:
        unmet = cache.run(cache.session(id), chosen.policy).needs
        url_state.open_session(id)
        drafts.adopt(chosen.policy)
        for need in gravest_first(unmet.unmet)[:1]:
            url_state.update(turn=need.turn, fact=need.value)
        frame.go(frame.FORGET)

    def as_row(one: HurtSession) -> rows.Row:
        asked = next((listing.name for listing in cache.stored() if listing.id == one.session), "")
        figure = f"{one.unmet:,} of {counted(one.needs, 'need')} unmet"
        return rows.Row(one.session, asked, figure, value=one.session)

    text.heading(chosen.name)
    text.quiet(_figures(tuning, chosen))
    text.quiet(f"{chosen.needs_sentence} {chosen.lapses_sentence} {tuning.doubts(chosen)}")
    with st.container(horizontal=True):
        download.policy("Download the policy", chosen.policy, type="primary")
        paste.proxy(chosen.policy)
        download.export(
            "All results as CSV", lambda: exported(tuning, "csv"), "results.csv", "text/csv"
        )
        download.export(
            "As Parquet",
            lambda: exported(tuning, "parquet"),
            "results.parquet",
            "application/vnd.apache.parquet",
        )
    hurt = tuning.hurt(chosen)
    hint = "The sessions that it hurts most; click one to see why."
    text.quiet(hint if hurt else "It leaves no need unmet.")
    rows.show(hurt, as_row, "hurt", open_trace)
    if not chosen.policy.baseline:
        id = tuning.worst_session(chosen)
        facts = [*tuning.options.must_keep, *cache.marks().get(id, ())]
        reviews = cache.reviews().get(id, ())
        worst_turn_panel.show(worst_turn(cache.session(id), chosen.policy, facts, reviews))
        text.heading("Would the model act the same?")
        logs = Reread(lambda: map(tuning.options.applied_to, cache.sessions(tuning.sessions)))
        verify.show(logs, chosen.policy, chosen.name)
