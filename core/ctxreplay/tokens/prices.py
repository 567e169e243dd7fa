"""What a model charges, from genai-prices, and how its prompt cache behaves."""

import os
import re
import tomllib
from datetime import UTC, date, datetime, time
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ctxreplay.model import InputError
from ctxreplay.model.errors import explain
from ctxreplay.text.encoding import decode
from ctxreplay.tokens.models import model_facts, price_list_entry

_Dollars = Annotated[float | None, Field(ge=0)]
_Count = Annotated[int | None, Field(ge=1)]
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


class _File(BaseModel):
    models: list[_Table]


class Rates(NamedTuple):
    """Dollars a token."""

    input: float
    cache_read: float
    cache_write: float
    output: float

    def for_prompt(self, tokens: int, read: int, written: int) -> float:
        fresh = tokens - read - written
        return fresh * self.input + read * self.cache_read + written * self.cache_write


TYPICAL = Rates(input=1, cache_read=0.1, cache_write=1, output=4)
"""Stands in where a model has no known price. It gives weights, never dollars."""


class Tariff:
    def __init__(self, listed: dict[str, Any], settings: dict[str, Any]) -> None:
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
            writing = ("cache_write_1h",) * key[1] + ("cache_write",)
            parts = ((), ("cache_read",), writing, ("output",))
            self._rates[key] = Rates(*(self._price(names, passed) for names in parts))
        return self._rates[key]

    def _price(self, names: tuple[str, ...], passed: int) -> float:
        price = next(p for name in (*names, "input") if (p := self._prices.get(name)) is not None)
        tiers = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= passed]
        return float(tiers[-1] if tiers else getattr(price, "base", price)) / 1e6


def tariff(model: str | None, when: datetime | None = None) -> Tariff:
    """At the prices of that day, or of today."""
    day = (when or datetime.now(UTC)).date()
    return _tariff(model_facts(model).name, day, os.environ.get("CTXREPLAY_PRICES"))


@lru_cache(maxsize=1024)
def _tariff(name: str, day: date, overrides: str | None) -> Tariff:
    entry = price_list_entry(name)
    listed = vars(entry.get_prices(datetime.combine(day, time(12), UTC))) if entry else {}
    settings: dict[str, Any] = {}
    for file in (
        Path(__file__).with_name("caching.toml"),
        *([Path(overrides)] if overrides else []),
    ):
        for table in _tables(file):
            settings |= table.model_dump(exclude_none=True) if table.match.search(name) else {}
    return Tariff({key.removesuffix("_mtok"): price for key, price in listed.items()}, settings)


@lru_cache(maxsize=8)
def _tables(file: Path) -> list[_Table]:
    try:
        return _File.model_validate(tomllib.loads(decode(file.read_bytes())[0])).models
    except (OSError, ValueError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"Cannot use the prices in {file}: {cause}") from None
