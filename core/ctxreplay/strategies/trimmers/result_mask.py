"""The `result-mask` trimmer."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq
from statistics import mode
from typing import Any, ClassVar, Literal

from pydantic import Field

from ctxreplay.engine.trimmer import Guess, HeldMessage, Messages, Observed, TrimmerTurn
from ctxreplay.model import Block, Kind
from ctxreplay.strategies.trimmers import clearing
from ctxreplay.strategies.trimmers.hand_written import Cut, HandWritten
from ctxreplay.strategies.trimmers.measures import Measure

_FIELD = re.compile(r"\{(characters|omitted|tool|id)\}")
_LEAST_KEPT = 8
"""A shorter start that a result shares with its placeholder is chance."""


class ResultMask(HandWritten):
    """Shortens old tool results, as a few lines of an application's own code would."""

    kind: Literal["result-mask"] = "result-mask"
    only_shortens: ClassVar[bool] = True

    keep: int = Field(3, ge=0, description="How much of the end stays as it is.")
    counts: Measure = Field("results", description="What `keep` counts.")
    keep_characters: int = Field(0, ge=0, description="How much of a result's start stays.")
    above_characters: int = Field(0, ge=0, description="Only a longer result is shortened.")
    placeholder: str = Field(
        "[cleared]",
        max_length=500,
        description="What follows. It may hold `{characters}`, `{omitted}`, `{tool}` and `{id}`.",
    )
    exclude_tools: tuple[str, ...] = Field((), description="Tools whose results stay whole.")
    clear_arguments: bool = Field(False, description="Also clear the arguments of their calls.")

    def trimmed(self, turn: TrimmerTurn, messages: Messages) -> Messages:
        masked, texts = list(messages), turn.made.setdefault(id(self), {})
        for at in clearing.results(messages[: self.spared_from(messages)]):
            if (result := messages[at]) not in texts:
                texts[result] = self._masked_text(result)
            text = texts[result]
            if text is not None and (self.clear_arguments or text is not result.text):
                clearing.clear(turn, masked, at, text, self.clear_arguments)
        return masked

    @property
    def rule(self) -> str:
        cut = f"cuts to {self.keep_characters:,} characters" if self.keep_characters else "clears"
        which = "all but" if self.counts == "results" else "the tool results before"
        return f"{cut} {which} {self.kept}{clearing.sparing(self.exclude_tools)}{self.when}"

    def remedies(self, lost: Block) -> Iterator[dict[str, Any]]:
        if lost.tool:
            yield {"exclude_tools": (*self.exclude_tools, lost.tool)}

    @classmethod
    def guesses(cls, calls: Sequence[Observed]) -> Iterator[Guess]:
        wholes = list(map(clearing.whole, calls))
        pairs = {
            shown.main.at: (result, shown.text)
            for call, whole in zip(calls, wholes, strict=True)
            for result, shown in zip(whole, call.sent, strict=True)
            if clearing.is_cleared(shown)
        }
        if not pairs:
            return
        mask = cls._worded(list(pairs.values()))
        shortest = min(len(result.text) for result, _ in pairs.values())
        spared = [
            one for one in clearing.spared(calls, mask.placeholder) if not mask._is_masked(one.text)
        ]
        tools = {one.main.block.tool for one in spared if len(one.text) >= shortest}
        lengths = (len(one.text) for one in spared if one.main.block.tool not in tools)
        mask = mask.changed(
            exclude_tools=sorted(filter(None, tools)),
            above_characters=max(lengths, default=0),
            clear_arguments=clearing.clears_inputs(calls),
        )
        afresh = [mask._cut(whole, call.sent) for call, whole in zip(calls, wholes, strict=True)]
        yield from mask.changed(remembers=False).with_fits(afresh)
        yield from mask.with_fits([mask._cut(_still_sent(call), call.sent) for call in calls])

    @classmethod
    def _worded(cls, pairs: list[tuple[HeldMessage, str]]) -> "ResultMask":
        shared = min(sum(takewhile(bool, map(eq, result.text, shown))) for result, shown in pairs)
        mask = cls(keep_characters=shared if shared >= _LEAST_KEPT else 0)
        texts = [shown[mask.keep_characters :] for _, shown in pairs]

        def template(result: HeldMessage, text: str) -> str:
            for name, value in mask._fields(result).items() if len(set(texts)) > 1 else ():
                text = re.sub(rf"\b{re.escape(value)}\b", f"{{{name}}}", text) if value else text
            return text[:500]

        return mask.changed(placeholder=mode(map(template, (one for one, _ in pairs), texts)))

    def _cut(self, given: Messages, sent: Messages) -> Cut:
        pairs = list(enumerate(zip(given, sent, strict=False)))
        masked = [
            at for at, (was, now) in pairs if now.text != was.text and clearing.is_cleared(now)
        ]
        if not masked:
            return Cut(
                given, None, len(list(takewhile(lambda one: not self._would_mask(one), given)))
            )
        later = (at for at, (was, _) in pairs[masked[-1] + 1 :] if self._would_mask(was))
        return Cut(given, (masked[-1] + 1, next(later, len(given))))

    def _masked_text(self, result: HeldMessage) -> str | None:
        if self._would_mask(result):
            return result.text[: self.keep_characters] + self._placeholder(result)
        return result.text if self._is_masked(result.text) else None

    def _would_mask(self, one: HeldMessage) -> bool:
        is_whole = one.kind is Kind.TOOL_RESULT and not clearing.is_cleared(one)
        is_long = len(one.text) > max(self.keep_characters, self.above_characters)
        is_new = not self._is_masked(one.text) and one.main.block.tool not in self.exclude_tools
        return is_whole and is_long and is_new

    def _is_masked(self, text: str) -> bool:
        """A result may be so in the first prompt that holds it."""
        pattern = ".+".join(map(re.escape, _FIELD.split(self.placeholder)[::2]))
        return bool(re.fullmatch(pattern, text[self.keep_characters :]))

    def _fields(self, result: HeldMessage) -> dict[str, str]:
        block, length = result.main.block, len(result.text)
        figures = {"characters": str(length), "omitted": str(length - self.keep_characters)}
        return {"id": block.call_id or "", "tool": block.tool or ""} | figures

    def _placeholder(self, result: HeldMessage) -> str:
        return _FIELD.sub(lambda found: self._fields(result)[found[1]], self.placeholder)


def _still_sent(call: Observed) -> Messages:
    """What was sent, with each message as it was at the call before."""
    held = {message.main.at: message for message in call.held}
    return [held.get(message.main.at, message) for message in call.sent]
