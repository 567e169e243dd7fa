"""The `relevance` strategy."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop
from ctxreplay.engine.scoring import ScoringView
from ctxreplay.engine.services import Embeddings
from ctxreplay.engine.strategy import Factors, Trimming
from ctxreplay.engine.trimming import drop_lowest
from ctxreplay.model import Positions

UseEmbeddings = Annotated[
    Embeddings,
    Field(description="Match by meaning too: with a local model, or at the configured endpoint."),
]


class Relevance(Trimming):
    """Drops what is least similar to the current request.

    Keeps the topic at hand, and loses whatever a later request turns back to. It cuts anywhere in
    the prompt, which breaks the cache from there on.
    """

    kind: Literal["relevance"] = "relevance"
    ranks_by_order = False

    embeddings: UseEmbeddings = "off"

    @property
    def uses_services(self) -> bool:
        return self.embeddings != "off"

    def trim(self, context: Context) -> Iterator[Drop]:
        return drop_lowest(context, self, self.thresholds(context), "the least like the request")

    def factors(self, view: ScoringView, at: Positions) -> Factors:
        shared = view.overlap_with_request(at)
        if self.embeddings != "off":
            texts = [view.request, *(view.index.blocks[one].text for one in at.tolist())]
            if (vectors := view.services.embed(self.embeddings, texts)) is not None:
                meaning = (vectors[1:] @ vectors[0]).clip(0).astype(float)
                return {"shared words": 50 * shared, "meaning": 50 * meaning}
        return {"shared words": 100 * shared}
