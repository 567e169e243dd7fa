"""Keeping a session's token counts and indexes in its cache, for all its replays."""

from ctxreplay.engine.index.lexicon import Lexicon
from ctxreplay.engine.index.session_index import SessionIndex
from ctxreplay.engine.policy import Policy
from ctxreplay.model import InputError, Session
from ctxreplay.tokens.counter import TokenCounter
from ctxreplay.tokens.sizes import Sizes, measure


def use_sizes(session: Session, sizes: Sizes) -> None:
    """Starts the session's cache afresh with these token counts, such as those from the store."""
    session.cache.clear()
    session.cache[Sizes] = sizes


def index_of(session: Session, policy: Policy) -> SessionIndex:
    """The index for the policy's goal and retrievers, built on first use."""
    sizes, counter = session.cache.get(Sizes), TokenCounter.for_model(session.model)
    if sizes is None or (sizes.counter.tokenizer.is_estimate and sizes.counter != counter):
        use_sizes(session, sizes := measure(session, counter))

    def build() -> SessionIndex:
        if policy.goal and all(block.id != policy.goal for block in session.blocks):
            raise InputError(f"The policy's goal, {policy.goal!r}, is no block of this session.")
        lexicon = session.cached(Lexicon, lambda: Lexicon(session.blocks))
        index = SessionIndex(session.blocks, sizes, lexicon, policy.goal, policy.retrievers)
        index.extend(session.turns)
        return index

    return session.cached((SessionIndex, policy.goal, policy.retrievers), build)
