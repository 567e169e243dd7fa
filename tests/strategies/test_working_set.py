"""What is in use outlasts what is not, worked by hand."""

from ctxreplay.engine.edits import State
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind
from tests.support.needing import edit, ran_tests, read
from tests.support.sessions import chat, policy, reply, sized, user


def replayed(*steps, room, **settings):
    session = chat(user("Tidy up."), *(one for step in steps for one in step), reply("Done."))
    return Replay(session, policy({"kind": "working-set", **settings}, "keep-user", room=room))


def whole_results(replay):
    """By the first word that each has after any line number."""
    pieces = replay.pieces(len(replay.session.turns))
    kept = (p.block for p in pieces if p.block.kind is Kind.TOOL_RESULT and p.state is State.KEPT)
    return [block.text.lstrip(" 1\t").split()[0] for block in kept]


def test_a_file_being_edited_outlasts_newer_file_and_output():
    steps = (read("cart"), edit("cart"), read("notes"), ran_tests(3))
    kept = whole_results(replayed(*steps, room=1600, trim_to=0.6))
    assert [name for name in kept if name != "Edited."] == ["cart", "run1", "run2"]


def test_a_file_that_was_just_edited_is_not_cut_merely_to_reach_the_batch_size():
    steps = (read("cart"), edit("cart"), read("notes"), read("notes"), ran_tests(1))
    assert whole_results(replayed(*steps, room=1600)) == ["cart", "run0"]


def test_a_superseded_read_goes_first():
    replay = replayed(read("notes"), read("cart"), read("cart"), ran_tests(1), room=1600, trim_to=1)
    assert whole_results(replay) == ["notes", "cart", "run0"]
    assert [event.edit.reason for event in replay.events] == ["a later result repeats it"]


def test_with_room_to_spare_it_cuts_only_once_that_pays():
    def cuts(runs, **settings):
        replay = replayed(ran_tests(runs), room=1_000_000, **settings)
        return sorted({event.turn for event in replay.events})

    assert cuts(15) == cuts(60, payback=1000) == []
    assert 1 <= len(cuts(60)) <= 3


def test_reasoning_that_has_gone_does_not_take_its_reply_with_it():
    thinking = {"reasoning_content": sized("Hmm", 200)}
    steps = [[read(f"file{n}", 2)[0] | thinking, read(f"file{n}", 2)[1]] for n in range(4)]
    replay = replayed(*steps, room=800, trim_to=0.9, min_tokens=0)
    assert any(event.edit.reason == "old reasoning" for event in replay.events)
    assert whole_results(replay) == ["file0", "file1", "file2", "file3"]
