"""Changing the policy that is being simulated."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from ctxreplay.engine.policy import Policy
from ctxreplay.engine.replay import Replay
from ctxreplay.model import FIXED_KINDS, InputError, Kind
from ctxreplay.policies.files import as_table
from ctxreplay.strategies import STRATEGIES, TRIMMERS
from pages.state import drafts, url_state
from pages.widgets import model_form, text

_SIZES = {
    "total": "a total for the prompt",
    "window": "a window, less the reply",
    "room": "room beside the system prompt and tools",
    "": "the model's window, less the reply",
}
_FEW_FIELDS = 12


def strategies(replay: Replay, tools: list[str]) -> None:
    policy, acting = replay.policy, {event.strategy for event in replay.events}
    tables: list[dict[str, Any]] = as_table(policy).get("strategies", [])

    def splice(start: int, stop: int, *new: dict[str, Any]) -> None:
        change(baseline=None, strategies=[*tables[:start], *new, *tables[stop:]])

    for i, strategy in enumerate(policy.strategies):
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                st.markdown(f"**{i + 1}. {strategy.kind}**", width="stretch")
                for label, can, move in (
                    ("Up", i > 0, (i - 1, i + 1, *tables[i - 1 : i + 1][::-1])),
                    ("Down", i + 1 < len(tables), (i, i + 2, *tables[i : i + 2][::-1])),
                    ("Remove", True, (i, i + 1)),
                ):
                    look: dict[str, Any] = {"size": "small", "disabled": not can}
                    st.button(label, f"{label}{i}", on_click=splice, args=move, **look)
            text.quiet(
                strategy.gist + (" It makes no edit here." if strategy.kind not in acting else "")
            )
            key, is_short = f"{i}_{strategy.kind}", len(vars(strategy)) <= _FEW_FIELDS
            is_open = is_short and len(tables) == 1
            with st.expander("Settings", is_open, key=key, on_change="rerun") as settings:
                if settings.open:
                    strategy_settings(policy, i, list(vars(strategy)), tools)
    st.menu_button(
        "Add a strategy",
        [
            kind
            for kind, one in STRATEGIES.items()
            if not tables or (one in TRIMMERS) == bool(policy.trimmers)
        ],
        key="add",
        icon=":material/add:",
        on_click=lambda: splice(len(tables), len(tables), {"kind": st.session_state["add"]}),
    )


def strategy_settings(
    policy: Policy, i: int, names: Sequence[str], tools: Sequence[str] = ()
) -> None:
    """Those of the named fields that have an effect."""
    strategy, tables = policy.strategies[i], as_table(policy)["strategies"]

    def set_field(name: str, value: object) -> None:
        change(strategies=[*tables[:i], tables[i] | {name: value}, *tables[i + 1 :]])

    shown = [name for name in names if name not in {"kind", *strategy.ignored_settings}]
    model_form.fields(strategy, f"{i}_{strategy.kind}", set_field, shown, tools)


def budget(replay: Replay) -> None:
    policy = replay.policy
    table = as_table(policy).get("budget", {})
    given = next((name for name in _SIZES if name in table), "")
    most = int((replay.tokens if replay.limits is None else replay.limits).max())
    fixed, reserved = int(replay.fixed.max()), policy.budget.reply_reserve + policy.budget.margin

    def set_field(name: str, value: object) -> None:
        sizes = dict.fromkeys(["total", "window", "room"]) if name in _SIZES else {}
        sizes |= {"cap": None} if name in ("total", "window", "") else {}
        sizes |= {"reply_reserve": 0, "margin": 0} if name in ("total", "room") else {}
        if change(budget=table | sizes | ({name: value} if name else {})):
            url_state.update(budget=0)

    same_size = {"total": most, "window": most + reserved, "room": max(0, most - fixed), "": None}
    kind, size = st.columns(2)
    kind.selectbox(
        "given as",
        list(_SIZES),
        format_func=_SIZES.__getitem__,
        **url_state.bound("given", given, lambda name: set_field(name, same_size[name])),
    )
    if given:
        size.number_input(
            "tokens",
            0,
            step=500,
            help=type(policy.budget).model_fields[given].description,
            **url_state.bound("size", table[given], partial(set_field, given)),
        )
    reserves = {"total": [], "room": ["cap"]}.get(given, ["reply_reserve", "margin"])
    model_form.fields(policy.budget, "budget", set_field, [*reserves, "system_reserve"])


def pins(policy: Policy, tools: list[str]) -> None:
    tables = as_table(policy).get("pins", [])
    for name, label, offered in (
        ("contains", "pin blocks that contain", []),
        ("tool", "pin the calls and results of", tools),
        ("kind", "pin every block of the kind", [k.value for k in Kind if k not in FIXED_KINDS]),
        ("block", "pinned blocks", []),
    ):
        held = [pin[name] for pin in tables if list(pin) == [name]]

        def set_pins(values: list[str], name: str = name) -> None:
            others = [pin for pin in tables if list(pin) != [name]]
            change(pins=[*others, *({name: value} for value in values)])

        if held or name != "block":
            bound = url_state.bound(f"pins_{name}", held, set_pins)
            options = list(dict.fromkeys([*held, *offered]))
            st.multiselect(label, options, accept_new_options=True, placeholder="none", **bound)
    others = ["pin_goal", "retrievers", "seconds_per_turn"]
    model_form.fields(policy, "policy", lambda name, v: change(**{name: v}), others, tools)


def change(**fields: object) -> bool:
    """Returns whether the policy took them."""
    try:
        drafts.edit(**fields)
    except InputError as error:
        st.toast(text.plain(str(error)), icon=":material/error:")
        return False
    return True
