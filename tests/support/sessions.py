"""Sessions in a line or two: `chat(user("Hi"), call("a"), result("a", "42"), reply("42"))`.

Messages are OpenAI's and go through the real reader. With the default model a text message costs
its tokens plus 4, and `sized("name", n)` is a text that makes that sum n.
"""

import json
from typing import Any

from ctxreplay.engine.policy import Policy
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Session
from ctxreplay.policies.files import policy_from
from ctxreplay.readers import read_bytes
from ctxreplay.tokens.counter import MESSAGE_TOKENS
from ctxreplay.tokens.tokenizer import tokenizer

Json = dict[str, Any]
MODEL = "gpt-4o"


def system(text: str, **fields: Any) -> Json:
    return {"role": "system", "content": text, **fields}


def user(text: Any, **fields: Any) -> Json:
    return {"role": "user", "content": text, **fields}


def reply(text: str | None, **fields: Any) -> Json:
    return {"role": "assistant", "content": text, **fields}


def call(*ids: str, tool: str = "search", arguments: Any = "{}", **fields: Any) -> Json:
    """An assistant message with one tool call for each id."""
    function = {"name": tool, "arguments": arguments}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return reply(None, tool_calls=calls, **fields)


def result(id: str, text: Any, **fields: Any) -> Json:
    return {"role": "tool", "tool_call_id": id, "content": text, **fields}


def tool(name: str, description: str = "Looks something up.") -> Json:
    parameters = {"type": "object", "properties": {"query": {"type": "string"}}}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def sized(name: str, tokens: int) -> str:
    """The name, padded with a stop word until it costs this much as a text message."""
    padding = tokens - MESSAGE_TOKENS - tokenizer("o200k_base").count(name)
    assert padding >= 0, f"{name!r} alone costs more than {tokens} tokens"
    return name + " the" * padding


def exchanges(count: int, tokens: int = 10) -> list[Json]:
    """u1, a1, u2, a2 and so on, each of the same size."""
    return [
        message(sized(f"{letter}{number}", tokens))
        for number in range(1, count + 1)
        for message, letter in ((user, "u"), (reply, "a"))
    ]


def logged(
    messages: list[Json], answer: Json | str, usage: Json | None = None, **request: Any
) -> Json:
    """One row of a call log: a whole request with its response."""
    message = reply(answer) if isinstance(answer, str) else answer
    return {
        "request": {"model": MODEL, "messages": messages, **request},
        "response": {"choices": [{"message": message}], "usage": usage},
    }


def as_lines(*rows: Any) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def read_rows(*rows: Any) -> list[Session]:
    """The sessions of a JSON Lines file that holds these rows."""
    return read_bytes(as_lines(*rows), "log.jsonl")


def session_of(*rows: Any) -> Session:
    (session,) = read_rows(*rows)
    return session


def chat(*messages: Json, **fields: Any) -> Session:
    """A transcript. `fields` go beside its messages: `id`, `tools`, `model`, `title`."""
    return session_of({"model": MODEL, "messages": messages, **fields})


def policy(*strategies: str | Json, room: int | None = None, **fields: Any) -> Policy:
    """Each strategy is a kind or a table, and `fields` are those of a policy file."""
    tables = [{"kind": one} if isinstance(one, str) else one for one in strategies]
    budget = fields.pop("budget", {}) | ({} if room is None else {"room": room})
    return policy_from({"strategies": tables, "budget": budget, **fields})


def names(replay: Replay, turn: int | None = None) -> str:
    """The first word of each block in a turn's prompt, by default the last turn's."""
    blocks = replay.prompt(turn or len(replay.session.turns)).blocks
    return " ".join(block.text.split()[0] for block in blocks if block.text.strip())
