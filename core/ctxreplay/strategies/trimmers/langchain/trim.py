"""The `langchain-trim-messages` trimmer."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, ClassVar, Literal

from pydantic import Field

from ctxreplay.engine.trimmer import Guess, Messages, Observed, Trimmer, TrimmerTurn, system_lead
from ctxreplay.model import Block, Kind
from ctxreplay.strategies.trimmers.fitting import Allowed, fitted, keep_allows
from ctxreplay.strategies.trimmers.langchain.counting import CountName, approximate
from ctxreplay.strategies.trimmers.measures import amount, fitting_end, starts_that_give

_ROLES = {"any": (), "human": ("user",), "human-or-ai": ("user", "assistant")}
_START_ON = {"any": None, "human": "human", "human-or-ai": ("human", "ai")}
_CODE = """from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import trim_messages


def trim(messages):
    return trim_messages(
        messages,
        max_tokens={max_tokens},
        token_counter={counter},
        strategy="last",
        include_system={include_system},
        start_on={start_on!r},
    )


@wrap_model_call
def trimming(request, handler):
    system = [request.system_message] if request.system_message else []
    kept = trim(system + request.messages)
    return handler(request.override(system_message=None, messages=kept))


middleware = [trimming]  # for create_agent
"""


class LangChainTrim(Trimmer):
    """LangChain's `trim_messages`, with `strategy="last"` and no partial messages.

    It is exact for text, as LangChain holds OpenAI's messages. Content lists, such as Anthropic's,
    count a little differently there. With `start_on = "human"`, a long tool loop leaves nothing.
    """

    kind: Literal["langchain-trim-messages"] = "langchain-trim-messages"
    product: ClassVar[str] = "langchain"
    keeps_more: ClassVar[tuple[str, ...]] = ("max_tokens",)

    max_tokens: int = Field(8000, ge=1, description="The most that stays, by `token_counter`.")
    token_counter: Literal["approximate", "len"] = Field(
        "approximate", description="LangChain's estimate of tokens, or a count of messages."
    )
    include_system: bool = Field(True, description="The system prompt stays, and counts.")
    start_on: Literal["any", "human", "human-or-ai"] = Field(
        "human-or-ai", description="What stays must start with such a message."
    )
    count_name: CountName = True

    def trimmed(self, turn: TrimmerTurn, messages: Messages) -> Messages:
        head, rest = self._parted(messages)
        free = max(0, self.max_tokens - sum(self._sizes(head)))
        return head + rest[self._moved(rest, fitting_end(self._sizes(rest), free)) :]

    @property
    def is_lasting(self) -> bool:
        return False

    @property
    def rule(self) -> str:
        size = amount(self.max_tokens, "messages" if self.token_counter == "len" else "tokens")
        start = ", from a user's message on" * (self.start_on == "human")
        return f"keeps the last {size} as LangChain's trim_messages counts them{start}"

    @property
    def settings(self) -> str:
        counter = "len" if self.token_counter == "len" else '"approximate"'
        return _CODE.format(
            **dict(self) | {"counter": counter, "start_on": _START_ON[self.start_on]}
        )

    @classmethod
    def choices(cls, room: int, fixed: int) -> Iterator[dict[str, Any]]:
        yield {"max_tokens": int(float(f"{room + fixed:.2g}"))}

    def remedies(self, lost: Block) -> Iterator[dict[str, Any]]:
        yield {"include_system": True} if lost.kind is Kind.SYSTEM else {"start_on": "human-or-ai"}

    @classmethod
    def guesses(cls, calls: Sequence[Observed]) -> Iterator[Guess]:
        cut = [one for one in calls if len(one.sent) < len(one.history)]
        if not cut or any(m.kind is Kind.SUMMARY for one in cut for m in one.sent):
            return
        has_system = all(system_lead(one.sent) or not system_lead(one.history) for one in cut)
        countings = (("len", True), ("approximate", True), ("approximate", False))
        for (counter, count_name), start_on in product(countings, _ROLES):
            given = {"token_counter": counter, "count_name": count_name, "start_on": start_on}
            rule = cls.model_validate(given | {"include_system": has_system})
            fit = fitted(map(rule._allowed, calls), least=1)
            yield Guess(
                rule.changed(max_tokens=fit.value), fit.misses, {"max_tokens": fit.range}, 2
            )

    def _allowed(self, call: Observed) -> Allowed:
        head, rest = self._parted(call.history)
        start, fixed = max(0, len(call.history) - len(call.sent)), sum(self._sizes(head))
        starts = starts_that_give(min(start, len(rest)), len(rest), partial(self._moved, rest))
        low, high = keep_allows(self._sizes(rest), *starts)
        return low + fixed, high + fixed

    def _parted(self, messages: Messages) -> tuple[Messages, Messages]:
        end = min(system_lead(messages), self.include_system)
        return messages[:end], messages[end:]

    def _sizes(self, messages: Messages) -> list[int]:
        is_count = self.token_counter == "len"
        return [1] * len(messages) if is_count else approximate(messages, self.count_name)

    def _moved(self, messages: Messages, start: int) -> int:
        while (roles := _ROLES[self.start_on]) and start < len(messages):
            if messages[start].role in roles:
                break
            start += 1
        return start
