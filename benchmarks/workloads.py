"""Seeded synthetic sessions, the same on every machine."""

import json
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

from ctxreplay.model import Session
from ctxreplay.readers import read_bytes

WORDS = """account answer branch buffer cache change check client column commit config count
    customer error event field file handler index invoice limit line message module number order
    payment query queue record report request result retry schema server status table test token
    update value window worker""".split()  # noqa: SIM905
_TOOLS = ("read_file", "search", "run_tests", "query_orders")
_TURNS_PER_REQUEST, _LOGGED_CALLS, _CHAT_TURNS = 5, 200, 12


def tool_session_messages(turns: int = 2000) -> list[dict[str, Any]]:
    """An agent's OpenAI-style transcript: 2 × turns + 1 messages of about 300 tokens on average.

    After the system prompt, each user request is followed by four tool rounds and an answer.
    """
    rng = random.Random(0)
    text = partial(_text, rng)
    messages: list[dict[str, Any]] = [{"role": "system", "content": text(300, 300)}]
    for turn in range(turns):
        if turn % _TURNS_PER_REQUEST == 0:
            messages.append({"role": "user", "content": text(20, 180)})
        else:
            answer = {"tool_call_id": f"call_{turn - 1}", "content": text(100, 1000)}
            messages.append({"role": "tool", **answer})
        if (turn + 1) % _TURNS_PER_REQUEST == 0 or turn + 1 == turns:
            messages.append({"role": "assistant", "content": text(100, 400)})
        else:
            function = {"name": rng.choice(_TOOLS), "arguments": json.dumps({"query": text(5, 25)})}
            call = {"id": f"call_{turn}", "type": "function", "function": function}
            messages.append({"role": "assistant", "content": text(20, 120), "tool_calls": [call]})
    return messages


def tool_session(turns: int = 2000) -> Session:
    log = {"id": f"tools-{turns}", "model": "gpt-4o", "messages": tool_session_messages(turns)}
    return read_bytes(json.dumps(log).encode(), "tool-session.json")[0]


def call_log() -> bytes:
    """Requests that each hold the whole history: 55 MB, of which 0.5 MB is distinct text."""
    rng, lines = random.Random(0), []
    history = [{"role": "system", "content": _text(rng, 2500, 2500)}]
    for _ in range(_LOGGED_CALLS):
        history.append({"role": "user", "content": _text(rng, 150, 300)})
        reply = {"role": "assistant", "content": _text(rng, 100, 170)}
        request = {"model": "gpt-4o", "messages": history}
        lines.append(
            json.dumps({"request": request, "response": {"choices": [{"message": reply}]}})
        )
        history.append(reply)
    return "\n".join(lines).encode()


def support_sessions(count: int) -> Iterator[Session]:
    """Short chats in which the agent returns to a value that the user gave at the start."""
    for number in range(count):
        rng = random.Random(number)
        messages = [{"role": "system", "content": "You answer questions about orders."}]
        for turn in range(_CHAT_TURNS):
            order = f" order A-{100_000 + number}" * (turn in (1, _CHAT_TURNS - 1))
            messages.append({"role": "user", "content": _text(rng, 10, 40) + order * (turn == 1)})
            messages.append({"role": "assistant", "content": _text(rng, 20, 80) + order})
        log = {"id": f"chat-{number}", "model": "gpt-4o", "messages": messages}
        yield read_bytes(json.dumps(log).encode(), "chats.json")[0]


def _text(rng: random.Random, least: int, most: int) -> str:
    words = rng.choices(WORDS, k=rng.randint(least, most))
    return f"{' '.join(words)} REF-{rng.randrange(1000, 1400)}"
