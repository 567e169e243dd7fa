"""Threading calls that each record their whole request into conversations.

Every request repeats the history, so each is matched to the call that it continues, and only what
is new becomes a block.
"""

import json
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import chain, dropwhile

from ctxreplay.model import FIXED_KINDS, Block, Kind, Origin, Spans, Turn, spans
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.call_alignment import (
    SentPart,
    align,
    common_start,
    is_history,
    is_written,
    reads_as_summary,
)
from ctxreplay.text.json_values import unpacked
from ctxreplay.wire.message import Message, Part

_CANDIDATES = 100
"""How many of the latest calls with the same ending are tried as the continued call."""


@dataclass(slots=True)
class Call:
    """One recorded request with its reply."""

    prompt: list[Message]
    reply: Message
    conversation: str | None = None
    """The log's id for the session, where it has one."""
    agent: str | None = None
    incomplete: bool = False
    earlier_turns: bool = False
    """If it opens a conversation, the replies in its history count as turns too."""
    origin: Origin = Origin.RECORDED
    is_compacted: bool = False
    """The log says that its history was compacted, now or earlier."""
    edit: Callable[[SessionBuilder, Spans], Spans] | None = None
    """Given its prompt, what a proxy sent in place of that."""
    follows_latest: bool = False
    """The log says that it continues its agent's latest call, whatever the two share."""


@dataclass
class CallThread:
    """One conversation, as it is put together from calls."""

    id: str | None
    builder: SessionBuilder
    calls: list[int] = field(default_factory=list)
    """The positions of its calls in the list that was threaded."""
    keys: list[int] = field(default_factory=list)
    """For each block, a number that equal content shares."""


_Made = tuple[CallThread, Turn]


def thread(calls: list[Call], keeps_reasoning: bool = True) -> list[CallThread]:
    """Sorts calls, given in time order, into conversations."""
    threader = Threader(keeps_reasoning)
    for number, call in enumerate(calls):
        threader.add(call).calls.append(number)
    return threader.conversations


