"""From calls that each record their whole request to conversations.

Every request repeats the history, so each is matched to the call that it continues, and only what
is new becomes a block.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, field

from ctxreplay.model import FIXED_KINDS, Block, Kind, Origin, Turn, spans
from ctxreplay.readers.alignment import Sent, align, reads_as_summary
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.text.json_values import unpacked
from ctxreplay.wire.message import Message, Part

_CANDIDATES = 100
"""How many of the latest calls with the same ending are tried as the continued call."""
_REPLY_KINDS = (Kind.ASSISTANT, Kind.TOOL_CALL)


@dataclass(slots=True)
class Call:
    prompt: list[Message]
    reply: Message
    conversation: str | None = None
    """The log's id for the session, where it has one."""
    agent: str | None = None
    incomplete: bool = False
    earlier_turns: bool = False
    """If it opens a conversation, the replies in its history count as turns too."""
    origin: Origin = Origin.RECORDED


@dataclass
class Conversation:
    id: str | None
    builder: SessionBuilder = field(default_factory=SessionBuilder)
    calls: list[int] = field(default_factory=list)
    """The positions of its calls in the list that was threaded."""
    keys: list[int] = field(default_factory=list)
    """For each block, a number that equal content shares."""


_Made = tuple[Conversation, Turn]


def thread(calls: list[Call]) -> list[Conversation]:
    """Sorts calls, given in time order, into conversations."""
    threader = _Threader()
    for number, call in enumerate(calls):
        threader.add(call).calls.append(number)
    return threader.conversations


class _Threader:
    def __init__(self) -> None:
        self.conversations: list[Conversation] = []
        self._named: dict[str, Conversation] = {}
        self._sent: dict[int, list[Sent]] = {}
        """By the identity of a message, which many calls may share."""
        self._keys: dict[tuple[object, ...], int] = {}
        self._by_reply: dict[tuple[str | None, int], list[_Made]] = defaultdict(list)
        self._by_request: dict[tuple[str | None, int], list[_Made]] = defaultdict(list)

    def add(self, call: Call) -> Conversation:
        for m in call.prompt:
            if id(m) not in self._sent:
                self._sent[id(m)] = [Sent(m, part, self._key(part)) for part in m.sent_parts()]
        sent = [item for message in call.prompt for item in self._sent[id(message)]]
        history = [item for item in sent if item.part.kind not in FIXED_KINDS]
        earlier = self._continued(call, history) or self._retried(call, history)
        conversation, parent = earlier or self._opened(call)
        builder, keys = conversation.builder, conversation.keys
        fields = {"origin": call.origin, "agent": call.agent, "incomplete": call.incomplete}
        if call.earlier_turns and not builder.turns:
            builder.say_all(call.prompt)
            turn = builder.close_turn(call.reply, **fields)
        else:
            prompt, changes = align(builder, keys, parent, sent)
            turn = builder.add_turn(prompt, call.reply, **fields, **changes)
        keys += map(self._key, builder.blocks[len(keys) :])
        for at in spans.positions(turn.reply):
            if builder.blocks[at].kind in _REPLY_KINDS:
                self._by_reply[call.conversation, keys[at]].append((conversation, turn))
        if history:
            self._by_request[call.conversation, history[-1].key].append((conversation, turn))
        return conversation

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

    def _continued(self, call: Call, history: list[Sent]) -> _Made | None:
        """The latest call whose reply, or failing that whose request, this prompt goes on from."""
        held = {item.key for item in history}
        replies = [i for i, item in enumerate(history) if item.part.kind in _REPLY_KINDS]
        for i in range(replies[-1] if replies else len(history) - 2, -1, -1):
            endings = self._by_reply if history[i].part.kind in _REPLY_KINDS else self._by_request
            found = endings.get((call.conversation, history[i].key), [])[-_CANDIDATES:]
            if found:
                shared, best = max((_shared(made, held), at) for at, made in enumerate(found))
                if 3 * shared >= len({item.key for item in history[: i + 1]}):
                    return found[best]
        return None

    def _retried(self, call: Call, history: list[Sent]) -> _Made | None:
        """A call with the same request that got no reply, and that nothing has followed."""
        held = {item.key for item in history}
        found = self._by_request.get((call.conversation, history[-1].key), []) if history else []
        for made in reversed(found[-_CANDIDATES:]):
            conversation, turn = made
            is_failed = not turn.reply and turn is conversation.builder.turns[-1]
            if is_failed and _shared(made, held) == len(held):
                return made
        return None

    def _opened(self, call: Call) -> tuple[Conversation, Turn | None]:
        conversation = self._named.get(call.conversation or "")
        if conversation is None:
            conversation = Conversation(call.conversation)
            self.conversations.append(conversation)
            if call.conversation:
                self._named[call.conversation] = conversation
        # A full compaction shares nothing with the call before it but the conversation's id.
        own = (turn for turn in reversed(conversation.builder.turns) if turn.agent == call.agent)
        compacted = any(reads_as_summary(part) for m in call.prompt for part in m.parts)
        return conversation, next(own, None) if compacted else None


def _shared(made: _Made, held: set[int]) -> int:
    conversation, turn = made
    return len(held & {conversation.keys[at] for at in spans.positions(turn.prompt + turn.reply)})
