"""What a provider takes out of a request is not in the prompt."""

import pytest

import ctxreplay as cr
from ctxreplay.model import Kind
from ctxreplay.views.compaction import compaction_report
from ctxreplay.views.evictions import evictions_headline, lifelines
from tests.support.claude_code import ClaudeLog
from tests.support.providers import (
    FACT,
    LONG,
    Conversation,
    answer,
    responses,
    said,
    text,
    texts,
    thinking,
    use,
    verdict,
)
from tests.support.sessions import session_of, sized

SUMMARY = {"type": "compaction", "content": "A crate is late."}
SEALED = {"type": "compaction", "id": "cmp_1", "encrypted_content": "gAAAA"}
THOUGHT = {"type": "reasoning", "summary": [], "encrypted_content": "gAAAA"}


def compacting(summary=SUMMARY):
    return Conversation().call(LONG).call("Go on.", summary, text("Going.")).call("Which crate?")


def test_claude_answers_from_its_summary_in_the_call_that_wrote_it():
    session = compacting().session()
    run = cr.replay(session)
    assert texts(session, 2) == ["You help.", "A crate is late."]
    assert texts(session, 3) == ["You help.", "A crate is late.", "Going.", "Which crate?"]
    assert run.compactions == [2]
    assert "by the provider" in compaction_report(run.replay, 2).sentence
    assert evictions_headline(run.replay, lifelines(run.replay)).endswith(
        "It was compacted by the provider."
    )
    found = verdict(session)
    assert (found.verdict, found.left_at) == ("lost_in_summary", 2)
    assert found.details == ["It was summarised: the provider compacted the history."]
    assert verdict(session, 1).verdict == "present"


def test_a_client_that_drops_what_the_provider_ignores_gives_the_same_prompts():
    trimmed = compacting()
    del trimmed.rows[-1]["request"]["messages"][:3]
    assert texts(trimmed.session(), 3) == texts(compacting().session(), 3)
    assert cr.replay(trimmed.session()).compactions == [2]


def test_a_saved_request_is_cut_as_a_call_log_is():
    talk = compacting()
    assert texts(session_of(talk.request | {"messages": talk.messages}), 3) == texts(
        talk.session(), 3
    )


def test_only_the_last_summary_counts():
    talk = compacting().call("More.", SUMMARY | {"content": "Later."}, text("So.")).call("Well?")
    assert texts(talk.session(), 5) == ["You help.", "Later.", "So.", "Well?"]
    assert cr.replay(talk.session()).compactions == [2, 4]


def test_a_compaction_that_failed_takes_nothing_out():
    session = compacting({"type": "compaction", "content": None}).session()
    assert (verdict(session).verdict, cr.replay(session).compactions) == ("present", [])


def test_a_compaction_within_the_first_call_or_that_pauses_it():
    first = Conversation().call(LONG, SUMMARY, text("Seen.")).session()
    assert verdict(first).verdict == "lost_in_summary"
    assert compaction_report(cr.replay(first).replay, 1).tokens_before > 1500
    paused = Conversation().call(LONG, SUMMARY).call("Go on.").session()
    assert [verdict(paused, turn).verdict for turn in (1, 2)] == ["present", "lost_in_summary"]


def test_a_simulation_gets_the_history_that_the_provider_compacted():
    run = cr.replay(compacting().session(), "keep-all")
    kept = [block.text for block in run.prompt(3).blocks]
    assert kept == ["You help.", LONG, "Ok 0.", "Go on.", "Going.", "Which crate?"]


def clearing(count, type="clear_tool_uses_20250919"):
    return {"applied_edits": [{"type": type, "cleared_tool_uses": count}]}


def editing(*cleared, **settings):
    edits = {"edits": [{"type": "clear_tool_uses_20250919", **settings}]}
    talk = Conversation(context_management=edits).call("Find it.", use("a", "memory", key="k"))
    talk.call([answer("a", "A note.")], use("b", place="dock 4"))
    talk.call([answer("b", LONG)], use("c"))
    talk.call([answer("c", "No more.")], context_management=clearing(cleared[0]))
    for count in cleared[1:]:
        talk.call("And?", context_management=clearing(count))
    return talk.session()


