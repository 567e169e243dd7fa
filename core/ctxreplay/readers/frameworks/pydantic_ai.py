"""Reader for pydantic-ai's messages, as `all_messages_json` and `new_messages_json` save them."""

from collections.abc import Iterator
from dataclasses import replace

from ctxreplay.model import (
    ENCRYPTED_SUMMARY,
    Clearing,
    Compaction,
    Kind,
    Session,
    SideCall,
    Usage,
    spans,
)
from ctxreplay.readers.apis.call_log import session_facts
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.frameworks.histories import SavedChat, saved_chats
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import Object, as_name, as_object, as_text, dig, first, objects
from ctxreplay.text.times import as_time
from ctxreplay.wire.attachments import media_part, unknown_parts
from ctxreplay.wire.context_edits import PROVIDER_SUMMARY
from ctxreplay.wire.message import Message, Part
from ctxreplay.wire.parts import text_parts
from ctxreplay.wire.usage import billed, count, read_usage, with_facts

_TEXTS = {
    "system-prompt": Kind.SYSTEM,
    "instruction-delta": Kind.SYSTEM,
    "user-prompt": Kind.USER,
    "text": Kind.ASSISTANT,
    "thinking": Kind.REASONING,
    "capability": Kind.DOCUMENT,
    "retry-prompt": Kind.DOCUMENT,
    "retry-feedback": Kind.DOCUMENT,
}
_ROLES = {Kind.SYSTEM: "system", Kind.TOOL_RESULT: "tool"}
_FILES = ("binary", "image-url", "audio-url", "video-url", "document-url", "uploaded-file")


def _is_message(raw: Object) -> bool:
    return raw.get("kind") in ("request", "response") and bool(dig(raw, "parts", 0, "part_kind"))


def _read(log: LogFile) -> Iterator[Session]:
    for chat in _conversations(saved_chats(log, _is_message)):
        teller = _Teller()
        for place, raw in chat.messages:
            if raw.get("kind") == "request":
                teller.request(raw, place)
            elif raw.get("kind") == "response":
                teller.response(raw, place)
            else:
                teller.builder.notes.append(f"Skipped {place}: it is no request or response.")
        facts = session_facts(chat.wrapper)
        yield teller.builder.build(_id(chat), side_calls=tuple(teller.rejected), **facts)


def _id(chat: SavedChat) -> str | None:
    own = as_name(chat.messages[-1][1].get("conversation_id"))
    return as_name(first(chat.wrapper, "conversation_id", "session_id", "thread_id")) or own


def _conversations(chats: list[SavedChat]) -> list[SavedChat]:
    """Joins lists that were saved run by run: each holds all messages so far, or the new ones."""
    known: dict[str, list[SavedChat]] = {}
    for chat in chats:
        related = known.setdefault(_id(chat) or as_text(chat.messages[0][1]), [])
        old = [raw for _, raw in related[-1].messages] if related else []
        new = [raw for _, raw in chat.messages]
        if old and new[: len(old)] == old:
            related[-1] = chat
        elif old and not any(raw in old for raw in new):
            related[-1].messages.extend(chat.messages)
        elif not all(raw in old for raw in new):
            related.append(chat)
    return [chat for related in known.values() for chat in related]


class _Teller:
    """Tells one conversation to its builder."""

    def __init__(self) -> None:
        self.builder = SessionBuilder()
        self.rejected: list[SideCall] = []
        self._wording: object = None
        self._instructions: list[int] = []
        self._passing: list[int] = []
        """What only the next request is sent."""

    def request(self, raw: Object, place: str) -> None:
        builder, held = self.builder, objects(raw.get("parts"))
        kinds = [part.get("part_kind") for part in held]
        if "compaction" in kinds and builder.turns:
            builder.compact(Compaction(by="pydantic-ai"))
        for one in held:
            if not (parts := _parts(one, is_reply=False)):
                continue
            time = as_time(one.get("timestamp") or raw.get("timestamp"))
            message = Message(_ROLES.get(parts[0].kind, "user"), parts, time, source=place)
            if one.get("scope") == "request":
                self._passing += builder.say(message.recast(Kind.SYSTEM, Kind.DOCUMENT))
            else:
                builder.say(message)
        wording = raw.get("instructions")
        if wording != self._wording and (wording or "user-prompt" in kinds):
            self._wording = wording
            if "instruction-delta" not in kinds:  # which appends the change
                self._instruct(as_text(wording), place)

    def _instruct(self, text: str, place: str) -> None:
        """Only the latest instructions are sent, and they follow the opening system prompts."""
        builder = self.builder
        held = [at for at in builder.held() if at not in self._instructions]
        message = Message("system", [Part(Kind.SYSTEM, text)], source=f"{place}.instructions")
        self._instructions = builder.say(message) if text else []
        others = (i for i, at in enumerate(held) if builder.blocks[at].kind is not Kind.SYSTEM)
        lead = next(others, len(held))
        order = spans.spanning([*held[:lead], *self._instructions, *held[lead:]])
        builder.running = replace(builder.running, held=order)

    def response(self, raw: Object, place: str) -> None:
        self.rejected += (
            SideCall(
                "rejected", usage, as_name(one.get("model_name")), as_time(one.get("timestamp"))
            )
            for one in objects(raw.get("failed_attempts"))
            if (usage := _usage(one))
        )
        self.builder.say(
            Message(
                "assistant",
                [part for one in objects(raw.get("parts")) for part in _parts(one, is_reply=True)],
                as_time(raw.get("timestamp")),
                source=place,
                model=as_name(raw.get("model_name")),
                usage=_usage(raw),
                response_id=as_name(first(raw, "provider_response_id", "vendor_id")),
            ),
            is_turn=True,
        )
        if self._passing:
            clearing = Clearing(Kind.DOCUMENT, "pydantic-ai sends it with one request only")
            self.builder.running = self.builder.running.cleared(self._passing, clearing)
            self._passing = []


