"""What the sidebar has chosen, and the headline that every session screen opens with."""

from dataclasses import dataclass
from functools import cached_property

import streamlit as st

from ctxreplay.engine.replay import Replay
from ctxreplay.model import InputError, Session
from ctxreplay.run import Run
from ctxreplay.views.prompt import budget_warning
from pages.shell import what_if
from pages.state import url_state
from pages.widgets import text

NOTES_SHOWN = 2
"""Under a headline. The sidebar has them all."""


@dataclass(frozen=True)
class Selection:
    """The run and the turn that a screen is about."""

    run: Run
    turn: int

    @property
    def replay(self) -> Replay:
        return self.run.replay

    @property
    def session(self) -> Session:
        return self.run.session

    @cached_property
    def block(self) -> int | None:
        """The position of the block that was clicked last."""
        chosen = url_state.current().block
        blocks = self.session.blocks if chosen else ()
        return next((at for at, block in enumerate(blocks) if block.id == chosen), None)

    def headline(self, sentence: str) -> None:
        """The screen's result, and how its prompts and counts are known."""
        text.headline(sentence)
        prompt = self.run.prompt(self.turn)
        sizes = self.replay.index.sizes
        with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
            st.badge(f"prompt: {prompt.origin}", color="gray", help=_ORIGINS[prompt.origin])
            st.badge(f"tokens: {prompt.basis}", color="gray", help=text.plain(sizes.explanation))
            if not self.run.policy.follows_log:
                what_if.banner(self.run)
        if sizes.counter.tokenizer.is_estimate:
            text.quiet(sizes.explanation)
        if warning := budget_warning(self.replay):
            st.warning(warning)
        caveats = self.run.caveats
        for warning in caveats.warnings:
            st.warning(text.plain(warning))
        if notes := caveats.brief(NOTES_SHOWN)[len(caveats.warnings) :]:
            text.quiet(" ".join(notes))
        if self.run.caveat:
            st.warning(text.plain(self.run.caveat))
        if self.run.unpaid:
            _offer_model(self.run)


def _offer_model(run: Run) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        text.quiet(f"Offline rules stand in for the model. Using it takes {run.unpaid}.")
        is_agreed = st.button("Make these calls", key="pay")
    if is_agreed:
        try:
            run.paid(st.progress(0.0, "Asking the model…").progress)
        except InputError as error:
            text.error(error)
        else:
            st.rerun()


_ORIGINS = {
    "recorded": "The log holds this request.",
    "rebuilt": "Put together from the transcript and the log's own compaction marks.",
    "simulated": "A policy produced it. The replies are held fixed, so this shows what was "
    "available to the model, not how it would have answered.",
}
