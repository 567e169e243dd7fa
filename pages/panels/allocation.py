"""Sliders that share out the room, beside what each section uses."""

from functools import partial

import streamlit as st

from ctxreplay.charts.budget import allocation_bars
from ctxreplay.engine.budget import reallocated
from ctxreplay.policies.files import preset, with_budget
from ctxreplay.views.budget import allowances, demand, proportional, room_at
from pages.shell import what_if
from pages.shell.selection import Selection
from pages.state import cache, url_state
from pages.widgets import chart, text


def show(selection: Selection) -> None:
    policy, room = selection.run.policy, room_at(selection.replay, selection.turn)
    sections = {"goal": policy.goal, "retrievers": policy.retrievers}
    keep_all = preset("keep-all").model_copy(update=sections)
    untrimmed = cache.run(selection.session, keep_all).replay
    asked = demand(selection.replay, untrimmed)
    if not room or not asked:
        text.quiet("There is no room to share out.")
        return
    shares = {str(name): share for name, share in policy.budget.allocation.items()}

    def change(**budget: object) -> None:
        what_if.edit(with_budget(policy, **budget))

    def move(section: str, tokens: int) -> None:
        change(allocation=reallocated(shares, section, tokens / room))

    picture, controls = st.columns([3, 2], gap="large")
    with picture:
        chart.show(
            allocation_bars(allowances(selection.replay, untrimmed, selection.turn)), "allocation"
        )
    with controls:
        st.toggle(
            f"Allocate the {room:,} tokens of room by section",
            **url_state.bound(
                "allocate",
                bool(shares),
                lambda on: change(allocation=proportional(asked, room) if on else {}),
            ),
        )
        if not shares:
            return
        for section in asked:
            held = round(shares.get(section, 0) * room)
            st.slider(
                section.replace("_", " ") + ("" if section in shares else " (no share of its own)"),
                0,
                room,
                format="%,d",
                **url_state.bound(f"share_{section}", held, partial(move, section.value)),
            )
        st.toggle(
            "Lend unused room to other sections",
            help="Without lending, each share is a cap.",
            **url_state.bound("lending", policy.budget.lending, lambda on: change(lending=on)),
        )
