"""Budgets: the most tokens that a prompt may hold, and their allocation to sections."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from ctxreplay.engine.config import ConfigModel
from ctxreplay.model import Section, Session
from ctxreplay.tokens.models import model_facts
from ctxreplay.tokens.windows import shown_window

Allocatable = Literal["goal", "history", "tool_results", "documents", "memory"]
ROOM_SECTIONS = tuple(s for s in Section if s not in (Section.SYSTEM, Section.TOOLS))


class Pool(NamedTuple):
    """Sections that draw on one share of the room."""

    sections: tuple[Section, ...]
    share: float

    def name(self, present: Iterable[Section]) -> str:
        """By those of its sections that hold anything: "history + documents"."""
        held = set(present)
        return " + ".join(one.replace("_", " ") for one in self.sections if one in held)

    @property
    def percent(self) -> str:
        return f"{round(100 * self.share, 1):g}%"


class Limit(NamedTuple):
    """The most tokens in a prompt, and where that figure comes from."""

    tokens: int | None
    """None when the budget is given as room, or nothing says how large the window is."""
    source: str
    """Where the figure comes from, in words."""
    is_from_policy: bool


class Budget(ConfigModel):
    """A prompt's size limit: `total`, `window` or `room`, or by default the model's window."""

    total: int | None = Field(None, gt=0, description="The most tokens in a prompt.")
    window: int | None = Field(None, gt=0, description="The context window, reply included.")
    room: int | None = Field(
        None, ge=0, description="Tokens beyond the system prompt, tools and unlogged band."
    )
    cap: int | None = Field(
        None, gt=0, description="With `room`: the most tokens in a prompt, whatever room is left."
    )
    reply_reserve: int = Field(0, ge=0, description="Tokens of the window kept for the reply.")
    margin: int = Field(0, ge=0, description="Tokens of the window kept for miscounts.")
    system_reserve: int = Field(
        0, ge=0, description="Tokens set aside for the system prompt and tools, used or not."
    )
    allocation: dict[Allocatable, Annotated[float, Field(ge=0, le=1)]] = Field(
        {}, description="Shares of the room by section. Unnamed sections share the remainder."
    )
    lending: bool = Field(
        True, description="A section may use what others leave. Without this, each share is a cap."
    )

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        given = [name for name in ("total", "window", "room") if getattr(self, name) is not None]
        if len(given) > 1:
            raise ValueError(f"give one of total, window and room, not {' and '.join(given)}")
        if self.cap and self.room is None:
            raise ValueError("cap goes with room; without one, give total")
        if self.window and self.window <= self.reply_reserve + self.margin:
            raise ValueError("reply_reserve and margin leave nothing of the window")
        if (allocated := sum(self.allocation.values())) > 1 + 1e-9:
            raise ValueError(f"allocation adds up to {allocated:g}; the most is 1")
        return self

    @property
    def is_sized(self) -> bool:
        """Whether it says anything of a prompt's size."""
        return self.room is not None or any(
            (self.total, self.window, self.reply_reserve, self.margin)
        )

    def limit(self, model: str | None, logged_window: int | None = None) -> Limit:
        if self.total or self.room is not None:
            return Limit(self.total, "the policy", True)
        if self.window:
            window, source = self.window, "the policy"
        elif logged_window:
            window, source = logged_window, "the window that the log states"
        elif listed := model_facts(model).window:
            window, source = listed, f"the window that genai-prices lists for {model}"
            if (cap := model_facts(model).input_cap) and cap < window - self.reply_reserve:
                return Limit(max(0, cap - self.margin), f"the most input that {model} takes", False)
        else:
            return Limit(None, "unknown: neither the log nor the policy gives a window", False)
        return Limit(max(0, window - self.reply_reserve - self.margin), source, bool(self.window))

    def limit_for(self, session: Session) -> Limit:
        limit = self.limit(session.model, session.window)
        if limit.is_from_policy or not (shown := shown_window(session)):
            return limit
        return Limit(shown.tokens and max(0, shown.tokens - self.margin), shown.source, False)

    def pools(self) -> tuple[Pool, ...]:
        members = {Section(name): [Section(name)] for name in sorted(self.allocation)}
        if Section.HISTORY in members and Section.TOOL_RESULTS not in members:
            members[Section.HISTORY].append(Section.TOOL_RESULTS)
        shares = {Section(name): share for name, share in self.allocation.items()}
        pools = [Pool(tuple(sections), shares[named]) for named, sections in members.items()]
        if rest := tuple(s for s in ROOM_SECTIONS if not any(s in p.sections for p in pools)):
            pools.append(Pool(rest, max(0.0, 1 - sum(shares.values()))))
        return tuple(pools)


def reallocated(shares: Mapping[str, float], section: str, share: float) -> dict[str, float]:
    """Gives a section a new share. If the room is then exceeded, the others shrink alike."""
    others = sum(held for name, held in shares.items() if name != section)
    scale = min(1.0, (1 - share) / others) if others else 1.0
    scaled = {name: math.floor(held * scale * 1000 + 1e-6) / 1000 for name, held in shares.items()}
    return (scaled if scale < 1 - 1e-9 else dict(shares)) | {section: share}
