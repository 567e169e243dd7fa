"""The open session beside another: a bad run beside a good one."""

import streamlit as st

from ctxreplay.analysis.labels import gist
from ctxreplay.charts import style
from ctxreplay.charts.tuning import sizes_compared
from ctxreplay.model import InputError
from ctxreplay.store import Listing
from ctxreplay.views.split import most_alike
from ctxreplay.views.two_runs import Lack, TwoRuns
from ctxreplay.views.two_runs.divergences import Divergence
from pages.shell import turns
from pages.shell.selection import Selection
from pages.state import audit, cache, url_state
from pages.widgets import chart, rows, text

_MODES = ("Policies", "Two sessions")
_MAX_CHOICES = 500
_COLOURS = {"differs": style.ALERT, "same": style.SERIES[0], "cannot tell": style.INK}


def switch(selection: Selection) -> None:
    def change(mode: str) -> None:
        url_state.update(other=_candidates(selection)[0].id if mode == _MODES[1] else "")

    mode = _MODES[bool(url_state.current().other)]
    bound = url_state.bound("mode", mode, change)
    st.segmented_control("Compare", _MODES, required=True, label_visibility="collapsed", **bound)


def show(selection: Selection) -> None:
    view, policy = url_state.current(), selection.run.policy
    try:
        other = cache.session(view.other)
    except InputError:
        selection.headline("The other session is not stored here. Choose another.")
        _controls(selection)
        return
    audit.log_view(other.id)
    good = cache.run(other, policy)
    runs = TwoRuns(selection.replay, good.replay, selection.turn, view.other_turn or None)

    def lack_row(lack: Lack) -> rows.Row:
        block, colour = lack.piece.block, style.COLOURS[lack.piece.section]
        said, tokens = gist(block, other.blocks, 160), f"{lack.piece.tokens:,}"
        return rows.Row(block.label, said, tokens, colour, lack.why, lack.sentence, block.text)

    selection.headline(runs.headline)
    _controls(selection)
    for caveat in good.caveats.brief(1):
        text.quiet(f"The other run: {caveat}")
    if any(one.parent in (other.id, selection.session.id) for one in cache.stored()):
        text.quiet("Sub-agents that are sessions of their own are not compared here.")
    rows.show(runs.divergences, _divergence_row, "divergences", look="wrapped")
    text.quiet("A request's other settings, such as its temperature, are not compared.")
    sizes = sizes_compared({"this run": selection.replay, "the other": good.replay})
    chart.show(sizes, "compared_sizes", turns.go_to, turn=selection.turn)
    turns.picker(selection)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text.heading(f"What this run lacked at turn {selection.turn:,}: {len(runs.lacks):,}")
        bound = url_state.field("other_turn", runs.good_turn)
        st.number_input("Against the other's turn", 1, len(other.turns), width=170, **bound)
    rows.show(runs.lacks, lack_row, "lacks", per_page=20)


def _controls(selection: Selection) -> None:
    other, found = url_state.current().other, _candidates(selection)
    listed = [*found[:_MAX_CHOICES], *(one for one in found if one.id == other)]
    names = {one.id: _label(one) for one in listed}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        switch(selection)
        st.selectbox(
            "The other run: a good one",
            list(names),
            index=None,
            format_func=names.__getitem__,
            **url_state.bound(
                "other_widget",
                other if other in names else None,
                lambda id: url_state.update(other=id or "", other_turn=0),
            ),
        )
        st.button(
            "Swap",
            icon=":material/swap_horiz:",
            disabled=other not in names,
            on_click=url_state.open_session,
            args=(other,),
            kwargs={"other": selection.session.id, "turn": url_state.current().other_turn},
        )


def _label(one: Listing) -> str:
    """Runs of one task open alike, so what tells them apart comes first."""
    return " · ".join(filter(None, (one.source, *one.tags[:3], one.name, one.id)))


def _candidates(selection: Selection) -> list[Listing]:
    listings = [*cache.stored(), *cache.sample_listings()]
    return most_alike(next(one for one in listings if one.id == selection.session.id), listings)


def _divergence_row(one: Divergence) -> rows.Row:
    tag = f"differs from turn {one.turn:,}" if one.turn else one.verdict
    label = one.what.capitalize()
    return rows.Row(label, one.sentence, colour=_COLOURS[one.verdict], tag=tag, body=one.detail)
