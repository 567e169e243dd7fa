"""Which of a policy's strategies a screen explains."""

import streamlit as st

from ctxreplay.engine.strategy import Strategy
from pages.state import url_state


def chosen(strategies: list[Strategy]) -> Strategy:
    return next((s for s in strategies if s.kind == url_state.current().ranked_by), strategies[0])


def picker(strategies: list[Strategy]) -> None:
    kinds = list(dict.fromkeys(strategy.kind for strategy in strategies))
    if len(kinds) > 1:
        bound = url_state.field("ranked_by", chosen(strategies).kind)
        st.segmented_control(
            "Strategy", kinds, required=True, label_visibility="collapsed", **bound
        )
