"""The text that sets a product or starts the proxy, with where to put it."""

import shlex

import streamlit as st

from ctxreplay.engine.policy import Policy
from ctxreplay.tuning.products import WHERE_TO_PASTE
from pages.widgets import text


def show(product: str, settings: str) -> None:
    text.quiet(WHERE_TO_PASTE[product])
    st.code(settings, "json" if settings.startswith("{") else "python", wrap_lines=True)


def proxy(policy: Policy) -> None:
    """How to run a downloaded policy."""
    if policy.is_ours:
        with st.popover("Run it on live traffic"):
            st.text("Download it, and start the proxy in front of your provider:")
            file = shlex.quote(f"{policy.name}.toml")
            command = f"ctxreplay proxy --upstream https://api.openai.com --policy {file} --shadow"
            st.code(command, "sh", wrap_lines=True)
            text.quiet(
                "Put the address that it prints in place of the provider's host in your agent's "
                "base URL. With --shadow it changes nothing, and reports what the policy would "
                "have saved. Leave that out to apply the policy."
            )
