"""The base class of trimmers: strategies that stand for an application's own way of trimming.

A trimmer takes the messages and returns those to send. Nothing that it does is refused or repaired.
"""

import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, Self

from ctxreplay.engine.edits import Note, Piece, State
from ctxreplay.engine.index.session_index import START, SessionIndex, TurnDelta
from ctxreplay.engine.strategy import Strategy
from ctxreplay.model import Block, Kind, Section, spans
from ctxreplay.text.json_values import Object
from ctxreplay.tokens.counter import MESSAGE_TOKENS
from ctxreplay.wire.openai_chat import message_as_is, message_groups


@dataclass(eq=False)
class HeldMessage:
    """One message as Chat Completions has it. Reasoning goes with the message that follows it."""

    pieces: tuple[Piece, ...]
    index: SessionIndex
    sizes: dict[Hashable, Any] = field(default_factory=dict)
    """What has been worked out about it, by each way of counting."""

    @cached_property
    def main(self) -> Piece:
        return next((p for p in self.pieces if p.block.kind is not Kind.REASONING), self.pieces[0])

    @cached_property
    def wire(self) -> Object:
        return message_as_is([piece.block for piece in self.pieces], self.index.blocks)

    @cached_property
    def role(self) -> str:
        return str(self.wire["role"])

    @cached_property
    def kind(self) -> Kind:
        return self.main.block.kind

    @cached_property
    def calls(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.block.kind is Kind.TOOL_CALL]

    @cached_property
    def text(self) -> str:
        spared = (Kind.TOOL_CALL, Kind.REASONING, Kind.MEDIA)
        return "\n\n".join(p.block.text for p in self.pieces if p.block.kind not in spared)

    @cached_property
    def tokens(self) -> int:
        return sum(piece.tokens for piece in self.pieces)


Messages = list[HeldMessage]
_TOKENS = attrgetter("tokens")


def messages_of(index: SessionIndex, positions: Iterable[int]) -> Messages:
    pieces = [index.pieces[at] for at in positions]
    groups = message_groups([piece.block for piece in pieces])
    known: dict[tuple[Piece, ...], HeldMessage] = index.shared("messages")
    each = (tuple(pieces[i] for i in group) for group in groups)
    return [known.get(own) or known.setdefault(own, HeldMessage(own, index)) for own in each]


def tokens_of(messages: Messages) -> int:
    return sum(map(_TOKENS, messages))


def system_lead(messages: Messages) -> int:
    return len(list(takewhile(lambda message: message.kind is Kind.SYSTEM, messages)))


@dataclass
class TrimmerTurn:
    """What a trimmer knows of a call besides its messages, and its way to make new ones."""

    index: SessionIndex
    delta: TurnDelta
    fixed: int = 0
    """The tokens that are in no message."""
    limit: int | None = None
    is_in_step: bool = True
    """The prompt before was the log's own."""
    drift: int = 0
    """By how much the bill was last seen to exceed the count."""
    last_tokens: int = 0
    """Of the prompt before, with that."""
    attached: int = 0
    """Tokens that a product adds after a compaction, and does not log. A trimmer may set it."""
    notes: list[Note] = field(default_factory=list)
    made: dict[Hashable, Any] = field(default_factory=dict)
    """So that the same edit gives the same message at every turn."""

    def tokens(self, messages: Messages) -> int:
        """Of a prompt with these messages, as the provider would count it."""
        return tokens_of(messages) + self.fixed + self.attached + self.drift

    @property
    def recorded(self) -> Messages:
        return messages_of(self.index, spans.positions(self.delta.turn.prompt))

    def edited(self, message: HeldMessage, texts: Mapping[Piece, str | None]) -> HeldMessage:
        """With new texts for some of its pieces. None leaves a piece out."""
        changed = {piece: text for piece, text in texts.items() if text != piece.block.text}

        def make() -> HeldMessage:
            kept = (piece for piece in message.pieces if changed.get(piece, "") is not None)
            pieces = tuple(self._rewritten(piece, changed.get(piece)) for piece in kept)
            return HeldMessage(pieces, self.index)

        return self._once((message, *changed.items()), make) if changed else message

    def inserted(self, block: Block, by: str, tokens: int | None = None) -> HeldMessage:
        def make() -> HeldMessage:
            size = tokens or self.index.sizes.scaled(self.index.count(block.text) + MESSAGE_TOKENS)
            named = replace(block, id=f"{by}@{self.delta.turn.number}")
            piece = Piece(named, -1, size, Section.MEMORY, START, added_by=by)
            return HeldMessage((piece,), self.index)

        return self._once((block, tokens), make)

    def relabelled(self, message: HeldMessage, fields: Mapping[int, Object]) -> HeldMessage:
        """With other ids or tool names, given by the blocks' positions."""
        blocks = [replace(piece.block, **fields.get(piece.at, {})) for piece in message.pieces]
        if blocks == [piece.block for piece in message.pieces]:
            return message
        pieces = (replace(p, block=block) for p, block in zip(message.pieces, blocks, strict=True))
        return self._once((message, *blocks), lambda: HeldMessage(tuple(pieces), self.index))

    def joined(self, parts: Messages) -> HeldMessage:
        pieces = tuple(piece for part in parts for piece in part.pieces)
        return self._once(pieces, lambda: HeldMessage(pieces, self.index))

    def _rewritten(self, piece: Piece, text: str | None) -> Piece:
        if text is None:
            return piece
        sizes = self.index.sizes
        block = replace(piece.block, text=text, data=None, pixels=None, tokens=None)
        tokens = sizes.scaled(self.index.count(text) + sizes.framing[piece.at])
        return replace(piece, block=block, tokens=tokens, state=State.SHORTENED)

    def _once(self, key: Hashable, make: Callable[[], HeldMessage]) -> HeldMessage:
        found: HeldMessage = self.made.get(key) or self.made.setdefault(key, make())
        return found


