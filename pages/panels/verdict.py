"""A trace's verdict, and what can be done about it."""

import streamlit as st

from ctxreplay.analysis.forgetting.chat import Chat
from ctxreplay.analysis.forgetting.fixes import Fix
from ctxreplay.analysis.forgetting.trace import Trace, Verdict
from ctxreplay.analysis.labels import block_name
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.model import Kind, spans
from ctxreplay.text.phrases import excerpt, listed
from ctxreplay.views.sentences import fix_effects
from pages.panels import blocks
from pages.shell import what_if
from pages.shell.selection import Selection
from pages.state import cache, url_state
from pages.widgets import rows, text

_AT_ONCE_TURNS = 300
"""In a longer session the search for fixes takes a while, so it waits to be asked."""
_BADGES = {
    Verdict.PRESENT: ":green-badge[The bot had it]",
    Verdict.PRESENT_IN_SUMMARY: ":blue-badge[Kept in short form]",
    Verdict.SUPERSEDED: ":blue-badge[Replaced by a newer value]",
    Verdict.EVICTED: ":red-badge[Dropped from the bot's memory]",
    Verdict.LOST_IN_SUMMARY: ":red-badge[Lost in a summary]",
    Verdict.NEVER_SEEN: ":orange-badge[Not found]",
    Verdict.CANNOT_TELL: ":gray-badge[Cannot tell from this log]",
}


def show(selection: Selection, chat: Chat, found: Trace) -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown(_BADGES[found.verdict])
        for line in found.details:
            st.text(line)
        if found.certainty:
            text.quiet(found.certainty)
        if found.closest:
            st.text("The closest messages:")
            rows.show(
                found.closest, lambda at: _closest_row(selection, chat, at), "closest", pick_message
            )
        if found.verdict is Verdict.CANNOT_TELL:
            _offer_policies()
    reply = spans.positions(selection.session.turn(selection.turn).reply)
    calls = (at for at in reply if selection.session.blocks[at].kind is Kind.TOOL_CALL)
    if unseen := [
        at for at in (found.source, *calls) if at is not None and at not in chat.of_block
    ]:
        text.quiet("Behind the chat:")
        blocks.show_pieces(
            selection, [selection.replay.index.pieces[at] for at in unseen], "unseen"
        )
    if found.events:
        with st.expander("The evidence"):
            blocks.show_events(selection, found.events, "evidence", per_page=6)


def pick_message(block_id: str) -> None:
    url_state.update(block=block_id, fact="")


def fixes(selection: Selection, fact: Fact, found: Trace) -> list[Fix]:
    if not found.verdict.is_lost:
        return []
    text.heading("What would have kept it")
    search = cache.token(selection.run), cache.token(fact)
    is_asked = st.session_state.get("fixes_for") == search
    if len(selection.session.turns) > _AT_ONCE_TURNS and not is_asked:
        if not st.button("Look for the smallest fix"):
            return []
        st.session_state["fixes_for"] = search
    confirmed, held = cache.fixes(selection.run, fact, found), selection.session.blocks

    def as_row(pair: tuple[int, Fix]) -> rows.Row:
        number, fix = pair
        names = [f"“{block_name(held[at], held, 36)}”" for at in fix.displaced]
        effects = fix_effects(fix) + (f" Out: {listed(names, 1)}." if names else "")
        detail = f"{fix.meaning}\n{effects}".lstrip()
        return rows.Row("Try", fix.change, detail=detail, value=str(number))

    rows.show(
        list(enumerate(confirmed)),
        as_row,
        "fixes",
        lambda i: what_if.adopt(confirmed[int(i)].policy),
        look="wrapped",
    )
    in_vain = "No single change that was tried keeps it."
    text.quiet("A replay confirmed each of these." if confirmed else in_vain)
    return confirmed


def _closest_row(selection: Selection, chat: Chat, at: int) -> rows.Row:
    block = selection.session.blocks[at]
    return rows.Row(chat.name(at), excerpt(block.text, 200), value=block.id)


def _offer_policies() -> None:
    if not (saved := list(cache.saved())):
        text.quiet("No bot's settings are saved here yet. Engineering can add them under Policy.")
        return
    st.text("If you know which bot this was, check with its settings:")
    with st.container(horizontal=True):
        for name in saved[:8]:
            st.button(text.plain(name), f"saved_{name}", on_click=what_if.simulate, args=(name,))
