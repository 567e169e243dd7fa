"""Sizing reasoning that a log hides or abridges, from what was billed for writing it."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxreplay.model import Kind, Session, spans


class Thought(NamedTuple):
    """A reasoning block, and a billed figure that covers it."""

    at: int
    billed: int
    beside: int = 0
    """The counted size of whatever else that figure covers."""
    least: int = 0
    """The counted size of its own text: a streamed log may hold only an early output figure."""

    def content(self, scale: float) -> int:
        """In counted tokens, so that calibration scales it back to what was billed."""
        return max(self.least, round(self.billed / scale) - self.beside)


def billed_thoughts(
    session: Session, content: Sequence[int], framing: Sequence[int]
) -> list[Thought]:
    """Billed reasoning tokens where the log has them; else a reply's output less the rest of it."""
    blocks = session.blocks
    thoughts = [
        Thought(at, block.tokens)
        for at, block in enumerate(blocks)
        if block.kind is Kind.REASONING and block.tokens
    ]
    for turn in session.turns:
        reply = list(spans.positions(turn.reply))
        held = [at for at in reply if blocks[at].kind is Kind.REASONING]
        if held and blocks[held[0]].tokens is None and turn.usage and turn.usage.output_tokens:
            beside = sum(content[at] + framing[at] for at in reply if at != held[0])
            passes = (
                turn.usage,
                *(one.usage for one in turn.usage.passes if one.purpose == "tool use"),
            )
            output = sum(usage.output_tokens for usage in passes)
            thoughts.append(Thought(held[0], output, beside, content[held[0]]))
    return thoughts


def unsized_thoughts(session: Session, thoughts: Sequence[Thought]) -> int:
    sized = {session.blocks[thought.at].message for thought in thoughts}
    return sum(
        block.tokens is None and not block.text and block.message not in sized
        for block in session.blocks
        if block.kind is Kind.REASONING
    )
