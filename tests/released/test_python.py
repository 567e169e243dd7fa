"""Programs written against the Python interface of release 0.1.0. They must keep working.

Only what that release documents is imported here. Add to these tests; never weaken one.
"""

import copy
import dataclasses
import json
import pickle
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

import pytest
from pydantic import Field

import ctxreplay as cr
from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop, Insert, Restore, Rewrite
from ctxreplay.engine.strategy import Strategy
from tests.support.endpoint import scripted_endpoint
from tests.support.shared import ROOT

EXPORTS = "ContextManager InputError count_tokens load_policy presets read replay trace tune"
PRESETS = """as-recorded keep-all sliding-window last-turns priority lru selective-retention
    relevance clear-tool-results prune-tool-output select-tools summary entities ledger recall
    restate balanced-100k coding-agent document-review group-chat hybrid layered-memory
    personal-coach progressive-summary session-buffer support-bot writing-copilot"""
SAMPLES = ROOT / "sample_sessions"


@pytest.fixture(scope="module")
def session():
    return cr.read(SAMPLES / "support-chat.json")[0]


def test_the_exports():
    names = {}
    exec("from ctxreplay import *", names)
    assert set(EXPORTS.split()) <= names.keys() & set(dir(cr))
    assert issubclass(cr.InputError, ValueError)
    assert not hasattr(cr, "no_such_name")


def test_a_session_is_plain_data(session):
    assert [block.kind for block in session.blocks[:1]] == ["system"]
    assert any("A-1187" in block.text for block in session.blocks)
    assert (session.id, len(session.turns), session.notes) == ("sample-support", 55, ())
    cr.replay(session, "priority")
    assert pickle.loads(pickle.dumps(session)) == copy.deepcopy(session) == session
    assert " ".join(dataclasses.asdict(session)).startswith(
        "id blocks turns title user_id tags parent model window format source notes"
    )
    assert session.turns[0].usage is None


def test_the_keywords_of_read(tmp_path):
    rows = ["Wer,Was,Wann", "Jo,Grüße,03/04/2026 10:00", "Sam,Ja,03/04/2026 10:01", "Kim,psst,"]
    (file := tmp_path / "chat.csv").write_bytes("\n".join(rows).encode("cp1250"))
    told = []
    (read,) = cr.read(
        file,
        progress=lambda share, name: told.append(name),
        customer="Jo",
        agent=["Sam"],
        private="Kim",
        not_speaker="PS",
        columns={"speaker": "Wer", "text": "Was", "time": "Wann"},
        dates="day-first",
        encoding="windows-1250",
        model="gpt-4o",
        window=9000,
        system="Be brief",
        tools=[{"name": "track"}],
    )
    assert [block.text for block in read.blocks] == ["Be brief", '{"name":"track"}', "Grüße", "Ja"]
    assert read.blocks[2].time == datetime(2026, 4, 3, 10, tzinfo=UTC)
    assert (read.model, read.window, told) == ("gpt-4o", 9000, ["chat.csv"])
    sized = cr.read(file, columns={"speaker": "1", "text": "2"}, tool_tokens=500)[0]
    assert cr.replay(sized).prompt(1).tokens > 500


@pytest.mark.parametrize("name", PRESETS.split())
def test_a_preset(name, session):
    assert name in cr.presets()
    run = cr.replay(session, cr.load_policy(name, budget=2500))
    assert run.prompt(55).fits is (name not in ("as-recorded", "keep-all"))


def test_a_policy_file_with_every_field():
    policy = cr.load_policy(ROOT / "tests/released/every-field.toml", room=3000)
    assert len(policy.strategies) == 14


def test_a_run(session, store_path):
    run = cr.replay(session, cr.load_policy("sliding-window", room=1500), store=store_path)
    prompt, totals = run.prompt(48), run.totals
    assert (prompt.fits, prompt.origin, prompt.basis) == (True, "simulated", "counted")
    assert prompt.blocks[-1].kind == "user"
    assert cr.count_tokens({"model": "gpt-4o", **prompt.to_openai()}) == prompt.tokens
    assert totals.prompt_tokens > totals.cached_tokens > totals.peak_tokens >= prompt.tokens
    assert totals.needs >= totals.needs_met >= totals.needs_verbatim > 0
    assert (totals.evicted_blocks > 0, totals.input_cost > 0, totals.overflows) == (True, True, 0)


def test_a_trace(session):
    run = cr.replay(session, cr.load_policy("sliding-window", budget=2500))
    found = cr.trace(run, "A-1187", turn=48)
    assert (found.verdict, found.events[0].turn) == ("evicted", 22)
    assert "turn 22" in found.sentence
    assert "sliding-window" in found.details[0]
    assert "simulation" in found.certainty
    assert cr.trace(run, "ZZ-0000").verdict == "never_seen"


