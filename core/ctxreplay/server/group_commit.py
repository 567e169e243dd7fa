"""Writing the requests that wait for the store in one transaction."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

_Asked = TypeVar("_Asked")
_Answer = TypeVar("_Answer")
_LINGER_SECONDS = 0.08
"""About as long as a write takes."""


class GroupCommit(Generic[_Asked, _Answer]):
    """The first thread to come writes for all who wait. Each returns once its own is stored."""

    def __init__(self, write: Callable[[Sequence[_Asked]], Sequence[_Answer]]) -> None:
        self._write, self._change = write, threading.Condition()
        self._waiting: list[tuple[_Asked, Future[_Answer]]] = []
        self._is_writing, self._senders = False, 1

    def __call__(self, asked: _Asked) -> _Answer:
        answer: Future[_Answer] = Future()
        with self._change:
            self._waiting.append((asked, answer))
            self._change.notify_all()
            self._change.wait_for(lambda: answer.done() or not self._is_writing)
            if answer.done():
                return answer.result()
            self._is_writing = True
            # Those who were just answered are about to send again, and would miss this write.
            self._change.wait_for(lambda: len(self._waiting) >= self._senders, _LINGER_SECONDS)
            (requests, answers), self._waiting = zip(*self._waiting, strict=True), []
        try:
            for one, result in zip(answers, self._write(requests), strict=True):
                one.set_result(result)
        except BaseException as error:
            for one in answers:
                one.set_exception(error)
        with self._change:
            self._is_writing, self._senders = False, len(answers) + len(self._waiting)
            self._change.notify_all()
        return answer.result()