def test_context_editing_clears_the_oldest_results():
    assert verdict(editing(1)).verdict == "present"
    found = verdict(editing(2, 2))
    assert (found.verdict, found.left_at) == ("evicted", 4)
    assert "the provider cleared it" in found.details[0]
    run = cr.replay(editing(2, 2))
    assert (run.totals.evicted_blocks, run.findings) == (2, [])
    assert run.replay.events_at(5) == []


def test_context_editing_follows_the_requests_settings():
    session = editing(1, exclude_tools=["memory"], clear_tool_inputs=["look"])
    assert verdict(session).verdict == verdict(session, fact="dock 4").verdict == "evicted"
    assert "A note." in texts(session, 4)
    assert verdict(editing(2), fact="dock 4").verdict == "present"


def test_a_result_that_is_no_longer_cleared_is_back():
    session = editing(2, 0)
    assert [verdict(session, turn).verdict for turn in (4, 5)] == ["evicted", "present"]
    assert not any(event.is_eviction for event in cr.replay(session).replay.events_at(5))


def test_an_edit_of_an_unknown_type_is_noted():
    session = Conversation().call(LONG, context_management=clearing(1, "forget_2027")).session()
    assert "cannot be followed (forget_2027)" in session.notes[0]


def pondering(model, *, last=None, **request):
    talk = Conversation(model, **request).call("Think.", thinking(LONG), use("a"))
    talk.call([answer("a", "Found.")], thinking("Second."), text("Done."))
    return talk.call("And the crate?", **last or {}).session()


@pytest.mark.parametrize(
    ("model", "keeps"),
    [
        ("claude-3-7-sonnet-20250219", False),
        ("claude-sonnet-4-20250514", False),
        ("claude-opus-4-1", False),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", False),
        ("anthropic/claude-haiku-4.5", False),
        ("claude-opus-4-5-20251101", True),
        ("claude-sonnet-4-6", True),
        ("claude-sonnet-5", True),
    ],
)
def test_older_claudes_see_only_the_thinking_of_the_exchange_in_hand(model, keeps):
    session = pondering(model)
    assert verdict(session, 2).verdict == "present"
    assert verdict(session, 3).verdict == ("present" if keeps else "evicted")
    assert verdict(session, 3, "Second").verdict == ("present" if keeps else "evicted")
    for policy in ("as-recorded", "keep-all"):
        assert (cr.replay(session, policy).prompt(3).tokens > 1500) == keeps


def test_a_request_or_its_response_overrides_the_models_rule():
    def keep(value):
        return {"edits": [{"type": "clear_thinking_20251015", "keep": value}]}

    assert (
        verdict(pondering("claude-sonnet-4-5", context_management=keep("all"))).verdict == "present"
    )
    applied = [{"type": "clear_thinking_20251015", "cleared_thinking_turns": 1}]
    session = pondering("claude-opus-4-6", last={"context_management": {"applied_edits": applied}})
    assert "the provider leaves out the reasoning" in verdict(session).details[0]
    assert "only reasoning left the prompt" in evictions_headline(cr.replay(session).replay, [])


def test_old_thinking_also_leaves_a_claude_code_log():
    log = ClaudeLog()
    log.user("Think."), log.reply(thinking(LONG), id="m"), log.reply("Done.", id="m")
    log.user("And?"), log.reply("What?")
    assert verdict(log.session()).verdict == "evicted"


def offering(*calls):
    tools = [
        {"name": name, "description": sized(name, 600), "input_schema": {}, "defer_loading": True}
        for name in ("refund", "export")
    ]
    talk = Conversation(tools=[{"type": "tool_search_tool_regex_20251119", "name": "find"}, *tools])
    for call in calls:
        talk.call(*call)
    return cr.replay(talk.call("One.").call("Two.").call("Three.").session())


def test_a_deferred_tool_costs_nothing_until_it_is_found():
    run = offering()
    assert (run.totals.peak_tokens < 100, run.findings) == (True, [])
    assert "had not loaded" in cr.trace(run, "export").details[0]
    reference = [{"type": "tool_reference", "tool_name": "refund"}]
    run = offering(("Go.", use("a", "find")), ([answer("a", reference)],))
    tools = [
        [b.tool for b in run.prompt(n).blocks if b.kind is Kind.TOOL_DEFINITION] for n in (1, 2)
    ]
    assert tools == [["find"], ["find", "refund"]]


