"""The Upload screen: checking logs and transcripts, and importing them."""

from collections.abc import Callable

import streamlit as st

from ctxreplay.model import WARNING, InputError, Session
from ctxreplay.privacy import Masker
from ctxreplay.readers import Reading
from ctxreplay.readers.options import ImportOptions
from ctxreplay.readers.supplied import amend
from ctxreplay.store.importing import kept_beside
from ctxreplay.text.phrases import counted, excerpt
from pages.panels import chat_preview, masking, upload_corrections, uploads
from pages.panels.masking import Patterns
from pages.shell import frame
from pages.state import audit, url_state
from pages.widgets import progress, text

_EXAMPLE = "Customer: Where is my order A-1187?\nAgent: Let me check that for you."


def store(readings: list[Reading], supplied: ImportOptions, patterns: Patterns) -> None:
    # All are masked before any is stored, as a pattern may yet be refused.
    with progress.cancellable("Importing…", resumes=False) as tell:
        tell(0)
        files = [masked(one, supplied, patterns, tell) for one in readings]
        stored = audit.store().add_files(files, tell)
    imported = [one for each in stored for one in each]
    for key in ("uploads", "masked"):  # they hold the originals
        st.session_state.pop(key, None)
    url_state.open_session(imported[0].id)
    url_state.show_whole_library()
    updated = sum(one.outcome == "replaced" for one in imported)
    told = f"Imported {counted(len(imported), 'session')}."
    told += f" {updated:,} of them updated what was stored." * bool(updated)
    beside = kept_beside([session for sessions in files for session in sessions], imported)
    st.toast(text.plain(f"{told} {beside}".strip()), duration="infinite" if beside else "short")
    is_transcript = readings[0].sessions[0].is_transcript
    screens = (frame.FORGET, frame.LAPSES) if is_transcript else (frame.HOME, frame.SESSIONS)
    st.switch_page(screens[len(imported) > 1].file)


def masked(
    reading: Reading, supplied: ImportOptions, patterns: Patterns, tell: Callable[[float], None]
) -> list[Session]:
    sessions = [amend(session, supplied) for session in reading.sessions]
    if patterns is None:
        return sessions
    masker = Masker(audit.store(), patterns)
    for n, session in enumerate(sessions):
        sessions[n] = masker.session(session, names_in(reading, n))
        tell(0)  # which is where a Cancel takes effect
    return sessions


def names_in(reading: Reading, number: int) -> tuple[str, ...]:
    """Those to mask."""
    known = reading.understood.customers
    if not takes_names or number >= len(known):
        return ()
    return (*known[number], *names_of_files.get(reading.name, ()))


def review(upload: uploads.Upload, patterns: Patterns, is_alone: bool) -> None:
    """The conversation as it was understood, beside the ways to correct that."""
    reading = upload.reading
    if reading.fault:
        upload_corrections.of_file(upload)
        return
    if is_alone:
        text.heading(reading.name)
    left, right = st.columns([3, 2], gap="large")
    with left:
        number = chat_preview.choose(reading.sessions, upload.key)
        chat_preview.show(
            masking.preview(reading.sessions[number], patterns, names_in(reading, number)),
            f"{upload.key}_{number}",
        )
    with right:
        upload_corrections.of_speakers(upload, number)
        upload_corrections.of_end_user(upload)
        upload_corrections.of_file(upload)
        upload_corrections.notes(reading, number)


text.headline("Drop a conversation or a log, or paste one.")
dropped, pasted = st.tabs(["Drop files", "Paste text"])
with dropped:
    files = st.file_uploader("Logs", accept_multiple_files=True, label_visibility="collapsed")
    text.quiet(
        "Drag files onto the box. Text, CSV, Excel, JSON or Parquet, also in a ZIP: from Zendesk, "
        "Intercom, ChatGPT, Claude, or an agent's own log. Nothing is stored until you import it."
    )
with pasted:
    words = st.text_area("Text", height=130, placeholder=_EXAMPLE, label_visibility="collapsed")
    st.button("Preview")  # leaving the box is what sends its text

summary = st.container(horizontal=True, vertical_alignment="center")
held = uploads.current(files, words)
good = [upload.reading for upload in held if upload.reading.sessions]
shown = [
    u for u in held if u.reading.sessions or upload_corrections.can_settle(u, has_others=bool(good))
]
uploads.report_faults([upload for upload in held if upload not in shown], has_others=bool(shown))
for reading in good:
    if (note := next(iter(reading.sessions[0].notes), "")).startswith(WARNING):
        warning = reading.understood.without_hints(note.removeprefix(WARNING))
        st.warning(text.plain(f"{reading.name}: {warning}"))

# It is there before a paste has been sent, so that one click both sends and imports it.
count = sum(len(reading.sessions) for reading in good)
label = f"Import {counted(count, 'session')}" if good else "Import"
is_wanted = summary.button(label, type="primary", key="import")
if is_wanted and not held:
    summary.warning("Drop a file or paste a conversation first.")
with st.container(gap="xxsmall"):
    patterns = masking.choose("Mask personal data", is_on=True) if good else None
    given = [name for one in good for names in one.understood.customers for name in names]
    names_of_files = {  # each session keeps its file's name
        one.name: {n for names in one.understood.customers for n in names if n in one.name}
        for one in good
    }
    takes_names = patterns is not None and masking.takes_names(given)
optional = st.container()
if len(shown) > 1:
    at = st.selectbox(
        "File to check", range(len(shown)), format_func=lambda i: shown[i].file.name, key="file"
    )
    review(shown[at], patterns, is_alone=False)
elif shown:
    review(shown[0], patterns, is_alone=True)

if good:
    try:
        with optional:
            supplied = upload_corrections.supplied(good)
    except InputError as error:
        summary.error(text.plain(str(error)))
        st.stop()
    with summary:
        waiting = ", ".join(upload.file.name for upload in shown if upload.reading.fault)
        text.quiet(
            f"This leaves out {excerpt(waiting, 120)}, until you answer under “File to check”."
            if waiting
            else "Check below that it was understood, then import."
        )
        if is_wanted:
            store(good, supplied, patterns)
