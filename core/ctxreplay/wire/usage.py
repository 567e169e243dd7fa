"""Reading billed usage. Whether the figure includes cached tokens depends on its shape."""

from dataclasses import replace

from pydantic.alias_generators import to_snake

from ctxreplay.model import SideCall, Usage
from ctxreplay.text.json_values import Object, as_count, as_name, as_object, dig, first, objects

_STANDARD_TIERS = ("standard", "default", "auto", "on_demand")
_REPLYING_PASSES = ("message", "fallback_message")
_PURPOSES = {"message": "tool use", "advisor_message": "advisor"}
_MARKED_MESSAGES = 4
_LIFETIMES = {"5m": 300, "30m": 1800, "1h": 3600, "12h": 43_200, "24h": 86_400}


def read_usage(value: object, response: Object | None = None) -> Usage | None:
    """Usage as a provider's API reports it. A prompt of no tokens was not billed.

    The `response` around it may name the tier, and say why the cache missed.
    """
    if not (raw := as_object(value)):
        return None
    usage = next((read for key, read in _SPELLINGS.items() if key in raw), _anthropic)(raw)
    if not usage.prompt_tokens:
        return None
    if (cached := usage.cache_read_tokens + usage.cache_write_tokens) > usage.prompt_tokens:
        # A gateway left them out.
        usage = replace(usage, prompt_tokens=usage.prompt_tokens + cached)
    said = (*(raw.get(key) for key in ("speed", "service_tier")), dig(response, "service_tier"))
    return with_facts(
        usage,
        tier=next(filter(None, map(read_tier, said)), None),
        provider="groq" if dig(response, "x_groq") else None,
        web_searches=count(raw, "server_tool_use", "web_search_requests"),
        miss_reason=as_name(dig(response, "diagnostics", "cache_miss_reason", "type")),
    )


def with_facts(usage: Usage | None, **facts: str | int | None) -> Usage | None:
    """With those of these fields that are known."""
    known = {name: value for name, value in facts.items() if value}
    return replace(usage, **known) if usage and known else usage  # type: ignore[arg-type]


def fuller(own: Usage | None, other: Usage | None) -> Usage | None:
    """A tracer's figures, with what only another record of the same call says."""
    if not own or not other or (other.passes and not own.passes):
        return other or own
    if own.cache_write_tokens == other.cache_write_tokens and not own.cache_seconds:
        own = replace(
            own, cache_seconds=other.cache_seconds, short_write_tokens=other.short_write_tokens
        )
    facts = (
        "tier",
        "provider",
        "web_searches",
        "miss_reason",
        "audio_tokens",
        "audio_output_tokens",
    )
    return with_facts(own, **{name: getattr(own, name) or getattr(other, name) for name in facts})


def read_tier(value: object) -> str | None:
    tier = (as_name(value) or "").lower().removeprefix("on_demand_")  # as Vertex spells them
    return None if tier in _STANDARD_TIERS or "unspecified" in tier else tier or None


def count(raw: Object, *path: str) -> int:
    return as_count(dig(raw, *path)) or 0


def with_writes(usage: Usage, figures: object) -> Usage:
    """Given figures with names such as `ephemeral_1h_input_tokens` or `ttl_30m_tokens`."""
    written: dict[int, int] = {}
    for name, value in as_object(figures).items():
        for word in _LIFETIMES.keys() & name.split("_") if as_count(value) else ():
            written[_LIFETIMES[word]] = as_count(value) or 0
    if not written:
        return usage
    longest, total = max(written), max(usage.cache_write_tokens, sum(written.values()))
    short = total - written[longest] if longest >= _LIFETIMES["1h"] else 0
    return replace(usage, cache_write_tokens=total, cache_seconds=longest, short_write_tokens=short)


def asked_lifetime(request: Object) -> int | None:
    """How long a request asks its provider to cache it, in seconds, at its last marker."""
    latest = objects(request.get("messages"))[-_MARKED_MESSAGES:]
    marked = [
        *objects(request.get("tools")),
        *objects(request.get("system")),
        *(part for message in latest for part in objects(message.get("content"))),
        request,
    ]
    asked = [dig(one, "cache_control", "ttl") or "5m" for one in marked if one.get("cache_control")]
    asked += filter(None, [request.get("prompt_cache_retention")])
    asked += filter(None, [dig(request, "prompt_cache_options", "ttl")])
    return _LIFETIMES.get(str(asked[-1])) if asked else None


