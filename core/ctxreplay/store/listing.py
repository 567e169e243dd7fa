"""What lists show of a session, and what they are filtered by."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime
from typing import Any

from ctxreplay.model import Session
from ctxreplay.text.phrases import excerpt
from ctxreplay.tokens.models import model_facts
from ctxreplay.tokens.sizes import Sizes
from ctxreplay.tokens.windows import shown_window


@dataclass(frozen=True)
class Listing:
    """A session without its content."""

    id: str
    title: str
    first_request: str
    turns: int
    blocks: int
    peak_tokens: int
    window: int | None
    model: str | None
    tags: Sequence[str]
    user_id: str | None
    parent: str | None
    format: str
    source: str
    shown_window: int | None
    """What the log shows of a window that is not as listed; 0 for one that is larger."""
    started: datetime | None

    @classmethod
    def of(cls, session: Session, sizes: Sizes) -> "Listing":
        counted = sizes.recorded(session.turns)
        pairs = zip(session.turns, counted, strict=True)
        facts: dict[str, Any] = {f.name: getattr(session, f.name, None) for f in fields(cls)}
        facts |= {
            "first_request": excerpt(session.first_request, 200),
            "shown_window": (shown.tokens or 0) if (shown := shown_window(session)) else None,
            "turns": len(session.turns),
            "blocks": len(session.blocks),
            "peak_tokens": max(t.usage.prompt_tokens if t.usage else own for t, own in pairs),
        }
        return cls(**facts)

    @property
    def name(self) -> str:
        return self.title or excerpt(self.first_request) or self.source

    @property
    def peak_fill(self) -> float | None:
        listed = model_facts(self.model).window
        window = self.window or (listed if self.shown_window is None else self.shown_window)
        return self.peak_tokens / window if window else None


@dataclass(frozen=True)
class SessionFilter:
    """Conditions on stored sessions. None lets any pass."""

    tag: str | None = None
    model: str | None = None
    source: str | None = None
    since: date | None = None
    until: date | None = None
