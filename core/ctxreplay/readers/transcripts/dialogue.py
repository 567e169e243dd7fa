"""Turning lines that people said into sessions. Each run of agent lines is one turn."""

import mimetypes
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby, pairwise

from ctxreplay.model import WARNING, Kind, Session
from ctxreplay.model.session import ALIAS
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.logfile import LogFile
from ctxreplay.readers.options import BOTH_SIDES, Side, folded
from ctxreplay.readers.transcripts import speakers
from ctxreplay.text.json_values import as_name
from ctxreplay.text.phrases import counted, excerpt
from ctxreplay.wire.message import Message, Part

_MARKED_PRIVATE = re.compile(
    r"[*_]*([\[(](private|internal)( note| comment| only)?[\]):]|(private|internal) note[*_]*:)",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Line:
    """One message of a transcript."""

    speaker: str
    text: str
    place: str
    side: Side | None = None
    """Where the file says."""
    time: datetime | None = None
    is_private: bool = False
    files: Sequence[Part] = ()
    user_ids: Sequence[str] = ()
    """Its row's. On an agent's row they may be the agent's own."""


@dataclass
class Conversation:
    """A transcript's lines, with what the file says about them."""

    lines: list[Line]
    place: str = ""
    id: str | None = None
    title: str = ""
    user_id: str | None = None
    tags: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    passed_over: Sequence[str] = ()
    """Labels that were not taken for speakers, but might be."""
    model: str | None = None
    user_ids: Sequence[str] = ()
    """More of them, where fields beside the messages give several."""
    names: dict[str, None] = field(default_factory=dict)
    """The customer's, where a field beside the messages gives them."""


def id_of(value: object) -> str | None:
    """A spreadsheet or a data frame turns the id 12 into 12.0."""
    text = str(value) if isinstance(value, float) else as_name(value)
    return text and re.sub(r"^(\d+)[.,]0+$", r"\1", text)


def attachment(name: object) -> Part:
    """Exports name a file without holding it."""
    kind = mimetypes.types_map.get("." + str(name).rpartition(".")[2].lower(), "")
    what = "image" if kind.startswith("image/") else "file"
    text = f"[{what} {name}]" if as_name(name) else f"[{what}]"
    return Part(Kind.MEDIA, text, image_detail="auto" if what == "image" else None)


def put_in_order(one: Conversation) -> None:
    """By time, unless the file's order reads more like a dialogue: clocks can be wrong too."""
    lines = one.lines
    times = [line.time for line in lines if line.time]
    if len(times) < len(lines) or times == sorted(times):
        return
    if times == sorted(times, reverse=True):  # newest first, so ties are reversed too
        timed = lines[::-1]
    else:
        timed = [lines[i] for i in sorted(range(len(lines)), key=times.__getitem__)]
    if _exchanges(timed) >= _exchanges(lines):
        one.lines = timed
        one.notes.append("The messages were put in the order of their times.")
    else:
        late = next(lines[i] for i in range(1, len(lines)) if times[i] < times[i - 1])
        one.notes.append(f"The time goes backwards at {late.place}; the file's order was kept.")


def _exchanges(lines: list[Line]) -> int:
    return sum(a.speaker != b.speaker for a, b in pairwise(lines))


def sessions(log: LogFile, conversations: list[Conversation]) -> Iterator[Session]:
    spellings: dict[str, str] = {}
    for line in (line for one in conversations for line in one.lines):
        line.speaker = spellings.setdefault(folded(line.speaker), line.speaker)
    met = Counter(name for one in conversations for name in {line.speaker for line in one.lines})
    chosen = log.options.sides
    known = {folded(n) for n in (*met, *(n for one in conversations for n in one.passed_over))}
    if missing := [name for name in chosen if name not in known]:
        log.notes.append(
            f"No speaker is called {', '.join(map(repr, missing))}; "
            f"the speakers are {excerpt(', '.join(met), 200)}."
        )
    # An agent is in many conversations, and says the same things in them.
    stock = Counter(
        said for one in conversations for said in {(ln.speaker, ln.text) for ln in one.lines}
    )
    habits = met + Counter(name for (name, text), n in stock.items() if n > 1 and len(text) > 20)
    blank = []
    for one in conversations:
        builder = SessionBuilder()
        builder.notes += one.notes
        lines, sides, guessed = _sided(one, chosen, habits)
        if len(heard := {line.side for line in lines} & BOTH_SIDES) == 1:
            hint = log.understood.hint("--customer or --agent if a speaker was mistaken")
            builder.notes.insert(0, f"{WARNING}only the {heard.pop()}'s side speaks{hint}.")
        if guessed and lines:
            taken = excerpt(", ".join(f"{name} as {sides[name]}" for name in guessed), 200)
            hint = log.understood.hint("--customer or --agent to say")
            builder.notes.append(f"Guessed who is who: {taken}{hint}.")
            log.understood.guesses[len(log.understood.speakers)] = builder.notes[-1]
        if hidden := sum(bool(line.text.strip() or line.files) for line in one.lines) - len(lines):
            builder.notes.append(f"Left {counted(hidden, 'private note')} out of the prompts.")
        _say(builder, lines)
        if builder.blocks:
            log.understood.speakers.append(sides | dict.fromkeys(one.passed_over, Side.NOT_SPEAKER))
            log.understood.customers.append(_customer_names(one, sides))
            user, *others = _end_user(one) or [None]
            tags = (*one.tags, *(f"{ALIAS}{other}" for other in others))
            yield builder.build(one.id, one.model, title=one.title, user_id=user, tags=tags)
        else:
            blank.append(one.place)
    log.skipped(blank, "the conversation has no public message")


def _end_user(one: Conversation) -> list[str | None]:
    """Their ids. A cell that is merged over a ticket's rows is filled on the first alone."""
    filled = [line for line in one.lines if line.user_ids]
    own = [line for line in filled if line.side is Side.CUSTOMER]
    is_merged = filled == one.lines[:1] and sum(ln.side is Side.AGENT for ln in one.lines) > 1
    rows = (own or (filled if is_merged else []))[:1]
    given = (one.user_id, *one.user_ids, *(id for line in rows for id in line.user_ids))
    return list(dict.fromkeys(filter(None, given)))


def _customer_names(one: Conversation, sides: dict[str, Side]) -> tuple[str, ...]:
    labels = (name for name, side in sides.items() if side is Side.CUSTOMER)
    bare = (re.sub(r"\s*[(\[<].*", "", name) for name in (*one.names, *labels))
    names = (name for name in bare if re.fullmatch(r"[^\d@]{2,60}", name))
    return tuple(dict.fromkeys(name for name in names if not speakers.is_only_side(name)))


def _sided(
    one: Conversation, chosen: dict[str, Side], habits: Counter[str]
) -> tuple[list[Line], dict[str, Side], list[str]]:
    """The lines that go into prompts, each speaker's side, and those for whom it is a guess."""
    said = [line for line in one.lines if line.text.strip() or line.files]
    public = [ln for ln in said if not ln.is_private and not _MARKED_PRIVATE.match(ln.text)]
    stated: dict[str, Side | None] = {}
    for line in public:
        stated[line.speaker] = stated.get(line.speaker) or line.side
    talk = [(line.speaker, line.text) for line in public]
    sides, guessed = speakers.assign(stated, talk, chosen, habits)
    for line in public:
        # One name can be on both sides, where a column of roles tells them apart.
        is_as_stated = sides[line.speaker] is stated[line.speaker]
        is_own = is_as_stated and folded(line.speaker) not in chosen
        line.side = line.side if is_own and line.side else sides[line.speaker]
    kept = [line for line in public if line.side not in (Side.PRIVATE, Side.NOT_SPEAKER)]
    return kept, sides, guessed


def _say(builder: SessionBuilder, lines: list[Line]) -> None:
    for is_customer, group in groupby(lines, key=lambda line: line.side is Side.CUSTOMER):
        if is_customer:
            builder.say_all(_message("user", Kind.USER, line) for line in group)
            continue
        runs = [(side, list(run)) for side, run in groupby(group, key=lambda line: line.side)]
        # Of agent lines with actions between them, the last had the most to go on.
        replies = [run for side, run in runs if side is Side.AGENT]
        for side, run in runs:
            if side is Side.AGENT:
                _reply(builder, run, is_turn=run is replies[-1])
            else:
                for line in run:
                    _aside(builder, line)


def _reply(builder: SessionBuilder, run: list[Line], is_turn: bool) -> None:
    each = [_message("assistant", Kind.ASSISTANT, line) for line in run]
    whole = replace(each[0], parts=[part for message in each for part in message.parts])
    added = builder.say(whole, is_turn=is_turn)
    for at, own in zip(added, (m for m in each for _ in m.parts), strict=True):
        if own is not each[0]:
            block = builder.blocks[at]
            builder.blocks[at] = replace(
                block, speaker=own.speaker, time=own.time, source=own.source
            )


def _aside(builder: SessionBuilder, line: Line) -> None:
    if line.side is Side.SYSTEM:
        opens = len(builder.fixed) == len(builder.blocks)
        builder.say(_message("system", Kind.SYSTEM if opens else Kind.DOCUMENT, line))
        return
    id = f"action-{len(builder.blocks)}"
    for role, part in (
        ("assistant", Part(Kind.TOOL_CALL, "{}", "action", id)),
        ("tool", Part(Kind.TOOL_RESULT, line.text, "action", id)),
    ):
        builder.say(Message(role, [part], line.time, source=line.place), is_turn=False)


def _message(role: str, kind: Kind, line: Line) -> Message:
    text = line.text.replace("\r\n", "\n").strip()
    name = None if speakers.is_only_side(line.speaker) else line.speaker
    parts = [*([Part(kind, text)] if text else []), *line.files]
    return Message(role, parts, line.time, name, line.place)
