"""Custom Streamlit components."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st


class Component:
    """A widget made of a script and a style sheet of one name, in this folder."""

    def __init__(self, name: str, is_isolated: bool = True) -> None:
        self._name, self._is_isolated = name, is_isolated
        files = (Path(__file__).with_name(f"{name}.{end}") for end in ("css", "js"))
        self._css, self._js = (file.read_text(encoding="utf-8") for file in files)

    def show(self, key: str, data: object, **callbacks: Callable[[], object]) -> None:
        mount = st.components.v2.component(
            self._name, css=self._css, js=self._js, isolate_styles=self._is_isolated
        )
        mount(key=key, data=data, **callbacks)  # type: ignore[arg-type]
