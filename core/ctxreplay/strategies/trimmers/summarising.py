"""Standing in for a summary that an application's own model would write."""

from statistics import median
from typing import Annotated, NamedTuple

from pydantic import Field

from ctxreplay.engine.index.session_index import SessionIndex
from ctxreplay.engine.services import AgentsCompletion, Completion
from ctxreplay.engine.trimmer import HeldMessage, Messages, Trimmer, TrimmerTurn, tokens_of
from ctxreplay.model import Block, Kind
from ctxreplay.strategies.memory.extractive import summarise
from ctxreplay.strategies.summary import Round, lines_in

SummaryTokens = Annotated[
    int, Field(ge=1, description="A summary's size, if the log has no compaction to take it from.")
]


class RecordedSummaries(NamedTuple):
    """What a log's own compactions were like, at the median."""

    tokens: int
    attached: int
    """What they added to the bill beyond the summary."""
    role: str


def recorded_summaries(index: SessionIndex) -> RecordedSummaries | None:
    known: dict[int, RecordedSummaries | None] = index.shared("recorded summaries")
    if len(index.deltas) not in known:
        known[len(index.deltas)] = _measured(index)
    return known[len(index.deltas)]


def _measured(index: SessionIndex) -> RecordedSummaries | None:
    sizes, found = index.sizes, []
    for delta in (delta for delta in index.deltas if delta.turn.continues):
        new = [index.pieces[at] for at in delta.entering if index.blocks[at].kind is Kind.SUMMARY]
        if new:
            band = sizes.unlogged(delta.turn) - sizes.calibration.overhead
            found.append((sum(piece.tokens for piece in new), max(0, band), new[0].block.role))
    if not found:
        return None
    tokens, attached, roles = zip(*found, strict=True)
    return RecordedSummaries(int(median(tokens)), int(median(attached)), roles[0])


class Summarising(Trimmer):
    """A trimmer that puts a summary in the place of old messages."""

    keeps_verbatim = False
    memory_name = "summary"

    summary_tokens: SummaryTokens = 500

    def summary(
        self, turn: TrimmerTurn, gone: Messages, lead: str = "", reads: int | None = None
    ) -> HeldMessage:
        """The log's own, if it has one here. Otherwise quotations, counted at a real one's size.

        A model of its own `reads` at most so many tokens. By default the agent's reads them all.
        """
        index, delta = turn.index, turn.delta
        if turn.is_in_step and has_new_summary(turn):
            return next(one for one in turn.recorded if one.kind is Kind.SUMMARY)
        usual = recorded_summaries(index)
        size, taken = usual.tokens if usual else self.summary_tokens, tokens_of(gone)
        size = min(size, max(1, taken))
        earlier = "\n".join(m.text.removeprefix(lead) for m in gone if m.kind is Kind.SUMMARY)
        pieces = [p for m in gone if m.kind is not Kind.SUMMARY for p in m.pieces if p.at >= 0]
        goal = "" if delta.goal is None else index.blocks[delta.goal].text
        lines = [line for piece in pieces for line in lines_in(index, piece)]
        text = summarise(
            goal, earlier, lines, int(size / index.sizes.calibration.scale), index.count
        )
        written: Completion = AgentsCompletion(text, None, turn.last_tokens, size)
        if reads is not None:
            written = Completion(text, None, min(reads, taken), size)
        covers = (piece.at for piece in pieces)
        turn.notes.append(
            Round(tuple(covers), earlier, written, size, taken - size, delta.depth, False)
        )
        role = usual.role if usual and usual.role != "assistant" else "user"
        return turn.inserted(Block("", Kind.SUMMARY, lead + text, role, -1), self.kind, size)


def has_new_summary(turn: TrimmerTurn) -> bool:
    return any(turn.index.blocks[at].kind is Kind.SUMMARY for at in turn.delta.entering)
