"""Reading a live request so that it can be edited in place. What it repeats is read only once."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from operator import attrgetter
from typing import Any
from weakref import WeakValueDictionary

from pydantic_core import PydanticSerializationError, to_json

from ctxreplay.live.apis.api import Api, Path
from ctxreplay.live.apis.content import markers_in
from ctxreplay.model import FIXED_KINDS, InputError, Kind
from ctxreplay.text.json_values import Object, as_list, as_name, dig, objects, unpacked
from ctxreplay.wire.message import TOOLS_ROLE, Message, with_tools
from ctxreplay.wire.plain import plain

_SAID = attrgetter("role", "speaker", "parts")


@dataclass(eq=False)
class Entry:
    """One message of a request, as read. Requests that repeat it share this."""

    message: Message
    paths: list[Path]
    sealed: list[bool]
    """For each part, whether it must go back as it came."""
    markers: list[Object]
    is_citable: bool
    cites: bool
    """It holds a document or a search result; it refers to one by its number."""
    edited: tuple[object, str] = (None, "")
    """Its latest edited form, as JSON, after what that was made from."""

    @cached_property
    def marks(self) -> frozenset[int]:
        return marks_of(self.message)

    @cached_property
    def is_answer(self) -> bool:
        """It holds the results of calls."""
        return self.message.role != "assistant" and self.message.holds(Kind.TOOL_RESULT)

    @cached_property
    def obstacle(self) -> str:
        if self.message.role == "unknown":
            return "it has an item that is unknown, or that the provider holds"
        is_compacted = any(part.kind is Kind.SUMMARY and part.tool for part in self.message.parts)
        return "the provider has compacted its history" if is_compacted else ""

    def says_the_same(self, other: "Entry") -> bool:
        """Callers move cache markers from call to call, which changes no word."""
        return self is other or _SAID(self.message) == _SAID(other.message)


@dataclass(eq=False)
class Fixed:
    """The system prompt and tools that a request has outside its messages."""

    messages: list[Message]
    functions: set[str]
    """The tools that a policy may shorten or leave out."""
    markers: list[Object]


@dataclass
class Request:
    """A request body as given, beside what was read from it."""

    api: Api
    body: Mapping[str, Any]
    model: str | None
    fixed: Fixed
    given: list[Any]
    """Its messages, as the caller gave them."""
    entries: list[Entry]

    @property
    def prompt(self) -> list[Message]:
        system = [one for one in self.fixed.messages if one.role != TOOLS_ROLE]
        tools = [p for one in self.fixed.messages if one.role == TOOLS_ROLE for p in one.parts]
        return with_tools(system + [entry.message for entry in self.entries], tools)

    @property
    def obstacle(self) -> str:
        """Why no policy can be applied to it, if none can."""
        if self.api.is_held_by_provider(self.body):
            return "the provider holds a part of its history"
        if not self.entries:
            return "it has no messages"
        return next((entry.obstacle for entry in self.entries if entry.obstacle), "")


class RequestReader:
    """Reads requests. What an earlier one held is not read again, while that one is kept."""

    def __init__(self) -> None:
        self._known = WeakValueDictionary[tuple[object, ...], Any]()

    def read(self, api: Api, body: Mapping[str, Any], model: str | None = None) -> Request:
        """Raises `InputError` if it is no request to that API."""
        fields, seen = api.fields(body), dict[int, int]()
        # An SDK's own "not given" is false.
        head = {key: fields[key] for key in api.fixed_fields if fields.get(key)}
        fixed = self._once((api.name, _fingerprint(head)), _fixed, api, head)
        given, entries = api.messages(body), []
        for place, raw in enumerate(given):
            mark = _fingerprint(raw)
            seen[mark] = seen.get(mark, 0) + 1  # each repetition is a message of its own
            try:
                entries.append(self._once((api.name, mark, seen[mark]), _entry, api, raw))
            except InputError as error:
                raise InputError(f"{api.history}[{place}]: {error}") from None
        return Request(api, body, as_name(body.get("model")) or model, fixed, given, entries)

    def leading(self, api: Api, messages: Sequence[Any]) -> int:
        """How many of the first messages it has read before, as that API's."""
        known = (
            type(raw) is dict and (api.name, _fingerprint(raw), 1) in self._known
            for raw in messages
        )
        return sum(takewhile(bool, known))

    def _once(
        self, key: tuple[object, ...], read: Callable[[Api, Any], Any], api: Api, raw: object
    ) -> Any:
        if (found := self._known.get(key)) is None:
            found = self._known[key] = read(api, plain(raw))
        return found


def marks_of(message: Message) -> frozenset[int]:
    """Numbers for what it says, which stay the same when an agent sends a reply back."""
    marks = set()
    for part in message.parts:
        text = part.text.strip()
        if part.kind is Kind.TOOL_CALL:
            text = json.dumps([part.tool, unpacked(text)], sort_keys=True)
        if part.kind not in (*FIXED_KINDS, Kind.REASONING) and (text or part.call_id):
            marks |= {hash(text), hash((text, part.call_id) if part.call_id else text)}
    return frozenset(marks)


def _fingerprint(value: object) -> int:
    try:
        return hash(to_json(value, bytes_mode="base64", fallback=repr))
    except PydanticSerializationError:
        return hash(repr(value))


def _fixed(api: Api, head: Object) -> Fixed:
    markers = [marker for value in head.values() for marker in markers_in(value)]
    return Fixed(api.read_fixed(head), api.function_names(as_list(head.get("tools"))), markers)


def _entry(api: Api, raw: Any) -> Entry:
    message, paths = api.read(raw)
    sent = set(map(id, message.sent_parts()))
    pairs = [(one, path) for one, path in zip(message.parts, paths, strict=True) if id(one) in sent]
    sealed = [
        not path or part.kind in (*FIXED_KINDS, Kind.UNKNOWN) or api.is_sealed(raw, path)
        for part, path in pairs
    ]
    message = replace(message, parts=[part for part, _ in pairs])
    parts = objects(dig(raw, "content"))
    parts += [inner for part in parts for inner in objects(part.get("content"))]
    is_citable = any(part.get("type") in ("document", "search_result") for part in parts)
    cites = any(is_numbered(one) for part in parts for one in objects(part.get("citations")))
    paths = [path for _, path in pairs]
    return Entry(message, paths, sealed, list(markers_in(raw)), is_citable, cites)


def is_numbered(citation: Object) -> bool:
    return "document_index" in citation or "search_result_index" in citation