def test_paying_for_a_model(session, monkeypatch):
    policy = cr.load_policy("summary", room=3000)
    with scripted_endpoint(monkeypatch):
        run = cr.replay(session, policy, confirm=lambda estimate: estimate.calls < 0)
        assert run.unpaid.calls > 0
        assert run.paid().unpaid is None


def test_tuning():
    tuning = cr.tune(
        iter(cr.read(SAMPLES)),
        min_needs_met=0.5,
        window=200_000,
        must_keep=["A-1187"],
        model="gpt-4o",
        tool_tokens=100,
        rooms=[4000],
        designs=["window", "window-ledger"],
        policies=[cr.load_policy("keep-all")],
        workers=1,
    )
    assert tuning.verdict in ("adopt", "change nothing", "no clear winner")
    assert tuning.best.policy.name in tuning.sentence or tuning.verdict != "adopt"
    assert tuning.frontier[0].cost <= tuning.best_verbatim.cost
    assert tuning.best_with_memory.policy.name == "window-ledger"
    assert tuning.held_out.saving.low <= tuning.held_out.saving.high


def test_a_live_conversation(tmp_path, store_path):
    log, tools = tmp_path / "log.jsonl", [{"type": "function", "function": {"name": "track"}}]
    messages = [{"role": "user", "content": "Where is A-1187?"}]
    with cr.ContextManager(
        "sliding-window",
        model="gpt-4o",
        user_id="u1",
        store=store_path,
        log=log,
        session_id="live",
        use_models=False,
    ) as manager:
        request = manager.prepare(messages, tools=tools, now=1_700_000_000)
        manager.save()
    assert request == {"model": "gpt-4o", "messages": messages, "tools": tools}
    assert manager.fits
    assert cr.read(log)[0].blocks == manager.session.blocks
    assert store_path.exists()


def test_the_own_format_with_an_image(tmp_path):
    address = "https://example.com/a.png"
    lines = [
        {"type": "session", "format": "ctxreplay", "version": 1, "model": "gpt-4o"},
        {"type": "block", "kind": "media", "text": "[image, low detail]", "data": address},
        {"type": "block", "kind": "assistant", "text": "A kettle."},
    ]
    (file := tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, lines)))
    prompt = cr.replay(cr.read(file)[0]).prompt(1)
    assert prompt.tokens == 3 + 4 + 85
    assert prompt.to_openai()["messages"][0]["content"] == [
        {"type": "image_url", "image_url": {"url": address, "detail": "low"}}
    ]


class DropLarge(Strategy):
    """Drops large units once they are no longer new. The cache breaks where each one stood."""

    kind: Literal["drop-large"] = "drop-large"
    max_tokens: int = Field(500, ge=1, description="A larger unit leaves.")

    def trim(self, context: Context) -> Iterator[Drop]:
        for unit in context.droppable():
            if sum(piece.tokens for piece in context.unit_pieces(unit)) > self.max_tokens:
                yield Drop(unit, "too large to keep")


class EveryHook(Strategy):
    """Uses the other edits, hooks and attributes that the architecture page names."""

    kind: Literal["every-hook"] = "every-hook"

    def trim(self, context):
        context.layout.shared(self.kind)[context.step.turn.number] = context.moment.request
        for unit in context.droppable()[:1]:
            yield Rewrite(unit, "cut", "shortened")
            yield Drop(unit, "oldest")
            context.memo[self] = unit

    def reserve(self, context):
        return 1000

    def fill(self, context, space):
        yield Insert("Remember the kettle.", "a reminder")
        if self in context.memo:
            yield Restore(context.memo[self], "just dropped")

    def factors(self, moment, at):
        return {"place": at / min(moment.step.horizon, len(moment.layout.blocks))}

    @property
    def has_steady_scores(self):
        return True

    def rescored(self, moment, before):
        return range(before.horizon)


def under(strategy, session):
    policy = cr.load_policy("sliding-window", room=100_000)
    return cr.replay(session, policy.model_copy(update={"strategies": (strategy,)}))


def test_the_example_strategy(session):
    assert under(DropLarge(), session).totals.evicted_blocks == 0
    assert under(DropLarge(max_tokens=60), session).totals.evicted_blocks > 0


def test_a_strategy_with_every_hook(session):
    run = under(EveryHook(), session)
    assert "Remember the kettle." in [block.text for block in run.prompt(55).blocks]
    assert run.totals.evicted_blocks > 0
