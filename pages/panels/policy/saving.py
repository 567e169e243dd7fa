"""Saving, downloading and opening a policy."""

import streamlit as st

from ctxreplay.engine.policy import Policy
from ctxreplay.model import InputError
from ctxreplay.policies.files import parse_policy, presets, save_policy, saved_policies, unused_name
from ctxreplay.text.phrases import counted
from pages.state import audit, cache, drafts, url_state
from pages.widgets import download, paste, text


def show(policy: Policy) -> None:
    is_admin, saved = audit.store().actor.is_admin, cache.saved()
    name = policy.name
    if name in presets() or not (name in saved and url_state.current().policy == name):
        name = unused_name(name, saved)
    key = f"name of {name}"  # the box starts afresh for another policy
    with (
        st.form("saving", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.text_input("Save it under a name", name, key=key)
        st.form_submit_button(
            "Save",
            type="primary",
            on_click=lambda: _save(policy, st.session_state[key].strip()),
            disabled=not is_admin,
            help=None if is_admin else "Only an administrator may save a policy.",
        )
    if taken := st.session_state.pop("taken", None):
        said = f"Not saved: {taken} is stored with settings that you did not start from."
        st.warning(text.plain(f"{said} Choose a new name."))
        st.button(text.plain(f"Or replace {taken}"), on_click=_save, args=(policy, taken, True))
    if pins := sum(bool(pin.block) for pin in policy.pins):
        text.quiet(
            f"It pins {counted(pins, 'block')} by id, which matches only that very text. For other "
            "sessions, pin by words, tool or kind."
        )
    with st.container(horizontal=True):
        download.policy("Download as TOML", policy)
        paste.proxy(policy)
        if policy.name in saved and is_admin and drafts.continues(saved[policy.name]):
            st.button("Remove from the saved policies", on_click=_remove, args=(policy,))


def opener() -> None:
    st.file_uploader("Open a policy file", key="policy_file", on_change=_open, max_upload_size=1)
    if refusal := st.session_state.pop("refusal", None):
        text.error(refusal)


def _save(policy: Policy, name: str, may_replace: bool = False) -> None:
    store = audit.store()
    there = saved_policies(store).get(name)
    if there and not (may_replace or drafts.continues(there)):
        st.session_state["taken"] = name
        return
    try:
        drafts.mark_saved(save_policy(store, policy, name))
    except InputError as error:
        st.toast(text.plain(str(error)), icon=":material/error:")
        return
    st.toast(text.plain(f"Saved as {name}."))


def _remove(policy: Policy) -> None:
    audit.store().policies.save(policy.name, None)
    drafts.adopt(policy)


def _open() -> None:
    if file := st.session_state["policy_file"]:
        try:
            drafts.adopt(parse_policy(file.getvalue(), file.name))
        except InputError as error:
            st.session_state["refusal"] = str(error)
