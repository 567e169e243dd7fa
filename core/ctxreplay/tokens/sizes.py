"""Counting a whole session, and calibrating the counts against its bill."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from operator import sub
from statistics import median

from ctxreplay.model import Block, Kind, Session, Spans, Turn
from ctxreplay.text.phrases import counted
from ctxreplay.tokens.calibration import Basis, Calibration, Jump, calibrate, jumps
from ctxreplay.tokens.counter import TOOL_PREAMBLE_TOKENS, TokenCounter
from ctxreplay.tokens.reasoning import Thought, billed_thoughts, unsized_thoughts
from ctxreplay.tokens.tokenizer import HOW_TO_GET_EXACT_COUNTS

_EXACT_WITHIN = (5, 0.03)
"""Tokens, or share of the bill, within which a model's own tokenizer needs no fit."""


@dataclass
class Sizes:
    """The tokens of each block and recorded prompt. It grows with a live session."""

    counter: TokenCounter
    calibration: Calibration = field(default_factory=Calibration)
    content: list[int] = field(default_factory=list)
    """Each block's tokens before framing and calibration."""
    framing: list[int] = field(default_factory=list)
    has_preamble: bool = True
    """False where the bill leaves no room for GPT-5's tool preamble."""
    median_error: float = 0
    """How far a billed turn's count is from its bill, as a share of it."""
    jumps: list[Jump] = field(default_factory=list)
    unsized: int = 0
    """Blocks of hidden reasoning whose size nothing in the log gives. They count as empty."""
    _marks: dict[Kind, list[int]] = field(
        default_factory=lambda: {Kind.SYSTEM: [], Kind.TOOL_DEFINITION: []}
    )

    def extend(self, blocks: Sequence[Block]) -> None:
        """Counts whole messages that follow those already counted."""
        for at, block in enumerate(blocks, len(self.content)):
            if block.kind in self._marks:
                self._marks[block.kind].append(at)
        for _, message in groupby(blocks, key=lambda block: block.message):
            for content, framing in self.counter.message(list(message)):
                self.content.append(content)
                self.framing.append(framing)

    def scaled(self, tokens: int) -> int:
        return round(tokens * self.calibration.scale)

    def block(self, at: int) -> int:
        return round((self.content[at] + self.framing[at]) * self.calibration.scale)

    def request(self, turn: Turn) -> int:
        """What a turn's request costs beyond its blocks and the unlogged band."""
        system, tools = self._marks.values()
        has_tools = bool(tools) and _holds_any(turn.prompt, tools)
        has_system = has_tools and _holds_any(turn.prompt, system)  # it matters only to tools
        return self.scaled(self.counter.request(has_system, has_tools, self.has_preamble))

    def recorded(self, turns: Sequence[Turn]) -> list[int]:
        """Each turn's prompt as the log has it, the unlogged band included."""
        pairs = zip(turns, _sums(map(self.block, range(len(self.content))), turns), strict=True)
        return [blocks + self.request(turn) + self.calibration.overhead for turn, blocks in pairs]

    @property
    def basis(self) -> Basis:
        if self.counter.tokenizer.is_estimate:
            return Basis.ESTIMATED
        if self.calibration.turns:
            return Basis.CALIBRATED
        return Basis.COUNTED if self.counter.model.family == "openai" else Basis.ESTIMATED

    @property
    def explanation(self) -> str:
        """One line on how the counts are known, and on what they leave out."""
        said = [self._method()]
        if self.jumps:
            turn, tokens = max(self.jumps, key=lambda jump: abs(jump.tokens))
            said.append(
                f"The log does not explain {counted(len(self.jumps), 'jump')} in the bill, "
                f"the largest {tokens:+,} tokens at turn {turn}."
            )
        if self.unsized:
            said.append(
                f"The size of {counted(self.unsized, 'hidden reasoning block')} is unknown."
            )
        return " ".join(said)

    def _method(self) -> str:
        fit, name = self.calibration, self.counter.tokenizer.name
        if self.counter.tokenizer.is_estimate:
            return f"Token counts are estimates: there is no vocabulary. {HOW_TO_GET_EXACT_COUNTS}"
        if self.basis is Basis.CALIBRATED:
            return (
                f"Counted with {name} and fitted to the billed turns ({fit.turns:,}): "
                f"{fit.overhead:,} unlogged tokens + {fit.scale:.2f} × the count, "
                f"{self.median_error:.1%} from the bill at the median."
            )
        if self.basis is Basis.COUNTED:
            return f"Counted with the model's own tokenizer, {name}."
        return f"Counted with {name} in place of the model's tokenizer, with no bill to fit to."


def measure(session: Session, counter: TokenCounter | None = None) -> Sizes:
    """Counts a session and fits the counts to its bill."""
    sizes = Sizes(counter or TokenCounter.for_model(session.model))
    sizes.extend(session.blocks)
    thoughts = billed_thoughts(session, sizes.content, sizes.framing)
    whole = [turn for turn in session.turns if turn.usage and not turn.incomplete]
    billed = [turn.usage.prompt_tokens for turn in whole if turn.usage]

    _size(thoughts, sizes)
    if billed and sizes.counter.model.is_gpt5:
        surplus = median(map(sub, sizes.recorded(whole), billed))
        sizes.has_preamble = surplus < TOOL_PREAMBLE_TOKENS / 2
    if sizes.basis is not Basis.COUNTED or not _is_exact(sizes.recorded(whole), billed):
        # Whether a thought is larger than its text depends on the scale, hence a second fit.
        for _ in range(2 if thoughts else 1):
            _fit(sizes, whole, billed, thoughts)
    counts = sizes.recorded(whole)
    errors = [abs(own - bill) / max(1, bill) for own, bill in zip(counts, billed, strict=True)]
    sizes.median_error = median(errors or [0])
    sizes.jumps = jumps(whole, counts)
    sizes.unsized = unsized_thoughts(session, thoughts)
    return sizes


def _size(thoughts: list[Thought], sizes: Sizes) -> None:
    for thought in thoughts:
        sizes.content[thought.at] = thought.content(sizes.calibration.scale)


def _fit(sizes: Sizes, turns: list[Turn], billed: list[int], thoughts: list[Thought]) -> None:
    """What was billed for a thought needs no scale, so it is taken off both sides."""
    own, theirs = [0] * len(sizes.content), [0] * len(sizes.content)
    for at, tokens, beside, least in thoughts:
        if sizes.content[at] > least:
            own[at], theirs[at] = sizes.content[at] + beside, tokens
    sizes.calibration = Calibration()
    sizes.calibration = calibrate(
        [max(1, tokens) for tokens in map(sub, sizes.recorded(turns), _sums(own, turns))],
        list(map(sub, billed, _sums(theirs, turns))),
    )
    _size(thoughts, sizes)


def _sums(by_block: Iterable[int], turns: Sequence[Turn]) -> list[int]:
    before = list(accumulate(by_block, initial=0))
    return [sum(before[stop] - before[start] for start, stop in turn.prompt) for turn in turns]


def _is_exact(counts: list[int], billed: list[int]) -> bool:
    tokens, share = _EXACT_WITHIN
    close = sum(abs(b - c) <= max(tokens, share * b) for b, c in zip(billed, counts, strict=True))
    return close >= 0.9 * len(billed)


def _holds_any(prompt: Spans, marks: list[int]) -> bool:
    return any(bisect_left(marks, start) < bisect_left(marks, stop) for start, stop in prompt)
