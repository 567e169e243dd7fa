"""Pricing input, output, cache reads and cache writes, and each model's cache rules.

The figures come from genai-prices, `caching.toml` and the user's own file.
"""

import hashlib
import os
import re
import tomllib
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ctxreplay.model import InputError, Session, Turn, Usage, explain
from ctxreplay.text.encoding import decode, unfenced
from ctxreplay.tokens.models import listed_model, model_facts

_Dollars = Annotated[float | None, Field(ge=0)]
_Count = Annotated[int | None, Field(ge=1)]
_Stamped = tuple[Path, int, int]
"""A file with its time and size, so that an edit to it is noticed."""
_LONG_LIFE_SECONDS = 3600


class _Table(BaseModel):
    """Prices are in US dollars a million tokens."""

    model_config = ConfigDict(extra="forbid")

    match: re.Pattern[str]
    input: Annotated[float | None, Field(gt=0)] = None
    cache_read: _Dollars = None
    cache_write: _Dollars = None
    cache_write_1h: _Dollars = None
    output: _Dollars = None
    min_cached_tokens: _Count = None
    cache_step_tokens: _Count = None
    cache_seconds: _Count = None
    cache_breakpoints: bool | None = None


class _File(BaseModel):
    models: list[_Table]


class Rates(NamedTuple):
    """Dollars a token for one call, and the price of a prompt at those rates."""

    input: float
    cache_read: float
    cache_write: float
    output: float

    def for_prompt(self, tokens: int, read: int, written: int) -> float:
        fresh = tokens - read - written
        return fresh * self.input + read * self.cache_read + written * self.cache_write


TYPICAL = Rates(input=1, cache_read=0.1, cache_write=1, output=4)
"""Stands in where a model has no known price. It gives weights, never dollars."""


class Charge(NamedTuple):
    """The dollars that one call was billed."""

    input: float
    output: float
    searches: float


class Tariff:
    """One model's prices and cache rules on one day, at one provider and tier."""

    def __init__(self, listed: dict[str, Any], settings: dict[str, Any], doubt: str = "") -> None:
        self.doubt = "" if "input" in settings else doubt
        """Why these may not be the prices that were paid."""
        self.cache_breakpoints: bool = settings["cache_breakpoints"]
        """Whether only a prefix at which an earlier request ended can be read."""
        self.min_cached_tokens: int = settings["min_cached_tokens"]
        self.cache_step_tokens: int = settings["cache_step_tokens"]
        self.cache_seconds: int = settings["cache_seconds"]
        self._prices = listed | settings
        self._steps = sorted({t.start for p in listed.values() for t in getattr(p, "tiers", ())})
        self._rates: dict[tuple[int, bool], Rates] = {}

    def rates(self, prompt_tokens: int = 0, cache_seconds: float = 0) -> Rates | None:
        """Some providers charge more for a long prompt, and for a cache that lives an hour."""
        if not self._prices.get("input"):
            return None
        passed = max((step for step in self._steps if prompt_tokens > step), default=0)
        if (key := (passed, cache_seconds >= _LONG_LIFE_SECONDS)) not in self._rates:
            writing = ("cache_write_1h", "cache_write") if key[1] else ("cache_write",)
            parts = ((), ("cache_read",), writing, ("output",))
            self._rates[key] = Rates(*(self._price(names, passed) for names in parts))
        return self._rates[key]

    def charge(self, usage: Usage) -> Charge | None:
        """For one pass. Each write is at the rate of its lifetime."""
        rates = self.rates(usage.prompt_tokens, usage.cache_seconds or 0)
        short = self.rates(usage.prompt_tokens)
        if not (rates and short):
            return None
        cached = (usage.cache_read_tokens, usage.cache_write_tokens)
        spared = usage.short_write_tokens * (rates.cache_write - short.cache_write)
        heard = min(usage.audio_tokens, usage.prompt_tokens - sum(cached))
        return Charge(
            rates.for_prompt(usage.prompt_tokens, *cached) - spared + heard * self._beyond("input"),
            usage.output_tokens * rates.output + usage.audio_output_tokens * self._beyond("output"),
            usage.web_searches * float(self._prices.get("web_searches_kcount") or 0) / 1000,
        )

    def doubt_about(self, usage: Usage) -> str:
        is_long = (usage.cache_seconds or 0) > _LONG_LIFE_SECONDS and usage.cache_write_tokens
        return self.doubt or ("no price is listed for so long a cache lifetime" if is_long else "")

    def _beyond(self, side: str) -> float:
        """What a token of audio costs more than one of text."""
        return self._price((f"{side}_audio", side), 0) - self._price((side,), 0)

    def _price(self, names: tuple[str, ...], passed: int) -> float:
        price = next(p for name in (*names, "input") if (p := self._prices.get(name)) is not None)
        tiers = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= passed]
        return float(tiers[-1] if tiers else getattr(price, "base", price)) / 1e6


def tariff(model: str | None, when: datetime | None = None, usage: Usage | None = None) -> Tariff:
    """At the prices of that day, or of today, and at the provider and tier that a usage names."""
    day = (when or datetime.now(UTC)).date()
    return _tariff(model or "", day, usage and usage.provider, usage and usage.tier, _own_file())


def turn_tariff(session: Session, turn: Turn) -> Tariff:
    return tariff(turn.model or session.model, turn.time, turn.usage)


def price_version() -> str:
    """A digest that changes whenever today's prices or cache rules do."""
    return _price_version(datetime.now(UTC).date(), _own_file())


def _own_file() -> _Stamped | None:
    if not (name := os.environ.get("CTXREPLAY_PRICES")):
        return None
    with suppress(OSError):
        return Path(name), (status := Path(name).stat()).st_mtime_ns, status.st_size
    return Path(name), 0, 0  # reading it will name the fault


@lru_cache(maxsize=8)
def _price_version(day: date, own: _Stamped | None) -> str:
    from genai_prices import __version__, data_snapshot  # a quarter of a second to import

    models = (m for provider in data_snapshot.get_snapshot().providers for m in provider.models)
    listed = [model.get_prices(datetime.combine(day, time(12), UTC)) for model in models]
    return hashlib.blake2s(repr((__version__, listed, _tables(own))).encode()).hexdigest()


@lru_cache(maxsize=1024)
def _tariff(
    model: str, day: date, provider: str | None, tier: str | None, own: _Stamped | None
) -> Tariff:
    settings: dict[str, Any] = {}
    for table in _tables(own):
        if table.match.search(model_facts(model).name):
            settings |= table.model_dump(exclude_none=True)
    if not (found := listed_model(model, provider)):
        return Tariff({}, settings)
    entry, doubt = found.entry, ""
    variants = (variant.when for variant in entry.price_variants or ())
    context = next((when for when in variants if tier in when.values()), None)
    if found.stands_in_for:
        doubt = f"{found.stands_in_for} lists no price for {entry.id}, so its maker's stands in"
    elif tier and not context:
        doubt = f"no price is listed for the {tier} tier of {entry.id}, so the standard stands in"
    listed = vars(entry.get_prices(datetime.combine(day, time(12), UTC), context))
    return Tariff({key.removesuffix("_mtok"): p for key, p in listed.items()}, settings, doubt)


@lru_cache(maxsize=8)
def _tables(own: _Stamped | None) -> list[_Table]:
    return _read(Path(__file__).with_name("caching.toml")) + (_read(own[0]) if own else [])


def _read(file: Path) -> list[_Table]:
    try:
        return _File.model_validate(tomllib.loads(unfenced(decode(file.read_bytes()).text))).models
    except (OSError, ValueError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"Cannot use the prices in {file}: {cause}") from None
