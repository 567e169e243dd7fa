"""One conversation that goes through the proxy: its recording, and its state under the policy."""

import threading
import uuid
from time import monotonic

from ctxreplay.engine.policy import Policy
from ctxreplay.live.replay import LiveReplay
from ctxreplay.live.request import Request, marks_of
from ctxreplay.live.rewriting import Trimmed
from ctxreplay.model import InputError, Session
from ctxreplay.proxy.exchange import ProxiedCall
from ctxreplay.proxy.recording import Recording
from ctxreplay.text.json_values import Object
from ctxreplay.wire.message import Message

_MOST_NOTES = 20


class ProxiedConversation:
    """One thread records it. Another may trim its next request meanwhile."""

    def __init__(self, request: Request, name: str | None, user: str | None) -> None:
        self.id, self.name = name or f"proxy-{uuid.uuid4().hex[:10]}", name
        self.last, self.seen, self.size = request, monotonic(), 0
        self.user, self.open_calls, self.has_failed = user, 0, False
        self.opening = [entry.marks for entry in request.entries]
        """Of its first request, whose replies it did not write."""
        self.marks = set[int]().union(*self.opening)
        """Of all that was said in it."""
        self.replies: set[object] = set()
        """The marks and ids of its replies."""
        self.last_reply: frozenset[int] = frozenset()
        self.is_trimmed = False
        self.refuses_trimming = False
        self._notes: list[str] = []
        self._recording = Recording(request.api)
        self._replay: LiveReplay | None = None
        self._trimming = threading.Lock()

    def trimmed(
        self, request: Request, exchange: ProxiedCall, policy: Policy, cache_markers: bool
    ) -> Trimmed:
        """Raises `InputError` with the reason why it cannot be done."""
        if self.refuses_trimming:
            raise InputError("the upstream has refused a trimmed request of this conversation")
        if request.obstacle:
            raise InputError(request.obstacle)
        if not self._trimming.acquire(blocking=False):
            raise InputError("an earlier request is still being trimmed")
        try:
            if not (self._replay and self._replay.transcript.goes_on_in(request)):
                self._replay = LiveReplay(policy, request.model)
            self._replay.take(request, exchange.time)
            if not (self._replay.has_limit or policy.baseline):
                exchange.notes.append("had no budget, as its model's window is unknown")
            elif not self._replay.fits:
                exchange.notes.append("was over the budget even when trimmed")
            return self._replay.trimmed(request, cache_markers)
        finally:
            self._trimming.release()

    def record(self, exchange: ProxiedCall, asked: Request, response: Object) -> None:
        reply = asked.api.read_reply(response) if response else Message("assistant")
        reply.time, reply.model = exchange.time, reply.model or asked.model
        notes = self._recording.add(asked, exchange.sent, reply, response)
        notes += (f"Call {self._recording.turns:,} {note}." for note in exchange.notes)
        self._notes += notes[: _MOST_NOTES - len(self._notes)]
        self.last_reply = marks_of(reply)
        self.marks |= self.last_reply
        self.replies.update(self.last_reply, filter(None, [reply.response_id]))
        self.is_trimmed |= bool(exchange.sent)
        self.has_failed = exchange.has_failed

    def session(self) -> Session:
        tags = ("trimmed",) * self.is_trimmed
        return self._recording.session(self.id, self._notes, user_id=self.user, tags=tags)
