"""The engine gives the same prompts as a plain replay that recounts everything at every step.

The plain replay knows three strategies. The rest have the contract suite and worked cases.
"""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxreplay.engine.replay import Replay
from ctxreplay.model import FIXED_KINDS
from tests.support import draws
from tests.support.reference import reference_prompts
from tests.support.sessions import policy


@pytest.mark.parametrize(
    "kinds",
    ["sliding-window", "priority", "clear-tool-results", "clear-tool-results priority"],
)
@given(session=draws.sessions, data=st.data())
def test_every_prompt_is_the_same(kinds, session, data):
    chosen = data.draw(draws.variants_of(policy(*kinds.split())))
    replay = Replay(session, chosen)
    for turn, expected in enumerate(reference_prompts(session, chosen), 1):
        said = [piece for piece in replay.pieces(turn) if piece.block.kind not in FIXED_KINDS]
        assert [(p.at, p.block.text) for p in said] == list(expected.items()), f"turn {turn}"
