"""The report on one of the log's own compactions."""

import streamlit as st

from ctxreplay.analysis.labels import block_name
from ctxreplay.charts import style
from ctxreplay.text.phrases import excerpt, listed
from ctxreplay.views.compaction import Instruction, Loss, compaction_report
from pages.shell.selection import Selection
from pages.widgets import rows, text


def show(selection: Selection) -> None:
    found, blocks = compaction_report(selection.replay, selection.turn), selection.session.blocks

    def instruction_row(one: Instruction) -> rows.Row:
        label, colour = ("left", "") if found.is_unreadable else ("not found", style.ALERT)
        label, colour = ("quoted", "") if one.is_quoted else (label, colour)
        words = blocks[one.at].text
        return rows.Row(label, excerpt(words, 120), colour=colour, body=words)

    def loss_row(loss: Loss) -> rows.Row:
        return rows.Row(
            label=loss.fate,
            text=block_name(blocks[loss.at], blocks, 70),
            figure=excerpt(listed(loss.values, 2), 60),
            colour=style.ALERT if loss.came_back else "",
            detail=f"{'Left' if found.is_unreadable else 'Lost'}: {listed(loss.values, 20)}",
            body=blocks[loss.at].text,
        )

    with st.container(border=True):
        text.heading(found.sentence)
        left, right = st.columns(2, gap="medium")
        with left:
            text.quiet("The summary")
            with st.container(height=300 if found.summary else "content", border=False):
                st.text(found.summary or "The log does not hold it in readable form.")
        with right:
            text.quiet(found.quoting)
            missing_first = sorted(found.instructions, key=lambda one: one.is_quoted)
            rows.show(missing_first, instruction_row, "instructions", per_page=8)
        text.heading(found.aftermath)
        rows.show(found.losses, loss_row, "losses", per_page=10)