def _parts(raw: Object, is_reply: bool) -> list[Part]:
    kind, content = str(raw.get("part_kind")), raw.get("content")
    tool, call_id = as_name(raw.get("tool_name")), as_name(raw.get("tool_call_id"))
    if kind.endswith("-call"):
        args = raw.get("args")
        args = first(as_object(args), "args_json", "args_dict") or args  # early versions wrap them
        return [Part(Kind.TOOL_CALL, as_text(args or {}), tool or "unknown", call_id)]
    if kind.endswith("-return") or (kind == "retry-prompt" and tool):
        items = content if isinstance(content, list) else [content]
        files = [_file(as_object(one))._replace(call_id=call_id) for one in items if _is_file(one)]
        if files:
            rest = [one for one in items if not _is_file(one)]
            content = rest[0] if len(rest) == 1 else rest or None
        return [Part(Kind.TOOL_RESULT, as_text(content), tool, call_id), *files]
    if kind == "compaction":
        text = as_text(content) or ENCRYPTED_SUMMARY
        return [Part(Kind.SUMMARY, text, PROVIDER_SUMMARY if is_reply else None)]
    if kind == "file":
        return [_file(as_object(content))]
    if kind == "speech":
        return [Part(Kind.ASSISTANT if is_reply else Kind.USER, as_text(raw.get("transcript")))]
    if kind in _TEXTS:
        return _content(content, _TEXTS[kind])
    is_bookkeeping = kind.endswith(("-delta", "-baseline"))
    return [] if is_bookkeeping else unknown_parts(raw, Kind.UNKNOWN)


def _content(content: object, kind: Kind) -> list[Part]:
    parts: list[Part] = []
    for item in content if isinstance(content, list) else [content]:
        if _is_file(item):
            parts.append(_file(as_object(item)))
        elif dig(item, "kind") != "cache-point":
            parts += text_parts(as_text(dig(item, "content") or item), kind)
    return parts


def _is_file(item: object) -> bool:
    return dig(item, "kind") in _FILES


def _file(raw: Object) -> Part:
    said = f"{raw.get('kind')} {raw.get('media_type')}"
    what = next((one for one in ("image", "audio", "video") if one in said), "file")
    if isinstance(data := raw.get("data"), str):  # saved in the alphabet for URLs
        raw = raw | {"data": data.replace("-", "+").replace("_", "/")}
    return media_part(raw | {"detail": dig(raw, "vendor_metadata", "detail")}, what)


def _usage(response: Object) -> Usage | None:
    """The input includes cached tokens. Early versions have only the provider's names for those."""
    raw = as_object(response.get("usage"))
    figures = as_object(raw.get("details")) | {key: value for key, value in raw.items() if value}

    def figure(*names: str, less: int = 0) -> int:
        return max(0, next(filter(None, (count(figures, name) for name in names)), 0) - less)

    # The totals include Anthropic's compaction pass, which is no part of the prompt.
    lead = "compaction_"
    own = {key.removeprefix(lead): n for key, n in figures.items() if key.startswith(lead)}
    apart = read_usage(own) or Usage(0)
    usage = billed(
        sent=figure("request_tokens", "input_tokens", less=apart.prompt_tokens),
        read=figure(
            "cache_read_tokens",
            "cached_tokens",
            "cache_read_input_tokens",
            less=apart.cache_read_tokens,
        ),
        written=figure(
            "cache_write_tokens", "cache_creation_input_tokens", less=apart.cache_write_tokens
        ),
        output=figure("response_tokens", "output_tokens", less=apart.output_tokens),
        reasoning=figure("output_reasoning_tokens", "reasoning_tokens", "thoughts_tokens"),
        lifetimes={
            "1h": figure("cache_write_1h_tokens", less=count(own, "ephemeral_1h_input_tokens"))
        },
    )
    if usage and apart.prompt_tokens:
        usage = replace(usage, passes=(SideCall("compaction", apart),))
    return with_facts(
        usage,
        provider=as_name(response.get("provider_name")),
        audio_tokens=figure("input_audio_tokens"),
        audio_output_tokens=figure("output_audio_tokens"),
    )


READER = Reader("pydantic-ai", lambda log: bool(saved_chats(log, _is_message)), _read)