class Threader:
    """Sorts calls into conversations, one at a time."""

    def __init__(self, keeps_reasoning: bool, is_endless: bool = False) -> None:
        """If `is_endless`, it holds on to the messages of the last call only."""
        self._keeps_reasoning, self._is_endless = keeps_reasoning, is_endless
        self.conversations: list[CallThread] = []
        self._named: dict[str, CallThread] = {}
        self._sent: dict[int, list[SentPart]] = {}
        """By the identity of a message, which many calls may share."""
        self._keys: dict[tuple[object, ...], int] = {}
        self._by_reply: dict[tuple[str | None, int], list[_Made]] = defaultdict(list)
        self._by_request: dict[tuple[str | None, int], list[_Made]] = defaultdict(list)

    def add(self, call: Call) -> CallThread:
        for m in call.prompt:
            # An empty entry does not keep its message alive, so another may have that id by now.
            if not self._sent.get(id(m)):
                self._sent[id(m)] = [SentPart(m, part, self._key(part)) for part in m.sent_parts()]
        sent = [item for message in call.prompt for item in self._sent[id(message)]]
        if self._is_endless and len(self._sent) > 2 * len(call.prompt):
            self._sent = {id(m): self._sent[id(m)] for m in call.prompt}
        history = [item for item in sent if item.part.kind not in FIXED_KINDS]
        matched = [] if call.follows_latest else history
        earlier = self._continued(call, matched) or self._retried(call, matched)
        conversation, parent = earlier or self._opened(call)
        builder, keys = conversation.builder, conversation.keys
        fields = {"origin": call.origin, "agent": call.agent, "incomplete": call.incomplete}
        if call.earlier_turns and not builder.turns:
            builder.say_all(call.prompt)
            turn = builder.close_turn(call.reply, **fields)
        else:
            prompt, changes = align(builder, keys, parent, sent, call.is_compacted)
            shown = call.edit(builder, prompt) if call.edit else prompt
            if call.edit:
                new = spans.without(prompt, shown + (parent.prompt if parent else ()))
                unsent = spans.spanning(at for at in new if is_history(builder.blocks[at]))
                changes["unsent"] = spans.union(changes.get("unsent", ()), unsent)
            turn = builder.add_turn(shown, call.reply, **fields, **changes)
            turn = replace(turn, prompt=prompt) if call.edit else turn  # the next goes on from this
        keys += map(self._key, builder.blocks[len(keys) :])
        for at in spans.positions(turn.reply):
            if is_written(builder.blocks[at]):
                self._by_reply[call.conversation, keys[at]].append((conversation, turn))
        if history:
            self._by_request[call.conversation, history[-1].key].append((conversation, turn))
        return conversation

    def forget_messages(self) -> None:
        """For a caller whose calls share none."""
        self._sent = {}

    def fork(self) -> "Threader":
        """A copy that can take other calls."""
        builders = [conversation.builder for conversation in self.conversations]
        frozen = (*self._keys, *(item for one in builders for item in (*one.blocks, *one.turns)))
        return deepcopy(self, {id(item): item for item in frozen})

    def _key(self, part: Part | Block) -> int:
        # A reply comes back with its arguments re-serialised, or its text trimmed.
        text = part.text.strip()
        if part.kind is Kind.TOOL_CALL:
            text = json.dumps(unpacked(text), sort_keys=True)
        tool = None if part.kind is Kind.TOOL_RESULT else part.tool
        key = (part.kind, text, tool, part.call_id, part.data)
        # Gemini gives calls no ids, and clients add their own before sending them back.
        unnamed = (part.kind, text, tool, None, part.data)
        if part.kind is Kind.TOOL_CALL and key not in self._keys and unnamed in self._keys:
            key = unnamed
        return self._keys.setdefault(key, len(self._keys))

    def _continued(self, call: Call, history: list[SentPart]) -> _Made | None:
        """The latest call whose reply, or failing that whose request, this prompt goes on from."""
        held = {item.key for item in history}
        replies = (i for i in reversed(range(len(history))) if is_written(history[i].part))
        for i in range(next(replies, len(history) - 2), -1, -1):
            endings = self._by_reply if is_written(history[i].part) else self._by_request
            found = endings.get((call.conversation, history[i].key), [])[-_CANDIDATES:]
            told = [one.key for one in history[: i + 1] if one.part.kind is not Kind.REASONING]
            related = [made for made in found if 3 * _shared(made, held) >= len(set(told))]
            if len(related) > 1:  # where words repeat, only their order tells the calls apart
                words = set(told)
                return max(related[::-1], key=lambda one: _shared(one, words) + _overlap(one, told))
            if related:
                return related[0]
        return None

    def _retried(self, call: Call, history: list[SentPart]) -> _Made | None:
        """A call with the same request that got no reply, and that nothing has followed."""
        held = {item.key for item in history}
        found = self._by_request.get((call.conversation, history[-1].key), []) if history else []
        for made in reversed(found[-_CANDIDATES:]):
            conversation, turn = made
            is_failed = not turn.reply and turn is conversation.builder.turns[-1]
            if is_failed and _shared(made, held) == len(held):
                return made
        return None

    def _opened(self, call: Call) -> tuple[CallThread, Turn | None]:
        conversation = self._named.get(call.conversation or "")
        if conversation is None:
            builder = SessionBuilder(keeps_reasoning=self._keeps_reasoning)
            conversation = CallThread(call.conversation, builder)
            self.conversations.append(conversation)
            if call.conversation:
                self._named[call.conversation] = conversation
        # A full compaction shares nothing with the call before it but the conversation's id.
        own = (turn for turn in reversed(conversation.builder.turns) if turn.agent == call.agent)
        compacted = any(reads_as_summary(part) for m in call.prompt for part in m.parts)
        return conversation, next(own, None) if compacted or call.is_compacted else None


def _shared(made: _Made, held: set[int]) -> int:
    conversation, turn = made
    keys = (conversation.keys[start:stop] for start, stop in turn.prompt + turn.reply)
    return len(held.intersection(chain.from_iterable(keys)))


def _overlap(made: _Made, told: list[int]) -> int:
    """For how many parts a history and a call with its reply end alike."""
    conversation, turn = made
    blocks = conversation.builder.blocks
    latest = spans.backwards(turn.prompt + turn.reply)
    keys = (conversation.keys[at] for at in latest if blocks[at].kind is not Kind.REASONING)
    return common_start(dropwhile(lambda key: key != told[-1], keys), reversed(told))
