"""What the model saw of each request, once its provider had compacted, cleared and deferred.

A client sends its whole history every time, and readers put that together. This takes out what
the provider's own rules and marks say that the model was not shown.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ctxreplay.model import FIXED_KINDS, Block, Clearing, Compaction, Kind, Spans, Turn, spans
from ctxreplay.tokens.models import model_facts
from ctxreplay.wire.context_edits import (
    FOR_ONE_TURN,
    NO_EDITS,
    PROVIDER,
    PROVIDER_SUMMARY,
    TOOL_CHANGES,
    ContextEdits,
)
from ctxreplay.wire.message import is_deferred

_CLEARED = {Kind.TOOL_RESULT: "[cleared by the provider]", Kind.TOOL_CALL: "{}"}
_BY_EDITING = f"{PROVIDER} cleared it, by context editing"
_WITHDRAWN = {
    Kind.REASONING: f"{PROVIDER} leaves out the reasoning of earlier replies",
    Kind.DOCUMENT: f"{PROVIDER} shows it only until the user speaks again",
    Kind.TOOL_DEFINITION: "the request withdrew the tool",
}
_LEAST_CHARS_A_TOKEN = 2
_TOOL_REFERENCE = re.compile(r'"tool_name": ?"([^"]+)"')


class ProviderView:
    """Collects each call's edits while a session is built, then gives the turns as seen."""

    def __init__(self, blocks: Sequence[Block], copy: Callable[[int, str], int]) -> None:
        """`copy` adds a shortened copy of a block, and returns its position."""
        self._blocks, self._copy = blocks, copy
        self._edits: dict[int, ContextEdits] = {}
        self._swaps: dict[int, dict[int, int | None]] = {}
        """For each turn, what stands in for each cleared block. Nothing does for an attachment."""
        self._copies: dict[int, int] = {}
        self.unfollowed: dict[int, tuple[str, ...]] = {}
        """The turns whose prompt the provider may have edited, in ways that the log lacks."""

    def take(self, number: int, prompt: Spans, edits: ContextEdits, is_billed: bool) -> None:
        """To be called before the reply's blocks are added, so that copies come before them."""
        if edits is NO_EDITS:
            return
        self._edits[number] = edits
        is_unseen = not is_billed and self._is_triggered(prompt, edits)  # a bill would show it
        if unknown := edits.unknown + ("clear_tool_uses",) * is_unseen:
            self.unfollowed[number] = unknown
        self._swaps[number] = {at: self._stand_in(at) for at in self._cleared(prompt, edits)}

    def turns(self, sent: Sequence[Turn], keeps_reasoning: bool) -> list[Turn]:
        """`keeps_reasoning` is the rule for a model whose own is unknown."""
        rules = _Rules(self._blocks, keeps_reasoning)
        if not (self._edits or rules.has_work):
            return list(sent)
        for turn in sent:
            rules.apply(turn, self._edits.get(turn.number, NO_EDITS), self._swaps.get(turn.number))
        return [
            replace(t, incomplete=True) if t.number in self.unfollowed else t for t in rules.seen
        ]

    def _is_triggered(self, prompt: Spans, edits: ContextEdits) -> bool:
        """Whether a clearing that the log does not report may have run."""
        if not edits.unreported:
            return False
        (unit, value), held = edits.unreported, [self._blocks[at] for at in spans.positions(prompt)]
        results = sum(block.kind is Kind.TOOL_RESULT for block in held)
        most_tokens = sum(len(block.text) for block in held) / _LEAST_CHARS_A_TOKEN
        return results > 0 and (results if unit == "tool_uses" else most_tokens) > value

    def _cleared(self, prompt: Spans, edits: ContextEdits) -> list[int]:
        blocks, held = self._blocks, list[int]()
        for at in spans.positions(prompt) if edits.cleared_results else ():
            if _is_providers_summary(blocks[at]):
                held.clear()
            elif blocks[at].call is not None and blocks[at].tool not in edits.spared_tools:
                held.append(at)
        results = [at for at in held if blocks[at].kind is Kind.TOOL_RESULT]
        calls = {blocks[at].call for at in results[: edits.cleared_results]}
        inputs = edits.cleared_inputs
        emptied = (
            call
            for call in sorted(at for at in calls if at is not None)
            if inputs is True or (inputs and blocks[call].tool in inputs)
        )
        return [*emptied, *(at for at in held if blocks[at].call in calls)]

    def _stand_in(self, at: int) -> int | None:
        text = _CLEARED.get(self._blocks[at].kind)
        if text and at not in self._copies:
            self._copies[at] = self._copy(at, text)
        return self._copies.get(at)


