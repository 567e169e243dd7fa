"""The shared conversation, written in each format of `readers.agents`."""

from tests.support import writers as text
from tests.support.agent_logs import (
    Rollout,
    candidate,
    content,
    function_call,
    function_output,
    mini_run,
    response,
    said,
    step,
    swe_run,
    trajectory,
)
from tests.support.sessions import Json, as_lines, tool
from tests.support.writers import BILLED, CALLS, RESULTS, Writer, document

_TOOL = tool("track")["function"]
_ITEMS = [
    [said("user", text.REQUEST)],
    [said("assistant", text.LEAD_IN), *(function_call(id, text.arguments(id)) for id in CALLS)],
    [function_output(id, output) for id, output in RESULTS.items()],
    [said("assistant", text.ANSWER)],
    [said("user", text.FOLLOW_UP)],
    [said("assistant", text.FAREWELL)],
]
"""What was sent and what came back, by turns."""
_CONTENTS = [
    content("user", text.REQUEST),
    content(
        "model",
        text.LEAD_IN,
        *({"functionCall": {"name": "track", "args": args}} for args in CALLS.values()),
    ),
    content(
        "user",
        *(
            {"functionResponse": {"name": "track", "response": {"result": output}}}
            for output in RESULTS.values()
        ),
    ),
    content("model", text.ANSWER),
    content("user", text.FOLLOW_UP),
    content("model", text.FAREWELL),
]


def _items(end: int = 6) -> list[Json]:
    return [item for run in _ITEMS[:end] for item in run]


def _responses_request(items: list[Json]) -> Json:
    tools = [{"type": "function", **_TOOL}]
    return {"model": "gpt-5", "instructions": text.SYSTEM, "tools": tools, "input": items}


def _responses_calls(is_chained: bool) -> bytes:
    rows = []
    for i, (prompt, cached) in enumerate(BILLED):
        request = _responses_request(_ITEMS[2 * i] if is_chained else _items(2 * i + 1))
        request |= {"previous_response_id": f"r{i - 1}"} if is_chained and i else {}
        reply = response(f"r{i}", *_ITEMS[2 * i + 1], prompt=prompt, cached=cached)
        rows.append({"request": request, "response": reply})
    return as_lines(*rows)


def _gemini_request(end: int = 6) -> Json:
    return {
        "systemInstruction": {"parts": [{"text": text.SYSTEM}]},
        "tools": [{"functionDeclarations": [_TOOL]}],
        "contents": _CONTENTS[:end],
    }


def _gemini_calls() -> bytes:
    return as_lines(
        *(
            {
                "request": _gemini_request(end),
                "response": candidate(
                    _CONTENTS[end], promptTokenCount=prompt, cachedContentTokenCount=cached
                ),
            }
            for end, (prompt, cached) in zip((1, 3, 5), BILLED, strict=True)
        )
    )


def _codex() -> bytes:
    log = Rollout(base_instructions={"text": text.SYSTEM}, dynamic_tools=[{"name": "track"}])
    for sent, written, bill in zip(_ITEMS[::2], _ITEMS[1::2], BILLED, strict=True):
        log.items(*sent, *written).bill(*bill)
    return as_lines(*log.rows)


def _swe_agent() -> bytes:
    history = text.openai_messages()
    for message in history[3:5]:
        message["tool_call_ids"] = [message.pop("tool_call_id")]
    return document(swe_run(history))


def _mini_swe_agent() -> bytes:
    messages = text.openai_messages()
    for at, (prompt, cached) in zip((2, 5, 7), BILLED, strict=True):
        usage = {"prompt_tokens": prompt, "prompt_tokens_details": {"cached_tokens": cached}}
        messages[at]["extra"] = {"response": {"usage": usage}}
    messages[6]["extra"] = {"interrupt_type": "UserNewTask"}
    return document(mini_run(*messages, {"role": "exit", "content": "Submitted"}))


def _atif() -> bytes:
    metrics = [{"prompt_tokens": prompt, "cached_tokens": cached} for prompt, cached in BILLED]
    calls = [{"tool_call_id": id, "function_name": "track", "arguments": CALLS[id]} for id in CALLS]
    results = ({"source_call_id": id, "content": output} for id, output in RESULTS.items())
    steps = (
        step("system", text.SYSTEM),
        step("user", text.REQUEST),
        step("agent", text.LEAD_IN, *results, tool_calls=calls, metrics=metrics[0]),
        step("agent", text.ANSWER, metrics=metrics[1]),
        step("user", text.FOLLOW_UP),
        step("agent", text.FAREWELL, metrics=metrics[2]),
    )
    return document(trajectory(*steps, agent={"tool_definitions": [tool("track")]}))


_BARE = ("system", "tools", "usage")
WRITERS = {
    "responses request": Writer(
        "openai-responses", lambda: document(_responses_request(_items())), ("usage",)
    ),
    "responses items": Writer("openai-responses", lambda: as_lines(*_items()), _BARE),
    "responses page": Writer(
        "openai-responses", lambda: document({"object": "list", "data": _items()}), _BARE
    ),
    "responses calls": Writer("openai-responses", lambda: _responses_calls(is_chained=False)),
    "responses chain": Writer("openai-responses", lambda: _responses_calls(is_chained=True)),
    "gemini request": Writer("gemini-api", lambda: document(_gemini_request()), ("usage",)),
    "gemini history": Writer("gemini-api", lambda: document(_CONTENTS), _BARE),
    "gemini calls": Writer("gemini-api", _gemini_calls),
    "codex": Writer("codex", _codex),
    "swe-agent": Writer("swe-agent", _swe_agent, ("tools", "usage")),
    "mini-swe-agent": Writer("mini-swe-agent", _mini_swe_agent, ("tools",)),
    "atif": Writer("atif", _atif),
}
