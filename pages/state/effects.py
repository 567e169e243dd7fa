"""The effects of policies on sets of sessions, kept as they are worked out. They hold no text."""

from collections.abc import Sequence

import streamlit as st

from ctxreplay.engine.policy import Policy
from ctxreplay.run import Run
from ctxreplay.tokens.prices import price_version
from ctxreplay.views.effect import Effect
from pages.state import cache
from pages.widgets import progress


def over(ids: list[str], policies: Sequence[Policy]) -> list[Effect]:
    """Each policy's total."""
    supplied, marks, reviews = cache.supplied(), cache.marks(), cache.reviews()
    terms = repr((cache.edition(), supplied, marks, reviews, price_version()))
    known = [_by_session(policy.model_dump_json(), terms) for policy in policies]
    missing = [id for id in ids if any(id not in effects for effects in known)]
    with progress.cancellable("Replaying the sessions…") as tell:
        for done, logged in enumerate(cache.sessions(missing) if missing else ()):
            tell(done / len(missing))
            session = supplied.applied_to(logged)
            for policy, effects in zip(policies, known, strict=True):
                if session.id not in effects:
                    run = Run(session, policy)
                    run.must_keep = tuple(marks.get(session.id, ()))
                    run.reviews = reviews.get(session.id, ())
                    effects[session.id] = Effect.of(run.scored)
    return [Effect.total(effects[id] for id in ids if id in effects) for effects in known]


@st.cache_resource(max_entries=24, show_spinner=False)
def _by_session(policy: str, terms: str) -> dict[str, Effect]:
    return {}
