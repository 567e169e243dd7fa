"""How the engine treats strategies that insert or restore content, shown with scripted ones."""

from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxreplay.engine.budget import Budget
from ctxreplay.engine.edits import Insert, Restore, State
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.replay import Replay
from ctxreplay.engine.strategy import Strategy
from ctxreplay.model import FIXED_KINDS, Kind
from ctxreplay.model.spans import positions
from ctxreplay.strategies.clear_tool_results import ClearToolResults
from ctxreplay.strategies.sliding_window import SlidingWindow
from tests.support import draws
from tests.support.rules import check_every_prompt, request_is_valid
from tests.support.sessions import call, chat, exchanges, names, result, sized, user


class Scripted(Strategy):
    kind: str = "scripted"
    cap: int = 10
    edits: dict[int, Any]

    def reserve(self, context):
        return self.cap

    def fill(self, context, space):
        return self.edits.get(context.delta.turn.number, ())


class Hoarder(Strategy):
    """Asks for a note and for every earlier block, whatever the space."""

    kind: str = "hoarder"
    where: str

    def reserve(self, context):
        return 80

    def fill(self, context, space):
        yield Insert(f"note {context.delta.depth // 3}", "a note", self.where)
        for at in positions(context.delta.seen):
            if context.index.blocks[at].kind not in FIXED_KINDS:
                yield Restore(context.index.pieces[at].at, "it was there once", self.where)


def replayed(session, room, **script):
    strategies = (Scripted(**script), SlidingWindow())
    return Replay(session, Policy(budget=Budget(room=room), strategies=strategies))


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("start", "note u1 u3 a3 u4"),
        ("in-order", "u1 note u3 a3 u4"),
        ("before-newest", "u1 u3 a3 note u4"),
    ],
)
def test_room_is_reserved_first_and_filled_after_trimming(where, kept):
    note = Insert(sized("note", 10), "a note", where, after=1)
    assert names(replayed(chat(*exchanges(4)), 50, edits={4: [note]})) == kept


def test_what_passes_its_cap_is_left_out():
    notes = [Insert(sized(name, size), "a note") for name, size in (("big", 11), ("small", 10))]
    assert names(replayed(chat(*exchanges(1)), 500, edits={1: notes})) == "small u1"


def test_an_unchanged_insert_is_recorded_once():
    edits = {turn: [Insert("note", "a note")] for turn in (1, 2, 3)}
    replay = replayed(chat(*exchanges(4)), 500, edits=edits)
    assert [event.turn for event in replay.events] == [1]
    assert ["note" in names(replay, turn) for turn in (1, 2, 3, 4)] == [True, True, True, False]


def test_a_restore_lasts_one_turn():
    replay = replayed(chat(*exchanges(5)), 40, edits={4: [Restore(2, "it matches")]})
    assert (names(replay, 4), names(replay, 5)) == ("u1 u2 a3 u4", "u1 a4 u5")
    assert [replay.states(turn)[2][0] for turn in (3, 4, 5)] == ["dropped", "restored", "dropped"]


def test_a_restored_result_returns_as_quoted_memory():
    session = chat(user("goal"), call("a"), result("a", "found"), *exchanges(3)[1:])
    prompt = replayed(session, 50, cap=20, edits={4: [Restore(2, "it matches")]}).prompt(4)
    (block,) = (piece.block for piece in prompt.pieces if piece.state is State.RESTORED)
    assert (block.kind, block.text) == (Kind.MEMORY, "[Earlier tool result (search)]\nfound")
    request_is_valid(prompt.to_openai())


@given(draws.sessions, st.sampled_from(["start", "in-order", "before-newest"]), st.data())
def test_no_addition_can_break_the_rules(session, where, data):
    policy = Policy(strategies=(Hoarder(where=where), ClearToolResults(), SlidingWindow()))
    check_every_prompt(Replay(session, data.draw(draws.variants_of(policy))))
