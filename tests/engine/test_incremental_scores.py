"""Scores that are carried from turn to turn are those that scoring afresh gives."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from ctxreplay import load_policy
from ctxreplay.engine.replay import Replay
from ctxreplay.strategies.priority import Priority
from tests.support import draws


def with_a_broken_clock(session, random):
    """Times that are missing, start late, stand still and go backwards."""
    start = datetime(2025, 3, 1, tzinfo=UTC)

    def timed(item):
        seconds = random.choice([None, None, 0, 60, 300, random.randrange(5000)])
        return replace(item, time=None if seconds is None else start + timedelta(seconds=seconds))

    blocks, turns = tuple(map(timed, session.blocks)), tuple(map(timed, session.turns))
    return replace(session, blocks=blocks, turns=turns)


def edits(session, policy):
    return [(e.turn, e.blocks, e.edit.score) for e in Replay(session, policy).events]


@given(
    session=draws.sessions,
    clock=st.none() | st.randoms(use_true_random=True),
    seconds_per_turn=st.sampled_from([7, 30, 60, 1000]),
    trim_to=st.sampled_from([0.3, 1]),
)
def test_every_budget_gives_the_same_edits(session, clock, seconds_per_turn, trim_to):
    session = with_a_broken_clock(session, clock) if clock else session
    priority = Priority(trim_to=trim_to, repeated_uses=0, frequent_uses=2)
    changes = {"seconds_per_turn": seconds_per_turn, "strategies": (priority,)}
    for room in (600, 150, 300):  # the later ones find the first one's work
        policy = load_policy("priority", room=room).model_copy(update=changes)
        carried = edits(session, policy)
        with patch.object(Priority, "has_steady_scores", False):
            assert carried == edits(session, policy)
