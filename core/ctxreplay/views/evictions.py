"""The Evictions screen's figures: each block's life across the turns."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ctxreplay.analysis.labels import block_name
from ctxreplay.engine.edits import Event, State
from ctxreplay.engine.replay import Replay
from ctxreplay.model import FIXED_KINDS, Kind, Section
from ctxreplay.text.phrases import counted, listed

MAX_ROWS = 28


@dataclass(frozen=True)
class Lifeline:
    """A run of blocks, and how much of it is in each turn's prompt."""

    name: str
    blocks: list[int]
    band: Section
    tokens: int
    present: NDArray[np.float64]
    """For each turn, the share of what has arrived that is in the prompt."""
    evicted_at: int | None
    """The turn at which the first of it left."""


def arrived(replay: Replay) -> list[int]:
    """The blocks that were ever in a prompt or were evicted on their way to one."""
    stayed = {stay.piece.at for stay in replay.stays if stay.piece.at >= 0}
    return sorted(stayed.union(*(event.blocks for event in replay.events if event.is_eviction)))


def first_evictions(replay: Replay) -> dict[int, Event]:
    return {at: e for e in reversed(replay.events) if e.is_eviction for at in e.blocks}


def evictions_headline(replay: Replay) -> str:
    evictions = [event for event in replay.events if event.is_eviction]
    left = {at for e in evictions if e.edit.state is not State.SHORTENED for at in e.blocks}
    cut = {at for event in evictions for at in event.blocks} - left
    total = counted(len(arrived(replay)), "block")
    if not evictions and (stripped := _stripped_reasoning(replay)):
        return f"Of the {total}, only reasoning left the prompt: {stripped}."
    if not evictions:
        return f"None of the {total} left the prompt."
    if not left:
        result = f"{len(cut):,} of {total} were shortened"
    else:
        result = f"{len(left):,} of {total} left the prompt"
        result += f" and {len(cut):,} more were shortened" if cut else ""
    marks = (turn.compaction.by for turn in replay.session.turns if turn.compaction)
    authors = list(dict.fromkeys(filter(None, marks))) if replay.policy.follows_log else []
    who = f" It was compacted by {listed(authors)}." if authors else ""
    return f"{result}; the first at turn {evictions[0].turn:,}.{who}"


def _stripped_reasoning(replay: Replay) -> str | None:
    marks = (mark for turn in replay.session.turns for mark in turn.clearings)
    return next((mark.reason for mark in marks if mark.kind is Kind.REASONING), None)


def lifelines(replay: Replay, within: range | None = None) -> list[Lifeline]:
    """At most `MAX_ROWS` rows for the blocks in a range of positions."""
    groups = _groups(replay, [at for at in arrived(replay) if within is None or at in within])
    row_of = {at: row for row, group in enumerate(groups) for at in group}
    pieces, turns = replay.index.pieces, len(replay.session.turns)
    held, due = np.zeros((2, len(groups), turns + 1))
    came: dict[int, int] = {}
    for piece, _, first, last in replay.stays:
        if (row := row_of.get(piece.at)) is not None:
            held[row, first - 1] += piece.tokens or 1
            held[row, min(last, turns)] -= piece.tokens or 1
            came[piece.at] = min(first, came.get(piece.at, first))
    for at, first in came.items():
        due[row_of[at], first - 1] += pieces[at].tokens or 1
    present = np.minimum(1, held.cumsum(axis=1) / np.maximum(1, due.cumsum(axis=1)))[:, :turns]
    evictions, found = first_evictions(replay), []
    for group, shares in zip(groups, present, strict=True):
        by_section: Counter[Section] = Counter()
        for at in group:
            by_section[pieces[at].section] += pieces[at].tokens
        left = min((evictions[at].turn for at in group if at in evictions), default=None)
        band = by_section.most_common(1)[0][0]
        found.append(Lifeline(_name(replay, group), group, band, by_section.total(), shares, left))
    return found


def _groups(replay: Replay, blocks: list[int]) -> list[list[int]]:
    """Neighbouring units share a row. The system prompt, the tools and the goal keep their own."""
    if len(blocks) <= MAX_ROWS:
        return [[at] for at in blocks]
    index = replay.index
    apart: dict[Section, list[int]] = {}
    rest: list[int] = []
    for at in blocks:
        piece = index.pieces[at]
        is_apart = piece.block.kind in FIXED_KINDS or piece.section is Section.GOAL
        (apart.setdefault(piece.section, []) if is_apart else rest).append(at)
    units = [list(unit) for _, unit in groupby(rest, key=index.unit.__getitem__)]
    if len(apart) + len(units) < 2:  # one row would open to itself
        apart, units = {}, [[at] for at in blocks]
    size = -(-len(units) // (MAX_ROWS - len(apart))) or 1
    runs = (units[i : i + size] for i in range(0, len(units), size))
    return [*apart.values(), *([at for unit in run for at in unit] for run in runs)]


def _name(replay: Replay, group: list[int]) -> str:
    """After its request if it has one, and else its largest block."""
    blocks, pieces = replay.session.blocks, replay.index.pieces
    lead = max(
        group, key=lambda at: (blocks[at].kind in (Kind.USER, Kind.SUMMARY), pieces[at].tokens)
    )
    more = f" +{len(group) - 1:,}" if len(group) > 1 else ""
    if blocks[lead].kind is Kind.TOOL_DEFINITION:
        return f"tool definition: {blocks[lead].tool}{more}"
    return block_name(blocks[lead], blocks, 42) + more
