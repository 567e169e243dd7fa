"""The Budget screen: what fills the window, and how is the room shared out?"""

import streamlit as st

from ctxreplay.charts.budget import ranked_bars
from ctxreplay.views.budget import breakdown, breakdown_headline
from pages.panels import blocks
from pages.panels.policy import allocation, effect
from pages.shell import sidebar, turns, what_if
from pages.state import url_state
from pages.widgets import chart, text

now = sidebar.selection()
whole = breakdown(now.run.prompt(now.turn), now.session.blocks)
trail = whole.trail(url_state.current().part.split("\n"))
opened, parts = trail[-1], trail[-1].ranked()


def open_part(depth: int, *names: str) -> None:
    url_state.update(part="\n".join([*(part.name for part in trail[1 : depth + 1]), *names]))


now.headline(breakdown_headline(whole, now.turn))
turns.picker(now)

with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
    for depth, part in enumerate(trail[:-1]):
        label = text.plain(part.name) + " ›"
        st.button(label, f"up{depth}", type="tertiary", on_click=open_part, args=(depth,))
    title = f"{opened.name if trail[1:] else 'The whole prompt'}: {opened.tokens:,} tokens"
    st.subheader(text.plain(title), anchor=False, width="content")
if parts:
    chart.show(
        ranked_bars(parts, whole.tokens),
        "parts",
        on_data=lambda i: open_part(len(trail), parts[i].name),
    )
    text.quiet("Click a bar to open it.")
else:
    blocks.show_pieces(now, opened.pieces, "part")

if now.run.policy.is_ours:
    control, outcome = st.columns(2, gap="large")
    with control:
        text.heading("Allocation")
        allocation.show(now)
    with outcome:
        text.heading("What that does")
        effect.show(now)
else:
    text.heading("Allocation")
    what_if.offer("Give each section a share of the budget, and see what that costs and loses.")
