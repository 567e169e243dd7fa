"""The controls that correct how an upload was read, and supply what it lacks."""

from functools import partial
from html import escape

import streamlit as st

from ctxreplay.model import WARNING, Kind
from ctxreplay.readers import Reading
from ctxreplay.readers.options import BOTH_SIDES, CHOSEN_SIDES, Column, ImportOptions, Side
from ctxreplay.text.phrases import counted
from pages.panels import uploads
from pages.panels.uploads import Upload
from pages.state import url_state
from pages.widgets import text

_SIDES = dict(zip(CHOSEN_SIDES, ("Customer", "Agent", "Private", "Not a name"), strict=True))
_UNSIDED = {Side.ACTION: " (read as a tool's results)", Side.SYSTEM: " (read as instructions)"}
_COLUMNS: dict[Column, str] = {
    "text": "Message",
    "speaker": "Who wrote it",
    "role": "Their role (customer or agent)",
    "conversation": "Conversation or ticket",
    "user": "End user (the customer's id or address)",
    "time": "Time",
    "date": "Date, if in its own column",
    "private": "Private or public",
    "reply": "Reply, if in the same row",
}
_ENCODINGS = {
    "utf-8": "Unicode, with a few damaged letters",
    "windows-1252": "Western European",
    "windows-1250": "Central European",
    "windows-1251": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1254": "Turkish",
    "windows-1255": "Hebrew",
    "windows-1256": "Arabic",
    "mac-roman": "Western European (old Mac)",
    "cp932": "Japanese",
    "gb18030": "Chinese (simplified)",
    "big5": "Chinese (traditional)",
    "cp949": "Korean",
}
_MAX_SPEAKERS = 30


def can_settle(upload: Upload, has_others: bool) -> bool:
    """Whether an answer on this screen could make a refused file readable."""
    understood = upload.reading.understood
    is_bystander = has_others and upload.reading.is_other_file and "/" in upload.file.name
    is_open = bool(understood.headings or understood.unclear_date) and not is_bystander
    return is_open or upload.options != ImportOptions()


def of_speakers(upload: Upload, number: int) -> None:
    held = upload.reading.understood.speakers
    if not held:
        return
    st.markdown("**Who is who?**")
    guesses = upload.reading.understood.guesses
    if number in guesses:
        st.info("The file does not say who the customer is, so this is a guess. Please check it.")
    if others := len(guesses.keys() - {number}):
        text.quiet(
            f"It is a guess in {counted(others, 'other conversation')}. "
            "What you choose for a name holds in all of them."
        )
    lopsided = [
        n for n, sides in enumerate(held) if n != number and not {*sides.values()} >= BOTH_SIDES
    ]
    if lopsided:
        text.quiet(
            f"Only one side speaks in {counted(len(lopsided), 'other conversation')}, "
            f"such as number {lopsided[0] + 1}."
        )
    is_text = upload.reading.sessions[number].format == "support-text"
    for name, side in list(held[number].items())[:_MAX_SPEAKERS]:
        st.segmented_control(
            text.plain(name + _UNSIDED.get(side, "")),
            CHOSEN_SIDES if is_text else CHOSEN_SIDES[:-1],
            format_func=_SIDES.__getitem__,
            **url_state.bound(
                f"side_{upload.key}_{name}",
                side if side in _SIDES else None,
                partial(_put_on_side, upload, name, side),
            ),
        )


def _put_on_side(upload: Upload, name: str, shown: Side, picked: Side | None) -> None:
    side = picked or shown  # a click on the chosen side clears the control, but means "yes"
    if side in CHOSEN_SIDES:
        others = {s: [n for n in getattr(upload.options, s) if n != name] for s in CHOSEN_SIDES}
        others[side].append(name)
        upload.choose(**{key.value: tuple(names) for key, names in others.items()})


def of_end_user(upload: Upload) -> None:
    """Without one, a ticket is not found when its customer asks to be deleted."""
    sessions, given = upload.reading.sessions, upload.options.end_user
    lacking = sum(not one.user_id for one in sessions)
    if not (upload.reading.understood.speakers and (lacking or given)):
        return
    if lacking:
        where = f" in {lacking:,} of {len(sessions):,} conversations" * (len(sessions) > 1)
        hint = " Choose the column below." * bool(upload.reading.understood.headings)
        text.quiet(f"No end user is named{where}. Deleting a customer goes by that.{hint}")
    if len(sessions) == 1:
        st.text_input(
            "End user",
            placeholder="The customer's id or e-mail address",
            **url_state.bound(
                f"end_user_{upload.key}", given or "", lambda id: upload.choose(end_user=id or None)
            ),
        )