def with_lifetime(usage: Usage | None, asked: int | None) -> Usage | None:
    """What the usage itself says goes first."""
    return with_facts(usage, cache_seconds=asked) if usage and not usage.cache_seconds else usage


def _openai(raw: Object) -> Usage:
    """Gateways add other providers' cache fields, but keep them inside `prompt_tokens`."""
    details = as_object(raw.get("prompt_tokens_details"))
    sent, output = count(raw, "prompt_tokens"), count(raw, "completion_tokens")
    reasoning = as_count(dig(raw, "completion_tokens_details", "reasoning_tokens"))
    if reasoning and count(raw, "total_tokens") == sent + output + reasoning:  # xAI and Vertex
        output += reasoning
    read = first(raw, "cache_read_input_tokens", "prompt_cache_hit_tokens", "cached_tokens")
    usage = Usage(
        prompt_tokens=sent,
        cache_read_tokens=count(details, "cached_tokens") or as_count(read) or 0,
        cache_write_tokens=count(details, "cache_write_tokens")
        or count(details, "cache_creation_tokens")
        or count(raw, "cache_creation_input_tokens"),
        output_tokens=output,
        reasoning_tokens=reasoning,
        audio_tokens=count(details, "audio_tokens"),
        audio_output_tokens=count(raw, "completion_tokens_details", "audio_tokens"),
    )
    lifetimes = first(details, "cache_write_tokens_details", "cache_creation_token_details")
    return with_writes(usage, lifetimes or raw.get("cache_creation"))


def _responses(raw: Object) -> Usage:
    details = as_object(raw.get("input_tokens_details"))
    usage = Usage(
        prompt_tokens=count(raw, "input_tokens"),
        cache_read_tokens=count(details, "cached_tokens") or count(raw, "cached_input_tokens"),
        cache_write_tokens=count(details, "cache_write_tokens")
        or count(raw, "cache_write_input_tokens"),
        output_tokens=count(raw, "output_tokens"),
        reasoning_tokens=as_count(
            dig(raw, "output_tokens_details", "reasoning_tokens")
            if details
            else raw.get("reasoning_output_tokens")
        ),
    )
    return with_writes(usage, details.get("cache_write_tokens_details"))


def _gemini(raw: Object) -> Usage:
    """Thoughts are billed as output, and what its own tools fetched as input, both on top."""
    raw = {to_snake(key): value for key, value in raw.items()}
    thoughts = as_count(raw.get("thoughts_token_count"))
    fetched = count(raw, "tool_use_prompt_token_count")
    return Usage(
        prompt_tokens=count(raw, "prompt_token_count"),
        cache_read_tokens=count(raw, "cached_content_token_count"),
        output_tokens=count(raw, "candidates_token_count") + (thoughts or 0),
        reasoning_tokens=thoughts,
        audio_tokens=_audio(raw.get("prompt_tokens_details")),
        audio_output_tokens=_audio(raw.get("candidates_tokens_details")),
        tier=read_tier(first(raw, "traffic_type", "service_tier")),
        passes=(SideCall("tool use", Usage(fetched)),) if fetched else (),
    )


def _audio(modalities: object) -> int:
    heard = (one for one in objects(modalities) if one.get("modality") == "AUDIO")
    return sum(count(one, "tokenCount") or count(one, "token_count") for one in heard)


def _anthropic(raw: Object) -> Usage:
    thinking = as_count(dig(raw, "output_tokens_details", "thinking_tokens"))
    return replace(_replying_pass(raw), reasoning_tokens=thinking)


