"""A small table whose cells are shown literally."""

from collections.abc import Iterable, Sequence
from html import escape

import streamlit as st

_CSS = """<style>
.table { width: 100%; border-collapse: collapse; table-layout: fixed; font-size: 0.9rem; }
.table th, .table td { padding: 0.35rem 0.6rem; text-align: right; overflow: hidden;
  font-variant-numeric: tabular-nums; border-bottom: 1px solid rgba(125, 133, 144, 0.2); }
.table td { white-space: nowrap; text-overflow: ellipsis; }
.table tr > :first-child { text-align: left; width: 38%; white-space: normal; }
.table .gone { color: #E5484D; }
</style>"""
GONE = "gone"


def show(heads: Sequence[str], lines: Iterable[Sequence[str]]) -> None:
    def cell(words: str) -> str:
        look = ' class="gone"' if words == GONE else ""
        return f'<td{look} title="{escape(words)}">{escape(words)}</td>'

    top = "".join(f"<th>{escape(head)}</th>" for head in heads)
    body = "".join(f"<tr>{''.join(map(cell, line))}</tr>" for line in lines)
    st.html(f'{_CSS}<table class="table"><tr>{top}</tr>{body}</table>')