def test_openais_deferred_tools_come_with_the_search_result():
    tool = {"type": "function", "name": "refund", "description": LONG, "defer_loading": True}
    found = {"type": "tool_search_output", "call_id": "s", "tools": [tool]}
    search = {"type": "tool_search_call", "call_id": "s", "arguments": {}}
    rows = responses(("Hi.", [search]), ([found], [said("Found.")]))
    for row in rows:
        row["request"]["tools"] = [tool, {"type": "namespace", "name": "crm", "tools": [tool]}]
    first, second = cr.replay(session_of(*rows)).replay.tokens
    assert first < 200 < 1500 < second < 2000


def test_additional_tools_are_tools_and_stay():
    item = {"type": "additional_tools", "role": "developer", "tools": [{"name": "refund"}]}
    rows = responses(
        ([item, {"role": "user", "content": "Hi."}], [said("Hi.")]), ("So?", [said("So.")])
    )
    assert cr.replay(session_of(*rows)).prompt(2).to_openai()["tools"][0]["function"] == {
        "name": "refund"
    }


@pytest.mark.parametrize("output", [[SEALED, said("Going.")], [said("Going."), SEALED]])
def test_a_responses_prompt_starts_at_the_latest_compaction_item(output):
    rows = responses((LONG, [said("Noted.")]), ("Go on.", output), ("Which?", [said("Hm.")]))
    session = session_of(*rows)
    assert cr.replay(session).compactions == [3]
    assert texts(session, 3)[0] == "[encrypted summary]"
    assert LONG in texts(session, 2)
    found = verdict(session, 3)
    assert (found.verdict, found.left_at) == ("cannot_tell", 3)
    assert "readable form" in found.sentence
    assert cr.replay(session).findings == []


def test_what_a_client_keeps_beside_a_summary_that_it_asked_for_is_seen():
    first, second = ({"role": "user", "content": words} for words in (LONG, "Go on."))
    inputs = [[first], [first, said("Noted."), second], [first, second, SEALED, second]]
    rows = [
        {"session_id": "s", "request": {"model": "gpt-5.4", "input": sent}} | {"response": response}
        for sent, words in zip(inputs, ("Noted.", "Going.", "Hm."), strict=True)
        for response in [{"object": "response", "output": [said(words)]}]
    ]
    assert verdict(session_of(*rows)).verdict == "present"


@pytest.mark.parametrize(
    ("model", "mode", "keeps"),
    [
        ("gpt-5.4", None, False),
        ("gpt-5.6", None, True),
        ("gpt-5.6", "current_turn", False),
        ("gpt-5.4", "all_turns", True),
    ],
)
def test_the_reasoning_mode_or_else_the_model_decides(model, mode, keeps):
    calls = ((f"Question {n}?", [THOUGHT, said(f"Answer {n}.")]) for n in (1, 2, 3))
    rows = responses(*calls, model=model, reasoning={"context": mode})
    bills = [10, 5026, 10_042] if keeps else [10, 26, 42]
    for row, bill in zip(rows, bills, strict=True):
        row["response"]["usage"] = {
            "input_tokens": bill,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": 5005,
            "output_tokens_details": {"reasoning_tokens": 5000},
        }
    run = cr.replay(session_of(*rows))
    assert (run.replay.tokens.tolist(), run.replay.unlogged) == (bills, 0)


@pytest.mark.parametrize("has_passes", [True, False])
def test_a_search_that_the_provider_ran_is_no_drop_and_its_ciphertext_no_text(has_passes):
    page = {"type": "web_search_result", "title": "Rain", "encrypted_content": "9bFlIkpY" * 900}
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": [page]}
    passes = [{"type": "message", "input_tokens": size} for size in (9000, 12_000)]
    usage = {"input_tokens": 21_000, "iterations": passes if has_passes else None}
    talk = Conversation().call("Rain?", use("s") | {"type": "server_tool_use"}, found, usage=usage)
    run = cr.replay(talk.call("Thanks.", usage={"input_tokens": 12_030}).session())
    assert run.session.turn(1).usage.prompt_tokens == (12_000 if has_passes else 21_000)
    assert (run.findings, run.bill.prompt_tokens) == ([], 33_030)
    assert max(len(block.text) for block in run.session.blocks) < 100


