"""Which earlier messages the user's latest request rests on."""

import re
from typing import NamedTuple

from ctxreplay.engine.index.session_index import SessionIndex, TurnDelta
from ctxreplay.model import Kind

_BARE_WORDS = 2
"""A message with no more content words than this, such as "yes, do it", cannot stand alone."""
_SHARED_WORDS = 3
_MAX_EARLIER = 5
"""Of a long run of follow-ups, the work rests on the first message and this many of the latest."""
_ASKS = re.compile(r"[?\uff1f\u061f][^\n]{0,200}\s*\Z")
_ASSENT = re.compile(r"\W*(?:yes|yeah|yep|ok|okay|sure|thanks|continue|go on)\W*", re.IGNORECASE)
_REFERS_BACK = re.compile(
    r"\W*(?:and|also|but|then|now|yes|yeah|yep|no|ok|okay|sure|actually|instead)\b"
    r"|(?:\W*\w+){0,5}\W*\b(?:it|that|those|them|these|again|above|same|earlier)\b",
    re.IGNORECASE,
)


class _Thread(NamedTuple):
    """A run of the user's messages, each of which follows on from the one before."""

    messages: tuple[int, ...] = ()
    answered: tuple[int, ...] = ()
    """The reply that the latest of them answers, if it makes no sense without that."""
    last_reply: int | None = None
    """The agent's latest words, if it has spoken since the user did."""


def rests_on(index: SessionIndex, delta: TurnDelta) -> tuple[int, ...]:
    """The positions of the latest request and of what it follows on from, oldest first."""
    known, missed = index.threads, []
    earlier: TurnDelta | None = delta
    while earlier and earlier.turn.number not in known:
        missed.append(earlier)
        earlier = index.parent(earlier.turn)
    thread: _Thread = known[earlier.turn.number] if earlier else _Thread()
    for one in reversed(missed):
        for at in one.fresh:
            thread = _continued(index, thread, at)
        known[one.turn.number] = thread
    return tuple(sorted(thread.messages + thread.answered))


def _continued(index: SessionIndex, thread: _Thread, at: int) -> _Thread:
    block, words = index.blocks[at], index.lexicon.words
    if block.kind is Kind.ASSISTANT and block.text.strip():
        return thread._replace(last_reply=at)
    if block.kind is not Kind.USER or not block.text.strip():
        return thread
    messages, reply = thread.messages, thread.last_reply
    is_answer = reply is not None and (
        len(words(at)) <= _BARE_WORDS
        or bool(_ASKS.search(index.blocks[reply].text[-400:]) and not _ASKS.search(block.text))
    )
    follows_on = messages and (
        is_answer
        or index.blocks[messages[-1]].message == block.message
        or len(words(at)) <= _BARE_WORDS
        or _REFERS_BACK.match(block.text[:100])
        or len(words(at) & words(messages[-1])) >= _SHARED_WORDS
    )
    if not follows_on:
        messages = ()
    elif len(messages) > 1 and _ASSENT.fullmatch(index.blocks[messages[-1]].text):
        messages = messages[:-1]  # it has done its work
    messages = (*messages[:1], *messages[1:][-_MAX_EARLIER:], at)
    return _Thread(messages, (reply,) if reply is not None and is_answer else ())
