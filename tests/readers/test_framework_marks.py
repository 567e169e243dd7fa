"""The summaries and cuts that agents and frameworks mark in their own logs."""

import json

import pytest

import ctxreplay as cr
from ctxreplay.model import Kind
from ctxreplay.views.prompt import landmarks
from tests.support.claude_code import ClaudeLog
from tests.support.providers import FACT, LONG, responses, said, texts, verdict
from tests.support.sessions import reply, session_of, user


def test_a_micro_compaction_clears_the_results_that_it_names():
    log = ClaudeLog()
    (
        log.user("Find it."),
        log.call("a"),
        log.result("a", LONG),
        log.call("b"),
        log.result("b", "Kept."),
    )
    attached = log.row("attachment", attachment={"type": "file", "content": "Gate G-2210"})
    log.reply("Found.")
    mark = {"compactedToolIds": ["a"], "clearedAttachmentUUIDs": [attached]}
    log.row("system", subtype="microcompact_boundary", microcompactMetadata=mark)
    log.user("Which?"), log.reply("Hm.")
    session = log.session()
    for fact in (FACT, "G-2210"):
        found = verdict(session, fact=fact)
        assert (found.verdict, found.left_at) == ("evicted", 4)
        assert "Claude Code cleared it, in a micro-compaction" in found.details[0]
    assert landmarks(cr.replay(session).replay).clearings == [4]
    assert "Kept." in texts(session, 4)
    assert "invalid-tool-sequence" not in [one.code for one in cr.replay(session).findings]


def test_the_list_of_preserved_messages_supersedes_the_segment():
    log = ClaudeLog()
    start, rows = log.user("Start."), (log.reply("Started."), log.user(LONG), log.reply("Noted."))
    log.compact("We began.", kept=(start, start))
    log.rows[-2]["compactMetadata"]["preservedMessages"] = {"uuids": [*rows[1:], "absent"]}
    log.user("Which?"), log.reply("That one.")
    assert texts(log.session(), 3) == ["We began.", LONG, "Noted.", "Which?"]


def test_rows_that_a_second_compaction_appends_again_are_no_rewind():
    log = ClaudeLog()
    log.user("Start."), log.reply("One."), log.compact("First."), log.user(LONG), log.reply("Two.")
    log.rows += log.rows[:2]
    log.row("system", subtype="stop_hook_summary"), log.compact("Second.")
    log.user("Which?"), log.reply("Three.")
    session = log.session()
    assert (len(session.turns), session.notes) == (3, ())
    assert verdict(session).verdict == "lost_in_summary"


def queue(operation, **fields):
    return {"type": "queue-operation", "operation": operation, **fields}


QUEUED = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": FACT}}


@pytest.mark.parametrize(
    ("rows", "times"),
    [
        ([QUEUED], 1),
        ([queue("enqueue", content=FACT), queue("remove")], 1),
        ([queue("enqueue", content=FACT), queue("remove"), QUEUED], 1),
        ([queue("enqueue", content=FACT), queue("popAll"), queue("remove")], 0),
        ([queue("enqueue", content=FACT), queue("dequeue")], 0),
    ],
)
def test_a_message_typed_during_a_tool_call_counts_once_and_follows_the_result(rows, times):
    log = ClaudeLog()
    log.user("Deploy."), log.call("a"), log.result("a", "Done."), log.reply("Switching.")
    session = session_of(*log.rows[:2], *rows, *log.rows[2:])
    assert texts(session, 2)[2:] == ["Done.", *[FACT] * times]


def test_a_file_that_starts_in_mid_conversation_says_so():
    log = ClaudeLog()
    log.user("And then?", parentUuid="in-another-file"), log.reply("Then this.")
    assert "starts in mid-conversation" in log.session().notes[0]


def thread(*bills):
    """A LangGraph state after a summary, with three replies."""
    marked = {"lc_source": "summarization"}
    messages = [{"type": "human", "content": f"So far: {FACT}.", "additional_kwargs": marked}]
    for number, bill in enumerate(bills or [None] * 3):
        usage = bill and {"input_tokens": bill, "output_tokens": 5}
        messages.append({"type": "ai", "content": f"Reply {number}.", "usage_metadata": usage})
        messages.append({"type": "human", "content": f"Question {number}?"})
    return session_of({"messages": messages[:-1]})


