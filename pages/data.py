"""The Data screen: exporting and deleting, the retention period and the audit log."""

import streamlit as st

from ctxreplay import privacy
from ctxreplay.model import InputError
from ctxreplay.privacy import Case, Masker
from ctxreplay.privacy.cases import look_up
from ctxreplay.privacy.export_delete import MAX_DAYS
from ctxreplay.store import Listing
from ctxreplay.store.audit import AuditEntry
from ctxreplay.text.phrases import counted, excerpt, listed
from ctxreplay.text.safe_csv import safe_csv
from pages.panels import masking
from pages.state import audit, cache, url_state
from pages.widgets import download, rows, text

_MAX_CHOICES = 1000
_MAX_ENTRIES = 1000
_DAYS = "retention_days"
_DONE = {
    "import": "Imported",
    "view": "Viewed",
    "export": "Exported",
    "delete": "Deleted",
    "retention": "Retention set",
    "policy": "Policy",
    "sign-in": "Sign-in",
    "encrypt": "Encrypted",
}

store = audit.store()


@st.dialog("Delete for good?")
def confirm(case: Case, days: int | None = None) -> None:
    """With `days`, agreeing also sets the retention period."""
    count = counted(len(case.ids), "session")
    st.text(f"{count}: {listed(case.ids, 5)}.")
    if case.related:
        st.warning(text.plain(case.left))
    st.text("Summaries, embeddings and marks go too. This cannot be undone.")
    with st.container(horizontal=True):
        is_agreed = st.button(f"Delete {count}", type="primary", key="agree")
        if st.button("Cancel"):
            st.rerun()
    if is_agreed:
        try:
            with st.spinner("Erasing…"):
                privacy.delete(store, case)
            if days:
                privacy.set_retention(store, days)
        except InputError as error:
            text.error(error)
            return
        if url_state.current().session in case.ids:
            url_state.open_session("")
        st.session_state["deleted"] = case.outcome, bool(case.related)
        st.rerun()


def choose_case(stored: list[Listing]) -> Case | None:
    scope, whose = st.columns([1, 2], vertical_alignment="bottom")
    if scope.radio("Whose data", ["A session", "An end user"], horizontal=True) == "A session":
        offered = sorted(stored, key=lambda one: one.id != url_state.current().session)[
            :_MAX_CHOICES
        ]
        names = {one.id: f"{excerpt(one.name)} · {one.id}" for one in offered}
        id = whose.selectbox(
            "Session",
            list(names),
            index=None,
            format_func=lambda id: names.get(id, id),
            placeholder="Choose one, or type its id",
            key="case_session",
            accept_new_options=True,
        )
        return look_up(store, session=id) if id else None
    user = whose.selectbox(
        "End user",
        list(dict.fromkeys(one.user_id for one in stored if one.user_id))[:_MAX_CHOICES],
        index=None,
        placeholder="Choose one, or type an id, masked or not",
        key="case_user",
        accept_new_options=True,
    )
    return look_up(store, user=user) if user else None


def with_related(case: Case) -> Case:
    """Shows what was found, and lets the user add what is doubtful."""
    by_id = {one.id: one for one in stored}

    def as_found(id: str) -> rows.Row:
        one, why = by_id.get(id), (case.included | case.related).get(id, "")
        turns = counted(one.turns, "turn") if one else ""
        return rows.Row(id, one.first_request if one else "", turns, tag=why)

    if case.ids:
        text.quiet(f"Found {counted(len(case.ids), 'session')}, sub-agents included.")
        rows.show(case.ids, as_found, "found", per_page=10)
    else:
        st.info("No stored session belongs to that end user.")
    if case.related:
        text.quiet(f"{counted(len(case.related), 'more session')} may be theirs. You decide.")
        rows.show(list(case.related), as_found, "related", per_page=10)
    if not (found := [*case.included, *case.related]):
        return case
    taken = st.multiselect("Include these too", found, list(case.included), placeholder="None")
    return case.taking(store, taken)


def hand_over(case: Case) -> None:
    count = counted(len(case.ids), "session")
    patterns = masking.choose("Mask the export", is_on=False)
    masker = None if patterns is None else Masker(store, patterns)
    with st.container(horizontal=True):
        download.export(
            f"Export {count}" + (", masked" if masker else ""),
            lambda: "".join(privacy.export(store, case, masker)),
            "ctxreplay-export.jsonl",
            "application/jsonl",
            type="primary",
        )
        if st.button("Delete…", icon=":material/delete:", key="delete"):
            confirm(case)


def retention(days: int | None) -> None:
    if _DAYS not in st.session_state or st.session_state.get("saved_days") != days:
        # Not as the field's default, since it could then not be emptied.
        st.session_state[_DAYS] = st.session_state["saved_days"] = days
    with (
        st.form("retention", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        wanted = st.number_input(
            "Days to keep a session after its last import",
            1,
            MAX_DAYS,
            None,
            key=_DAYS,
            placeholder="No limit",
            width=340,
        )
        is_saved = st.form_submit_button("Save", key="save")
    if is_saved and (case := privacy.overdue(store, wanted)).ids:
        confirm(case, wanted)
    elif is_saved:
        privacy.set_retention(store, wanted)
        st.rerun()


def as_row(entry: AuditEntry) -> rows.Row:
    return rows.Row(
        label=_DONE.get(entry.action, entry.action),
        text=" · ".join(filter(None, (entry.session, entry.detail, entry.via, entry.who))),
        figure=f"{entry.time[:19].replace('T', ' ')} UTC",
    )


stored, days = cache.stored(), privacy.retention_days(store)
users = len({one.user_id for one in stored if one.user_id})
kept = f"for {counted(days, 'day')}" if days else "until you delete them"
whose = f" of {counted(users, 'known end user')}" if users else ""
text.headline(
    f"The store holds {counted(len(stored), 'session')}{whose}, and keeps sessions {kept}."
)
if not store.actor.is_admin:
    st.info("Only an administrator may export, delete, change retention or read the audit log.")
    st.stop()
if deleted := st.session_state.pop("deleted", None):
    outcome, leaves_some = deleted
    (st.warning if leaves_some else st.success)(text.plain(outcome))
    st.session_state.update(case_session=None, case_user=None)

if stored:
    text.heading("Export or delete")
    try:
        if (case := choose_case(stored)) and (case := with_related(case)).ids:
            hand_over(case)
    except InputError as error:
        text.error(error)

text.heading("Retention")
retention(days)

text.heading("Audit log")
if entries := store.audit.entries(_MAX_ENTRIES):
    rows.show(entries, as_row, "audit", per_page=10)
    download.export(
        "Download all of it",
        lambda: safe_csv([AuditEntry._fields, *store.audit.entries()]),
        "ctxreplay-audit.csv",
        "text/csv",
    )
text.quiet("It says who imported, viewed, exported and deleted what. It holds no messages.")
