"""The `langchain-summarization` trimmer."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, ClassVar, Literal

from pydantic import Field

from ctxreplay.engine.trimmer import Guess, Messages, Observed, TrimmerTurn, system_lead
from ctxreplay.model import Kind
from ctxreplay.strategies.trimmers.fitting import fitted, keep_allows, trigger_allows
from ctxreplay.strategies.trimmers.langchain.counting import CountName, approximate
from ctxreplay.strategies.trimmers.measures import (
    amount,
    fitting_end,
    moved_start,
    starts_that_give,
)
from ctxreplay.strategies.trimmers.summarising import Summarising

_Unit = Literal["messages", "tokens"]
_UNITS: tuple[_Unit, ...] = ("messages", "tokens")
_LEAD = "Here is a summary of the conversation to date:\n\n"
_READS = 4000
_MOST_SCALE = 1.25
_CODE = """from langchain.agents.middleware import SummarizationMiddleware

middleware = [  # for create_agent; `model` is your chat model
    SummarizationMiddleware(model, trigger={trigger!r}, keep={keep!r})
]
"""


class LangChainSummarization(Summarising):
    """LangChain's `SummarizationMiddleware`, with one trigger.

    It cuts where the real one does, given summaries of the same size. Where the log has usage, it
    scales its count by that, as the real one does. The summary is the log's own where that has one,
    and otherwise a stand-in that has read more than the real one's 4,000 tokens.
    """

    kind: Literal["langchain-summarization"] = "langchain-summarization"
    product: ClassVar[str] = "langchain"
    keeps_more: ClassVar[tuple[str, ...]] = ("keep", "trigger")

    trigger: int = Field(16_000, ge=1, description="It acts from this size on.")
    trigger_unit: _Unit = Field("tokens", description="What `trigger` counts.")
    keep: int = Field(20, ge=1, description="How much of the end stays.")
    keep_unit: _Unit = Field("messages", description="What `keep` counts.")
    count_name: CountName = True
    uses_usage: bool = Field(True, description="The model's replies carry their usage to it.")

    def trimmed(self, turn: TrimmerTurn, messages: Messages) -> Messages:
        head, rest = messages[: (lead := system_lead(messages))], messages[lead:]
        if self._load(turn, rest) < self.trigger or not (start := self._start(turn, rest)):
            return messages
        return [*head, self.summary(turn, rest[:start], _LEAD, _READS), *rest[start:]]

    @property
    def rule(self) -> str:
        return (
            f"summarises all but the last {amount(self.keep, self.keep_unit)} on reaching "
            f"{amount(self.trigger, self.trigger_unit)}, as LangChain's summarisation does"
        )

    @property
    def settings(self) -> str:
        return _CODE.format(
            trigger=(self.trigger_unit, self.trigger), keep=(self.keep_unit, self.keep)
        )

    @classmethod
    def choices(cls, room: int, fixed: int) -> Iterator[dict[str, Any]]:
        for share in (4, 2):
            yield {"trigger": room, "keep": room // share, "keep_unit": "tokens"}

    @classmethod
    def guesses(cls, calls: Sequence[Observed]) -> Iterator[Guess]:
        if not any(m.text.startswith(_LEAD.strip()) for call in calls for m in call.sent[:3]):
            return
        for keep_unit, unit, names, usage in product(_UNITS, _UNITS, *[(True, False)] * 2):
            rule = cls(keep_unit=keep_unit, trigger_unit=unit, count_name=names, uses_usage=usage)
            yield rule._fitted(calls)

    def _fitted(self, calls: Sequence[Observed]) -> Guess:
        seen, keeps = [], []
        for call in calls:
            rest, sent = (some[system_lead(some) :] for some in (call.held, call.sent))
            kept = [one for one in sent if one.kind is not Kind.SUMMARY]
            has_acted = len(kept) < len(sent) and sent[0].main.at != rest[0].main.at
            seen.append((call.turn, rest, has_acted))
            if has_acted:
                moved = partial(moved_start, rest, starts_on="call")
                starts = starts_that_give(len(rest) - len(kept), len(rest), moved)
                keeps.append(keep_allows(self._sizes(call.turn, rest, self.keep_unit), *starts))
        rule = self.changed(keep=(keep := fitted(keeps, least=1)).value)
        trigger = fitted(  # it acts at its trigger, not above it
            (
                trigger_allows(self._load(turn, rest) + 1, has_acted)
                for turn, rest, has_acted in seen
                if has_acted or rule._start(turn, rest)
            ),
            least=1,
        )
        ranges = {"keep": keep.range, "trigger": trigger.range}
        return Guess(rule.changed(trigger=trigger.value), keep.misses + trigger.misses, ranges, 0)

    def _start(self, turn: TrimmerTurn, messages: Messages) -> int:
        sizes = self._sizes(turn, messages, self.keep_unit)
        return moved_start(messages, fitting_end(sizes, self.keep), "call")

    def _load(self, turn: TrimmerTurn, messages: Messages) -> int:
        sizes = self._sizes(turn, messages, self.trigger_unit)
        parent = turn.index.parent(turn.delta.turn)
        usage = parent.turn.usage if parent and self.uses_usage else None
        replies = [at for at, message in enumerate(messages) if message.role == "assistant"]
        if self.trigger_unit == "messages" or not usage or not replies:
            return sum(sizes)
        reported = turn.last_tokens + usage.output_tokens
        scale = min(_MOST_SCALE, max(1, reported / sum(sizes[: replies[-1] + 1])))
        return max(reported, math.ceil(sum(sizes) * scale))

    def _sizes(self, turn: TrimmerTurn, messages: Messages, unit: _Unit) -> list[int]:
        if unit == "messages":
            return [1] * len(messages)
        is_claude = turn.index.sizes.counter.model.family == "anthropic"
        return approximate(messages, self.count_name, 3.3 if is_claude else 4)
