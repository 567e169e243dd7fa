from dataclasses import replace

import ctxreplay as cr
from ctxreplay.model.block import ENCRYPTED_SUMMARY
from ctxreplay.views.compaction import compaction_report
from tests.support.claude_code import ClaudeLog
from tests.support.shared import shared_log

PROSE = "Be gentle with the lid. " * 30


def compacted(results, summary, afterwards=(), answer="Done.", said=("Fix the kettle.",)):
    """`results` and `afterwards` are commands with their output, either side of the summary."""
    log = ClaudeLog()

    def work(outputs):
        for command, output in dict(outputs).items():
            log.call(command), log.result(command, output)

    for words in said:
        log.user(words), log.reply("Yes.")
    log.user("Go."), work(results), log.reply("So far so good.")
    log.compact(summary), work(afterwards), log.reply(answer)
    ran = cr.replay(log.session())
    return compaction_report(ran.replay, *ran.compactions)


def fates(found):
    return [(loss.values, loss.fate) for loss in found.losses]


def test_what_was_used_again_comes_before_what_was_fetched_again():
    before = {"cat a": "key K-20417", "cat b": "port 84721", "cat c": "kept J-55012"}
    found = compacted(before, "J-55012 matters.", {"cat a": "key K-20417"}, "It is 84721.")
    assert fates(found) == [
        (["84721"], "used again at turn 7"),
        (["K-20417"], "fetched again at turn 7"),
    ]
    assert (
        found.aftermath == "It lost values of note from 2 blocks. "
        "Values from 2 of them were fetched or used again."
    )
    assert found.tokens_before > found.tokens_after


def test_a_value_that_recurs_in_other_output_was_not_fetched_again():
    found = compacted({"log": "none", "show": "K-20417"}, "Work.", {"log": "K-20417"})
    assert found.losses == []


def test_a_document_with_no_values_can_be_fetched_again():
    found = compacted({"cat a": PROSE, "lint": "ok"}, "Work.", {"cat a": PROSE, "lint": "ok"})
    assert [loss.fate for loss in found.losses] == ["fetched again at turn 6"]


def test_every_loss_is_counted():
    outputs = {f"cat {number}": f"K-{number}" for number in range(20411, 20426)}
    found = compacted(outputs, "Work.", outputs)
    assert (len(found.losses), "from 15 blocks" in found.aftermath) == (15, True)


def test_what_an_unreadable_summary_lost_stays_unknown():
    found = compacted({"cat b": "port 84721"}, ENCRYPTED_SUMMARY, answer="It is 84721.")
    assert "values that the summary may hold" in found.aftermath
    assert "lost" not in found.aftermath + found.quoting
    assert replace(found, instructions=[]).quoting == "No message from the user left."


def test_instructions_are_quoted_or_not_found():
    said = ("Never touch the fuse!", "Use metric units.", "Here is the log:\nboil\nboil")
    found = compacted({}, 'Said: "never touch the fuse", "here is the log: [...]"', said=said)
    assert [one.is_quoted for one in found.instructions] == [True, False, True, False]


def test_the_long_claude_code_compaction():
    """Checked against the file: the agent went on to test, commit and push, and reread nothing."""
    (session,) = cr.read(shared_log("claude-code/entire-cli-long-compaction.jsonl"))
    found = compaction_report(cr.replay(session).replay, 160)
    assert (found.tokens_before, found.tokens_after, found.is_billed) == (166_919, 53_921, True)
    assert len(found.instructions) == 32
    assert [one.at for one in found.instructions if not one.is_quoted] == [72, 150, 158, 297]
    assert found.aftermath.endswith("None of those values was fetched or used again.")
    kinds = [session.blocks[loss.at].kind for loss in found.losses]
    assert kinds == ["user"] * 5 + ["tool_result"] * 21
    assert not any(value in found.summary for loss in found.losses for value in loss.values)
