"""Applying a policy before each call of a live conversation."""

import math
import os
import threading
import uuid
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Self

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Piece, State
from ctxreplay.engine.index.lexicon import Lexicon
from ctxreplay.engine.index.session_index import SessionIndex
from ctxreplay.engine.loop import ReplayLoop
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.services import EarlierSession
from ctxreplay.live.log import LiveLog
from ctxreplay.live.transcript import Transcript
from ctxreplay.llm.endpoint import Endpoint
from ctxreplay.llm.paid_calls import PaidCalls
from ctxreplay.llm.services import as_earlier, services_for
from ctxreplay.model import InputError, Session, Turn, expect
from ctxreplay.policies.files import as_policy
from ctxreplay.readers import native
from ctxreplay.tokens.counter import TokenCounter
from ctxreplay.tokens.sizes import Sizes
from ctxreplay.wire.openai_chat import openai_request, sendable


class ContextManager:
    """Trims one live conversation under a policy, as a replay would. Threads may share it.

    `user_id` and `store` give memory across sessions: it reads the user's earlier ones, and adds
    this one on `save()` or at the end of a `with` block. `log` is a file that the session is
    appended to as it goes. With `use_models`, strategies make paid calls to the endpoint.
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
    ) -> None:
        expect("model", model, str | None, "a name")
        expect("log", log, str | os.PathLike | None, "a path")
        self.policy = as_policy(policy)
        id = session_id or f"live-{uuid.uuid4().hex[:12]}"
        self._head = Session(id, (), (), user_id=user_id, model=model, format=native.NAME)
        self._store = None
        if store is not None:
            from ctxreplay.store import Store  # DuckDB is loaded only for those who use it

            self._store = Store(store)
        self._log = None if log is None else LiveLog(log, self._head)
        self._lock, self._transcript = threading.RLock(), Transcript(model)
        results = self._store.results if self._store else None
        self._paid_calls = PaidCalls(_endpoint() if use_models else None, results)
        blocks = self._transcript.blocks
        self._sizes = Sizes(TokenCounter.for_model(model))
        self._index = SessionIndex(
            blocks, self._sizes, Lexicon(blocks), self.policy.goal, self.policy.retrievers
        )
        services = services_for(self._head.id, (), self._paid_calls, self._earlier)
        self._limit = self.policy.budget.limit(model).tokens
        self._loop = ReplayLoop(self._index, self.policy, services, self._limit)
        self._context: Context | None = None

    def prepare(
        self,
        messages: Sequence[Any],
        tools: Sequence[Any] | None = None,
        now: datetime | float | None = None,
    ) -> dict[str, Any]:
        """From the whole history, the Chat Completions request to send. It changes no argument."""
        with self._lock, self._paid_calls.spending(math.inf):
            for turn in self._transcript.take(messages, tools or (), _in_utc(now)):
                self._advance(turn)
            if self._log:
                self._log.catch_up(self._transcript.blocks, self._transcript.turns)
            return self._request()

    @property
    def fits(self) -> bool:
        """False if even the blocks that may not leave put the last request over the budget."""
        with self._lock:
            if (context := self._context) is None:
                return True
            if (room := self.policy.budget.room) is not None:
                return context.content <= room
            tokens = sum(piece.tokens for piece in self._pieces()) + context.delta.framing
            return self._limit is None or tokens <= self._limit

    @property
    def session(self) -> Session:
        """The conversation so far, untrimmed. Replayed under the policy, it gives the requests."""
        with self._lock:
            blocks, turns = self._transcript.blocks, self._transcript.turns
            return replace(self._head, blocks=tuple(blocks), turns=tuple(turns))

    def save(self) -> None:
        """Adds the session to the store, if there is one, in place of any shorter version."""
        if self._store and (session := self.session).turns:
            self._store.add([session])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.save()

    def _advance(self, turn: Turn) -> None:
        deltas, turns = self._index.deltas, self._transcript.turns
        if deltas:
            deltas[-1].turn = turns[len(deltas) - 1]  # it has its reply by now
        self._sizes.extend(self._transcript.blocks[len(self._sizes.content) :])
        self._index.extend([turn])
        try:
            self._context = self._loop.advance(deltas[-1])
        except BaseException:
            self._transcript.forget()  # half a turn was folded, so the next call starts afresh
            raise

    def _pieces(self) -> list[Piece]:
        context = self._context
        held = [*context.pieces.values(), *context.added.values()] if context else []
        return sorted(held, key=lambda piece: (piece.place, piece.at))

    def _request(self) -> dict[str, Any]:
        pieces, given = self._pieces(), self._transcript.attachments
        whole = {piece.block.id for piece in pieces if piece.state is State.KEPT}
        attachments = {id: deepcopy(given[id]) for id in whole & given.keys()}
        request = openai_request([piece.block for piece in pieces], attachments)
        return sendable(request, self._head.model)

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
