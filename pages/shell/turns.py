"""Moving between turns."""

import streamlit as st

from ctxreplay.views.prompt import landmarks
from pages.shell.selection import Scene
from pages.state import url_state

_LISTED = 200
"""A browser is slow to draw a longer list. What is typed is looked for in all the turns."""


def go_to(turn: float) -> None:
    url_state.update(turn=max(1, round(turn)))


def go_near(scene: Scene, turn: float) -> None:
    """A compaction's marker is wider than its turn, in a long session."""
    reach = len(scene.session.turns) / 100
    go_to(next((mark for mark in scene.run.compactions if abs(mark - turn) <= reach), turn))


def picker(scene: Scene) -> None:
    turn, names = scene.turn, scene.run.turn_names
    jumps = _jumps(scene)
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
            **url_state.bound("turn_widget", turn, lambda chosen: _find(scene, chosen)),
        )
        st.button("Next", key="next", disabled=turn == len(names), on_click=go_to, args=(turn + 1,))
        st.menu_button(
            "Jump to",
            list(jumps),
            key="jump",
            on_click=lambda: go_to(jumps[st.session_state["jump"]] or _next_finding(scene)),
        )


def _find(scene: Scene, chosen: int | str) -> None:
    """A turn's number, or the next turn whose name holds these words."""
    words, names = str(chosen).lower().removeprefix("turn").strip(), scene.run.turn_names
    onwards = (*range(scene.turn, len(names)), *range(scene.turn))
    if words.isdecimal() and len(words) < 7 and int(words) <= len(names):
        go_to(int(words))
    elif found := next((i + 1 for i in onwards if words in names[i].lower()), None):
        go_to(found)
    else:
        st.toast("No turn's request or tool holds those words.")


def _jumps(scene: Scene) -> dict[str, int | None]:
    marks, jumps = landmarks(scene.replay), dict[str, int | None]()
    for name, turns in (
        ("eviction", marks.evictions),
        ("compaction", marks.compactions),
        ("overflow", marks.overflows),
    ):
        if later := [turn for turn in turns if turn > scene.turn]:
            jumps[f"Next {name} (turn {later[0]})"] = later[0]
        elif turns:
            jumps[f"First {name} (turn {turns[0]})"] = turns[0]
    ends = {"First turn": 1, "Last turn": len(scene.session.turns)}
    return {**jumps, "Next finding": None, f"Peak (turn {marks.peak})": marks.peak, **ends}


def _next_finding(scene: Scene) -> int:
    """Looked for only when it is asked for, since most screens need no findings."""
    turns = {turn for finding in scene.run.findings for turn in finding.turns}
    if not turns:
        st.toast("There are no findings.")
    return min(turns, key=lambda turn: (turn <= scene.turn, turn), default=scene.turn)
