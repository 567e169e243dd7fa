"""Turning messages into a session: block ids, tool pairs and turns."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from ctxreplay.model import (
    FIXED_KINDS,
    Block,
    Clearing,
    Compaction,
    Kind,
    Session,
    Spans,
    Turn,
    spans,
)
from ctxreplay.readers.provider_view import ProviderView
from ctxreplay.text.phrases import counted, listed
from ctxreplay.wire.message import Message, Part

_PAIRING_REACH = 2000
"""How many blocks back a result looks for its call, so that orphans cost a bounded time."""


@dataclass(frozen=True, slots=True)
class RunningPrompt:
    """The prompt that the next turn would be sent. Immutable, so a reader can rewind to one."""

    held: Spans = ()
    continues: int | None = None
    sent: Spans = ()
    """The prompt of the turn that it continues."""
    compaction: Compaction | None = None
    unsent: Spans = ()
    clearings: tuple[Clearing, ...] = ()

    def extended(self, positions: list[int]) -> "RunningPrompt":
        return replace(self, held=spans.extended(self.held, positions))

    def compacted(self, mark: Compaction, kept: list[int]) -> "RunningPrompt":
        unsent = spans.extended(self.unsent, spans.without(self.held, self.sent))
        return replace(self, held=spans.spanning(kept), compaction=mark, unsent=unsent)

    def cleared(
        self, positions: Iterable[int], clearing: Clearing | None = None
    ) -> "RunningPrompt":
        """Without these blocks."""
        held = spans.minus(self.held, sorted(positions))
        unsent = spans.extended(self.unsent, spans.without(self.held, held + self.sent))
        marks = (*self.clearings, clearing) if clearing else self.clearings
        return replace(self, held=held, unsent=unsent, clearings=tuple(dict.fromkeys(marks)))

    def swapped(self, old: int, new: int) -> "RunningPrompt":
        held = spans.spanning(new if at == old else at for at in spans.positions(self.held))
        unsent = self.unsent if spans.holds(self.sent, old) else (*self.unsent, (old, old + 1))
        return replace(self, held=held, unsent=unsent)

    def changes(self) -> dict[str, Any]:
        """The fields of the turn that is sent this context."""
        return {
            "continues": self.continues,
            "compaction": self.compaction,
            "clearings": self.clearings,
            "unsent": spans.spanning(spans.without(self.unsent, self.held)),
        }


class SessionBuilder:
    """Builds one session.

    A transcript is told through `say`, `compact` and `keep`, which keep the
    `running` prompt. A log of whole requests uses `add_block` and `add_turn` directly.
    Its `turns` are the requests as they were sent; `build` gives them as the model saw them.
    """

    def __init__(self, *, keeps_reasoning: bool = True) -> None:
        """`keeps_reasoning` is the API's rule, for a model whose own is unknown."""
        self.blocks: list[Block] = []
        self.turns: list[Turn] = []
        self.notes: list[str] = []
        self.running = RunningPrompt()
        self.fixed: list[int] = []
        """The positions of all system and tool definition blocks."""
        self._ids: Counter[str] = Counter()
        self._messages = 0
        self._keeps_reasoning = keeps_reasoning
        self._provider = ProviderView(self.blocks, self.copy)

    def say(self, message: Message, *, is_turn: bool | None = None) -> list[int]:
        """Appends a message and returns its blocks. An assistant's is a turn unless told not."""
        if is_reply(message) if is_turn is None else is_turn:
            added = list(spans.positions(self.close_turn(message).reply))
            self.running = self.running.extended(added)
            return added
        added, number = [], self.next_message()
        for part in message.sent_parts():
            added.append(self.add_block(part, message, number, self.running.held))
            self.running = self.running.extended(added[-1:])
        return added

    def say_all(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.say(message)

    def close_turn(self, reply: Message, **fields: Any) -> Turn:
        """Adds a turn whose prompt is the running context."""
        turn = self.add_turn(self.running.held, reply, **self.running.changes(), **fields)
        self.running = RunningPrompt(turn.prompt, continues=turn.number, sent=turn.prompt)
        return turn

    def held(self, *kinds: Kind) -> list[int]:
        """The blocks in the context, or those of these kinds."""
        positions = spans.positions(self.running.held)
        return [at for at in positions if not kinds or self.blocks[at].kind in kinds]

    def compact(self, mark: Compaction, kept: list[int] | None = None) -> None:
        """Empties the context but for `kept`: by default, the system prompt and tools."""
        kept = self.held(*FIXED_KINDS) if kept is None else kept
        self.running = self.running.compacted(mark, kept)

    def keep(self, positions: Iterable[int]) -> None:
        """Puts earlier blocks back at the end of the context: the tail that a compaction kept."""
        held = set(self.held())
        self.running = self.running.extended([at for at in positions if at not in held])

    def clear(self, positions: list[int], why: str) -> None:
        """Takes blocks out of the context, with a mark for each of their kinds."""
        for kind in dict.fromkeys(self.blocks[at].kind for at in positions):
            self.running = self.running.cleared(positions, Clearing(kind, why))

    def instruct(self, system: Message) -> None:
        """Opens the context with this system prompt, in place of the one that it had."""
        old = self.held(Kind.SYSTEM)
        if [self.blocks[at].text for at in old] != [part.text for part in system.sent_parts()]:
            rest = spans.minus(self.running.held, sorted(old))
            self.running = replace(self.running, held=())
            self.say(system)
            self.keep(spans.positions(rest))

    def shorten(self, at: int, text: str) -> int:
        """Puts the application's shortened copy in a block's place, and returns its position."""
        self.running = self.running.swapped(at, copy := self.copy(at, text))
        return copy

    def copy(self, at: int, text: str) -> int:
        """Adds a shortened copy of a block, and returns its position."""
        block = self.blocks[at]
        original = at if block.rewrites is None else block.rewrites
        id = self.new_id(block.kind, text)
        self.blocks.append(replace(block, id=id, text=text, rewrites=original, tokens=None))
        return len(self.blocks) - 1

    def next_message(self) -> int:
        self._messages += 1
        return self._messages

    def add_block(
        self, part: Part, message: Message, number: int, before: Spans, rewrites: int | None = None
    ) -> int:
        """Adds a block that follows the blocks `before`, and returns its position."""
        call = self._call_of(part, before)
        if call is not None and (original := self.blocks[call].rewrites) is not None:
            call = original
        if part.kind in FIXED_KINDS:
            self.fixed.append(len(self.blocks))
        self.blocks.append(
            Block(
                id=self.new_id(part.kind, part.text),
                kind=part.kind,
                text=part.text,
                role=message.role,
                message=number,
                speaker=message.speaker,
                time=message.time,
                tool=part.tool if call is None else self.blocks[call].tool,
                call_id=part.call_id,
                call=call,
                rewrites=rewrites,
                source=message.source,
                data=part.data,
                pixels=part.pixels,
                tokens=part.tokens,
                image_detail=part.image_detail,
            )
        )
        return len(self.blocks) - 1

    def add_turn(self, prompt: Spans, reply: Message, **fields: Any) -> Turn:
        self._provider.take(len(self.turns) + 1, prompt, reply.edits, bool(reply.usage))
        number, written = self.next_message(), spans.spanning(())
        for part in _with_billed_reasoning(reply):
            written = spans.extended(written, [self.add_block(part, reply, number, written)])
        turn = Turn(
            len(self.turns) + 1,
            prompt,
            written,
            time=reply.time,
            model=reply.model,
            usage=reply.usage,
            id=reply.response_id,
            **fields,
        )
        self.turns.append(turn)
        return turn

    def new_id(self, kind: Kind, text: str) -> str:
        """Made from the content, so it survives the log growing or being rewound."""
        digest = hashlib.blake2s(f"{kind}:{text}".encode(errors="replace"), digest_size=4)
        name = f"b{digest.hexdigest()}"
        self._ids[name] += 1
        return name if self._ids[name] == 1 else f"{name}-{self._ids[name]}"

    def build(self, id: str | None = None, model: str | None = None, **fields: Any) -> Session:
        """The session. Without an id from the log, one is made from how it opens."""
        if not self.turns:
            self.close_turn(Message("assistant"))
            self.notes.append("The log holds no reply, so its messages are shown as one request.")
        if orphans := sum(b.call is None and _answers_by_id(b) for b in self.blocks):
            self.notes.append(f"The log lacks the call of {counted(orphans, 'tool result')}.")
        if unknown := [block.source for block in self.blocks if block.kind is Kind.UNKNOWN]:
            self.notes.append(
                f"Kept {counted(len(unknown), 'block')} of an unknown role or type as plain text, "
                f"the first at {unknown[0] or 'the top'}."
            )
        if unfollowed := self._provider.unfollowed:
            edits = list(dict.fromkeys(chain(*unfollowed.values())))
            self.notes.append(
                f"The provider may have edited {counted(len(unfollowed), 'prompt')} in a way that "
                f"cannot be followed ({listed(edits)}), the first at turn {min(unfollowed):,}."
            )
        models = Counter(turn.model for turn in self.turns if turn.model)
        model = models.most_common(1)[0][0] if models else model
        sent = [t if t.model or not model else replace(t, model=model) for t in self.turns]
        return Session(
            id=id or self._opening_id(),
            blocks=tuple(self.blocks),
            turns=tuple(self._provider.turns(sent, self._keeps_reasoning)),
            model=model,
            notes=tuple(self.notes),
            **fields,
        )

    def _opening_id(self) -> str:
        opening = spans.positions(self.turns[0].prompt + self.turns[0].reply)
        ids = "".join(self.blocks[at].id for at in opening)
        return "chat-" + hashlib.blake2s(ids.encode(), digest_size=4).hexdigest()

    def _call_of(self, part: Part, before: Spans) -> int | None:
        """The nearest open call that a result answers; among parallel calls, the first."""
        is_result = part.kind is Kind.TOOL_RESULT
        if not is_result and not (part.call_id and part.kind is not Kind.TOOL_CALL):
            return None
        answered: set[int | None] = set()
        found = reply = None
        for at in islice(spans.backwards(before), _PAIRING_REACH):
            block = self.blocks[at]
            if reply is not None and block.message != reply:
                break
            if is_result and block.kind is Kind.TOOL_RESULT:
                answered.add(block.call)
            if at not in answered and part.answers(block):
                found, reply = at, block.message
            elif block.role == "assistant" and not part.call_id:
                reply = block.message  # without an id, only the latest reply can have asked
        return found


def is_reply(message: Message) -> bool:
    """Some frameworks put their own summary in the assistant's mouth."""
    is_summary = message.parts and all(p.kind is Kind.SUMMARY and not p.tool for p in message.parts)
    return message.role == "assistant" and not is_summary


def _answers_by_id(block: Block) -> bool:
    return block.kind is Kind.TOOL_RESULT and block.call_id is not None


def _with_billed_reasoning(reply: Message) -> list[Part]:
    """Gives hidden reasoning its billed size, on the first block of it."""
    parts = reply.sent_parts()
    billed = reply.usage.reasoning_tokens if reply.usage else None
    hidden = [i for i, p in enumerate(parts) if p.kind is Kind.REASONING and p.tokens is None]
    if billed and hidden:
        for i in hidden:
            parts[i] = parts[i]._replace(tokens=billed if i == hidden[0] else 0)
    return parts
