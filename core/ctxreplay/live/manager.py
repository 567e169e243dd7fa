"""Applying a policy before each call of a live conversation."""

import logging
import math
import os
import threading
import uuid
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Self

from ctxreplay.engine.policy import Policy
from ctxreplay.engine.services import EarlierSession
from ctxreplay.live import handover
from ctxreplay.live.apis import CHAT, api_of, api_of_messages
from ctxreplay.live.handover import Work
from ctxreplay.live.log import LiveLog
from ctxreplay.live.replay import USUAL_WINDOW, LiveReplay
from ctxreplay.live.request import Request, RequestReader
from ctxreplay.llm.endpoint import Endpoint
from ctxreplay.llm.paid_calls import PaidCalls
from ctxreplay.llm.services import as_earlier, services_for
from ctxreplay.model import InputError, Session, expect
from ctxreplay.policies.files import as_policy
from ctxreplay.readers import native
from ctxreplay.wire.openai_chat import checked_body, openai_request, sendable
from ctxreplay.wire.plain import plain

_READER = RequestReader()


class ContextManager:
    """Trims one live conversation under a policy, as a replay would. Threads may share it.

    `user_id` and `store` give memory across sessions: it reads the user's earlier ones, and adds
    this one on `save()` or at the end of a `with` block. `log` is a file that the session is
    appended to as it goes. With `use_models`, strategies make paid calls to the endpoint. With
    `cache_markers`, a request that has none is given some, if its model takes them.
    """

    def __init__(
        self,
        policy: Policy | str | os.PathLike[str],
        model: str | None = None,
        *,
        user_id: str | None = None,
        store: str | os.PathLike[str] | None = None,
        log: str | os.PathLike[str] | None = None,
        session_id: str | None = None,
        use_models: bool = False,
        cache_markers: bool = False,
    ) -> None:
        self._terms: object = None
        """What its work depends on besides the requests. None if no other manager can use that."""
        expect("model", model, str | None, "a name")
        expect("log", log, str | os.PathLike | None, "a path")
        self.policy = as_policy(policy)
        id = session_id or f"live-{uuid.uuid4().hex[:12]}"
        self._is_named = bool(session_id)
        self._head = Session(id, (), (), user_id=user_id, model=model, format=native.NAME)
        self._store = None
        if store is not None:
            from ctxreplay.store import Store  # DuckDB is loaded only for those who use it

            self._store = Store(store)
        self._log = None if log is None else LiveLog(log)
        self._lock, self._cache_markers = threading.RLock(), cache_markers
        results = self._store.results if self._store else None
        self._paid_calls = PaidCalls(_endpoint() if use_models else None, results)
        self._replay: LiveReplay | None = None
        self._last: Request | None = None
        """Held so that what was read of it is not read again."""
        self._said: set[str] = set()
        self.note = ""
        """Why the last request came back with no policy applied, if it did."""
        if not (self._store or self.policy.runs_code):
            self._terms = self.policy, model, self._paid_calls.endpoint, user_id, session_id

    def __del__(self) -> None:
        if self._terms and self._replay and self._last:
            handover.leave(Work(self._terms, self._replay, self._paid_calls, self._last))

    def apply(
        self, request: Mapping[str, Any], now: datetime | float | None = None
    ) -> dict[str, Any]:
        """A whole request, trimmed, for the same API. It changes no argument.

        It takes Chat Completions, Responses, Anthropic Messages and Gemini. A message that the
        policy has not edited is the caller's own object.
        """
        expect("request", request, Mapping, "a mapping of the call's arguments")
        time = _in_utc(now)
        with self._lock:
            try:
                read = _READER.read(api_of(request), request, self._head.model)
            except InputError as error:
                raise InputError(f"Cannot apply the policy to the request: {error}.") from None
            self.note = read.obstacle and f"The request is unchanged: {read.obstacle}."
            if self.note:
                self._report(self.note)
                return dict(request)
            return self._taken(read, time).trimmed(read, self._cache_markers).body

    def prepare(
        self,
        messages: Sequence[Any],
        tools: Sequence[Any] | None = None,
        now: datetime | float | None = None,
    ) -> dict[str, Any]:
        """From the whole history, the Chat Completions request to send. It changes no argument."""
        time = _in_utc(now)
        with self._lock:
            try:
                read = self._read(messages, tools or ())
            except InputError as error:
                raise InputError(f"Cannot prepare the request: {error}.") from None
            self.note = ""
            if read.api is CHAT:
                body = plain(self._taken(read, time).trimmed(read, self._cache_markers).body)
            else:
                self._warn(
                    f"These are messages for {read.api.title}, and prepare() turns them into Chat "
                    "Completions, which loses some of their fields. Use apply(request)."
                )
                body = openai_request([piece.block for piece in self._taken(read, time).pieces])
            return sendable(body, self._head.model)

    @property
    def fits(self) -> bool:
        """False if even the blocks that may not leave put the last request over the budget.

        It is also false if no policy could be applied, since its size is then not known.
        """
        with self._lock:
            return not self.note and (not self._replay or self._replay.fits)

    @property
    def session(self) -> Session:
        """The conversation so far, untrimmed. Replayed under the policy, it gives the requests."""
        with self._lock:
            if not self._replay:
                return self._head
            blocks, turns = self._replay.transcript.blocks, self._replay.transcript.turns
            return replace(self._head, blocks=tuple(blocks), turns=tuple(turns))

    def save(self) -> None:
        """Adds the session to the store, if there is one, in place of any shorter version."""
        if self._store and (session := self.session).turns:
            self._store.add([session])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.save()

    def _read(self, messages: Sequence[Any], tools: Sequence[Any]) -> Request:
        if not all(isinstance(given, list | tuple) for given in (messages, tools)):
            raise InputError("messages and tools must be lists")
        with suppress(InputError):  # the whole history is then checked, to name the place
            known = min(_READER.leading(CHAT, messages), len(messages) - 1)
            if known > 0 and api_of_messages(new := plain(messages[known:])) is CHAT:
                checked_body({"messages": messages[known:], "tools": tools})
                body = {"messages": [*messages[:known], *new], "tools": plain(tools)}
                return _READER.read(CHAT, body, self._head.model)
        api = api_of_messages(held := plain(messages))
        body = {api.history: held, "tools": plain(tools)}
        if api.history == "messages":
            checked_body({"messages": messages, "tools": tools})
        return _READER.read(api, body, self._head.model)

    def _taken(self, request: Request, time: datetime) -> LiveReplay:
        if not self._replay:
            self._head = replace(self._head, model=self._head.model or request.model)
            self._replay = self._inherited(request, time) or self._new_replay()
        elif (
            self._terms and self._last and not handover.follows(self._last, request, self._is_named)
        ):
            self._terms = None
        replay, self._last = self._replay, request
        terms, self._terms = self._terms, None  # half a turn is not to be handed on
        with self._paid_calls.spending(math.inf):
            replay.take(request, time)
        self._terms = terms
        for cause in self._paid_calls.refusals:
            self._report(f"{cause} That request was skipped.")
        if self._log:
            self._log.catch_up(self._head, replay.transcript.blocks, replay.transcript.turns)
        is_meant_to_trim = request.model and not self.policy.baseline
        if not replay.has_limit and (is_meant_to_trim or replay.tokens > USUAL_WINDOW):
            self._warn(
                f"No window is known for {request.model or 'a model without a name'}, so nothing "
                "is trimmed to fit. Give the policy a budget."
            )
        return replay

    def _inherited(self, request: Request, time: datetime) -> LiveReplay | None:
        if self._terms and (work := handover.take(self._terms, request, time, self._is_named)):
            self._paid_calls = work.paid_calls
            return work.replay
        return None

    def _new_replay(self) -> LiveReplay:
        earlier = self._earlier if self._store else tuple  # which would keep this manager alive
        services = services_for(self._head.id, (), self._paid_calls, earlier)
        return LiveReplay(self.policy, self._head.model, services)

    def _report(self, sentence: str) -> None:
        if self._is_news(sentence):
            logging.getLogger("ctxreplay").warning("%s", sentence)

    def _warn(self, sentence: str) -> None:
        if self._is_news(sentence):
            warnings.warn(sentence, stacklevel=4)

    def _is_news(self, sentence: str) -> bool:
        is_new = sentence not in self._said
        self._said.add(sentence)
        return is_new

    def _earlier(self) -> list[EarlierSession]:
        session = self.session
        found = self._store.earlier(session) if self._store else []
        return as_earlier(found, session.started, self._paid_calls)


def _endpoint() -> Endpoint:
    if not (endpoint := Endpoint.configured()):
        raise InputError("use_models needs OPENAI_API_KEY or OPENAI_BASE_URL.")
    return endpoint


def _in_utc(now: datetime | float | None) -> datetime:
    if isinstance(now, datetime):
        return now.astimezone(UTC) if now.tzinfo else now.replace(tzinfo=UTC)
    try:
        return datetime.now(UTC) if now is None else datetime.fromtimestamp(now, UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        raise InputError(f"now must be a datetime or seconds since 1970, not {now!r}.") from None
