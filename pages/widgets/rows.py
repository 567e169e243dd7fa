"""A list of rows that open, or act on a click. Its text is set as text, never parsed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets.component import Component

_Item = TypeVar("_Item")
_MAX_BODY_CHARS = 30_000
"""The rest is sent to the browser only when it is asked for."""
_ROWS = Component("rows")


@dataclass(frozen=True)
class Row:
    """The texts and behaviour of one row."""

    label: str
    text: str = ""
    figure: str = ""
    """Set at the right: a size, a turn."""
    colour: str = ""
    tag: str = ""
    detail: str = ""
    """A quiet line under the text, or above the body if there is one."""
    body: str = ""
    """Shown when the row is opened."""
    value: str = ""
    """What a click reports: on the row, or on its `action` button if it has a body."""
    action: str = ""
    is_chosen: bool = False
    side: str = ""
    """In a chat, `left`, `right` or `aside`."""


def show(
    items: Sequence[_Item],
    as_row: Callable[[_Item], Row],
    key: str,
    on_pick: Callable[[str], object] | None = None,
    *,
    per_page: int = 50,
    start_at: int = 0,
    look: Literal["", "wrapped", "chat"] = "",
) -> None:
    """Shows one page of the items, at first the one that holds `start_at`."""
    holder, page = paged(items, key, per_page, start_at)
    opened, shown = st.session_state.setdefault("read_whole", set()), []
    for row in map(as_row, page):
        rest = len(row.body) - _MAX_BODY_CHARS
        whole = f"{key} {hash(row.body)}" if rest > 0 else ""
        is_cut = whole and whole not in opened
        cut = {"body": row.body[:_MAX_BODY_CHARS], "more": f"Show {rest:,} more characters"}
        shown.append(vars(row) | {"whole": whole} | (cut if is_cut else {}))
    with holder:
        _ROWS.show(
            key,
            {"look": look, "rows": shown},
            on_picked_change=lambda: _report(key, "picked", on_pick),
            on_whole_change=lambda: _report(key, "whole", opened.add),
        )


def paged(
    items: Sequence[_Item], key: str, per_page: int, start_at: int = 0
) -> tuple[DeltaGenerator, Sequence[_Item]]:
    """A place above the page numbers, and the items to draw there."""
    holder, pages, page = st.container(), -(-len(items) // per_page), 1
    if pages > 1:
        first = start_at // per_page + 1
        page = st.pagination(pages, default=first, key=f"{key}_page_{first}_{pages}")
    return holder, items[(page - 1) * per_page : page * per_page]


def _report(key: str, event: str, to: Callable[[str], object] | None) -> None:
    if to and (value := st.session_state[key].get(event)):
        to(value)
