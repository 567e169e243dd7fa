"""Reading billed usage. Whether the figure includes cached tokens depends on its shape."""

from pydantic.alias_generators import to_snake

from ctxreplay.model import Usage
from ctxreplay.text.json_values import Object, as_count, as_object, dig, first


def read_usage(value: object) -> Usage | None:
    """Usage as a provider's API reports it. A prompt of no tokens was not billed."""
    if not (raw := as_object(value)):
        return None
    usage = next((read for key, read in _SPELLINGS.items() if key in raw), _anthropic)(raw)
    return usage if usage.prompt_tokens else None


def count(raw: Object, *path: str) -> int:
    return as_count(dig(raw, *path)) or 0


def _openai(raw: Object) -> Usage:
    """Gateways add Anthropic's cache fields, but keep them inside `prompt_tokens`."""
    details = as_object(raw.get("prompt_tokens_details"))
    return Usage(
        prompt_tokens=count(raw, "prompt_tokens"),
        cache_read_tokens=count(details, "cached_tokens") or count(raw, "cache_read_input_tokens"),
        cache_write_tokens=count(details, "cache_write_tokens")
        or count(raw, "cache_creation_input_tokens"),
        output_tokens=count(raw, "completion_tokens"),
        reasoning_tokens=as_count(dig(raw, "completion_tokens_details", "reasoning_tokens")),
    )


def _responses(raw: Object) -> Usage:
    details = as_object(raw.get("input_tokens_details"))
    return Usage(
        prompt_tokens=count(raw, "input_tokens"),
        cache_read_tokens=count(details, "cached_tokens") or count(raw, "cached_input_tokens"),
        cache_write_tokens=count(details, "cache_write_tokens"),
        output_tokens=count(raw, "output_tokens"),
        reasoning_tokens=as_count(
            dig(raw, "output_tokens_details", "reasoning_tokens")
            if details
            else raw.get("reasoning_output_tokens")
        ),
    )


def _gemini(raw: Object) -> Usage:
    """Thoughts are billed as output, but are not among the candidates' tokens."""
    raw = {to_snake(key): value for key, value in raw.items()}
    thoughts = as_count(raw.get("thoughts_token_count"))
    return Usage(
        prompt_tokens=count(raw, "prompt_token_count"),
        cache_read_tokens=count(raw, "cached_content_token_count"),
        output_tokens=count(raw, "candidates_token_count") + (thoughts or 0),
        reasoning_tokens=thoughts,
    )


def _anthropic(raw: Object) -> Usage:
    read, written = count(raw, "cache_read_input_tokens"), count(raw, "cache_creation_input_tokens")
    hour = count(raw, "cache_creation", "ephemeral_1h_input_tokens")
    minutes = count(raw, "cache_creation", "ephemeral_5m_input_tokens")
    return Usage(
        prompt_tokens=count(raw, "input_tokens") + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_seconds=(3600 if hour >= minutes else 300) if hour or minutes else None,
        output_tokens=count(raw, "output_tokens"),
    )


_SPELLINGS = {
    "prompt_tokens": _openai,
    "input_tokens_details": _responses,
    "cached_input_tokens": _responses,  # Codex
    "promptTokenCount": _gemini,
    "prompt_token_count": _gemini,
}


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