class _Rules:
    """Applies a provider's rules to the turns, in order."""

    def __init__(self, blocks: Sequence[Block], keeps_reasoning: bool) -> None:
        self._blocks, self._keeps_reasoning = blocks, keeps_reasoning
        self.seen: list[Turn] = []
        self._sent: list[Spans] = []
        self._last_summary: list[int | None] = []
        self._is_cut: dict[int, bool] = {}
        self.summaries = self._where(_is_providers_summary)
        self.deferred = set(self._where(is_deferred))
        self.thoughts = self._where(lambda block: block.kind is Kind.REASONING)
        self._fixed = self._where(lambda block: block.kind in FIXED_KINDS) if self.summaries else []
        self._passing = self._where(lambda block: block.tool == FOR_ONE_TURN)
        self._changes = self._where(lambda b: b.kind is Kind.SYSTEM and b.tool in TOOL_CHANGES)
        self._tools = self._where(lambda b: b.kind is Kind.TOOL_DEFINITION)
        self._searches = self._where(_names_tools) if self.deferred else []
        self.has_work = any(
            (self.summaries, self.deferred, self.thoughts, self._passing, self._changes)
        )
        self._marks: dict[bool, list[int]] = {}

    def _where(self, is_so: Callable[[Block], bool]) -> list[int]:
        return [at for at, block in enumerate(self._blocks) if is_so(block)]

    def apply(self, turn: Turn, edits: ContextEdits, swaps: dict[int, int | None] | None) -> None:
        sent, reply = self._with_own_summary(turn)
        before = (turn.continues or 0) - 1
        sent_before, seen_before = (
            (self._sent[before], self.seen[before].prompt) if turn.continues else ((), ())
        )
        summary = next(reversed(spans.among(sent, self.summaries)), None)
        prompt = sent
        if summary is not None and self._cuts(summary, turn, sent_before):
            earlier, rest = spans.split(sent, summary)
            prompt = spans.joined((*spans.spanning(spans.among(earlier, self._fixed)), *rest))
        is_new = not turn.continues or summary != self._last_summary[before]
        is_compacted = (
            summary is not None and is_new and (self._is_cut[summary] or not turn.compaction)
        )
        if swaps:
            swapped = (swaps.get(at, at) for at in spans.positions(prompt))
            prompt = spans.spanning(at for at in swapped if at is not None)
        stripped = {
            *self._old_thoughts(prompt, turn, edits),
            *self._refused_thoughts(sent, edits),
            *self._expired(prompt),
            *self._unloaded(prompt),
        }
        if holes := sorted(stripped):
            prompt = spans.minus(prompt, holes)
        self._sent.append(sent)
        self._last_summary.append(summary)
        if prompt == turn.prompt and not is_compacted:
            self.seen.append(turn)
            return

        arrived = spans.spanning(spans.without(sent, sent_before))
        unsent = [
            at for at in spans.without(arrived, prompt) if self._blocks[at].kind not in FIXED_KINDS
        ]
        gone = {*spans.without(seen_before, prompt), *unsent}
        withdrawn = sorted(gone & stripped)
        kinds = dict.fromkeys(self._blocks[at].kind for at in swaps or () if at in gone)
        clearings = [Clearing(kind, _BY_EDITING) for kind in kinds]
        kinds = dict.fromkeys(self._blocks[at].kind for at in withdrawn)
        clearings += (Clearing(kind, _WITHDRAWN[kind]) for kind in kinds if kind in _WITHDRAWN)
        self.seen.append(
            replace(
                turn,
                prompt=prompt,
                reply=reply,
                compaction=Compaction(by=PROVIDER) if is_compacted and gone else turn.compaction,
                replaced=spans.union(turn.replaced, spans.spanning(withdrawn)),
                unsent=spans.union(turn.unsent, spans.spanning(unsent)),
                clearings=(*turn.clearings, *clearings),
            )
        )

    def _with_own_summary(self, turn: Turn) -> tuple[Spans, Spans]:
        """Claude compacts first and then answers, so the summary in its reply is its prompt."""
        for at in spans.among(turn.reply, self.summaries)[-1:]:
            if not self._blocks[at].is_unreadable_summary and spans.holds(turn.reply, at + 1):
                lead, rest = spans.split(turn.reply, at + 1)
                return spans.joined(turn.prompt + lead), rest
        return turn.prompt, turn.reply

    def _cuts(self, summary: int, turn: Turn, sent_before: Spans) -> bool:
        """OpenAI also compacts on request. What a client then keeps beside the summary counts."""
        if summary not in self._is_cut:
            is_asked_for = self._blocks[summary].is_unreadable_summary and spans.among(
                spans.split(turn.prompt, summary)[0], self._said(turn.prompt)
            )
            dropped = self._said(spans.spanning(spans.without(sent_before, turn.prompt)))
            self._is_cut[summary] = not (is_asked_for and (turn.compaction or dropped))
        return self._is_cut[summary]

    def _said(self, held: Spans) -> list[int]:
        unsaid = (*FIXED_KINDS, Kind.REASONING)
        return sorted(at for at in spans.positions(held) if self._blocks[at].kind not in unsaid)

    def _old_thoughts(self, prompt: Spans, turn: Turn, edits: ContextEdits) -> list[int]:
        model = model_facts(turn.model)
        keeps = self._keeps_reasoning if model.keeps_reasoning is None else model.keeps_reasoning
        kept = edits.kept_thinking or (math.inf if keeps else 1)
        if not self.thoughts or (kept == math.inf and not edits.cleared_thinking):
            return []
        exchanges: list[list[int]] = [[]]
        for at in spans.among(prompt, self._exchange_marks(model.family == "anthropic")):
            if self._blocks[at].kind is Kind.REASONING:
                exchanges[-1].append(at)
            elif exchanges[-1]:
                exchanges.append([])
        stop = -int(kept) if edits.cleared_thinking is None else edits.cleared_thinking
        return [at for exchange in exchanges[:stop] for at in exchange]

    def _exchange_marks(self, is_claude: bool) -> list[int]:
        """The reasoning, and the user's messages that end an exchange.

        For Claude any does that holds no tool result; for others only one after a finished answer.
        """
        if is_claude not in self._marks:
            with_results = {b.message for b in self._blocks if b.kind is Kind.TOOL_RESULT}
            with_calls = {b.message for b in self._blocks if b.kind is Kind.TOOL_CALL}
            marks, is_answered = list(self.thoughts), False
            for at, block in enumerate(self._blocks):
                if block.role == "assistant" and block.rewrites is None:
                    is_answered = block.message not in with_calls
                elif block.kind is Kind.USER and block.message not in with_results:
                    marks += [at] if is_claude or is_answered else []
            self._marks[is_claude] = sorted(marks)
        return self._marks[is_claude]

    def _refused_thoughts(self, sent: Spans, edits: ContextEdits) -> list[int]:
        held = [self._blocks[at] for at in spans.positions(sent)] if edits.dropped_thinking else []
        replies = list(dict.fromkeys(block.message for block in held if block.role == "assistant"))
        refused = {message for n, message in enumerate(replies) if n in edits.dropped_thinking}
        thoughts = spans.among(sent, self.thoughts) if refused else ()
        return [at for at in thoughts if self._blocks[at].message in refused]

    def _expired(self, prompt: Spans) -> list[int]:
        if not self._passing:
            return []
        last = next((at for at in spans.backwards(prompt) if self._blocks[at].role == "user"), None)
        return [] if last is None else spans.among(spans.split(prompt, last)[0], self._passing)

    def _unloaded(self, prompt: Spans) -> list[int]:
        """OpenAI's search result holds the definitions themselves, so they never load here."""
        if not (self.deferred or self._changes):
            return []
        results = (self._blocks[at].text for at in spans.among(prompt, self._searches))
        found = {name for text in results for name in _TOOL_REFERENCE.findall(text)}
        changes = (self._blocks[at] for at in spans.among(prompt, self._changes))
        is_offered = {change.text: change.tool == TOOL_CHANGES[0] for change in changes}

        def is_loaded(at: int) -> bool:
            tool = self._blocks[at].tool or ""  # a search names an MCP tool after its server
            is_found = any(name == tool or name.endswith(f"_{tool}") for name in found)
            return is_offered.get(tool, is_found or at not in self.deferred)

        return [at for at in spans.among(prompt, self._tools) if not is_loaded(at)]


def _is_providers_summary(block: Block) -> bool:
    return block.kind is Kind.SUMMARY and block.tool == PROVIDER_SUMMARY


def _names_tools(block: Block) -> bool:
    return block.kind is Kind.TOOL_RESULT and '"tool_reference"' in block.text
