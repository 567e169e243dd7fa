"""Supplying what a log lacks."""

import pytest

from ctxreplay import InputError, replay
from ctxreplay.model import Kind
from ctxreplay.model.spans import positions
from tests.support.sessions import tool
from tests.support.writers import WRITERS
from tests.support.writers.transcripts import read_one

CHAT = "Agent: Hello.\nCustomer: Is it late?\nAgent: It is."


def test_what_is_supplied_opens_every_prompt():
    session = read_one(CHAT, model="gpt-4o", window=8000, system="Be brief.", tools=[tool("track")])
    assert (session.model, session.turns[1].model, session.window) == ("gpt-4o", "gpt-4o", 8000)
    first, second = (replay(session).prompt(turn).to_openai() for turn in (1, 2))
    assert [message["content"] for message in first["messages"]] == ["Be brief."]
    assert [message["role"] for message in second["messages"]] == ["system", "assistant", "user"]
    assert [one["function"]["name"] for one in second["tools"]] == ["track"]


def test_tools_can_be_given_by_size():
    small, large = (replay(read_one(CHAT, tool_tokens=n)).prompt(2).tokens for n in (100, 600))
    assert large - small == 500


def test_tools_go_after_a_logged_system_prompt_and_nothing_else_moves():
    def shape(session):
        blocks = session.blocks
        prompts = [[blocks[at] for at in positions(t.prompt + t.reply)] for t in session.turns]
        return [[(b.kind, b.id, b.call and blocks[b.call].id) for b in held] for held in prompts]

    log = WRITERS["openai list"].write()
    amended = shape(read_one(log, tools='{"tools": [{"name": "track"}]}'))
    assert [prompt.pop(1)[0] for prompt in amended] == [Kind.TOOL_DEFINITION] * 3
    assert amended == shape(read_one(log))


def test_what_the_log_records_wins_with_a_note():
    log = WRITERS["anthropic request"].write()
    session = read_one(log, model="gpt-4o", system="Other", tool_tokens=5)
    assert (session.blocks, session.model) == (read_one(log).blocks, "claude-sonnet-4-5")
    assert [note.startswith("Kept the log's own") for note in session.notes] == [True] * 3


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"window": 0}, "window: Input should be greater than 0"),
        ({"tools": "track"}, "tools: they must be a JSON list"),
        ({"tools": [tool("a")], "tool_tokens": 5}, "not both"),
        ({"columns": {"txt": "a"}}, "columns.txt: Input should be 'text'"),
        ({"encoding": "rot13"}, "no known encoding"),
        ({"costumer": "Dana"}, "costumer"),
    ],
)
def test_a_bad_choice_names_the_cause(choices, cause):
    with pytest.raises(InputError, match=cause):
        read_one(CHAT, **choices)
