"""Turning the requests that a live agent hands over into blocks and turns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from ctxreplay.live.request import Entry, Request
from ctxreplay.model import Spans, Turn, spans
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.wire.message import SYSTEM_ROLES, TOOLS_ROLE, Message, Part, is_deferred


class _Fixed(NamedTuple):
    """The system prompt or the tools, as they were last given, and their blocks."""

    given: Sequence[tuple[str, str | None, list[Part]]]
    blocks: Spans = ()


class Transcript:
    """A session that grows by what is new in each request."""

    def __init__(self) -> None:
        self._builder = SessionBuilder()
        self.blocks, self.turns = self._builder.blocks, self._builder.turns
        self.sealed: set[int] = set()
        """The blocks that the API takes back only as they came."""
        self._system = self._tools = _Fixed([])
        self.forget()

    def forget(self) -> None:
        """The next history starts a new chain of turns."""
        self._history: list[Entry] = []
        self.placed: list[list[int]] = []
        """The blocks of each message that follows the system prompt."""
        self._said: Spans = ()
        self._last: int | None = None

    @property
    def tools(self) -> Iterator[int]:
        return spans.positions(self._tools.blocks)

    @property
    def is_caught_up(self) -> bool:
        """False while it is at a turn that the history only implies."""
        return len(self.placed) == len(self._history)

    def goes_on_in(self, request: Request) -> bool:
        history = request.entries[lead_of(request) :]
        is_same = map(Entry.says_the_same, self._history, history)
        return len(history) >= len(self._history) and all(is_same)

    def take(self, request: Request, now: datetime) -> Iterator[Turn]:
        """Yields each turn as it is added: any that the history implies, then this call's.

        A retry adds none.
        """
        if not self.goes_on_in(request):
            self.forget()
        lead, prompt = lead_of(request), (self._system, self._tools)
        fixed = [*request.fixed.messages, *(entry.message for entry in request.entries[:lead])]
        self._system = self._fix(self._system, [one for one in fixed if one.role != TOOLS_ROLE])
        self._tools = self._fix(self._tools, [one for one in fixed if one.role == TOOLS_ROLE])
        self.sealed.update(
            at for at in self.tools if self.blocks[at].tool not in request.fixed.functions
        )
        new, self._history = request.entries[lead + len(self._history) :], request.entries[lead:]
        if self._last and not new and prompt == (self._system, self._tools):
            return
        for i, entry in enumerate(new):
            answers_last_call = i == 0 and self._last
            if entry.message.role == "assistant" and not answers_last_call:
                yield self._turn(entry.message.time or now, request.model)
            self._say(entry, now)
        yield self._turn(now, request.model)

    def _fix(self, held: _Fixed, messages: list[Message]) -> _Fixed:
        given = [(message.role, message.speaker, message.parts) for message in messages]
        if given == held.given:
            return held
        added: list[int] = []
        for message in messages:
            number, add = self._builder.next_message(), self._builder.add_block
            sent = (part for part in message.sent_parts() if not is_deferred(part))
            added += (add(part, message, number, ()) for part in sent)
        return _Fixed(given, spans.spanning(added))

    def _say(self, entry: Entry, now: datetime) -> None:
        answered = self.turns[-1] if entry.message.role == "assistant" else None
        time = entry.message.time or (answered.time if answered else now)
        message, number, added = replace(entry.message, time=time), self._builder.next_message(), []
        for part in message.parts:
            added.append(self._builder.add_block(part, message, number, self._said))
            self._said = spans.extended(self._said, added[-1:])
        if answered:
            self.turns[-1] = replace(answered, reply=spans.spanning(added))
        self.placed.append(added)
        self.sealed.update(at for at, is_so in zip(added, entry.sealed, strict=True) if is_so)

    def _turn(self, time: datetime, model: str | None) -> Turn:
        number = len(self.turns) + 1
        prompt = (*self._system.blocks, *self._tools.blocks, *self._said)
        self.turns.append(Turn(number, prompt, (), self._last, time=time, model=model))
        self._last = number
        return self.turns[-1]


def lead_of(request: Request) -> int:
    """How many of its messages are its system prompt, which is each call's own."""
    return len(list(takewhile(lambda entry: entry.message.role in SYSTEM_ROLES, request.entries)))
