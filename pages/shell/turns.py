"""The turn picker."""

import streamlit as st

from ctxreplay.views.prompt import landmarks
from pages.shell.selection import Selection
from pages.state import url_state

_LISTED = 200
"""A browser is slow to draw a longer list. What is typed is looked for in all the turns."""


def go_to(turn: float) -> None:
    url_state.update(turn=max(1, round(turn)))


def go_near(selection: Selection, turn: float) -> None:
    """A compaction's marker is wider than its turn, in a long session."""
    reach = len(selection.session.turns) / 100
    go_to(next((mark for mark in selection.run.compactions if abs(mark - turn) <= reach), turn))


def picker(selection: Selection) -> None:
    turn, names = selection.turn, selection.run.turn_names
    jumps = _jumps(selection)
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center", wrap=False):
        st.button("Previous", key="previous", disabled=turn == 1, on_click=go_to, args=(turn - 1,))
        first = max(1, min(turn - _LISTED // 2, len(names) - _LISTED + 1))
        st.selectbox(
            "Turn",
            range(first, min(len(names), first + _LISTED - 1) + 1),
            accept_new_options=len(names) > _LISTED,
            format_func=lambda number: f"Turn {number} · {names[number - 1]}",
            label_visibility="collapsed",
            filter_mode="contains",
            **url_state.bound("turn_widget", turn, lambda chosen: _find(selection, chosen)),
        )
        st.button("Next", key="next", disabled=turn == len(names), on_click=go_to, args=(turn + 1,))
        st.menu_button(
            "Jump to",
            list(jumps),
            key="jump",
            on_click=lambda: go_to(jumps[st.session_state["jump"]] or _next_finding(selection)),
        )


def _find(selection: Selection, chosen: int | str) -> None:
    """A turn's number, or the next turn whose name holds these words."""
    words, names = str(chosen).lower().removeprefix("turn").strip(), selection.run.turn_names
    onwards = (*range(selection.turn, len(names)), *range(selection.turn))
    if words.isdecimal() and len(words) < 7 and int(words) <= len(names):
        go_to(int(words))
    elif found := next((i + 1 for i in onwards if words in names[i].lower()), None):
        go_to(found)
    else:
        st.toast("No turn's request or tool holds those words.")


def _jumps(selection: Selection) -> dict[str, int | None]:
    marks, jumps = landmarks(selection.replay), dict[str, int | None]()
    for name, turns in (
        ("eviction", marks.evictions),
        ("compaction", marks.compactions),
        ("overflow", marks.overflows),
    ):
        if later := [turn for turn in turns if turn > selection.turn]:
            jumps[f"Next {name} (turn {later[0]})"] = later[0]
        elif turns:
            jumps[f"First {name} (turn {turns[0]})"] = turns[0]
    ends = {"First turn": 1, "Last turn": len(selection.session.turns)}
    return {**jumps, "Next finding": None, f"Peak (turn {marks.peak})": marks.peak, **ends}


def _next_finding(selection: Selection) -> int:
    """Looked for only when it is asked for, since most screens need no findings."""
    turns = {turn for finding in selection.run.findings for turn in finding.turns}
    if not turns:
        st.toast("There are no findings.")
    return min(turns, key=lambda turn: (turn <= selection.turn, turn), default=selection.turn)
