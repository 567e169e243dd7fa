"""Handing the work of a `ContextManager` that is gone to a new one that continues its history.

A web server makes one for each call, and each would otherwise fold the whole history again.
"""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from time import monotonic

from ctxreplay.live.replay import LiveReplay
from ctxreplay.live.request import Entry, Request
from ctxreplay.live.transcript import lead_of
from ctxreplay.llm.paid_calls import PaidCalls

_SECONDS = 3600
_LEAST_MESSAGES = 20
_MOST_WAITING, _MOST_MESSAGES = 256, 50_000


@dataclass(frozen=True, eq=False)
class Work:
    """A folded history, with all that its result depends on."""

    terms: object
    replay: LiveReplay
    paid_calls: PaidCalls
    last: Request


_waiting: deque[tuple[float, Work]] = deque(maxlen=_MOST_WAITING)
"""It takes no lock, since the garbage collector may add to it at any moment."""


def leave(work: Work) -> None:
    if len(work.last.entries) >= _LEAST_MESSAGES:
        _waiting.append((monotonic(), work))


def take(terms: object, request: Request, now: datetime, is_named: bool) -> Work | None:
    """It also lets go of what is old, or too much."""
    found, size = None, 0
    for held in reversed(_waiting.copy()):
        since, work = held
        size += len(work.last.entries)
        is_wanted = not found and follows(work.last, request, is_named) and work.terms == terms
        is_wanted = is_wanted and (work.replay.transcript.turns[-1].time or now) <= now
        if is_wanted or size > _MOST_MESSAGES or monotonic() - since > _SECONDS:
            with suppress(ValueError):  # another thread was quicker
                _waiting.remove(held)
                found = work if is_wanted else found
    return found


def follows(last: Request, request: Request, is_named: bool) -> bool:
    """Whether it is the next call. With no session id, another system prompt may be another's."""
    old, new = (one.entries[lead_of(one) * is_named :] for one in (last, request))
    return (
        len(old) <= len(new)
        and all(entry.message.role == "assistant" for entry in new[len(old) :][:1])
        and all(map(Entry.says_the_same, old[-1:], new[len(old) - 1 :]))  # which settles most
        and (last.api, last.model) == (request.api, request.model)
        and (is_named or last.fixed.messages == request.fixed.messages)
        and all(map(Entry.says_the_same, old, new))
    )
