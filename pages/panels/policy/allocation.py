"""The control that shares out the room among the sections."""

from functools import partial

import streamlit as st

from ctxreplay.charts.budget import allocation_bars
from ctxreplay.engine.budget import ROOM_SECTIONS, reallocated
from ctxreplay.policies.files import preset
from ctxreplay.views.budget import allowances, demand, room_at
from pages.shell.selection import Selection
from pages.state import cache, drafts, url_state
from pages.widgets import chart, text

_NONE = -1.0
"""A slider's first stop, at which its section has no share of its own."""


def show(selection: Selection) -> None:
    policy, room = selection.run.policy, room_at(selection.replay, selection.turn)
    sections = {"goal": policy.goal, "retrievers": policy.retrievers}
    untrimmed = cache.run(selection.session, preset("keep-all").model_copy(update=sections)).replay
    shares = {str(name): share for name, share in policy.budget.allocation.items()}
    if not room:
        text.quiet(
            "The budget leaves nothing to share out." if room == 0 else "Give a budget first."
        )
        return

    def move(section: str, percent: float) -> None:
        others = {name: share for name, share in shares.items() if name != section}
        moved = others if percent == _NONE else reallocated(shares, section, percent / 100)
        drafts.edit_budget(allocation=moved, lending=policy.budget.lending or not moved)

    text.quiet(f"At turn {selection.turn:,}, {room:,} tokens are left beside the fixed prompt.")
    chart.show(
        allocation_bars(allowances(selection.replay, untrimmed, selection.turn)), "allocation"
    )
    # Other sessions of a set may fill the sections that this one leaves empty.
    used = ROOM_SECTIONS if url_state.current().scope else demand(selection.replay, untrimmed)
    offered = [one for one in ROOM_SECTIONS if one in used or one in shares]
    columns = st.columns(2, gap="medium")
    for i, section in enumerate(offered):
        held = round(100 * shares[section], 1) if section in shares else _NONE
        columns[i % 2].select_slider(
            section.replace("_", " "),
            sorted({_NONE, *map(float, range(101)), held}),
            format_func=lambda percent: "no share" if percent == _NONE else f"{percent:g}%",
            **url_state.bound(f"share_{section}", held, partial(move, section.value)),
        )
    if shares:
        st.toggle(
            "Lend unused tokens to other sections",
            help="Without lending, each share is a cap.",
            **url_state.bound(
                "lending", policy.budget.lending, lambda on: drafts.edit_budget(lending=on)
            ),
        )
