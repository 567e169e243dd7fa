"""What the model would see under a policy: its prompt at the worst turn."""

import streamlit as st

from ctxreplay.analysis.labels import block_name, gist
from ctxreplay.charts.style import COLOURS
from ctxreplay.engine.edits import Piece, State
from ctxreplay.text.phrases import counted
from ctxreplay.views.worst_turn import WorstTurn
from pages.widgets import rows, text


def show(worst: WorstTurn) -> None:
    blocks, needed = worst.session.blocks, {need.source for need in worst.unmet}

    def as_row(part: Piece | list[Piece]) -> rows.Row:
        if isinstance(part, list):
            names = [block_name(piece.block, blocks, 110) for piece in part]
            return rows.Row(
                "gone",
                f"{counted(len(part), 'block')}, from {names[0]}",
                f"{-sum(piece.tokens for piece in part):,}",
                tag="needed" if any(piece.at in needed for piece in part) else "",
                body="\n".join(names),
            )
        state = "" if part.state is State.KEPT else str(part.state)
        return rows.Row(
            part.block.label,
            gist(part.block, blocks, 160),
            f"{part.tokens:,}",
            COLOURS[part.section],
            f"{state}, needed" if state and part.at in needed else state,
            body=part.block.text or "(no text in the log)",
        )

    text.heading("What the model would see")
    st.text(worst.sentence)
    rows.show(worst.outline, as_row, "worst_turn", per_page=15)
