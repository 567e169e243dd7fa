"""A new `ContextManager` against a kept one, and a new budget under each preset."""

import gc
from collections.abc import Callable, Iterator
from itertools import count

import ctxreplay as cr
from benchmarks.measuring import Row, cpu_ms, in_turns
from benchmarks.workloads import tool_session, tool_session_messages

_BUDGET, _CALLS = 32_000, 10


def rows() -> Iterator[Row]:
    gc.set_threshold(100_000)  # as the dashboard does
    for name in ("sliding-window", "priority", "recall"):
        for messages in (1000, 5000):
            yield _managers(name, messages)
    session, budgets = tool_session(), count(_BUDGET, 10)

    def replayed(name: str) -> float:
        """With its needs, lapses and cost."""
        policy = cr.load_policy(name, budget=next(budgets))
        return cpu_ms(lambda: ((run := cr.replay(session, policy)).needs, run.lapses, run.cost))

    for name in cr.presets():
        replayed(name)
        yield Row(f"A new budget: {name}", *in_turns(replayed, name, "priority", 3), 5)


def _managers(name: str, messages: int) -> Row:
    policy, history = cr.load_policy(name, budget=_BUDGET), tool_session_messages(messages)
    kept = cr.ContextManager(policy, "gpt-4o")

    def calls(manager: Callable[[], cr.ContextManager]) -> Iterator[float]:
        ends = count(messages, 2)
        manager().prepare(history[: next(ends)])
        while True:
            spent = cpu_ms(
                lambda: [manager().prepare(history[: next(ends)]) for _ in range(_CALLS)]
            )
            yield spent / _CALLS

    sides = calls(lambda: cr.ContextManager(policy, "gpt-4o")), calls(lambda: kept)
    return Row(f"A new manager at {messages:,} messages: {name}", *in_turns(next, *sides), 2)
