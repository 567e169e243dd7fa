"""The `recall` strategy: retrieval from the history that has left the prompt."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from ctxreplay.engine.additions import message_tokens, restored_tokens
from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Insert, Note, Restore, State
from ctxreplay.engine.scoring import Decay, ScoringView
from ctxreplay.engine.strategy import Factors, MaxTokens, Placing, Remedy
from ctxreplay.model import Block, Positions
from ctxreplay.strategies.memory.across_sessions import AcrossSessions
from ctxreplay.strategies.memory.matching import Corpus, own_corpus, similarities
from ctxreplay.strategies.relevance import UseEmbeddings
from ctxreplay.text.bm25 import TermIndex
from ctxreplay.text.words import caching_words

RESTORED = "restored"
_NOTED = 30
"""The candidates of a turn that go on record."""
_HOUR_SECONDS = 3600
_MATCHES_KEPT = 256
_Hit = tuple[str | None, Block, int, float, float]
"""Another session's id if it is from one, the block, its position, its similarity and its age."""


class Match(NamedTuple):
    """An earlier block that matches the request, and what recall did with it."""

    block: Block
    at: int
    session: str | None
    """Where it was said, if not in this session."""
    tokens: int
    similarity: float
    weight: float = 1.0
    """What decay leaves of the similarity."""
    hours: float = 0.0
    outcome: str = ""

    @property
    def score(self) -> float:
        return self.similarity * self.weight


@dataclass(frozen=True, slots=True)
class Shortlist(Note):
    """The matches that recall weighed at one turn."""

    candidates: tuple[Match, ...]
    """In their final order."""

    @property
    def gist(self) -> str:
        best = self.candidates[0]
        return f"the best match, {best.block.id} of {best.tokens:,} tokens: {best.outcome}"

    def about(self, at: int) -> str:
        for one in self.candidates:
            if one.at == at and not one.session and one.outcome != RESTORED:
                return f"Recall found it, at {one.tokens:,} tokens: {one.outcome}."
        return ""


