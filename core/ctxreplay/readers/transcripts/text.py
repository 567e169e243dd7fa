"""Reader for plain text and Markdown, with a speaker's name before each message."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta

from ctxreplay.model import Session
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.readers.options import ImportOptions, Side, folded
from ctxreplay.readers.transcripts import dialogue, speakers, times
from ctxreplay.readers.transcripts.dialogue import Conversation, Line
from ctxreplay.readers.transcripts.text_outline import DATE, RULE, TextSection, outline
from ctxreplay.text.phrases import counted

_DATE = re.compile(DATE, re.IGNORECASE)
_DAY = re.compile(rf"[-=#*\[ ]*(?:[a-z]+day,? )?({DATE})[-=*\] ]*", re.IGNORECASE)
_EVENT = re.compile(
    r"([\[(][\d:/ APM-]+[\])] *)?\*\*\* .* \*\*\*|\W*end of (the )?(chat|call|transcript)\W*"
    r"|\W*exported from .*",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"[.?!。\uff1f\uff01]$|\w+,? \w+,? \w")
_MAX_HEADER_LINES = 40
_SAMPLE = 2000


def is_transcript(lines: Sequence[str], options: ImportOptions) -> bool:
    """Two sides take turns from near the top. Prose, settings and program logs do not."""
    lines = lines[:_SAMPLE]
    sections = outline(lines, options)
    turns = {at: label for section in sections for at, label in section.turns.items()}
    names = Counter(folded(label.name) for label in turns.values())
    if not turns or (above := _filled(lines[: min(turns)])) > _MAX_HEADER_LINES:
        return False
    if names.keys() & options.sides.keys():
        return True
    said = [label.text or " ".join(lines[at + 1 : at + 3]).strip() for at, label in turns.items()]
    has_sentences = sum(bool(_SENTENCE.search(text[-200:])) for text in said) >= len(said) / 3
    is_chatty = sum(map(speakers.is_chatty, said)) >= len(said) / 5
    is_stamped = all(label.stamp for label in turns.values())
    is_whole = len(turns) == _filled(lines)
    sides = {sections[0].sides.get(name) or speakers.side_of(name) for name in names}
    if {Side.CUSTOMER, Side.AGENT} <= sides:
        is_titled = not any(label.name.islower() for label in turns.values())
        return is_whole or is_stamped or ((has_sentences or is_titled) and above <= 4 * len(turns))
    if len(names) == 1:
        return sides == {Side.CUSTOMER} and is_chatty and not above
    if is_stamped:
        return is_chatty or has_sentences
    takes_turns = len(turns) >= 1.3 * len(names) or (is_whole and len(names) == 2)
    is_talk = is_chatty or (is_whole and sum(t.endswith((".", "。")) for t in said) > len(said) / 2)
    return is_talk and takes_turns and len(turns) >= _filled(lines) / 4


def _filled(lines: Sequence[str]) -> int:
    return sum(bool(line.strip()) for line in lines)


def conversations(log: LogFile, texts: list[tuple[str, list[str]]]) -> list[list[Conversation]]:
    """Those of each text, given with what its places start with."""
    found = [
        [_conversation(log, section, lines, place) for section in outline(lines, log.options)]
        for place, lines in texts
    ]
    log.skipped(
        [p.strip() for (p, _), f in zip(texts, found, strict=True) if not f], "no one speaks"
    )
    each = [pair for held in found for pair in held]
    read = times.read_times(log, [stamps for _, stamps in each])
    for (one, _), its_times in zip(each, read, strict=True):
        latest = None
        for line, time in zip(one.lines, its_times, strict=True):
            if time and latest and timedelta(hours=13) < latest - time < timedelta(days=1):
                time += timedelta(days=1)  # the clock passed midnight under one date
            line.time, latest = time, time or latest
    return [[one for one, _ in held] for held in found]


def _conversation(
    log: LogFile, section: TextSection, lines: list[str], place: str
) -> tuple[Conversation, list[times.Stamp]]:
    one = Conversation([], f"{place}line {section.start + 1}", title=section.title)
    first = min(section.turns)
    header = "\n".join(lines[section.start : first])
    day = found[0] if (found := _DATE.search(header)) else ""
    is_offsets = section.turns[first].stamp.startswith("00:0")  # into a recording
    bodies: list[list[str]] = []
    stamps, events = [], 0
    for at in range(first, section.stop):
        line = lines[at].rstrip()
        if label := section.turns.get(at):
            where = f"{place}line {at + 1}"
            one.lines.append(Line(label.name, "", where, section.sides.get(folded(label.name))))
            bodies.append([label.text])
            is_dated = day and times.is_clock(label.stamp) and not is_offsets
            stamps.append((where, f"{day} {label.stamp}" if is_dated else label.stamp))
        elif (found := _DAY.fullmatch(line[:80])) and line[0] in "-=#*[":
            day = found[1]
        elif len(line) < 200 and _EVENT.fullmatch(line.strip()):
            events += 1
        else:
            bodies[-1].append(line)
    for said, body in zip(one.lines, bodies, strict=True):
        while body and (not body[-1] or RULE.fullmatch(body[-1])):
            body.pop()
        said.text = "\n".join(body)
    if skipped := _filled(lines[section.start : first]):
        one.notes.append(f"Left out {counted(skipped, 'line')} above the first message.")
    if events:
        one.notes.append(f"Left out {counted(events, 'notice')}, such as of joining or leaving.")
    if section.passed_over:
        one.passed_over = section.passed_over
        one.notes.append(
            f"Read {', '.join(map(repr, section.passed_over))} as part of a message, not as a "
            f"speaker{log.understood.hint('--customer, --agent or --private to say otherwise')}."
        )
    return one, stamps


def _read(log: LogFile) -> Iterator[Session]:
    (found,) = conversations(log, [("", log.lines)])
    if len(found) > 1:
        log.notes.append(f"Split the text into {len(found):,} conversations at its headings.")
    return dialogue.sessions(log, found)


READER = Reader(
    "support-text", lambda log: not log.rows and is_transcript(log.lines, log.options), _read
)
