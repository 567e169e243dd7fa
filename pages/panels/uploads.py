"""The files on the Upload screen, kept between runs of its script."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ctxreplay.model import UnknownFormat
from ctxreplay.readers import Reading, read_file
from ctxreplay.readers.archives import File, files_in
from ctxreplay.readers.options import ImportOptions
from ctxreplay.text.phrases import counted
from pages.widgets import rows, text

PASTED = "pasted text"
_MAX_ALERTS = 3


@dataclass(eq=False)
class Upload:
    """One uploaded file, with the user's import options and what was read under them."""

    key: str
    file: File
    reading: Reading
    options: ImportOptions = field(default_factory=ImportOptions)
    is_stale: bool = False

    def choose(self, **changes: object) -> None:
        self.options, self.is_stale = self.options.model_copy(update=changes), True

    def reset(self) -> None:
        self.options, self.is_stale = ImportOptions(), True


def current(files: Sequence[UploadedFile], pasted: str) -> list[Upload]:
    """Every file that was dropped or pasted, or that lies in a dropped archive."""
    inputs = {file.file_id: (file.getvalue(), file.name) for file in files}
    if data := pasted.strip("\n").encode(errors="replace"):
        inputs[hashlib.blake2s(data).hexdigest()] = data, PASTED
    known: dict[str, list[Upload]] = st.session_state.setdefault("uploads", {})
    for key in known.keys() - inputs.keys():
        del known[key]
    bar = st.empty()
    for done, (key, (data, name)) in enumerate(inputs.items()):
        if key not in known:
            found: list[Upload] = []
            for file in files_in(data, name):
                bar.progress((done + file.start) / len(inputs), text.plain(f"Reading {file.name}…"))
                found.append(Upload(f"{key}_{len(found)}", file, read_file(file, ImportOptions())))
            known[key] = found
    bar.empty()
    for upload in held():
        if upload.is_stale:
            with st.spinner("Reading it again…"):
                upload.reading, upload.is_stale = read_file(upload.file, upload.options), False
    return held()


def held() -> list[Upload]:
    return [upload for found in st.session_state["uploads"].values() for upload in found]


def report_faults(faulty: list[Upload], has_others: bool) -> None:
    """A few get an alert each. The images and settings of an export only get a list."""
    readings = sorted((upload.reading for upload in faulty), key=lambda r: r.is_other_file)
    urgent = [r for r in readings if not (r.is_other_file and has_others and "/" in r.name)]
    for reading in urgent[:_MAX_ALERTS]:
        text.error(_refusal(reading))
    if len(readings) > len(urgent[:_MAX_ALERTS]):
        with st.expander(f"{counted(len(readings), 'file')} skipped"):
            rows.show(readings, lambda r: rows.Row("", detail=r.skip), "skipped", per_page=20)


def _refusal(reading: Reading) -> str:
    if not isinstance(reading.fault, UnknownFormat):
        return reading.refusal
    return (
        f"Cannot read {reading.name}: it is in no known format. In text, start each message with "
        "who said it, as in “Customer: Hello”. In a table, give each message a row, with columns "
        "for the speaker and the text."
    )
