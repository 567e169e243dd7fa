"""Traces that are read a little at a time, and requests that are written together."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctxreplay.readers.traces import flatten, otel, read_spans
from ctxreplay.readers.traces.arriving import ArrivingSpans
from ctxreplay.server.group_commit import GroupCommit
from ctxreplay.store import Store
from ctxreplay.store.otel_spans import add_requests
from tests.support.sessions import exchanges
from tests.support.writers.span_envelopes import span
from tests.support.writers.traces import genai


def conversation(named, calls=24):
    """Three calls to a trace under an agent's span, with a window that slides and some gaps."""
    talk, spans = exchanges(calls), []
    for n in range(1, calls + 1):
        prompt = talk[max(0, 2 * n - 21) : 2 * n - 1] if n % 7 else None
        trace = (n + 2) // 3
        spans.append(span(n, genai(prompt, talk[2 * n - 1]), trace=trace, parent=100 + trace))
        if n % 3 == 0:
            agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "clerk"}
            agent |= {"gen_ai.system_instructions": "Be brief.", "session.id": named}
            spans.append(span(100 + trace, agent, trace=trace, at=n - 2.1, lasts=2.9))
    return flatten(spans)


@pytest.mark.parametrize("named", ["s", None])
@pytest.mark.parametrize("lateness", [0, 3, 30])
def test_each_state_is_what_reading_all_at_once_gives(named, lateness):
    draw, spans = random.Random(lateness), conversation(named)
    order = sorted(range(len(spans)), key=lambda n: n + draw.uniform(0, lateness))
    arrived, reader, ids = {}, ArrivingSpans(), {}
    for n in order:
        arrived[bytes([n])] = spans[n]
        read = reader.read(
            list(arrived), set(ids.values()), lambda some: {h: arrived[h] for h in some}
        )
        ids = read.ids
        assert read.sessions == read_spans(arrived.values())


def test_a_span_is_parsed_once(monkeypatch):
    parsed, read_node = [], otel.read_node
    monkeypatch.setattr(otel, "read_node", lambda one: parsed.append(one) or read_node(one))
    talk = exchanges(12)
    for n in range(1, 13):
        call = genai(talk[: 2 * n - 1], talk[2 * n - 1]) | {"session.id": "once"}
        add_requests(Store(), [flatten(span(n, call))])
    assert (len(parsed), len(Store().load("once").turns)) == (12, 12)


def test_a_faulty_request_costs_the_others_of_its_group_nothing():
    asked, answer = exchanges(1)
    deep = '[{"function_declarations": [{"parameters": ' + "[" * 700 + "]" * 700 + "}]}]"
    good = genai([asked], answer)
    calls = (good, good | {"gen_ai.tool.definitions": deep}, genai(None, None))
    sent = [flatten(span(1, call, trace=n)) for n, call in enumerate(calls, 1)]
    receipts = add_requests(Store(), sent)
    assert [(len(one.rejected), one.silent_calls) for one in receipts] == [(0, 0), (1, 0), (0, 1)]
    assert len(Store().listings()) == 1


def test_those_who_wait_share_a_write_and_its_failure():
    groups, is_open = [], threading.Event()

    def write(asked):
        is_open.wait()
        groups.append(len(asked))
        if 0 not in asked:
            raise OSError("full")
        return ["stored"] * len(asked)

    commit = GroupCommit(write)
    with ThreadPoolExecutor(8) as pool:
        first = pool.submit(commit, 0)
        while not commit._is_writing or commit._waiting:
            pass
        rest = [pool.submit(commit, n) for n in range(1, 8)]
        while len(commit._waiting) < 7:
            pass
        is_open.set()
    assert (first.result(), groups) == ("stored", [1, 7])
    assert all(isinstance(one.exception(), OSError) for one in rest)
