import pytest

from ctxreplay.model import Compaction, Kind, Usage
from ctxreplay.model.spans import positions
from tests.support.claude_code import ClaudeLog
from tests.support.sessions import read_rows


@pytest.fixture
def log():
    return ClaudeLog()


def texts(session, spans=None):
    spans = session.turns[-1].prompt if spans is None else spans
    return [session.blocks[at].call_id or session.blocks[at].text for at in positions(spans)]


def test_rows_with_one_message_id_are_one_turn_with_the_greatest_usage(log):
    log.user("go")
    bills = [{"input_tokens": 40, "output_tokens": tokens} for tokens in (9, 9, 159)]
    log.reply({"type": "thinking", "thinking": "hmm", "signature": "x"}, "m", bills[0])
    log.reply("Looking.", "m", bills[1])
    log.call("a", id="m", usage=bills[2])
    session = log.session()
    (turn,) = session.turns
    assert texts(session, turn.reply) == ["hmm", "Looking.", "a"]
    assert (turn.id, turn.usage) == ("m", Usage(40, output_tokens=159))


def test_parallel_results_beside_the_chain_are_kept(log):
    log.user("go")
    first, second = log.call("a", id="m"), log.call("b", id="m")
    log.result("b", "two", parentUuid=second)
    log.result("a", "one", parentUuid=first)
    log.reply("done")
    session = log.session()
    results = {b.text: session.blocks[b.call].call_id for b in session.blocks if b.call is not None}
    assert (results, len(session.turns), session.notes) == ({"one": "a", "two": "b"}, 2, ())
    assert sorted(texts(session)) == ["a", "a", "b", "b", "go"]


def test_a_rewound_branch_is_left_out_and_noted(log):
    log.user("u1")
    fork = log.reply("a1")
    log.user("mistake"), log.call("a"), log.result("a", "oops")
    log.user("u2", parentUuid=fork), log.reply("a2")
    session = log.session()
    assert [block.text for block in session.blocks] == ["u1", "a1", "u2", "a2"]
    assert session.notes == ("Left out 3 rows of rewound or retried branches.",)


def test_a_row_whose_parent_is_missing_follows_the_row_before(log):
    log.user("u1"), log.reply("a1"), log.user("u2", parentUuid="lost"), log.reply("a2")
    assert texts(log.session()) == ["u1", "a1", "u2"]
    assert log.session().notes == ("The parent of line 3 is missing; it follows the row before.",)


def test_a_cycle_is_cut_and_noted(log):
    log.user("u1", parentUuid="row-3"), log.reply("a1"), log.user("u2"), log.reply("a2")
    assert texts(log.session()) == ["u1", "a1", "u2"]
    assert log.session().notes == ("The parents of line 1 form a cycle, which was cut there.",)


def test_rows_that_a_resumed_session_repeats_are_read_once(log):
    log.user("u1"), log.reply("a1"), log.user("u2"), log.reply("a2")
    (session,) = read_rows(*log.rows[:2], *log.rows)
    assert [block.text for block in session.blocks] == ["u1", "a1", "u2", "a2"]


def test_the_prompt_restarts_at_a_compaction(log):
    log.user("u1"), log.reply("a1"), log.compact("the story"), log.user("u2"), log.reply("a2")
    session = log.session()
    turn = session.turn(2)
    assert (texts(session), texts(session, turn.unsent)) == (["the story", "u2"], ["a1"])
    assert (turn.compaction, session.blocks[2].kind) == (
        Compaction("auto", 150_000, "Claude Code"),
        Kind.SUMMARY,
    )


def test_a_fall_in_the_bill_alone_is_no_compaction(log):
    log.user("u1"), log.reply("a1", usage={"input_tokens": 90_000})
    log.user("u2"), log.reply("a2", usage={"input_tokens": 9000})
    assert (log.session().turn(2).compaction, texts(log.session())) == (None, ["u1", "a1", "u2"])


def test_a_sub_agent_is_a_session_of_its_own_under_its_parent(log):
    agent = ClaudeLog(isSidechain=True, agentId="scout")
    log.user("u1"), log.reply("a1")
    agent.user("task", uuid="task"), agent.reply("report", uuid="report")
    parent, child = read_rows(*log.rows, *agent.rows)
    assert [(s.id, s.parent) for s in (parent, child)] == [("s1", None), ("s1.scout", "s1")]
    assert (texts(child), agent.session().id) == (["task"], "s1.scout")


def test_only_a_persons_words_are_of_the_kind_user(log):
    log.user("Caveat: local commands follow.", isMeta=True)
    log.user("<command-name>/clear</command-name><command-args></command-args>")
    log.user("<system-reminder>Be careful.</system-reminder>\nFix the build")
    log.row("attachment", attachment={"type": "skill_listing", "content": "deploy"})
    log.call("a")
    log.result("a", "The user doesn't want to proceed with this. the user said:\nUse make")
    log.reply("ok")
    blocks = log.session().blocks
    assert [b.text for b in blocks if b.kind is Kind.USER] == ["Fix the build", "Use make"]
    assert [b.kind for b in blocks].count(Kind.DOCUMENT) == 4


def test_a_reply_that_no_model_wrote_is_no_turn(log):
    log.user("u1"), log.reply("API error", model="<synthetic>"), log.user("u2"), log.reply("a2")
    assert (len(log.session().turns), texts(log.session())) == (1, ["u1", "u2"])
    assert log.session().notes == ("Left out 1 reply no model wrote.",)


def test_a_message_in_a_row_of_an_unknown_type_is_not_lost_silently(log):
    log.user("u1"), log.row("teammate", message={"content": "hello"}), log.reply("a1")
    assert log.session().notes == ("Skipped line 2: its type is not user or assistant.",)
