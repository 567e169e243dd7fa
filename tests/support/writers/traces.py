"""The shared conversation, written in each format of `readers.traces`, and the pieces for it."""

import json
from functools import partial

from tests.support.sessions import MODEL, as_lines, tool
from tests.support.writers import BILLED, Writer, document, openai_messages
from tests.support.writers.span_envelopes import ENVELOPES, NANOS, START, any_value, iso, otlp, span


def dotted(value, prefix):
    """Objects and lists as one attribute for each leaf."""
    if not isinstance(value, dict | list):
        return {} if value is None else {prefix: value}
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, held in pairs for k, v in dotted(held, f"{prefix}.{key}").items()}


def _calls(message):
    return [(call["id"], call["function"]) for call in message.get("tool_calls", ())]


def _usage(bill):
    sent, cached = bill or (None, None)
    usage = {"input_tokens": sent, "cache_read.input_tokens": cached, "output_tokens": bill and 9}
    return dotted(usage, "gen_ai.usage") | {"gen_ai.request.model": MODEL}


# Vocabularies. Each takes OpenAI's messages and tools, and the prompt's size with its cached part.


def with_parts(message):
    if message["role"] == "tool":
        answer = {"id": message["tool_call_id"], "response": message["content"]}
        return {"role": "tool", "parts": [{"type": "tool_call_response", **answer}]}
    parts = [{"type": "text", "content": message["content"]}] if message["content"] else []
    parts += ({"type": "tool_call", "id": id, **function} for id, function in _calls(message))
    return {"role": message["role"], "parts": parts}


def genai(prompt, answer, bill=None, tools=()):
    content = {
        "input.messages": prompt and json.dumps([with_parts(m) for m in prompt]),
        "output.messages": answer and json.dumps([with_parts(answer)]),
        "tool.definitions": json.dumps(tools),
    }
    return dotted({"operation.name": "chat"} | content, "gen_ai") | _usage(bill)


def indexed(prompt, answer, bill=None, tools=()):
    def flat(message):
        return message | {"tool_calls": [{"id": id, **f} for id, f in _calls(message)]}

    listed = [
        t["function"] | {"parameters": json.dumps(t["function"]["parameters"])} for t in tools
    ]
    return (
        {"llm.request.type": "chat"}
        | dotted([flat(message) for message in prompt], "gen_ai.prompt")
        | dotted(listed, "llm.request.functions")
        | dotted([flat(answer)], "gen_ai.completion")
        | _usage(bill)
    )


def vercel(prompt, answer, bill, tools):
    def calls(message):
        return [
            {"type": "tool-call", "toolCallId": id, "toolName": f["name"], "input": f["arguments"]}
            for id, f in _calls(message)
        ]

    def parts(message):
        if message["role"] != "tool":
            return [{"type": "text", "text": message["content"]}, *calls(message)]
        output = {"type": "text", "value": message["content"]}
        return [{"type": "tool-result", "toolCallId": message["tool_call_id"], "output": output}]

    return {
        "ai.operationId": "ai.generateText.doGenerate",
        "ai.prompt.messages": json.dumps(
            [{"role": m["role"], "content": parts(m)} for m in prompt]
        ),
        "ai.prompt.tools": [json.dumps(one["function"]) for one in tools],
        "ai.response.text": answer["content"],
        "ai.response.toolCalls": json.dumps(calls(answer)),
        "gen_ai.usage.input_tokens": bill[0],
        "ai.usage.cachedInputTokens": bill[1],
    }


def openinference(prompt, answer, bill=None, tools=()):
    def wrapped(message):
        calls = [{"tool_call": call} for call in message.get("tool_calls", ())]
        return {"message": message | {"tool_calls": calls}}

    content = {
        "input_messages": [wrapped(message) for message in prompt],
        "tools": [{"tool": {"json_schema": json.dumps(one)}} for one in tools],
        "output_messages": [wrapped(answer)],
        "token_count": bill and {"prompt": bill[0], "prompt_details.cache_read": bill[1]},
    }
    return {"openinference.span.kind": "LLM"} | dotted(content, "llm")


def events(prompt, answer):
    """The name and body of each."""
    said = [(f"gen_ai.{m['role']}.message", m | {"id": m.get("tool_call_id")}) for m in prompt]
    bodies = [(name, {k: v for k, v in m.items() if k != "tool_call_id"}) for name, m in said]
    return [*bodies, ("gen_ai.choice", {"index": 0, "message": answer})]


def conversation():
    """For each call, the arguments of a vocabulary."""
    messages = openai_messages()
    ends = zip((2, 5, 7), BILLED, strict=True)
    return [(messages[:end], messages[end], bill, [tool("track")]) for end, bill in ends]


def traced(vocabulary):
    calls = [span(n, vocabulary(*call), parent=9) for n, call in enumerate(conversation(), 1)]
    return [*calls, span(9, {"http.route": "/chat"}, at=0, lasts=9)]


