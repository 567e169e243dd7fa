"""From bytes to text, however the file was saved."""

import codecs
import re

import charset_normalizer

from ctxreplay.model import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_FENCED = re.compile(r"\s*```\w*(\r?\n.*)\n```\s*", re.DOTALL)
"""As when it is copied from a chat or a web page."""
_OTHER_FILES = (
    (rb"%PDF-", "it is a PDF; copy its text and paste that, or save it as plain text"),
    (rb"\{\\rtf", "it is rich text; save it as plain text"),
    (rb"\xd0\xcf\x11\xe0", "it is an old or locked Office file; save it as XLSX, CSV or text"),
    (rb"(?s).{257}ustar(\x00|  \x00)", "it is a tar archive; unpack it, or pack it as a ZIP"),
)
SURROGATE = re.compile("[\ud800-\udfff]")
"""Half of a character, which can be neither stored nor sent."""
SAMPLE = 8192
ZIP_MARK = b"PK\x03\x04"
GUESSED_ENCODING = "The file is not UTF-8; it was read as "


class NotALog(InputError):
    """Another kind of file, as opposed to a log with a fault."""


def check_is_text(head: bytes) -> None:
    """Judges by a file's first bytes, so that a video is never loaded."""
    for mark, cause in _OTHER_FILES:
        if re.match(mark, head):
            raise NotALog(cause)
    text = head.decode(_evident_encoding(head) or "latin-1", errors="replace")
    sample = text.rstrip("\x00") or text[:1]
    if len(_CONTROL.findall(sample)) > len(sample) / 100:
        raise NotALog("it is a binary file, not a log")


def decode(data: bytes, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text, and notes on what was guessed or repaired. `encoding` replaces a guess."""
    check_is_text(data[:SAMPLE])
    notes = []
    legacy, encoding = encoding, _evident_encoding(data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        if legacy and not encoding:
            encoding = legacy
        elif not encoding and not _damaged_utf8(data):
            encoding = _legacy_encoding(data)
            notes.append(f"{GUESSED_ENCODING}{encoding}.")
        else:
            notes.append("Bytes that are not valid text were replaced with U+FFFD.")
        text = data.decode(encoding or "utf-8", errors="replace")
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    if not text or text.isspace():
        raise InputError("the file is empty")
    return text, notes


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Unmarked UTF-16 shows in the zero half of each ASCII character.
    even, odd = data[0:SAMPLE:2], data[1:SAMPLE:2]
    for zeros, others, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2 and others.count(0) < len(others) / 10:
            return encoding
    return None


def _damaged_utf8(data: bytes) -> bool:
    """More of its non-ASCII is valid UTF-8 than not, or only its last character is cut."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data)
    faults = text.count("\ufffd")
    return len(text) - len(text.encode("ascii", "ignore")) - faults >= faults


def _legacy_encoding(data: bytes) -> str:
    # Detectors confuse the Western code pages with each other. In Western text accents are
    # scattered among plain letters, whereas other scripts give long runs of high bytes.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", data[:1_000_000])]
    if sum(runs) <= 2 * len(runs):
        return "windows-1252"
    best = charset_normalizer.from_bytes(data).best()
    return best.encoding if best else "windows-1252"
