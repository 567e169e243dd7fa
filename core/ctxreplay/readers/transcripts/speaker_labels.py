"""The ways in which a line of a transcript can open with its speaker."""

import re
from typing import NamedTuple

from ctxreplay.readers.options import Side
from ctxreplay.readers.transcripts.speakers import is_only_side, side_of

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
DATE = (
    rf"(?:\d{{1,4}}[/.-]\d\d?[/.-]\d{{2,4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
    rf"|\d\d?(?:st|nd|rd|th)?[ -]{_MONTH},?[ -]\d{{4}})"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[ap]\.?m\b\.?)?(?:Z| ?[+-]\d\d:?\d\d| UTC| GMT)?"
_STAMP = rf"(?P<stamp>(?:{DATE}(?:,? |T| at ))?{_CLOCK}(?:,? {DATE})?|{DATE})"
_BRACKETED = rf"[\[(]?{_STAMP}[\])]?"
_NAME = r"(?P<name>(?:[^\W\d_]|[{\[])(?:[\w.'’&@#{}()\[\]/ -]{0,48}?))"
_TEXT = r"\s*[:\uff1a](?!//)\s*(?P<text>.*)"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_BRACKETED}\s*[|–—-]?\s*{_NAME}{_TEXT}",
        rf"{_NAME}\s*[|–—,-]?\s*(?<![\d:]){_BRACKETED}(?!:\d){_TEXT}",
        rf"{_NAME}\s*[|–—,-]?\s*[\[(]{_STAMP}[\])]\s*(?P<text>)",
        rf"(?P<name>(?-i:(?:[A-Z][\w.'’-]{{0,20}} ){{1,3}})) *{_STAMP}(?P<text>)",
        r"(?P<name>customer|agent|user|assistant)(?: [–—-] |$)(?P<text>.*)",
        rf"{_NAME}{_TEXT}",
    )
]
_BARE = re.compile(r"(?:#{1,6} *)?\[?(?P<name>[^\W\d_][\w ]{0,24})\]?")
_TAGGED = re.compile(r"[\[<(](?P<name>[\w ]{2,24})[\]>)] +(?P<text>.*)")
_BULLET = re.compile(r"[\s\ufeff\u200e]*(?:(?:[>•*-]|\d{1,4}[.)]|#{1,6}) +)?")
_EMPHASIS = re.compile(r"\*\*|__")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HEAD = 120


class Label(NamedTuple):
    name: str
    text: str
    stamp: str = ""


def label_of(line: str) -> Label | None:
    """What may be a speaker. Whether it is one depends on the rest of the transcript."""
    line = _COLOUR.sub("", line).rstrip()
    bullet = _BULLET.match(line)
    body = line[bullet.end() :] if bullet else line
    if _EMPHASIS.search(body, 0, 30) and not re.match(r"[^*]*[^\W\d]\s*: ", body[:_HEAD]):
        body = _EMPHASIS.sub("", body, count=2)
    head, tail = body[:_HEAD].replace("\xa0", " "), body[_HEAD:]
    tag = _TAGGED.match(body)
    if tag and (is_only_side(tag["name"]) or side_of(tag["name"]) is Side.PRIVATE):
        return Label(tag["name"], tag["text"])
    for form in _FORMS if ":" in head or "\uff1a" in head else _FORMS[-2:-1]:
        if found := form.fullmatch(head):
            name = " ".join(found["name"].split()).removesuffix(" said")
            name = name.strip("[]") if name[0] == "[" and "]" not in name[:-1] else name
            text = body[found.start("text") : _HEAD] + tail
            if name.count(" ") < 5:
                return Label(name, text, found.groupdict().get("stamp", ""))
    if (found := _BARE.fullmatch(body)) and is_only_side(found["name"]) and line[0] in "#*[":
        return Label(found["name"].strip(), "") if line[:2] != "* " else None
    return None
