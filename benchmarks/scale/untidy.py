"""Seeded synthetic logs with what real ones have: compactions, varied text and shared openings."""

import csv
import io
import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate, count
from typing import Any

from benchmarks.workloads import WORDS

Json = dict[str, Any]
GREETING = "Hello! I am the shop's assistant. How can I help you today?"
_START = datetime(2026, 3, 2, tzinfo=UTC)
_NAMES = [f"{a}_{b}" for a in WORDS for b in WORDS] + [a + b.title() for a in WORDS for b in WORDS]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_NAMES) + 1)))
_FILLERS = "the a to of and is in that it for with this we not but if so then when".split()  # noqa: SIM905
_CODE = (
    "def {a}(self, {b}, {c}=None):",
    "    {a} = self.{b}({c}, {n})",
    "    if not {a}.{b}:",
    '        raise ValueError("{p}")',
    "    return {a}[{b}]",
    "    # {p}",
    "",
)
_OUTPUT = (
    "tests/test_{a}.py::test_{b} PASSED",
    "src/{a}/{b}.py:{n}: {p}",
    "{h} {p}",
    "2026-03-02T10:{m:02}:00Z INFO {a} {p} in {n} ms",
)
_REQUESTS = (
    "Now make {a} handle {p}.",
    "Never change src/{a}/{b}.py. Why does {c} fail?",
    "The ticket is ENG-{n}. Please fix {a}, and always run the tests first.",
    "yes",
)
_COMPACTS_AT = 160_000


class Writer:
    """Sentences and code whose names follow Zipf's law, with ids that never repeat."""

    def __init__(self, seed: int) -> None:
        self.draw = random.Random(seed)

    def prose(self, least: int, most: int) -> str:
        length = self.draw.randint(least, most)
        return " ".join(self.draw.choices([*WORDS, *_FILLERS, *_FILLERS], k=length))

    def line(self, shapes: tuple[str, ...]) -> str:
        a, b, c = self.draw.choices(_NAMES, cum_weights=_ZIPF, k=3)
        n, h = self.draw.randrange(20_000), f"{self.draw.getrandbits(32):08x}"
        shape = self.draw.choice(shapes)
        return shape.format(
            a=a, b=b, c=c, n=n, m=n % 60, h=h, p="{p}" in shape and self.prose(3, 9)
        )

    def lines(self, shapes: tuple[str, ...]) -> list[str]:
        length = min(400, int(self.draw.lognormvariate(3.3, 1.1)) + 3)
        return [self.line(shapes) for _ in range(length)]


def coding_log(megabytes: float) -> bytes:
    """Claude Code's: it reads, edits and runs, and compacts whenever its window is nearly full."""
    lines, size = [], 0
    for row in _CodingAgent().rows():
        lines.append(json.dumps(row))
        size += len(lines[-1])
        if size > megabytes * 1e6 and row["type"] == "assistant":
            break
    return "\n".join(lines).encode()


