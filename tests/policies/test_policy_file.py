import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxreplay import InputError, load_policy, presets
from ctxreplay.policies.files import as_table, as_toml, parse_policy
from tests.support import draws

EXAMPLE = """
version = 1
name = "support-bot"

[budget]
window = 16000
reply_reserve = 1000

[budget.allocation]
history = 0.6
tool_results = 0.3

[[pins]]
contains = "número de pedido"

[[strategies]]
kind = "clear-tool-results"
keep_last = 2

[[strategies]]
kind = "sliding-window"
trim_to = 0.6
"""


@pytest.fixture
def example(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_text(EXAMPLE, encoding="utf-8")
    return path


def test_a_file_gives_the_policy_that_it_describes(example):
    policy = load_policy(example)
    assert policy.name == "support-bot"
    assert policy.budget.limit(None).tokens == 15_000
    assert policy.budget.allocation == {"history": 0.6, "tool_results": 0.3}
    assert policy.pins[0].contains == "número de pedido"
    assert (policy.strategies[0].keep_last, policy.strategies[1].trim_to) == (2, 0.6)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(example, encoding):
    assert parse_policy(EXAMPLE.replace("\n", "\r\n").encode(encoding), "p") == load_policy(example)


@given(st.sampled_from(presets()).map(load_policy).flatmap(draws.variants_of))
def test_a_policy_survives_toml_and_json(policy):
    assert parse_policy(as_toml(policy).encode(), "other.toml") == policy
    assert parse_policy(json.dumps(as_table(policy)).encode(), "other.json") == policy


def test_a_policy_without_a_name_takes_its_files():
    assert parse_policy(b"version = 1", "lean.toml").name == "lean"
    assert [load_policy(name).name for name in presets()] == presets()


def test_a_given_size_replaces_the_files_and_keeps_the_allocation(example):
    budget = load_policy(example, budget=8000).budget
    assert (budget.limit(None).tokens, budget.allocation["history"]) == (8000, 0.6)
    budget = load_policy(example, room=500).budget
    assert (budget.room, budget.window) == (500, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ("version = 1\nname = ", "end of document"),
        ("version = 1\n[budget\n", "line 2"),
        ('{"name": }', "line 1"),
        ("version = 2", "version: Input should be 1"),
        ("budjet = 5", "Unknown field 'budjet'. Choose from: version, name"),
        ("budget = 5", "budget: "),
        ("[budget]\ntotal = -1", "budget.total: Input should be greater than 0"),
        ("[budget]\ntotal = 5\nroom = 5", "not total and room"),
        ("[budget]\nwindow = 100\nreply_reserve = 100", "leave nothing of the window"),
        ("[budget.allocation]\nhistory = 0.8\nmemory = 0.3", "adds up to 1.1"),
        ("[budget.allocation]\nhistory = nan", "budget.allocation.history"),
        ("[budget.allocation]\nsystem = 0.1", "'goal', 'history', 'tool_results'"),
        ("[[pins]]", "pins[0]: a pin needs one of contains, tool, block and kind"),
        ("[strategies]\nkind = 'priority'", "written [[strategies]]"),
        ("[[strategies]]\nkind = 'fifo'", "Unknown strategy 'fifo'. Choose from: sliding-window"),
        ("[[strategies]]\nkind = 'priority'\ntrim_to = 60", "strategies[0].trim_to"),
        ("[[strategies]]\nkind = 'priority'\nmodule = 'os'", "Unknown field 'module'"),
        ("baseline = 'keep-all'\n[[strategies]]\nkind = 'priority'", "a baseline never trims"),
    ],
)
def test_a_faulty_file_gets_one_line_that_names_the_cause(text, cause):
    with pytest.raises(
        InputError, match=rf"^Cannot use the policy p\.toml: .*{re.escape(cause)}.*$"
    ):
        parse_policy(text.encode(), "p.toml")


@pytest.mark.parametrize(
    ("source", "size", "cause"),
    [
        ("sliding_window", {}, "The presets are: as-recorded, keep-all, sliding-window"),
        ("priority", {"budget": 0}, "greater than 0"),
        ("priority", {"budget": 5, "room": 5}, "not both"),
    ],
)
def test_faulty_arguments_name_the_cause(source, size, cause):
    with pytest.raises(InputError, match=cause):
        load_policy(source, **size)