@pytest.mark.parametrize(
    ("bills", "came_at"), [((900, 300, 320), 2), ((900, 950, 300), 3), ((), 3)]
)
def test_langchains_summary_comes_where_the_bill_falls_and_earlier_prompts_are_partial(
    bills, came_at
):
    session = thread(*bills)
    run = cr.replay(session)
    assert run.compactions == [came_at]
    assert run.prompt(3).blocks[0].kind is Kind.SUMMARY
    assert verdict(session, came_at - 1).verdict == "cannot_tell"
    assert verdict(session, came_at).verdict == "present_in_summary"
    assert run.caveats.warnings
    if bills:
        assert run.prompt(3).tokens == pytest.approx(bills[-1], abs=5)


def test_a_summary_that_is_older_than_every_reply_is_in_every_prompt():
    session = thread(300, 320, 340)
    assert (verdict(session, 1).verdict, session.notes) == ("present_in_summary", ())


@pytest.mark.parametrize(
    ("tag", "marker", "expected"),
    [
        ("condenseParent", user("We port it.", isSummary=True), "lost_in_summary"),
        ("condenseParent", reply("We port it.", isSummary=True), "lost_in_summary"),
        ("truncationParent", user("[2 messages hidden]", isTruncationMarker=True), "evicted"),
    ],
)
def test_messages_that_roo_code_has_tagged_are_no_longer_sent(tag, marker, expected):
    hidden = [message | {tag: "k"} for message in (reply("Ok."), user(LONG), reply("Noted."))]
    session = session_of([user("Port it."), *hidden, marker, user("Which?"), reply("Hm.")])
    assert len(session.turns) == 3
    assert LONG in texts(session, 2)
    found = verdict(session)
    assert (found.verdict, texts(session, 3)[0]) == (expected, "Port it.")
    assert "the agent's framework" in found.details[0]


def span(number, attributes):
    times = {
        "start_time": f"2026-03-01T10:00:0{number}Z",
        "end_time": f"2026-03-01T10:00:0{number}Z",
    }
    return {"trace_id": "ab" * 16, "span_id": f"{number:016}", "name": "chat", **times} | {
        "attributes": attributes
    }


def test_a_span_that_is_marked_as_compacted_continues_its_conversation():
    def chat_span(number, *sent, **more):
        messages = {"input": [user(words) for words in sent], "output": [reply(f"Reply {number}.")]}
        held = {f"gen_ai.{side}.messages": json.dumps(part) for side, part in messages.items()}
        return span(number, {"gen_ai.operation.name": "chat", **held, **more})

    marked = {"gen_ai.conversation.compacted": True}
    later = ["A crate is late.", "Which?"]
    session = session_of([chat_span(1, LONG), chat_span(2, *later, **marked)])
    assert (verdict(session).verdict, cr.replay(session).compactions) == ("lost_in_summary", [2])


@pytest.mark.parametrize(
    "part",
    [
        {"type": "document", "document.content": f"It is {FACT}."},
        {"type": "audio", "audio.url": "data:audio/wav;base64,AAAA", "audio.transcript": FACT},
    ],
)
def test_openinference_documents_and_transcripts_are_text_and_a_template_is_no_call(part):
    lead = "llm.input_messages.0.message"
    sent = {f"{lead}.contents.0.message_content.{key}": value for key, value in part.items()}
    template = {"openinference.span.kind": "PROMPT", f"{lead}.content": "Say {it}."}
    asked = {"openinference.span.kind": "LLM", "output.value": "Noted.", **sent}
    session = session_of(
        [span(n, one | {f"{lead}.role": "user"}) for n, one in enumerate([template, asked], 1)]
    )
    assert (len(session.turns), verdict(session).verdict) == (1, "present")


def test_a_traced_responses_chain_follows_its_compaction():
    sealed = {"type": "compaction", "encrypted_content": "gAAAA"}
    rows = responses(
        (LONG, [said("Noted.")]), ("More.", [sealed, said("So.")]), ("Which?", [said("Hm.")])
    )
    spans = [
        span(
            n,
            {
                "openinference.span.kind": "LLM",
                "input.value": json.dumps(row["request"]),
                "output.value": json.dumps(row["response"]),
            },
        )
        for n, row in enumerate(rows, 1)
    ]
    session = session_of(spans)
    assert (LONG in texts(session, 2), cr.replay(session).compactions) == (True, [3])


def test_a_claude_code_fork_is_listed_under_its_origin():
    log = ClaudeLog(sessionId="s2")
    log.user("Start.", forkedFrom={"sessionId": "s1"}), log.reply("One.")
    assert log.session().parent == "s1"