class _CodingAgent:
    def __init__(self) -> None:
        self._writer, self._count, self._tokens, self._cached = Writer(0), 0, 0, 0
        self._read: list[tuple[str, list[str]]] = []

    def rows(self) -> Iterator[Json]:
        write, draw = self._writer, self._writer.draw
        while True:
            yield self._user(write.line(_REQUESTS))
            for _ in range(draw.randint(2, 30)):
                yield from self._step()
                if self._tokens > _COMPACTS_AT:
                    yield from self._compaction()
            yield self._reply({"type": "text", "text": write.prose(40, 200).capitalize() + "."})

    def _step(self) -> Iterator[Json]:
        write, draw, id = self._writer, self._writer.draw, f"toolu_{self._count:020}"
        if (chance := draw.random()) < 0.4 or not self._read:
            path, code = write.line(("src/{a}/{b}.py",)), write.lines(_CODE)
            self._read.append((path, code))
            name, given = "Read", {"file_path": path}
            output = "\n".join(f"{n:6}\t{line}" for n, line in enumerate(code, 1))
        elif chance < 0.65:
            path, code = draw.choice(self._read[-10:])
            old, new = "\n".join(code[:3]), "\n".join(write.lines(_CODE)[:20])
            name, given = "Edit", {"file_path": path, "old_string": old, "new_string": new}
            output = f"The file {path} has been updated."
        else:
            name, given = "Bash", {"command": write.line(("pytest tests/test_{a}.py -k {b}",))}
            output = "\n".join(write.lines(_OUTPUT))
        said = f"msg_{self._count:020}"
        if draw.random() < 0.5:
            yield self._reply({"type": "text", "text": write.prose(8, 40).capitalize() + "."}, said)
        yield self._reply({"type": "tool_use", "id": id, "name": name, "input": given}, said)
        result = {"type": "tool_result", "tool_use_id": id, "content": output}
        yield self._user([result]) | {"toolUseResult": {"stdout": output}}

    def _compaction(self) -> Iterator[Json]:
        write, mark = self._writer, {"trigger": "auto", "preTokens": self._tokens}
        row = self._row("system", subtype="compact_boundary", compactMetadata=mark)
        yield row | {"parentUuid": None, "logicalParentUuid": row["parentUuid"]}
        self._tokens = self._cached = 0
        files = (f"- {path}: {write.prose(10, 30)}" for path, _ in self._read[-25:])
        summary = "\n".join([write.prose(200, 400), *files, *write.lines(_OUTPUT)[:10]])
        yield self._user(summary) | {"isCompactSummary": True}

    def _user(self, content: object) -> Json:
        self._tokens += len(str(content)) * 2 // 7
        return self._row("user", message={"role": "user", "content": content})

    def _reply(self, part: Json, id: str = "") -> Json:
        usage = {"input_tokens": 3, "output_tokens": len(str(part)) * 2 // 7}
        usage["cache_read_input_tokens"] = 18_000 + self._cached
        usage["cache_creation_input_tokens"] = self._tokens - self._cached
        self._cached, self._tokens = self._tokens, self._tokens + usage["output_tokens"]
        message = {"id": id or f"msg_{self._count:020}", "model": "claude-sonnet-4-5"}
        content = {"role": "assistant", "content": [part], "usage": usage}
        return self._row("assistant", message=message | content)

    def _row(self, type: str, **fields: object) -> Json:
        self._count += 1
        own, parent = (f"00000000-0000-4000-8000-{self._count - n:012}" for n in (0, 1))
        return {
            "type": type,
            "uuid": own,
            "parentUuid": parent if self._count > 1 else None,
            "sessionId": "coding",
            "isSidechain": False,
            "cwd": "/srv/shop",
            "timestamp": (_START + timedelta(seconds=4 * self._count)).isoformat(),
            **fields,
        }


def chat(number: int, exchanges: int = 6) -> list[Json]:
    """All open with the same greeting. In one of ten the bot asks again for the order number."""
    write, order = Writer(number), f"A-{100_000 + number}"
    messages = [{"role": "assistant", "content": GREETING}]
    for turn in range(exchanges):
        asked, answer = (write.prose(*size).capitalize() + "." for size in ((6, 25), (15, 60)))
        asked += f" My order number is {order}." * (turn == 0)
        if turn == exchanges - 2:
            answer = f"Order {order}: {answer}" if number % 10 else "What is your order number?"
        messages += {"role": "user", "content": asked}, {"role": "assistant", "content": answer}
    return messages


def chat_file(number: int) -> bytes:
    return json.dumps({"model": "gpt-4o", "messages": chat(number)}).encode()


def tickets(how_many: int) -> bytes:
    rows = csv.writer(text := io.StringIO())
    rows.writerow(("ticket_id", "created_at", "role", "text", "customer_id"))
    for number in range(how_many):
        for minute, one in zip(count(30 * number), chat(number)):
            time, who = _START + timedelta(minutes=minute), one["role"] == "user"
            role = "customer" if who else "agent"
            rows.writerow((10_000 + number, time.isoformat(), role, one["content"], f"c{number}"))
    return text.getvalue().encode()


def traced_calls(conversation: int, calls: int) -> Iterator[bytes]:
    """An OTLP request for each call, which holds the whole history so far."""
    messages = [
        {"role": one["role"], "parts": [{"type": "text", "content": one["content"]}]}
        for one in chat(conversation, calls)
    ]
    for call in range(1, calls + 1):
        start = int(_START.timestamp() + 10 * call) * 10**9
        attributes = {
            "operation.name": "chat",
            "request.model": "gpt-4o",
            "conversation.id": f"traced-{conversation}",
            "input.messages": json.dumps(messages[: 2 * call]),
            "output.messages": json.dumps([messages[2 * call]]),
        }
        span = {
            "traceId": f"{conversation + 1:016x}{call:016x}",
            "spanId": f"{call:016x}",
            "name": "chat gpt-4o",
            "startTimeUnixNano": str(start),
            "endTimeUnixNano": str(start + 10**9),
            "attributes": [
                {"key": f"gen_ai.{key}", "value": {"stringValue": value}}
                for key, value in attributes.items()
            ],
        }
        yield json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode()