def _replying_pass(raw: Object) -> Usage:
    """With `iterations`, the top figures are a sum of some passes, and so no prompt's size."""
    passes = objects(raw.get("iterations"))
    replying = [one for one in passes if one.get("type") in _REPLYING_PASSES] or passes
    if not passes or not _anthropic_pass(last := replying[-1]).prompt_tokens:
        return _anthropic_pass(raw)
    purposes = _PURPOSES | (
        {"message": "refused"} if last.get("type") == "fallback_message" else {}
    )
    others = tuple(
        SideCall(purposes.get(type, type), _anthropic_pass(one), as_name(one.get("model")))
        for one in passes
        if one is not last
        for type in [as_name(one.get("type")) or "unknown"]
    )
    if not others:  # a stream leaves a lone pass with an early figure for its output
        return max(_anthropic_pass(raw), _anthropic_pass(last), key=lambda one: one.prompt_tokens)
    return replace(_anthropic_pass(last), passes=others)


def _anthropic_pass(raw: Object) -> Usage:
    read, written = count(raw, "cache_read_input_tokens"), count(raw, "cache_creation_input_tokens")
    usage = Usage(
        prompt_tokens=count(raw, "input_tokens") + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=count(raw, "output_tokens"),
    )
    dated = with_writes(usage, raw.get("cache_creation"))
    return replace(
        dated, cache_write_tokens=written, short_write_tokens=min(written, dated.short_write_tokens)
    )


def _converse(raw: Object) -> Usage:
    read, written = (  # Nova's own API has the second spelling
        count(raw, f"cache{what}InputTokens") or count(raw, f"cache{what}InputTokenCount")
        for what in ("Read", "Write")
    )
    usage = Usage(
        count(raw, "inputTokens") + read + written,
        read,
        written,
        output_tokens=count(raw, "outputTokens"),
    )
    return with_writes(
        usage,
        {str(one.get("ttl")): one.get("inputTokens") for one in objects(raw.get("cacheDetails"))},
    )


_SPELLINGS = {
    "prompt_tokens": _openai,
    "input_tokens_details": _responses,
    "cached_input_tokens": _responses,  # Codex
    "inputTokens": _converse,
    "promptTokenCount": _gemini,
    "prompt_token_count": _gemini,
}


def billed(
    *,
    sent: int,
    read: int,
    written: int,
    output: int,
    reasoning: int = 0,
    total: int = 0,
    lifetimes: object = None,
    model: str | None = None,
) -> Usage | None:
    """Usage from a tracer's figures, which may leave cached tokens or thoughts out of their sides.

    They are added where the figures plainly lack them.
    """
    usage = with_writes(Usage(sent, read, written), lifetimes)
    cached = read + usage.cache_write_tokens
    if cached > sent or total == sent + cached + output:
        sent += cached
    rest = total - sent - output
    if rest > 0 and (rest == reasoning or "gemini" in (model or "").lower()):
        output, reasoning = output + rest, reasoning or rest
    usage = replace(
        usage, prompt_tokens=sent, output_tokens=output, reasoning_tokens=reasoning or None
    )
    return usage if sent else None


def detailed_usage(sent: int, output: int, inputs: object, outputs: object) -> Usage | None:
    """With the details that LangChain and LangSmith give, whose names may start with a tier."""

    def summed(details: object, name: str) -> int:
        held = as_object(details)
        return sum(count(held, key) for key in held if key.endswith(name))

    usage = billed(
        sent=sent,
        read=summed(inputs, "cache_read"),
        written=summed(inputs, "cache_creation"),
        output=output,
        reasoning=summed(outputs, "reasoning"),
        lifetimes=inputs,
    )
    tiers = (tier for tier in ("flex", "priority") if tier in as_object(inputs))
    heard, spoken = (count(as_object(side), "audio") for side in (inputs, outputs))
    return with_facts(usage, tier=next(tiers, None), audio_tokens=heard, audio_output_tokens=spoken)


def langchain_usage(message: Object) -> Usage | None:
    """LangChain's own figures, or the provider's, which it passes on, where those say more."""
    raw, said = (as_object(message.get(key)) for key in ("usage_metadata", "response_metadata"))
    if not raw and not said:
        return None
    passed_on = read_usage(first(said, "token_usage", "usage"), said)
    own = detailed_usage(
        count(raw, "input_tokens"),
        count(raw, "output_tokens"),
        raw.get("input_token_details"),
        raw.get("output_token_details"),
    )
    tier, provider = read_tier(said.get("service_tier")), as_name(said.get("model_provider"))
    return with_facts(fuller(own, passed_on), tier=tier, provider=provider)
