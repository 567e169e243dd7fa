"""Turning the history that a live agent hands over into blocks and turns."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import Any, NamedTuple

from ctxreplay.model import InputError, Kind, Spans, Turn, spans
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.text.encoding import json_without_surrogates
from ctxreplay.text.json_values import Object, dig, objects
from ctxreplay.wire.message import SYSTEM_ROLES, TOOLS_ROLE, Message
from ctxreplay.wire.openai_chat import checked_body
from ctxreplay.wire.parts import read_message, read_tools


class _Fixed(NamedTuple):
    """The system prompt or the tools, as they were last given, and their blocks."""

    given: Sequence[Any] = ()
    blocks: Spans = ()


class Transcript:
    """A session that grows by what is new in each call's messages and tools."""

    def __init__(self, model: str | None) -> None:
        self._builder, self._model = SessionBuilder(), model
        self.blocks, self.turns = self._builder.blocks, self._builder.turns
        self.attachments: dict[str, Object] = {}
        """The parts that are not text, as they were given, by block id."""
        self._system = self._tools = _Fixed([])
        self.forget()

    def forget(self) -> None:
        """The next history starts a new chain of turns."""
        self._history: list[Any] = []
        self._said: Spans = ()
        self._last: int | None = None

    def take(self, messages: Sequence[Any], tools: Sequence[Any], now: datetime) -> Iterator[Turn]:
        """Yields each turn as it is added: any that the history implies, then this call's.

        A retry adds none, and bad input changes nothing.
        """
        if not all(isinstance(given, list | tuple) for given in (messages, tools)):
            raise InputError("Cannot prepare the request: messages and tools must be lists.")
        system = list(takewhile(lambda one: str(dig(one, "role")) in SYSTEM_ROLES, messages))
        history, tools, known = list(messages[len(system) :]), list(tools), len(self._history)
        goes_on = history[:known] == self._history
        new = history[known:] if goes_on else history
        has_new_system, has_new_tools = system != self._system.given, tools != self._tools.given
        if self._last and goes_on and not (new or has_new_system or has_new_tools):
            return
        unread = system + new if has_new_system else new
        raws, raw_tools = _checked(unread, tools if has_new_tools else [], messages)
        raw_system, raw_new = raws[: len(raws) - len(new)], raws[len(raws) - len(new) :]
        if not goes_on:
            self.forget()
        if has_new_system:
            self._system = self._fix(system, [read_message(raw) for raw in raw_system])
        if has_new_tools:
            self._tools = self._fix(tools, [Message(TOOLS_ROLE, read_tools(raw_tools))])
        for i, raw in enumerate(raw_new):
            message = read_message(raw)
            answers_last_call = i == 0 and self._last
            if message.role == "assistant" and not answers_last_call:
                yield self._turn(message.time or now)
            self._attach(self._say(message, now), raw)
        self._history += deepcopy(new)
        yield self._turn(now)

    def _fix(self, given: list[Any], messages: list[Message]) -> _Fixed:
        added: list[int] = []
        for message in messages:
            number, add = self._builder.next_message(), self._builder.add_block
            added += (add(part, message, number, ()) for part in message.sent_parts())
        return _Fixed(deepcopy(given), spans.spanning(added))

    def _say(self, message: Message, now: datetime) -> list[int]:
        answered = self.turns[-1] if message.role == "assistant" else None
        message.time = message.time or (answered.time if answered else now)
        number, added = self._builder.next_message(), []
        for part in message.sent_parts():
            added.append(self._builder.add_block(part, message, number, self._said))
            self._said = spans.extended(self._said, added[-1:])
        if answered:
            self.turns[-1] = replace(answered, reply=spans.spanning(added))
        return added

    def _attach(self, added: list[int], raw: Object) -> None:
        blocks = (self.blocks[at] for at in added)
        held = [block for block in blocks if block.kind in (Kind.MEDIA, Kind.UNKNOWN)]
        parts = [part for part in objects(raw.get("content")) if part.get("type") != "text"]
        if raw["role"] == "user" and len(held) == len(parts):
            self.attachments |= {block.id: part for block, part in zip(held, parts, strict=True)}

    def _turn(self, time: datetime) -> Turn:
        number = len(self.turns) + 1
        prompt = (*self._system.blocks, *self._tools.blocks, *self._said)
        self.turns.append(Turn(number, prompt, (), self._last, time=time, model=self._model))
        self._last = number
        return self.turns[-1]


def _checked(
    new: list[Any], tools: list[Any], whole: Sequence[Any]
) -> tuple[list[Object], list[Object]]:
    """What is new as plain JSON, with U+FFFD for half a character, which nothing could encode."""
    try:
        body = checked_body({"messages": new or whole[-1:], "tools": tools})
    except InputError:
        try:  # again, so that the message names the place in the whole history
            body = checked_body({"messages": whole, "tools": tools})
        except InputError as error:
            raise InputError(f"Cannot prepare the request: {error}.") from None
    messages, tools = json_without_surrogates([body["messages"][: len(new)], body["tools"]])
    return messages, tools
