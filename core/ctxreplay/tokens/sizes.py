"""Counting a whole session, and calibrating the counts against its bill."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from operator import sub
from statistics import median

from ctxreplay.model import Block, Kind, Session, Spans, Turn, spans
from ctxreplay.text.phrases import counted
from ctxreplay.tokens.calibration import (
    Basis,
    Calibration,
    Jump,
    calibrate,
    comparable,
    jumps,
    stretches,
)
from ctxreplay.tokens.counter import TOOL_PREAMBLE_TOKENS, TokenCounter
from ctxreplay.tokens.reasoning import Thought, billed_thoughts, unsized_thoughts
from ctxreplay.tokens.tokenizer import HOW_TO_GET_EXACT_COUNTS

_EXACT_WITHIN = (5, 0.03)
"""Tokens, or share of the bill, within which a model's own tokenizer needs no fit."""
_BACK_WITHIN = 0.25
"""The share of a fall by which the band may miss its opening size, and count as back at it."""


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
    gaps: dict[int, int] = field(default_factory=dict)
    """The bill less the count, for each turn in which the two can be compared."""
    stretch: list[int] = field(default_factory=list)
    """For each turn, the stretch between compactions that its unlogged band was fitted to."""
    unsized: int = 0
    """Blocks of hidden reasoning whose size nothing in the log gives. They count as empty."""
    guessed: list[int] = field(default_factory=list)
    """The positions of attachments that are no image of a known size."""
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
        has_tools = bool(tools and spans.among(turn.prompt, tools))
        has_system = has_tools and bool(spans.among(turn.prompt, system))  # only tools care
        return self.scaled(self.counter.request(has_system, has_tools, self.has_preamble))

    def unlogged(self, turn: Turn) -> int:
        """The band of a turn's prompt as the log has it."""
        fit = self.calibration
        return (
            fit.later.get(self.stretch[turn.number - 1], fit.overhead)
            if fit.later
            else fit.overhead
        )

    def guesswork(self, held: Spans) -> int:
        """The tokens among these blocks that are a guess."""
        return sum(map(self.block, spans.among(held, self.guessed))) if self.guessed else 0

    @property
    def is_exact(self) -> bool:
        """Whether it counts with the model's own tokenizer."""
        return self.counter.model.family == "openai" and not self.counter.tokenizer.is_estimate

    def recorded(self, turns: Sequence[Turn]) -> list[int]:
        """Each turn's prompt as the log has it, the unlogged band included."""
        pairs = zip(turns, _sums(map(self.block, range(len(self.content))), turns), strict=True)
        return [blocks + self.request(turn) + self.unlogged(turn) for turn, blocks in pairs]

    @property
    def basis(self) -> Basis:
        if self.counter.tokenizer.is_estimate:
            return Basis.ESTIMATED
        if self.calibration.turns:
            return Basis.CALIBRATED
        return Basis.COUNTED if self.is_exact else Basis.ESTIMATED

    @property
    def explanation(self) -> str:
        """One line on how the counts are known, and on what they leave out."""
        said = [self._method()]
        if bands := set(self.calibration.later.values()) - {self.calibration.overhead}:
            sizes = " to ".join(f"{size:,}" for size in sorted({min(bands), max(bands)}))
            said.append(
                f"The unlogged band is fitted anew for each stretch after a compaction: {sizes} "
                "tokens."
            )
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
        if self.guessed:
            said.append(f"The size of {counted(len(self.guessed), 'attachment')} is a guess.")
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
    whole = comparable(session)
    billed = [turn.usage.prompt_tokens for turn in whole if turn.usage]

    _size(thoughts, sizes)
    if billed and sizes.counter.model.is_gpt5:
        surplus = median(map(sub, sizes.recorded(whole), billed))
        sizes.has_preamble = surplus < TOOL_PREAMBLE_TOKENS / 2
    if sizes.basis is not Basis.COUNTED or not _is_exact(sizes.recorded(whole), billed):
        sizes.stretch = stretches(session.turns, whole)
        _fit(sizes, whole, billed, thoughts)
        if returns := sizes.calibration.later and _returns(sizes, session, whole):
            sizes.stretch = stretches(session.turns, whole, returns)
        # Whether a thought is larger than its text depends on the scale, hence a second fit.
        if thoughts or returns:
            _fit(sizes, whole, billed, thoughts)
    if whole:
        _compare(sizes, session, whole)
    sizes.unsized = unsized_thoughts(session, thoughts)
    sizes.guessed = [
        at
        for at, b in enumerate(session.blocks)
        if b.kind is Kind.MEDIA and not (b.pixels or b.tokens)
    ]
    return sizes


def _compare(sizes: Sizes, session: Session, whole: list[Turn]) -> None:
    counts = sizes.recorded(session.turns)
    bills = {turn.number: turn.usage.prompt_tokens for turn in whole if turn.usage}
    sizes.gaps = {number: bill - counts[number - 1] for number, bill in bills.items()}
    sizes.median_error = median(abs(gap) / max(1, bills[n]) for n, gap in sizes.gaps.items())
    sizes.jumps = jumps(session.turns, sizes.gaps, counts)


def _returns(sizes: Sizes, session: Session, whole: list[Turn]) -> set[int]:
    """The turns at which the bill sheds what a compaction added to the band, and no more.

    Claude Code attaches recent files as it compacts, and loses them when the session is resumed.
    """
    _compare(sizes, session, whole)
    found = set()
    for number, tokens in sizes.jumps:
        turn = session.turn(number)
        added = sizes.unlogged(turn) + sizes.gaps[number] - sizes.calibration.overhead
        is_later = sizes.stretch[number - 1] in sizes.calibration.later
        if is_later and tokens < 0 and abs(added) <= _BACK_WITHIN * -tokens:
            found.add(number)
    return found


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
        [sizes.stretch[turn.number - 1] for turn in turns],
    )
    _size(thoughts, sizes)


def _sums(by_block: Iterable[int], turns: Sequence[Turn]) -> list[int]:
    before = list(accumulate(by_block, initial=0))
    return [sum(before[stop] - before[start] for start, stop in turn.prompt) for turn in turns]


def _is_exact(counts: list[int], billed: list[int]) -> bool:
    tokens, share = _EXACT_WITHIN
    close = sum(abs(b - c) <= max(tokens, share * b) for b, c in zip(billed, counts, strict=True))
    return close >= 0.9 * len(billed)