def of_file(upload: Upload) -> None:
    """What holds for every conversation in the file."""
    reading, options = upload.reading, upload.options
    understood = reading.understood
    if reading.fault:
        cause = understood.without_hints(str(reading.fault))
        st.warning(text.plain(f"{reading.name} needs your help: {cause}."))
    if date := understood.unclear_date:
        st.radio(
            text.plain(f"Which comes first in the date {date}?"),
            ("day-first", "month-first"),
            index=None,
            format_func=lambda order: f"The {order.removesuffix('-first')}",
            horizontal=True,
            **url_state.bound(
                f"dates_{upload.key}", options.dates, lambda d: upload.choose(dates=d)
            ),
        )
    if encoding := options.encoding or understood.guessed_encoding:
        st.selectbox(
            "If letters look wrong, choose the file's alphabet",
            list(_ENCODINGS | {encoding: ""}),
            format_func=lambda name: _ENCODINGS.get(name, name),
            **url_state.bound(
                f"encoding_{upload.key}", encoding, lambda e: upload.choose(encoding=e)
            ),
        )
    if understood.headings:
        is_open = bool(options.columns or understood.doubts_columns or (reading.fault and not date))
        with st.expander("Which column is which?", expanded=is_open):
            _of_columns(upload)
    if options != ImportOptions():
        alike = [u for u in uploads.held() if _could_share(upload, u)]
        with st.container(horizontal=True):
            st.button("Undo my corrections", on_click=upload.reset)
            if alike and st.button("Use them for the similar files too"):
                for other in alike:
                    other.choose(**dict(options) | {"end_user": other.options.end_user})
                st.rerun()


def _could_share(upload: Upload, other: Upload) -> bool:
    mine, theirs = upload.reading.understood, other.reading.understood
    is_transcript = bool(theirs.speakers or theirs.headings or theirs.unclear_date)
    return is_transcript and mine.headings == theirs.headings and other.options != upload.options


def _of_columns(upload: Upload) -> None:
    understood = upload.reading.understood

    def choose(column: Column, heading: str | None) -> None:
        held = upload.options.columns.items()
        kept = {c: h for c, h in held if h != heading or "user" in (c, column)}
        upload.choose(columns=kept | {column: heading or ""})

    text.quiet("Choose the message and who wrote it. The others are optional.")
    head = "".join(f"<th>{escape(heading)}</th>" for heading in understood.headings)
    body = "".join(
        "<tr>" + "".join(f"<td>{escape(cell[:60])}</td>" for cell in row) + "</tr>"
        for row in understood.first_rows[:3]
    )
    st.html(f'{_TABLE_CSS}<div class="cells"><table><tr>{head}</tr>{body}</table></div>')
    for i, (column, label) in enumerate(_COLUMNS.items()):
        if i % 2 == 0:
            pair = st.columns(2)
        pair[i % 2].selectbox(
            label,
            understood.headings,
            index=None,
            placeholder="None",
            **url_state.bound(
                f"column_{column}_{upload.key}",
                understood.columns.get(column),
                partial(choose, column),
            ),
        )


_TABLE_CSS = """<style>
.cells { overflow-x: auto; font-size: 0.8rem; }
.cells th, .cells td { padding: 0.15rem 0.6rem; white-space: nowrap; text-align: left;
  border-bottom: 1px solid rgba(125, 133, 144, 0.25); }
</style>"""


def notes(reading: Reading, number: int) -> None:
    """What was skipped or guessed. The controls beside them stand in for the options."""
    session, guess = reading.sessions[number], reading.understood.guesses.get(number)
    with st.container(gap="xxsmall"):
        for note in [note for note in session.notes if note != guess][:20]:
            said = reading.understood.without_hints(note)
            if not note.startswith(WARNING):
                text.quiet(said)
            elif number or note != session.notes[0]:  # that one is at the top of the page
                st.warning(text.plain(said))
        text.quiet(f"Read as {session.format}.")


def supplied(readings: list[Reading]) -> ImportOptions:
    """Asks only for what some session lacks."""
    sessions = [session for reading in readings for session in reading.sessions]

    def lacks(kind: Kind) -> bool:
        return any(all(block.kind is not kind for block in s.blocks) for s in sessions)

    given: dict[str, object] = {}
    with st.expander("Optional: add what the log lacks, such as the model or the system prompt"):
        text.quiet("Without these, token counts cover only the conversation itself.")
        left, right = st.columns(2)
        if not all(session.model for session in sessions):
            given["model"] = left.text_input("Model", placeholder="Such as gpt-4o").strip()
        given["window"] = right.number_input(
            "Context window, in tokens", 1, value=None, step=1000, placeholder="The model's own"
        )
        if lacks(Kind.SYSTEM):
            given["system"] = st.text_area(
                "System prompt", placeholder="The instructions that the bot is given"
            )
        if lacks(Kind.TOOL_DEFINITION):
            left, right = st.columns(2)
            given["tools"] = left.text_area(
                "Tool definitions, as JSON", placeholder='[{"name": "track_order", …}]'
            ).strip()
            given["tool_tokens"] = right.number_input(
                "Or only their size, in tokens", 1, value=None, step=100
            )
    return ImportOptions.of(given)