@pytest.mark.parametrize("name", cr.presets())
def test_every_preset_replays_what_a_provider_edited(name):
    for session in (compacting().session(), editing(2, 0), pondering("claude-sonnet-4-5")):
        run = cr.replay(session, cr.load_policy(name, room=1700))
        assert cr.trace(run, FACT).sentence
        assert all(
            sum(p.tokens for p in one.pieces) == sum(one.sections.values())
            for one in map(run.prompt, range(1, len(session.turns) + 1))
        )


def test_a_compaction_on_request_continues_its_conversation():
    talk = Conversation().call(LONG).call("Go on.", SUMMARY).call("Which?")
    del talk.rows[-1]["request"]["messages"][:3]
    assert verdict(talk.session()).verdict == "lost_in_summary"


def test_a_summary_from_the_compact_endpoint_continues_its_conversation():
    first = {"role": "user", "content": LONG}
    rows = responses(([first], [said("Noted.")]), ([first, said("Noted.")], [first, SEALED]))
    rows += responses(([first, SEALED, {"role": "user", "content": "Which?"}], [said("Hm.")]))
    rows[1]["request"]["previous_response_id"] = None
    rows[1]["response"]["object"] = "response.compaction"
    session = session_of(*rows)
    assert (verdict(session).verdict, cr.replay(session).compactions) == ("present", [3])


def with_system(*content, tools=(), **fields):
    """A system message follows the second request."""
    talk = Conversation(tools=tools).call("One.").call("Two.").call("Three.")
    for row in talk.rows[1:]:
        row["request"]["messages"].insert(3, {"role": "system", "content": content, **fields})
    return talk.session()


def test_a_system_message_for_one_turn_leaves_when_the_user_speaks():
    session = with_system(text(FACT), clear_at="next_user_message")
    assert [verdict(session, turn).verdict for turn in (2, 3)] == ["present", "evicted"]
    assert verdict(with_system(text(FACT), clear_at="never")).verdict == "present"


def test_tools_are_offered_and_withdrawn_in_mid_conversation():
    changes = [
        {"type": type, "tool": {"type": "tool_reference", "name": name}}
        for type, name in (("tool_removal", "refund"), ("tool_addition", "wire"))
    ]
    tools = [{"name": "refund"}, {"name": "wire", "defer_loading": True}]
    run = cr.replay(with_system(*changes, tools=tools))
    offered = [
        [b.tool for b in run.prompt(n).blocks if b.kind is Kind.TOOL_DEFINITION] for n in (1, 3)
    ]
    assert offered == [["refund"], ["wire"]]


def test_an_mcp_toolset_defers_its_tools():
    toolset = {"type": "mcp_toolset", "default_config": {"defer_loading": True}}
    toolset |= {"tools": [{"name": "a"}, {"name": "b"}], "configs": {"b": {"defer_loading": False}}}
    prompt = cr.replay(Conversation(tools=[toolset]).call("Hi.").session()).prompt(1)
    assert [tool["function"]["name"] for tool in prompt.to_openai()["tools"]] == ["b"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("messages.1.content.0", "evicted"),
        ("messages.3.content.0", "present"),
        ("nowhere", "cannot_tell"),
    ],
)
def test_thinking_that_the_response_says_was_dropped(path, expected):
    last = {"input_transformations": [{"type": "thinking_dropped", "path": path}]}
    assert verdict(pondering("claude-opus-5", last=last)).verdict == expected


@pytest.mark.parametrize(("trigger", "expected"), [(1000, "cannot_tell"), (100_000, "present")])
def test_a_clearing_that_was_asked_for_and_is_neither_reported_nor_billed(trigger, expected):
    edit = {
        "type": "clear_tool_uses_20250919",
        "trigger": {"type": "input_tokens", "value": trigger},
    }
    talk = Conversation(context_management={"edits": [edit]}).call("Go.", use("a"))
    assert verdict(talk.call([answer("a", LONG)]).call("Which?").session()).verdict == expected
