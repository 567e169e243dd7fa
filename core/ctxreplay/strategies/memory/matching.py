"""Scoring earlier blocks against the current request, by BM25 and embeddings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ctxreplay.engine.scoring import ScoringView
from ctxreplay.engine.services import Embeddings, Services
from ctxreplay.model import Block, Positions, Scores
from ctxreplay.text.bm25 import TermIndex, bm25


class Corpus(NamedTuple):
    """One session's blocks, ready to be searched."""

    session: str | None
    """None for the session that is being replayed."""
    blocks: Sequence[Block]
    words: TermIndex
    documents: Positions
    services: Services


def own_corpus(view: ScoringView) -> Corpus:
    """All that has been said, but for the request, which would match itself best."""
    terms = view.index.lexicon.terms
    said = terms.documents(view.delta.seen)
    return Corpus(None, view.index.blocks, terms, said[said != view.delta.request], view.services)


def similarities(
    view: ScoringView, corpora: Sequence[Corpus], embeddings: Embeddings, neighbour_weight: float
) -> Scores:
    """For each document of each corpus, from 0 for no match to 1 for the best.

    An answer often shares no word with the question, while the message beside it does.
    """
    request = view.delta.request
    query = [] if request is None else sorted(view.index.lexicon.words(request))
    scores = bm25(query, [(corpus.words, corpus.documents) for corpus in corpora])
    if not len(scores):
        return scores
    if embeddings != "off" and (meaning := _meaning(view, corpora, embeddings)) is not None:
        scores = _standardised(scores) + _standardised(meaning)
    ends = np.cumsum([len(corpus.documents) for corpus in corpora])[:-1]
    padded = [np.concatenate(([0], part, [0])) for part in np.split(scores, ends)]
    beside = np.concatenate([np.maximum(part[:-2], part[2:]) for part in padded])
    matches: Scores = (scores + neighbour_weight * beside).clip(0)
    return matches / float(matches.max() or 1)


def _meaning(view: ScoringView, corpora: Sequence[Corpus], source: Embeddings) -> Scores | None:
    asked = view.services.embed(source, [view.request])
    held = [
        corpus.services.embed(source, [corpus.blocks[at].text for at in corpus.documents.tolist()])
        for corpus in corpora
        if len(corpus.documents)
    ]
    known = [vectors for vectors in held if vectors is not None]
    if asked is None or len(known) < len(held):
        return None
    return np.concatenate([vectors @ asked[0] for vectors in known]).astype(float)


def _standardised(scores: Scores) -> Scores:
    return (scores - float(scores.mean())) / float(scores.std() or 1)
