"""Tuning, traces and fixes go by what a strategy declares, not by its name or its parent."""

from typing import Literal

import ctxreplay as cr
from ctxreplay.analysis.forgetting.fixes import smallest_fixes
from ctxreplay.engine.edits import Drop
from ctxreplay.engine.strategy import Remedy
from ctxreplay.strategies import STRATEGIES
from ctxreplay.strategies.ledger import Ledger
from ctxreplay.strategies.sliding_window import SlidingWindow
from ctxreplay.tuning.scoring import Metric, TuningOptions, score
from tests.support.explaining import buried, run
from tests.support.sessions import chat, exchanges, policy


class Eager(SlidingWindow):
    """Drops all that it may, however much room there is."""

    def trim(self, context):
        return (Drop(unit, "eager") for unit in context.droppable())


class Notebook(Ledger):
    """A ledger under another name."""

    kind: Literal["notebook"] = "notebook"
    memory_name = "agent's notebook"
    remedy = Remedy("add", "Writes values down.", rank=-1)


def with_strategies(*strategies, room):
    return policy(room=room).model_copy(update={"strategies": strategies})


def test_tuning_replays_a_subclass_that_acts_when_its_parent_would_not():
    session = chat(*exchanges(6))
    policies = [with_strategies(one, room=5000) for one in (SlidingWindow(), Eager())]
    sent = score(session, policies, TuningOptions(), True)[:, Metric.PROMPT_TOKENS].tolist()
    assert sent == [cr.replay(session, one).totals.prompt_tokens for one in policies]
    assert sent[1] < sent[0]


def test_a_verdict_calls_added_content_what_its_strategy_does():
    ran = cr.replay(chat(*buried()), with_strategies(SlidingWindow(), Notebook(), room=300))
    assert "agent's notebook" in cr.trace(ran, "A-1187").sentence


def test_a_strategy_that_declares_a_remedy_is_tried_as_a_fix(monkeypatch):
    monkeypatch.setitem(STRATEGIES, "notebook", Notebook)
    ran = run(buried(), "sliding-window", room=300)
    fixes = smallest_fixes(ran.replay, ran.fact("A-1187"), cr.trace(ran, "A-1187"))
    assert next((fix.change, fix.meaning) for fix in fixes if fix.meaning) == (
        "Add notebook",
        "Writes values down.",
    )
