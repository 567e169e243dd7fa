"""Looking up a model's family, vocabulary and context window by its name."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

Family = Literal["openai", "anthropic", "google", "other"]

_FAMILIES: tuple[tuple[Family, str], ...] = (
    ("anthropic", r"claude"),
    ("google", r"gemini"),
    ("openai", r"^(ft:)?(gpt-?\d|chatgpt|o\d|codex)"),
)
_WRAPPING = re.compile(
    r"^(openai|azure|anthropic|google)[\w-]*:"  # LangChain and pydantic-ai
    r"|^([\w-]+\.)?anthropic\.|-v\d+:\d+$"  # Bedrock
    r"|\[1m\]$"  # Claude Code
)


@dataclass(frozen=True)
class ModelFacts:
    """What is known about a model from its name."""

    name: str
    """The model's id without a gateway's prefix; empty when the log names none."""
    family: Family
    least_window: int = 0
    """What the id itself says of the window, as `[1m]` does."""

    @property
    def vocabulary(self) -> str:
        """Its own for OpenAI's models, and the stand-in for all others."""
        is_older = re.match(r"(ft:)?gpt-?(3|4(?!o|\.\d))", self.name)
        return "cl100k_base" if is_older else "o200k_base"

    @cached_property
    def is_gpt5(self) -> bool:
        """GPT-5 or later, which frame requests a little differently."""
        return bool(re.match(r"gpt-([5-9]|\d\d)(?!-turbo)", self.name))

    @property
    def window(self) -> int | None:
        """As genai-prices lists it, unless the id shows that a larger one was switched on."""
        entry = price_list_entry(self.name)
        listed = entry.context_window if entry else None
        return listed if listed and listed >= self.least_window else None


@lru_cache(maxsize=256)
def model_facts(model: str | None) -> ModelFacts:
    name = (model or "").lower().rsplit("/", 1)[-1]
    least_window = 1_000_000 if name.endswith("[1m]") else 0
    name = _WRAPPING.sub("", name)
    for family, sign in _FAMILIES:
        if re.search(sign, name):
            return ModelFacts(name, family, least_window)
    return ModelFacts(name, "other", least_window)


@lru_cache(maxsize=256)
def price_list_entry(name: str) -> "ModelInfo | None":
    """From the copy of genai-prices that is installed; it is never fetched."""
    if not name:
        return None
    from genai_prices.data_snapshot import get_snapshot  # a quarter of a second to import

    try:
        return get_snapshot().find_provider_model(name, None, None, None)[1]
    except LookupError:
        return None
