"""Checks for what summaries get wrong."""

import re
from collections.abc import Iterator
from functools import partial

from ctxreplay.analysis.findings.finding import Evidence, Finding, Severity
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.analysis.summary_audit import audit_recorded, audit_round
from ctxreplay.engine.edits import State
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind, Section
from ctxreplay.strategies.summary import Round, Stalled
from ctxreplay.text.literals import is_context_specific
from ctxreplay.text.phrases import listed

_ID = re.compile(r"(?!\d{4}-\d\d-\d\d$).*((?<![a-z\d])\d|\d{4}|\d[a-f]+\d).*")
"""It holds a number, and is no date and no name such as `sha256`."""
_SOON_TURNS = 10
_REPLYING = (Kind.ASSISTANT, Kind.REASONING, Kind.TOOL_CALL)
_STATED_LINES, _STATED_VALUES = 4, 5
"""A message with more lines or values is pasted material, which a summary may well leave out."""
_LOOP_ROUNDS, _LOOP_TURNS = 3, 4
"""This many compactions within this many turns are a loop."""


def summaries(seen: Evidence) -> Iterator[Finding]:
    """Values that a summary invented, or lost although the user stated or a reply needed them."""
    replay = seen.replay
    audits = [(turn, audit_round(replay, turn, round)) for turn, round in replay.notes(Round)]
    kinds = (block.kind for block in replay.session.blocks if replay.policy.follows_log)
    if not audits and Kind.SUMMARY not in kinds:
        return
    unmet, stated = {need.value for need in seen.needs.unmet}, _stated(replay)
    missed = unmet | stated.keys()
    for turn in range(1, len(replay.session.turns) + 1) if replay.policy.follows_log else ():
        if found := audit_recorded(replay, turn, partial(_may_mislead, replay, turn), missed):
            audits.append((turn, found))
    lost, invented = dict[str, int](), dict[str, int]()
    for turn, found in audits:
        missing = [
            value
            for value in found.lost
            if value not in lost
            if value in unmet
            or (value in stated and _may_be_missed(replay, turn, value, stated[value]))
        ]
        rest = "\n".join(piece.block.text for piece in replay.pieces(turn) if missing)
        lost |= {v: turn for v in missing if v not in rest and not _is_reworded(v, replay, turn)}
        for value in filter(partial(_may_mislead, replay, turn), found.invented):
            invented.setdefault(value, turn)
    for verb, cases, remedy in (
        ("lost", lost, "Add a ledger, which keeps exact values."),
        ("invented", invented, "Have it copy values, never compose them."),
    ):
        if values := list(cases):
            title = f"A summary {verb} {listed([f'“{value}”' for value in values])}."
            code, turns = f"summary-{verb}-value", sorted(set(cases.values()))
            size = sum(int(replay.sections[Section.MEMORY][turn - 1]) for turn in turns)
            fact, turn = next(iter(cases.items()))
            yield Finding(code, Severity.RISK, title, remedy, turns, size, fact=fact, turn=turn)


def _stated(replay: Replay) -> dict[str, int]:
    """The values that the user gave, each with the position at which that was last."""
    said = (
        (at, replay.index.lexicon.literals(at))
        for at, block in enumerate(replay.session.blocks)
        if block.kind is Kind.USER and block.text.strip().count("\n") < _STATED_LINES
    )
    few = ((at, values) for at, values in said if len(values) <= _STATED_VALUES)
    return {value: at for at, values in few for value in values if is_context_specific(value)}


def _may_be_missed(replay: Replay, turn: int, value: str, last_at: int) -> bool:
    """The log shows whether the user had to give it again, unless it ends too soon for that.

    A name that a tool also gives, such as a file's, the agent can find again by itself.
    """
    if not replay.policy.follows_log:
        return True
    is_repeated = last_at >= replay.delta(turn).horizon or last_at in replay.delta(turn).entering
    is_open = len(replay.session.turns) - turn < _SOON_TURNS
    kinds = (replay.session.blocks[at].kind for at in replay.index.lexicon.holders(value))
    is_findable = not _ID.fullmatch(value) and Kind.TOOL_RESULT in kinds
    return (is_repeated or is_open) and not is_findable


def _may_mislead(replay: Replay, turn: int, value: str) -> bool:
    """The log shows whether a reply took it up, unless it ends too soon for that."""
    # Harnesses append the log's own path to a summary, and a model may well work out a date.
    if replay.session.id in value or not _ID.fullmatch(value):
        return False
    blocks, horizon = replay.session.blocks, replay.delta(turn).horizon
    later = (blocks[at].kind for at in replay.index.lexicon.holders(value) if at >= horizon)
    is_open = not replay.policy.follows_log or len(replay.session.turns) - turn < _SOON_TURNS
    return is_open or any(kind in _REPLYING for kind in later)


def _is_reworded(value: str, replay: Replay, turn: int) -> bool:
    summaries = (p.block.text for p in replay.pieces(turn) if p.block.kind is Kind.SUMMARY)
    return any(map(Fact.typed(value).is_in, summaries))


def compaction_loops(seen: Evidence) -> Iterator[Finding]:
    replay = seen.replay
    scheduled = {turn for turn, round in replay.notes(Round) if round.is_scheduled}
    events = (e for e in replay.events if e.edit.state is State.SUMMARISED)
    turns = sorted({event.turn for event in events} - scheduled)
    runs = zip(turns, turns[_LOOP_ROUNDS - 1 :], strict=False)
    spans = [(first, last) for first, last in runs if last - first < _LOOP_TURNS]
    looping = sorted({turn for first, last in spans for turn in range(first, last + 1)} & {*turns})
    stalls = {
        turn: note.cause
        for turn, note in replay.notes(Stalled)
        if replay.delta(turn).depth and (note.is_above_trigger or not turns)
    }
    if looping:
        title = f"History is summarised {len(looping):,} times in quick succession."
    elif stalls:
        looping = list(stalls)
        title = f"The summary cannot do its work: {stalls[looping[0]]}."
    else:
        return
    yield Finding(
        "compaction-loop",
        Severity.RISK,
        title,
        "The fixed part, the summary and the kept messages nearly fill the budget. Raise it or "
        "the trigger, or keep fewer exchanges.",
        looping,
        sum(int(replay.tokens[turn - 1]) for turn in looping),
    )


CHECKS = (summaries, compaction_loops)