class Recall(AcrossSessions):
    """Brings back the earlier blocks that best match the current request, for one turn.

    Matches by BM25 on stemmed words, plus a share of the better neighbour's score. Keeps old facts
    within reach word for word, and misses those that the request gives no word for. What it
    restores changes with each request, which breaks the cache from its place on.
    """

    kind: Literal["recall"] = "recall"
    ranks_by_order = False
    decay_settings = ("decay_rate",)
    memory_name = "recalled earlier session"
    remedy = Remedy("add", "It brings back old messages that match the question.")

    max_tokens: MaxTokens = 3000
    top_k: int = Field(5, ge=0, description="The most blocks that it restores; 0 for no limit.")
    where: Placing = "before-newest"
    neighbour_weight: float = Field(
        0.5, ge=0, le=1, description="The share of its better neighbour's score that a block gains."
    )
    embeddings: UseEmbeddings = "off"
    decay_rate: float = Field(
        0.0,
        ge=0,
        le=10,
        description="Per hour: 0.02 for stable facts, 0.1 for tickets, 0 for none.",
    )

    @property
    def uses_services(self) -> bool:
        return self.embeddings != "off" or self.across_sessions

    def reserve(self, context: Context) -> int:
        """Nothing, for as long as there is nothing to bring back."""
        is_over = context.content + context.reserved > context.room
        return self.cap(context) if is_over or context.gone or self.earlier(context) else 0

    def fill(self, context: Context, space: int) -> Iterator[Insert | Restore | Note]:
        if not context.gone and not self.earlier(context):
            return
        ranked = self._shortlist(context, space)
        if self.decay_rate:
            ranked.sort(key=lambda one: -one.score)
        taken, noted, most = 0, [], self.top_k or None
        for rank, one in enumerate(ranked, 1):
            if taken == most:
                outcome = f"not in the top {self.top_k}"
            elif one.tokens > space:
                outcome = f"ranked {'first' if rank == 1 else rank}, did not fit"
            else:
                outcome, taken, space = RESTORED, taken + 1, space - one.tokens
                reason = "it matches the request"
                if one.session:
                    yield Insert(_quoted(one.block), reason, self.where, score=100 * one.score)
                else:
                    yield Restore(one.at, reason, self.where, 100 * one.score)
            if rank <= _NOTED:
                noted.append(Match(*one[:-1], outcome))
        if noted:
            yield Shortlist(tuple(noted))

    def factors(self, view: ScoringView, at: Positions) -> Factors:
        corpus = own_corpus(view)
        found = similarities(view, [corpus], self.embeddings, self.neighbour_weight)
        match = np.zeros(len(view.index.blocks))
        match[corpus.documents] = found
        weights = np.exp(-self.decay_rate * view.seconds_old(at) / _HOUR_SECONDS)
        return {"match": 100 * match[at] * weights}

    def decay_function(self) -> Decay | None:
        return decay_at(self.decay_rate) if self.decay_rate else None

    def _weight(self, seconds: float) -> float:
        return math.exp(-self.decay_rate * seconds / _HOUR_SECONDS)

    def _shortlist(self, context: Context, space: int) -> list[Match]:
        """The best matches that are not in the prompt: twice as many as could be restored."""
        found, count, tokens, most = list[Match](), 0, 0, 2 * self.top_k or None
        gone, decays, enough, left = context.gone, bool(self.decay_rate), 2 * space, space
        texts = {p.block.text for p in context.pieces.values() if p.state is State.KEPT}
        sizes: dict[int, int] = context.index.shared(("restored sizes", self.where))
        for session, block, at, similarity, age in self._matches(context):
            if block.text in texts or not (session or at in gone):
                continue
            texts.add(block.text)
            if session:
                size = message_tokens(context, _quoted(block))
            else:
                size = sizes.get(at) or sizes.setdefault(
                    at, restored_tokens(context, at, self.where)
                )
            # Without decay this is their final order, so one that cannot fit is of no interest.
            if decays or size <= left or len(found) < _NOTED:
                weight, hours = self._weight(age) if decays else 1.0, age / _HOUR_SECONDS
                found.append(Match(block, at, session, size, similarity, weight, hours))
                left -= size if size <= left else 0
            if size <= space:
                count, tokens = count + 1, tokens + size
            if tokens >= enough or count == most:
                break
        return found

    def _matches(self, context: Context) -> Iterator[_Hit]:
        """The best first. Under every budget they are the same, so the best few are kept."""
        view, is_own = context.scoring_view, self.embeddings == "off" and not self.earlier(context)
        known = context.index.shared(("matches", self.neighbour_weight)) if is_own else {}
        best, points = known.get(view.delta.turn.number, (np.arange(0), np.zeros(0)))
        positions_kept, ages = best.tolist(), view.seconds_old(best).tolist()
        blocks = map(view.index.blocks.__getitem__, positions_kept)
        yield from zip(repeat(None), blocks, positions_kept, points.tolist(), ages)
        if 0 < len(best) < _MATCHES_KEPT:
            return
        corpora, now = [*self._earlier_corpora(context), own_corpus(view)], view.delta.time
        found = similarities(view, corpora, self.embeddings, self.neighbour_weight)
        corpus_of = np.repeat(np.arange(len(corpora)), [len(s.documents) for s in corpora])
        positions = np.concatenate([corpus.documents for corpus in corpora])
        own_ages = view.seconds_old(corpora[-1].documents)
        # Reversed, so that of two equal matches the newer comes first.
        order = np.argsort(found, kind="stable")[::-1][: np.count_nonzero(found)]
        kept = order[:_MATCHES_KEPT]
        known[view.delta.turn.number] = positions[kept], found[kept]
        for i in order[len(best) :].tolist():
            corpus, at = corpora[corpus_of[i]], int(positions[i])
            block = corpus.blocks[at]
            if corpus.session:
                age = max(0.0, now - block.time.timestamp()) if now and block.time else 0.0
            else:
                age = float(own_ages[i - len(found)])
            yield corpus.session, block, at, float(found[i]), age

    def _earlier_corpora(self, context: Context) -> list[Corpus]:
        if (self, "corpora") not in context.memo:
            context.memo[self, "corpora"] = [
                Corpus(session, blocks, terms, terms.documents(((0, len(blocks)),)), services)
                for session, blocks, services in self.earlier(context)
                for terms in [TermIndex(blocks, caching_words())]
            ]
        corpora: list[Corpus] = context.memo[self, "corpora"]
        return corpora


def decay_at(rate_per_hour: float) -> Decay:
    return Decay("exponential", "seconds", math.log(2) / rate_per_hour * _HOUR_SECONDS)


def _quoted(block: Block) -> str:
    return (
        f"[{block.label.capitalize()} in an earlier session, {block.time:%Y-%m-%d}]\n{block.text}"
    )
