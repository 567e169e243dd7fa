"""A session's lapses: the one in view with its review, and the list of them all."""

import streamlit as st

from ctxreplay.analysis.forgetting.chat import chat_of
from ctxreplay.analysis.lapses.detect import every_lapse
from ctxreplay.analysis.lapses.lapse import Lapse
from ctxreplay.charts import style
from ctxreplay.llm.endpoint import Endpoint
from ctxreplay.model import InputError
from ctxreplay.run import Run, judge_lapses
from ctxreplay.text.phrases import excerpt
from ctxreplay.views.sentences import LAPSE_LIMITS
from pages.shell import frame
from pages.state import url_state
from pages.widgets import consent, rows, text

COLOURS = {True: style.ALERT, False: "#E69F00"}
"""By whether a lapse is sure."""
_CONFIRMING = "It then counts as a finding, and tuning keeps its source."
_BADGES = {
    "sure": ":red-badge[Sure lapse]",
    "confirmed": ":red-badge[Confirmed lapse]",
    "possible": ":orange-badge[Possible lapse]",
}


def card(run: Run, lapse: Lapse, is_headline: bool) -> None:
    def review(is_lapse: bool, is_kept: bool = True) -> None:
        run.store.reviews.set(run.session.id, [lapse.reviewed(is_lapse)], is_kept)
        if not is_lapse:
            open_lapse(None)

    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"{_BADGES[lapse.status]} :gray-badge[{lapse.kind}]", width="stretch")
            pair = st.container(horizontal=True, width="content")  # they wrap together
            if lapse.status == "confirmed":
                pair.button("Undo", type="tertiary", on_click=review, args=(True, False))
            else:
                pair.button("Confirm", on_click=review, args=(True,), help=_CONFIRMING)
            pair.button(
                "Dismiss", on_click=review, args=(False,), help="The bot forgot nothing here."
            )
        if not is_headline:
            st.text(lapse.sentence)
        said = chat_of(run.session).name(lapse.found.source).capitalize()
        text.quiet(f"{said}: “{excerpt(lapse.source.text, 240)}”")
        if lapse.evidence:
            st.text(lapse.evidence)


def callout(lapse: Lapse) -> None:
    """For a screen about something else."""

    def explain() -> None:
        open_lapse(lapse)
        frame.go(frame.FORGET)

    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.text(f"{lapse.sentence} {lapse.trace.sentence}", width="stretch")
        st.button("Why, and the fix", type="primary", on_click=explain)


def listing(run: Run, shown: Lapse | None) -> None:
    """With those that were dismissed, which a click brings back."""
    found = sorted(every_lapse(run.replay, run.reviews), key=lambda one: one.status == "dismissed")

    def as_row(pair: tuple[int, Lapse]) -> rows.Row:
        number, one = pair
        is_dismissed = one.status == "dismissed"
        return rows.Row(
            one.status,
            one.sentence,
            "restore" if is_dismissed else "",
            style.INK if is_dismissed else COLOURS[one.is_sure],
            value=str(number),
            is_chosen=bool(shown and one.found.reply == shown.found.reply),
        )

    def pick(number: str) -> None:
        if (one := found[int(number)]).status == "dismissed":
            own = [review for review in run.reviews if review.reply == one.reply.id]
            run.store.reviews.set(run.session.id, own, is_kept=False)
        open_lapse(one)

    if len(found) > bool(shown):
        text.heading(f"Lapses in this conversation: {len(found):,}")
        rows.show(list(enumerate(found)), as_row, "lapses", pick, per_page=8, look="wrapped")
    text.quiet(LAPSE_LIMITS)
    if Endpoint.configured():
        _offer_judge(run)


def open_lapse(lapse: Lapse | None) -> None:
    """None leaves the screen to open on the worst."""
    url_state.update(turn=lapse.turn if lapse else 0, block="", fact="")


def _offer_judge(run: Run) -> None:
    confirm = consent.asking("A model can judge these, and look for more.", "Ask the model")
    try:
        judge_lapses(lambda: [run.session], run.store, confirm)
    except InputError as error:
        text.error(error)
    if run.store.reviews.of(run.session.id) != run.reviews:
        st.rerun()
