"""A session as a chat, so that anyone can see whether it was read rightly."""

from functools import partial

import streamlit as st

from ctxreplay.analysis.labels import user_noun
from ctxreplay.model import Block, Kind, Session
from ctxreplay.text.phrases import counted, excerpt, opening
from pages.widgets import rows, text

_PER_PAGE = 60
_MAX_CHARS = 1500
_MAX_LISTED = 2000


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
    person = user_noun(session)
    as_row = partial(_bubble, person.capitalize())
    rows.show(session.blocks, as_row, f"chat_{key}", per_page=_PER_PAGE, look="chat")
    asked = sum(block.kind is Kind.USER for block in session.blocks)
    replies = counted(sum(bool(turn.reply) for turn in session.turns), "reply", "replies")
    text.quiet(f"{counted(asked, 'message')} from the {person}, and {replies} from the agent.")


def _bubble(person: str, block: Block) -> rows.Row:
    sides = {Kind.USER: ("left", person), Kind.ASSISTANT: ("right", "Agent")}
    side, role = sides.get(block.kind, ("aside", ""))
    who = (block.speaker, role) if role else (block.label,)
    when = block.time.strftime("%d %b %Y, %H:%M") if block.time else None
    said = opening(block.text, _MAX_CHARS if role else _MAX_CHARS // 6)
    return rows.Row(" · ".join(filter(None, (*who, when))), said, side=side)