class Observed(NamedTuple):
    """One recorded call, from which a trimmer's settings are guessed."""

    turn: TrimmerTurn
    history: Messages
    """All that was said, whole."""
    held: Messages
    """The log's prompt before, and what is new."""
    sent: Messages


class Guess(NamedTuple):
    """A trimmer that may have made a log's prompts."""

    trimmer: "Trimmer"
    misses: int
    """How many calls speak against it."""
    ranges: Mapping[str, tuple[float, float]] = {}
    """For a setting, all the values that fit as well."""
    rank: int = 1
    """Of those that fit alike, the lowest is named: 0 bears its product's mark, 1 is simplest."""


class Trimmer(Strategy):
    """An application's own rule. A policy that has one has nothing else but other trimmers."""

    product: ClassVar[str] = ""
    """The name under which `tune` searches its settings."""
    formats: ClassVar[tuple[str, ...]] = ()
    """Logs of these formats can have no other rule."""
    keeps_more: ClassVar[tuple[str, ...]] = ()
    """The settings whose greater values keep more. Fixes and tuning vary them."""
    only_shortens: ClassVar[bool] = False
    runs_code: ClassVar[bool] = False
    heeds_budget: ClassVar[bool] = False
    """It takes the budget for the model's window. The others go by their own settings alone."""
    knows_window: ClassVar[bool] = False
    """It goes by its settings, but reads the limit too."""

    def trimmed(self, turn: TrimmerTurn, messages: Messages) -> Messages:
        """It changes neither the list nor a message."""
        raise NotImplementedError

    @property
    def is_lasting(self) -> bool:
        """Whether the next call goes on from its result, and not from the whole history."""
        return True

    @property
    def rule(self) -> str:
        """What it does with these settings: "keeps the last 20 messages"."""
        raise NotImplementedError

    @property
    def reason(self) -> str:
        """For its edits."""
        return f"it {self.rule}"

    @property
    def variation(self) -> str:
        """Its settings, but for those that are usual or only describe the logs."""
        usual = self.model_dump(
            exclude_defaults=True, exclude={"summary_tokens", "attached_tokens"}
        )
        given = self.model_dump(include=set(self.keeps_more[:1])) | usual
        return ", ".join(f"{name} {shown(value)}" for name, value in given.items())

    @property
    def settings(self) -> str:
        """The text that sets its product to do the same."""
        return ""

    @classmethod
    def guesses(cls, calls: Sequence[Observed]) -> Iterable[Guess]:
        return ()

    @classmethod
    def choices(cls, room: int, fixed: int) -> Iterable[dict[str, Any]]:
        """Settings to try that hold the history to about this room. Invalid ones are skipped."""
        return ()

    def remedies(self, lost: Block) -> Iterable[dict[str, Any]]:
        """Changes that may keep this block, besides greater values of `keeps_more`."""
        return ()

    def changed(self, **settings: Any) -> Self:
        """Raises `ValueError` for what its product cannot be set to."""
        return self.model_validate(dict(self) | settings)


def shown(value: object) -> str:
    """A setting's value, in a sentence."""
    if isinstance(value, tuple):
        return " and ".join(value) or "none"
    return f"{value:,}" if type(value) is int else json.dumps(value).strip('"')
