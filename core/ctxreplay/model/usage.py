"""What a provider billed for a call."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Usage:
    """The billed tokens of the pass that wrote a reply, and what decides their price."""

    prompt_tokens: int
    """The whole prompt, cached tokens included."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_seconds: int | None = None
    """The lifetime of what was written to the cache, where the log says; of several the longest."""
    output_tokens: int = 0
    """The whole reply, reasoning included."""
    reasoning_tokens: int | None = None
    short_write_tokens: int = 0
    """Those of the written tokens that had a shorter lifetime than `cache_seconds`."""
    tier: str | None = None
    """Such as `flex`, `priority`, `fast` or `batch`. None for the standard one."""
    provider: str | None = None
    """Who served the call, where the log says so apart from the model's name."""
    web_searches: int = 0
    miss_reason: str | None = None
    """The provider's own word for why its cache missed, such as `tools_changed`."""
    audio_tokens: int = 0
    """Those of the prompt that were audio, which has its own price."""
    audio_output_tokens: int = 0
    passes: tuple["SideCall", ...] = ()
    """The call's other passes, which are billed on top of these figures."""


@dataclass(frozen=True, slots=True)
class SideCall:
    """A call, or one pass of a call, that was billed and is no turn."""

    purpose: str
    """Such as `compaction`, `advisor`, `tool use` or `rewound`."""
    usage: Usage
    model: str | None = None
    """None for that of its turn or session."""
    time: datetime | None = None
