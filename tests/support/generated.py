"""Random sessions with everything that real logs do, each determined by its seed."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

from ctxreplay.model import Block, Compaction, Kind, Session, Turn, Usage
from ctxreplay.model.spans import spanning

TOOLS = ("search", "read_file", "run")
_WORDS = "refund kettle parcel invoice courier warranty address lid filter the of and it".split()  # noqa: SIM905
_VALUES = [f"REF-{1001 + n}" for n in range(20)] + ["REF-7777"] * 5


@dataclass(frozen=True)
class _Ending:
    """Where a chain stands after a turn. Any later turn may go on from it."""

    turn: int | None = None
    fixed: tuple[int, ...] = ()
    history: tuple[int, ...] = ()
    reply: tuple[int, ...] = ()
    supplied: tuple[int, ...] = ()


def generated_session(seed: int, turns: int) -> Session:
    return _Writer(Random(seed)).session(f"seed-{seed}", turns)


class _Writer:
    def __init__(self, rng: Random) -> None:
        self.rng, self.blocks, self.turns, self.messages = rng, [], [], 0
        self.now = datetime(2025, 3, 1, tzinfo=UTC) if self.chance(0.6) else None
        self.overhead = rng.choice([None, None, 0, 60])
        self.branching = rng.choice([0, 0, 0.3])

    def session(self, id: str, turns: int) -> Session:
        endings = [_Ending()]
        for _ in range(turns):
            start = self.rng.choice(endings) if self.chance(self.branching) else endings[-1]
            endings.append(self.turn(start))
        model = self.rng.choice(["gpt-4o", "gpt-4o", "gpt-5", "claude-sonnet-4-5", None])
        return Session(id, tuple(self.blocks), tuple(self.turns), model=model)

    def turn(self, start: _Ending) -> _Ending:
        fixed = self.fixed(start.fixed) if not start.turn or self.chance(0.15) else start.fixed
        new = [*start.reply, *self.answer(start.reply)]
        history, compaction = [*start.history, *new], None
        if start.turn and self.chance(0.1):
            history, compaction = self.compacted(history), Compaction("auto")
        elif self.chance(0.1):
            history = [self.cleared(at) if at in start.history else at for at in history]
        supplied = self.message("user", self.said(Kind.DOCUMENT)) if self.chance(0.1) else []
        prompt = [*fixed, *history, *supplied]
        reply = self.reply()
        self.turns.append(
            Turn(
                number=len(self.turns) + 1,
                prompt=spanning(prompt),
                reply=spanning(reply),
                continues=start.turn,
                time=self.now,
                usage=self.bill(prompt),
                compaction=compaction,
                replaced=spanning(start.supplied),
                unsent=spanning(at for at in new if at not in prompt),
            )
        )
        return _Ending(len(self.turns), fixed, tuple(history), tuple(reply), tuple(supplied))

    def fixed(self, earlier: tuple[int, ...]) -> tuple[int, ...]:
        """Another system prompt, perhaps, and another choice of tools."""
        system = [at for at in earlier if self.blocks[at].kind is Kind.SYSTEM]
        if self.chance(0.7):
            system = self.message("system", {"kind": Kind.SYSTEM, "text": self.text(20)})
        held = {self.blocks[at].tool: at for at in earlier}
        tools = []
        for name in self.rng.sample(TOOLS, self.rng.randint(0, 2)):
            schema = {"kind": Kind.TOOL_DEFINITION, "text": json.dumps({"name": name})}
            tools += (
                [held[name]] if name in held else self.message("tools", schema | {"tool": name})
            )
        return (*system, *tools)

    def answer(self, reply: tuple[int, ...]) -> list[int]:
        """The results of the reply's calls, in either API's shape, or else the user's words."""
        results = [
            self.said(Kind.TOOL_RESULT) | {"call": at, "call_id": call.call_id, "tool": call.tool}
            for at in reply
            if (call := self.blocks[at]).kind is Kind.TOOL_CALL
        ]
        self.rng.shuffle(results)
        if not results:
            attached = [self.said(Kind.DOCUMENT)] * self.chance(0.15)
            image = {"kind": Kind.MEDIA, "text": "[image]", "tokens": 85, "image_detail": "auto"}
            attached += [image] * self.chance(0.05)
            return self.message("user", *attached, self.said(Kind.USER))
        if self.chance(0.4):
            return self.message("user", *results, *[self.said(Kind.USER)] * self.chance(0.25))
        return [at for result in results for at in self.message("tool", result)]

    def reply(self) -> list[int]:
        calls = [
            # The ids repeat from reply to reply, as they do in real logs.
            {"kind": Kind.TOOL_CALL, "call_id": f"call_{i}", "tool": self.rng.choice(TOOLS)}
            | {"text": json.dumps({"query": self.text(4)})}
            for i in range(self.rng.choice([0, 0, 1, 1, 2, 3]))
        ]
        thought = [self.said(Kind.REASONING)] * self.chance(0.3)
        words = [self.said(Kind.ASSISTANT)] * (not calls or self.chance(0.4))
        return self.message("assistant", *thought, *words, *calls)

    def compacted(self, history: list[int]) -> list[int]:
        """A summary, then nothing or everything from one of the replies on."""
        blocks = [self.blocks[at] for at in history]
        starts = [
            i
            for i, block in enumerate(blocks)
            if block.role == "assistant" and blocks[i - 1].message != block.message
        ]
        tail = history[self.rng.choice([*starts[-2:], len(history)]) :]
        return self.message("user", self.said(Kind.SUMMARY)) + tail

    def cleared(self, at: int) -> int:
        """The application's own shortened copy of an old result."""
        block = self.blocks[at]
        if block.kind is not Kind.TOOL_RESULT or block.rewrites is not None:
            return at
        self.blocks.append(replace(block, id=f"b{len(self.blocks)}", text="[gone]", rewrites=at))
        return len(self.blocks) - 1

    def bill(self, prompt: list[int]) -> Usage | None:
        if self.overhead is None:
            return None
        return Usage(self.overhead + sum(8 + len(self.blocks[at].text) // 5 for at in prompt))

    def message(self, role: str, *parts: dict[str, Any]) -> list[int]:
        self.messages += 1
        if self.now:
            self.now += timedelta(seconds=self.rng.choice([1, 5, 20, 90, 2000]))
        start = len(self.blocks)
        for at, part in enumerate(parts, start):
            self.blocks.append(
                Block(id=f"b{at}", role=role, message=self.messages, time=self.now, **part)
            )
        return list(range(start, len(self.blocks)))

    def said(self, kind: Kind) -> dict[str, Any]:
        is_huge = self.chance(0.1 if kind is Kind.TOOL_RESULT else 0.02)
        return {"kind": kind, "text": self.text(1500 if is_huge else 30)}

    def text(self, max_words: int) -> str:
        words = self.rng.choices(
            _WORDS[self.rng.choice([0, 8]) :], k=self.rng.randint(1, max_words)
        )
        return " ".join(words + self.rng.choices(_VALUES, k=self.rng.randint(0, 2)))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability
