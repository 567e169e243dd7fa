"""Billed usage in traces, whose formats differ on whether the input figure holds cached tokens."""

from ctxreplay.model import Usage
from ctxreplay.text.json_values import Object, as_object, first
from ctxreplay.wire.usage import count, read_usage


def billed(
    *, sent: int, read: int, written: int, output: int, reasoning: int = 0, total: int = 0
) -> Usage | None:
    """Usage where `sent` should hold the cached tokens. They are added if it plainly does not."""
    cached = read + written
    if cached > sent or total == sent + cached + output:
        sent += cached
    usage = Usage(sent, read, written, output_tokens=output, reasoning_tokens=reasoning or None)
    return usage if sent else None


def langchain_usage(message: Object) -> Usage | None:
    """LangChain's own figures, or failing those the provider's, which it passes on."""
    raw, passed_on = as_object(message.get("usage_metadata")), message.get("response_metadata")
    if not raw and not passed_on:
        return None
    details = as_object(raw.get("input_token_details"))
    by_lifetime = sum(count(details, f"ephemeral_{life}_input_tokens") for life in ("5m", "1h"))
    return billed(
        sent=count(raw, "input_tokens"),
        read=sum(count(details, key) for key in details if key.endswith("cache_read")),
        written=count(details, "cache_creation") or by_lifetime,
        output=count(raw, "output_tokens"),
        reasoning=count(raw, "output_token_details", "reasoning"),
    ) or read_usage(first(as_object(passed_on), "token_usage", "usage"))
