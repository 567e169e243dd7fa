"""A trace's verdict, and what can be done about it."""

from collections.abc import Sequence

import streamlit as st

from ctxreplay.analysis.forgetting.chat import Chat
from ctxreplay.analysis.forgetting.fixes import Fix
from ctxreplay.analysis.forgetting.verdict import VERDICT_NAMES, Trace, Verdict
from ctxreplay.analysis.labels import block_name
from ctxreplay.analysis.lapses.curve import ForgettingCurve
from ctxreplay.analysis.lapses.lapse import Lapse
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.llm.endpoint import Endpoint
from ctxreplay.llm.paid_calls import Estimate
from ctxreplay.model import Kind, spans
from ctxreplay.text.phrases import excerpt, listed
from ctxreplay.views.sentences import fix_effects, lapse_advice
from pages.panels import blocks
from pages.panels.forgetting import curve
from pages.shell.selection import Selection
from pages.state import cache, drafts, url_state
from pages.widgets import consent, rows, text

_AT_ONCE_TURNS = 300
"""In a longer session the search for fixes takes a while, so it waits to be asked."""
_COLOURS = {
    Verdict.PRESENT: "green",
    Verdict.PRESENT_IN_SUMMARY: "blue",
    Verdict.SUPERSEDED: "blue",
    Verdict.EVICTED: "red",
    Verdict.LOST_IN_SUMMARY: "red",
    Verdict.NEVER_SEEN: "orange",
    Verdict.CANNOT_TELL: "gray",
}


def show(selection: Selection, chat: Chat, fact: Fact, found: Trace, lapse: Lapse | None) -> None:
    """Under a lapse's headline, the card has the verdict's sentence too."""
    with st.container(border=True, gap="xsmall"):
        st.markdown(_badge(found))
        if not lapse:
            text.quiet(f"Traced: “{found.fact}”")
        lines = [found.sentence, *found.details, lapse_advice(found)] if lapse else found.details
        for line in filter(None, lines):
            st.text(line)
        if found.certainty:
            text.quiet(found.certainty)
        if found.source is None and Endpoint.configured():
            _offer_embeddings(selection, fact)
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


def others(traces: Sequence[Trace]) -> None:
    """The verdicts on a message's other facts."""
    for found in traces:
        with st.container(border=True, gap="xsmall"):
            st.markdown(_badge(found))
            text.quiet(f"Also traced: “{found.fact}”")
            st.text(found.sentence)


def by_estimate(found: Trace, measured: ForgettingCurve) -> None:
    """What the bot's other conversations suggest, where this one cannot tell."""
    if measured.memory and found.break_even:
        likely = "lost" if found.break_even > measured.memory else "still had"
        st.text(
            f"To judge by its other conversations, it probably {likely} it. {measured.sentence} "
            f"This was {found.break_even:,} back."
        )
        curve.offer(measured, can_simulate=True)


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
        lambda i: drafts.replace(confirmed[int(i)].policy),
        look="wrapped",
    )
    in_vain = "No single change that was tried keeps it."
    text.quiet("A replay confirmed each of these." if confirmed else in_vain)
    return confirmed


def _badge(found: Trace) -> str:
    return f":{_COLOURS[found.verdict]}-badge[{VERDICT_NAMES[found.verdict]}]"


def _offer_embeddings(selection: Selection, fact: Fact) -> None:
    asking, is_new = (
        consent.asking("It may have been said in other words.", "Search by meaning"),
        [],
    )

    def confirm(estimate: Estimate) -> bool:
        is_new.append(asking(estimate))
        return is_new[-1]

    if selection.run.embed_for(fact, selection.turn, confirm) and is_new:
        cache.trace.clear()
        st.rerun()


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
            st.button(text.plain(name), f"saved_{name}", on_click=drafts.choose, args=(name,))
