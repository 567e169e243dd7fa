"""Blocks, their kinds and the sections that they are budgeted in."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal


class Kind(StrEnum):
    """What a block is, whatever role carried it on the wire."""

    SYSTEM = "system"
    TOOL_DEFINITION = "tool_definition"
    USER = "user"
    ASSISTANT = "assistant"
    REASONING = "reasoning"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    DOCUMENT = "document"
    MEDIA = "media"
    SUMMARY = "summary"
    MEMORY = "memory"
    UNKNOWN = "unknown"


FIXED_KINDS = frozenset({Kind.SYSTEM, Kind.TOOL_DEFINITION})
"""Kinds that are each turn's own, under every policy, and lie outside the room."""
ENCRYPTED_SUMMARY = "[encrypted summary]"
"""Stands for the text of a summary that only its provider can read."""
ImageDetail = Literal["auto", "low", "high", "original"]


class Section(StrEnum):
    """Where a block's tokens are budgeted."""

    SYSTEM = "system"
    TOOLS = "tools"
    GOAL = "goal"
    HISTORY = "history"
    TOOL_RESULTS = "tool_results"
    DOCUMENTS = "documents"
    MEMORY = "memory"


@dataclass(frozen=True, slots=True)
class Block:
    """The smallest piece of a prompt: a text, a tool call, a result or an attachment."""

    id: str
    """Unique in its session, and the same when the log grows."""
    kind: Kind
    text: str
    """For a tool call its arguments; for a tool definition its JSON schema."""
    role: str
    """The role of the message that carried it."""
    message: int
    """Blocks of one message share this number."""
    speaker: str | None = None
    time: datetime | None = None
    tool: str | None = None
    call_id: str | None = None
    """The log's own id for a call. Logs reuse these, so it is never a key."""
    call: int | None = None
    """For a tool's output, the position of its call in `Session.blocks`."""
    rewrites: int | None = None
    """The position of the block that this is the application's shortened copy of."""
    source: str = ""
    """Its place in the source file."""
    data: str | None = None
    """For media, its address or data URL."""
    pixels: tuple[int, int] | None = None
    tokens: int | None = None
    """Its size where the text does not show it, such as billed encrypted reasoning."""
    image_detail: ImageDetail | None = None
    """The detail that an image was sent at. None for all that is no image."""

    @property
    def sent_name(self) -> str | None:
        """The speaker, if OpenAI's API would take that as a message's `name`."""
        is_valid = self.speaker and re.fullmatch(r"[\w-]{1,64}", self.speaker, re.ASCII)
        return self.speaker if is_valid else None

    @property
    def is_unreadable_summary(self) -> bool:
        return self.kind is Kind.SUMMARY and self.text in ("", ENCRYPTED_SUMMARY)

    @property
    def label(self) -> str:
        """The kind with its tool or speaker: "tool result (Bash)"."""
        name = self.tool or self.speaker
        return self.kind.replace("_", " ") + (f" ({name})" if name else "")
