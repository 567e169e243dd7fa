"""Reader for LangChain's messages: a saved list, or the state of a LangGraph thread."""

from collections.abc import Iterator
from typing import Any

from ctxreplay.model import Session
from ctxreplay.readers import saved_history
from ctxreplay.readers.apis import call_log
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import Object, as_list, as_name, as_object, dig, first
from ctxreplay.text.phrases import counted
from ctxreplay.wire.frameworks import from_langchain, read_any

_STATES = (("values",), ("channel_values",), ("checkpoint", "channel_values"), ())


def _threads(log: LogFile) -> list[tuple[str, Object, Object]]:
    """Each list of messages: its place, the state that holds it, and the object around that."""
    if sum(bool(from_langchain(row)) for _, row in log.rows) > len(log.rows) / 2 and (
        len(log.records) == 1 or isinstance(log.records[0].value, dict)
    ):
        values = [value for _, value in log.records]
        return [("", {"messages": values[0] if isinstance(values[0], list) else values}, {})]
    return [
        (place, state, entry)
        for place, entry in call_log.entries(log)
        for state in [as_object(dig(entry, *path)) for path in _STATES]
        if as_list(state.get("messages"))
    ]


def _is_spoken(raw: Any) -> bool:
    """Other formats also have `system` and `tool` types, but beside a role."""
    message = from_langchain(raw)
    return message is not None and "role" not in raw and message["role"] in ("human", "ai")


def _matches(log: LogFile) -> bool:
    return any(any(map(_is_spoken, state["messages"])) for _, state, _ in _threads(log))


def _thread_id(entry: Object) -> str | None:
    holders = (entry, entry.get("metadata"), dig(entry, "config", "configurable"))
    ids = (first(as_object(held), "thread_id", "session_id") for held in holders)
    return as_name(next(filter(None, ids), None) or dig(entry, "checkpoint", "thread_id"))


def _read(log: LogFile) -> Iterator[Session]:
    # A thread's history is a list of its states, of which the latest stands for it.
    threads = _threads(log)
    latest: dict[str, tuple[str, Object, Object]] = {}
    for found in sorted(
        threads, key=lambda t: (str(t[2].get("created_at")), len(t[1]["messages"]))
    ):
        latest[_thread_id(found[2]) or found[0]] = found
    if earlier := len(threads) - len(latest):
        log.notes.append(f"Left out {counted(earlier, 'earlier state')} of the same threads.")
    kept = {id(found) for found in latest.values()}
    for place, state, entry in (found for found in threads if id(found) in kept):
        builder, messages = SessionBuilder(), []
        for i, raw in enumerate(state["messages"]):
            source = f"{place} messages[{i}]".strip()
            if message := read_any(raw, source):
                messages.append(message)
            else:
                builder.notes.append(f"Skipped {source}: it is not a message.")
        saved_history.tell(builder, messages)
        yield builder.build(
            _thread_id(entry),
            as_name(dig(entry, "metadata", "model_name")),
            title=as_name(state.get("title")) or "",
            user_id=as_name(dig(entry, "metadata", "user_id")),
        )


READER = Reader("langchain-messages", _matches, _read)
