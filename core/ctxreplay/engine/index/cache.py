"""The work that all replays of one session share, kept for as long as the session lives."""

import weakref
from dataclasses import dataclass, field

from ctxreplay.engine.index.lexicon import Lexicon
from ctxreplay.engine.index.session_index import SessionIndex
from ctxreplay.engine.policy import Policy
from ctxreplay.model import InputError, Session
from ctxreplay.tokens.counter import TokenCounter
from ctxreplay.tokens.sizes import Sizes, measure


@dataclass
class _Prepared:
    sizes: Sizes
    lexicon: Lexicon
    indexes: dict[tuple[object, ...], SessionIndex] = field(default_factory=dict)


_prepared: dict[int, _Prepared] = {}


def use_sizes(session: Session, sizes: Sizes) -> None:
    """Has the session's replays use these sizes, such as those from the store."""
    if id(session) not in _prepared:
        weakref.finalize(session, _prepared.pop, id(session), None)
    _prepared[id(session)] = _Prepared(sizes, Lexicon(session.blocks))


def index_of(session: Session, policy: Policy) -> SessionIndex:
    held = _prepared.get(id(session))
    counter = TokenCounter.for_model(session.model)
    if held is None or (held.sizes.counter.tokenizer.is_estimate and held.sizes.counter != counter):
        use_sizes(session, measure(session, counter))
        held = _prepared[id(session)]
    key = (policy.goal, policy.retrievers)
    if key not in held.indexes:
        if policy.goal and all(block.id != policy.goal for block in session.blocks):
            raise InputError(f"The policy's goal, {policy.goal!r}, is no block of this session.")
        index = SessionIndex(session.blocks, held.sizes, held.lexicon, *key)
        index.extend(session.turns)
        held.indexes[key] = index
    return held.indexes[key]
