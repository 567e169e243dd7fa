"""What strategies may reach beyond the session. They are handed these, and never look for them.

A service answers None when it has no answer at hand and may not pay for one. The strategy then
does the work by its offline rules.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ctxreplay.model import Block
from ctxreplay.text.statements import Mention

Embeddings = Literal["off", "local", "endpoint"]
Vectors = NDArray[np.float32]


class Completion(NamedTuple):
    text: str
    model: str | None
    """None for what the offline rules wrote."""
    input_tokens: int
    output_tokens: int


class Summariser(Protocol):
    def __call__(
        self, goal: str, earlier: str, blocks: Sequence[Block], max_tokens: int
    ) -> Completion | None: ...


class Extractor(Protocol):
    def __call__(self, text: str, fields: Sequence[str]) -> list[Mention] | None: ...


class Embedder(Protocol):
    def __call__(self, texts: Sequence[str]) -> Vectors | None:
        """One row of unit length a text."""


class EarlierSession(NamedTuple):
    """What the same user and the agent said in another session, before this one began."""

    session: str
    blocks: Sequence[Block]
    """Each has a time."""
    services: "Services"


@dataclass(frozen=True)
class Services:
    summariser: Summariser | None = None
    extractor: Extractor | None = None
    embedders: Mapping[Embeddings, Embedder] = field(default_factory=dict)
    earlier: Callable[[], Sequence[EarlierSession]] = tuple
    """Oldest first."""

    def embed(self, source: Embeddings, texts: Sequence[str]) -> Vectors | None:
        return self.embedders[source](texts) if source in self.embedders else None


OFFLINE = Services()