def _spans(vocabulary, envelope):
    return document(ENVELOPES[envelope](traced(vocabulary)))


def log_records(id, prompt, answer):
    ids = {"traceId": f"{1:032x}", "spanId": f"{id:016x}", "timeUnixNano": (START + id) * NANOS}
    held = [ids | {"eventName": name, "body": any_value(b)} for name, b in events(prompt, answer)]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": held}]}]}


def _spans_and_logs():
    spans = traced(lambda _prompt, _answer, *rest: genai(None, None, *rest))
    logs = [log_records(n, *call[:2]) for n, call in enumerate(conversation(), 1)]
    return as_lines(otlp(spans), *logs)


def observation(id, type="GENERATION", **fields):
    start = iso((START + id) * NANOS)
    return {"id": f"o{id}", "traceId": "t1", "type": type, "startTime": start, **fields}


def _observations(spell):
    return [
        observation(
            n,
            input=spell({"messages": prompt, "tools": tools}),
            output=spell(answer),
            usageDetails={"input": sent - cached, "input_cache_read": cached, "output": 9},
        )
        for n, (prompt, answer, (sent, cached), tools) in enumerate(conversation(), 1)
    ]


def _langfuse_sdk():
    names = {"traceId": "trace_id", "startTime": "start_time", "usageDetails": "usage_details"}
    held = [{names.get(k, k): v for k, v in one.items()} for one in _observations(dict)]
    return document({"id": "t1", "observations": held})


def langchain(message, bill=None):
    type = {"user": "human", "assistant": "ai"}.get(message["role"], message["role"])
    calls = [
        {"id": id, "name": f["name"], "args": json.loads(f["arguments"])}
        for id, f in _calls(message)
    ]
    usage = bill and {"input_tokens": bill[0], "input_token_details": {"cache_read": bill[1]}}
    own = {key: value for key, value in message.items() if key != "role"}
    return own | {"type": type, "tool_calls": calls, "usage_metadata": usage}


def constructor(flat):
    name = {"ai": "AI"}.get(flat["type"], flat["type"].title()) + "Message"
    fields = {key: value for key, value in flat.items() if key != "type"}
    return {"lc": 1, "type": "constructor", "id": ["langchain", name], "kwargs": fields}


def _thread():
    bills = dict(zip((2, 5, 7), BILLED, strict=True))
    return [langchain(message, bills.get(i)) for i, message in enumerate(openai_messages())]


def run(id, type="llm", **fields):
    start = (START + id) * 1000
    return {"id": f"{id:036}", "trace_id": "t1", "run_type": type, "start_time": start, **fields}


def _langsmith():
    rows = []
    for n, (prompt, answer, bill, tools) in enumerate(conversation(), 1):
        inputs = {"messages": [[constructor(langchain(message)) for message in prompt]]}
        outputs = {"generations": [[{"message": constructor(langchain(answer, bill))}]]}
        post = run(n, inputs=inputs, extra={"invocation_params": {"tools": tools}})
        rows += [post, {"operation": "patch", "id": post["id"], "outputs": outputs}]
    return as_lines(*rows)


def _wrapped_openai():
    runs = []
    for n, (prompt, answer, bill, tools) in enumerate(conversation(), 1):
        usage = langchain(answer, bill)["usage_metadata"]
        outputs = {"choices": [{"message": answer}], "usage_metadata": usage}
        runs.append(run(n, inputs={"messages": prompt, "tools": tools}, outputs=outputs))
    return document({"runs": runs})


def _messages(write):
    return Writer("langchain-messages", lambda: write(_thread()), ("tools",))


WRITERS = {
    **{f"genai {name}": Writer("otel-genai", partial(_spans, genai, name)) for name in ENVELOPES},
    "genai indexed": Writer("otel-genai", partial(_spans, indexed, "otlp")),
    "genai vercel": Writer("otel-genai", partial(_spans, vercel, "otlp")),
    "genai events": Writer("otel-genai", _spans_and_logs),
    "openinference otlp": Writer("openinference", partial(_spans, openinference, "otlp")),
    "openinference phoenix": Writer("openinference", partial(_spans, openinference, "phoenix")),
    "langfuse download": Writer(
        "langfuse",
        lambda: document({"trace": {"id": "t1"}, "observations": _observations(json.dumps)}),
    ),
    "langfuse sdk": Writer("langfuse", _langfuse_sdk),
    "langfuse api": Writer("langfuse", lambda: document({"data": _observations(dict)})),
    "langsmith patches": Writer("langsmith", _langsmith),
    "langsmith openai": Writer("langsmith", _wrapped_openai),
    "langchain thread": _messages(lambda held: document({"values": {"messages": held}})),
    "langchain dumps": _messages(lambda held: document([constructor(one) for one in held])),
    "langchain dicts": _messages(
        lambda held: as_lines(*({"type": one["type"], "data": one} for one in held))
    ),
}
