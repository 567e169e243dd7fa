"""How well each earlier block matches the current request."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ctxreplay.engine.scoring import Moment
from ctxreplay.engine.services import Embeddings, Services
from ctxreplay.model import Block
from ctxreplay.model.arrays import Positions, Scores
from ctxreplay.text.bm25 import Index, bm25


class Shelf(NamedTuple):
    """One session's blocks, ready to be searched."""

    session: str | None
    """None for the session that is being replayed."""
    blocks: Sequence[Block]
    words: Index
    documents: Positions
    services: Services


def own_shelf(moment: Moment) -> Shelf:
    """All that has been said, but for the request, which would match itself best."""
    index = moment.layout.lexicon.index
    said = index.documents(moment.step.seen)
    return Shelf(
        None, moment.layout.blocks, index, said[said != moment.step.request], moment.services
    )


def similarities(
    moment: Moment, shelves: Sequence[Shelf], embeddings: Embeddings, neighbour_weight: float
) -> Scores:
    """For each document of each shelf, from 0 for no match to 1 for the best.

    An answer often shares no word with the question, while the message beside it does.
    """
    request = moment.step.request
    query = [] if request is None else sorted(moment.layout.lexicon.words(request))
    scores = bm25(query, [(shelf.words, shelf.documents) for shelf in shelves])
    if not len(scores):
        return scores
    if embeddings != "off" and (meaning := _meaning(moment, shelves, embeddings)) is not None:
        scores = _standardised(scores) + _standardised(meaning)
    ends = np.cumsum([len(shelf.documents) for shelf in shelves])[:-1]
    padded = [np.concatenate(([0], part, [0])) for part in np.split(scores, ends)]
    beside = np.concatenate([np.maximum(part[:-2], part[2:]) for part in padded])
    matches: Scores = (scores + neighbour_weight * beside).clip(0)
    return matches / float(matches.max() or 1)


def _meaning(moment: Moment, shelves: Sequence[Shelf], source: Embeddings) -> Scores | None:
    asked = moment.services.embed(source, [moment.request])
    held = [
        shelf.services.embed(source, [shelf.blocks[at].text for at in shelf.documents.tolist()])
        for shelf in shelves
        if len(shelf.documents)
    ]
    known = [vectors for vectors in held if vectors is not None]
    if asked is None or len(known) < len(held):
        return None
    return np.concatenate([vectors @ asked[0] for vectors in known]).astype(float)


def _standardised(scores: Scores) -> Scores:
    return (scores - float(scores.mean())) / float(scores.std() or 1)
