"""A form made from a pydantic model's fields, bounds and descriptions."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import streamlit as st

from ctxreplay.engine.config import ConfigModel
from pages.state import url_state

_WIDTH = 165


def fields(
    held: ConfigModel,
    key: str,
    on_change: Callable[[str, Any], object],
    names: Sequence[str],
    suggestions: Sequence[str] = (),
) -> None:
    """One widget for each named field. A change reports the name and the value."""
    schemas = _schemas(type(held))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for name in names:
            value = getattr(held, name)
            shown = list(value) if isinstance(value, tuple) else value
            bound = url_state.bound(f"{key}_{name}", shown, partial(on_change, name))
            _widget(name, schemas[name], shown, suggestions, bound | {"width": _WIDTH})


@cache
def _schemas(model: type[ConfigModel]) -> dict[str, Any]:
    return dict(model.model_json_schema()["properties"])


def _widget(
    name: str, schema: dict[str, Any], value: Any, suggestions: Sequence[str], bound: dict[str, Any]
) -> None:
    if options := schema.get("anyOf"):  # a value, or else None
        schema = schema | options[0]
        bound |= {"value": None, "placeholder": "none"} if schema.get("type") == "integer" else {}
    label, kind = name.replace("_", " "), schema.get("type")
    bound["help"] = schema["description"]
    low = schema.get("minimum", schema.get("exclusiveMinimum", 0) + 0.01)
    if "enum" in schema:
        st.selectbox(label, schema["enum"], **bound)
    elif kind == "boolean":
        bound["width"] = "content"
        st.toggle(label, **bound)
    elif kind == "array":
        offered = dict.fromkeys([*value, *(schema.get("default") or suggestions)])
        st.multiselect(label, list(offered), accept_new_options=True, placeholder="none", **bound)
    elif kind == "integer":
        lowest = schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1)
        st.number_input(label, lowest, schema.get("maximum"), step=1, **bound)
    elif kind == "number" and schema.get("maximum") == 1:
        st.slider(label, float(min(low, value)), 1.0, step=0.01, **bound)
    elif kind == "number":
        high = schema.get("maximum") and float(schema["maximum"])
        step = 0.01 if value < 1 else 1.0
        st.number_input(label, float(min(low, value)), high, step=step, format="%g", **bound)
    else:
        st.text_input(label, max_chars=schema.get("maxLength"), **bound)
