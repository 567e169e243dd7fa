"""Counting a block's tokens: its text and the framing that the provider puts around it.

The framing of a message is charged to its first block, so that a prompt is the sum of its blocks
and one figure for the request.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ctxreplay.model import Block, Kind
from ctxreplay.text.json_values import Object, as_name, as_object, as_text, dig, unpacked
from ctxreplay.tokens.media import media_tokens
from ctxreplay.tokens.models import ModelFacts, model_facts
from ctxreplay.tokens.tokenizer import Tokenizer, tokenizer
from ctxreplay.tokens.tool_schemas import NAMESPACE, TOOL_END, render_format, render_tool

MESSAGE_TOKENS = 4
TOOL_PREAMBLE_TOKENS = 82
"""Billed with GPT-5's tools in Chat Completions requests, but not in every traced call."""
_HIDDEN_IN_CLAUDE_RESULTS = 70
"""Claude's calls and results are billed with ids and markup that no log shows."""


class BlockTokens(NamedTuple):
    """A block's tokens: its own, and those of the markup around it."""

    content: int
    framing: int


@dataclass(frozen=True)
class TokenCounter:
    """Counts messages, tool schemas and attachments by one model's rules."""

    model: ModelFacts
    tokenizer: Tokenizer

    @classmethod
    def for_model(cls, name: str | None) -> "TokenCounter":
        facts = model_facts(name)
        return cls(facts, tokenizer(facts.vocabulary))

    def content(self, block: Block) -> int:
        """The block without its framing."""
        count = self.tokenizer.count
        if block.tokens is not None:
            return block.tokens
        if block.kind is Kind.MEDIA:
            return media_tokens(block, self.model)
        if block.kind is Kind.TOOL_DEFINITION and self.model.family != "anthropic":
            # The slashes of its first comment can share a token with the end of the line before.
            return count(TOOL_END + render_tool(block.text)) - count(TOOL_END)
        return count(block.text)

    def message(self, blocks: Sequence[Block]) -> Iterator[BlockTokens]:
        """The cost of each block of one message."""
        count, is_claude = self.tokenizer.count, self.model.family == "anthropic"
        calls = [block for block in blocks if block.kind is Kind.TOOL_CALL]
        is_bundled = len(calls) > 1 and not is_claude and not self.model.is_gpt5
        is_opened = False
        for block in blocks:
            if block.kind is Kind.TOOL_CALL and is_bundled:
                yield self._bundled_call(block, is_first=block is calls[0])
                continue
            if block.kind is Kind.TOOL_CALL:
                framing = 6 + count(f"functions.{block.tool}") + 6 * self.model.is_gpt5
            elif block.kind is Kind.TOOL_RESULT and block.call is not None:
                framing = _HIDDEN_IN_CLAUDE_RESULTS if is_claude else 6 + count(block.tool or "")
            elif block.kind in (Kind.TOOL_DEFINITION, Kind.REASONING) or is_opened:
                framing = 0  # reasoning may leave alone, so it cannot carry its message's framing
            else:
                framing, is_opened = MESSAGE_TOKENS, True
                if name := block.sent_name:
                    framing += 1 + count(name)
            yield BlockTokens(self.content(block), framing)

    def _bundled_call(self, call: Block, is_first: bool) -> BlockTokens:
        """Before GPT-5, parallel calls are rewritten as one compact JSON list."""
        count, arguments = self.tokenizer.count, as_text(unpacked(call.text))
        entry = f'recipient_name":"functions.{call.tool}","parameters":{arguments}}}'
        whole = 7 + count(f'{{"tool_uses":[{{"{entry}]}}') if is_first else count(f'{entry},{{"')
        return BlockTokens(count(arguments), whole - count(arguments))

    def request(self, has_system: bool, has_tools: bool, has_preamble: bool = True) -> int:
        """What a request costs beyond its blocks."""
        tokens = 2 if self.model.is_gpt5 or self.model.name.startswith(("o3", "o4")) else 3
        if has_tools:
            tokens += self.tokenizer.count(NAMESPACE) - 1
            tokens += TOOL_PREAMBLE_TOKENS if has_preamble and self.model.is_gpt5 else 0
            tokens += 0 if has_system else MESSAGE_TOKENS
        return tokens

    def options(self, request: Object) -> int:
        """What a request's `response_format` and `tool_choice` cost. No block holds them."""
        count, tokens = self.tokenizer.count, 0
        if schema := as_object(dig(request, "response_format", "json_schema")):
            tokens += count(render_format(schema))
            has_system = dig(request, "messages", 0, "role") in ("system", "developer")
            tokens += 1 if request.get("tools") else MESSAGE_TOKENS * (1 if has_system else 2)
        if not self.model.is_gpt5:  # earlier models find the start of the reply written for them
            forced = as_name(dig(request, "tool_choice", "function", "name"))
            tokens += 7 + count(forced) if forced else request.get("tool_choice") == "none"
        return tokens
