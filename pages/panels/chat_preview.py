"""A session as a chat, so that anyone can see whether it was read rightly."""

import streamlit as st

from ctxreplay.model import Block, Kind, Session
from ctxreplay.text.phrases import counted, excerpt, opening
from pages.widgets import rows, text

_PER_PAGE = 60
_MAX_CHARS = 1500
_MAX_LISTED = 2000
_SIDES = {Kind.USER: ("left", "Customer"), Kind.ASSISTANT: ("right", "Agent")}


def choose(sessions: list[Session], key: str) -> int:
    if len(sessions) == 1:
        return 0
    return st.selectbox(
        f"Conversation to check, of {len(sessions):,}",
        range(min(len(sessions), _MAX_LISTED)),
        format_func=lambda i: (
            f"{i + 1}. {excerpt(sessions[i].title or sessions[i].first_request or sessions[i].id)}"
        ),
        key=f"conversation_{key}",
    )


def show(session: Session, key: str) -> None:
    rows.show(session.blocks, _bubble, f"chat_{key}", per_page=_PER_PAGE, look="chat")
    asked = sum(block.kind is Kind.USER for block in session.blocks)
    replies = counted(sum(bool(turn.reply) for turn in session.turns), "reply", "replies")
    text.quiet(f"{counted(asked, 'message')} from the customer, and {replies} from the agent.")


def _bubble(block: Block) -> rows.Row:
    side, role = _SIDES.get(block.kind, ("aside", ""))
    who = (block.speaker, role) if role else (block.label,)
    when = block.time.strftime("%d %b %Y, %H:%M") if block.time else None
    said = opening(block.text, _MAX_CHARS if role else _MAX_CHARS // 6)
    return rows.Row(" · ".join(filter(None, (*who, when))), said, side=side)
