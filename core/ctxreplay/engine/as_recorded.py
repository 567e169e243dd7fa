"""The `as-recorded` baseline: the log's own prompts, with their differences as edits."""

from ctxreplay.engine.edits import Drop, Edit, Event, Insert, Record, Restore, Rewrite, State
from ctxreplay.engine.index.session_index import Layout, Step
from ctxreplay.model import FIXED_KINDS, Kind, Section, spans

LOG = "log"


def follow_log(layout: Layout) -> Record:
    record, pieces = Record(), layout.pieces
    for step in layout.steps:
        number, parent = step.turn.number, layout.parent(step.turn)
        present = record.lane(step.lane)
        if parent and parent.lane != step.lane:
            present |= {pieces[at]: number for at in spans.positions(parent.turn.prompt)}
        before = record.used[parent.turn.number - 1] if parent else [0] * len(Section)
        used = dict(zip(Section, before, strict=True))
        for at in step.leaving:
            record.leave(pieces[at], step.lane, number)
            used[pieces[at].section] -= pieces[at].tokens
        for at in step.entering:
            present[pieces[at]] = number
            used[pieces[at].section] += pieces[at].tokens
        record.used.append(tuple(used.values()))
        if step.leaving or step.turn.unsent or len(step.entering) != len(step.fresh):
            record.events += _events(layout, step)
    return record


def _events(layout: Layout, step: Step) -> list[Event]:
    pieces, turn = layout.pieces, step.turn
    copies = {pieces[at].at: pieces[at] for at in step.entering if pieces[at].at != at}
    summaries = [at for at in step.entering if layout.blocks[at].kind is Kind.SUMMARY]
    events: list[Event] = []

    def note(edit: Edit, blocks: list[int], tokens: int) -> None:
        events.append(Event(turn.number, LOG, edit, tuple(blocks), tokens))

    units: dict[int, list[int]] = {}
    for at in (*step.leaving, *spans.positions(turn.unsent)):
        piece = pieces[at]
        if copy := copies.get(piece.at):
            edit = Rewrite(piece.at, copy.block.text, "the application shortened it")
            note(edit, [piece.at], copy.tokens - piece.tokens)
        elif at in step.replaced:
            note(Drop(at, "not part of this call", state=State.REPLACED), [at], -piece.tokens)
        else:
            units.setdefault(layout.unit[at], []).append(at)
    reason = "the log's own compaction" if turn.compaction else "the application left it out"
    for unit, members in units.items():
        drop = Drop(unit, reason, state=State.SUMMARISED if summaries else State.DROPPED)
        note(drop, [pieces[at].at for at in members], -sum(pieces[at].tokens for at in members))
    parent = layout.parent(turn)
    arrived = set(spans.without(turn.prompt, parent.seen if parent else ()))
    for at in step.entering:
        block = layout.blocks[at]
        if at in summaries:
            note(Insert(block.text, reason, kind=Kind.SUMMARY), [at], pieces[at].tokens)
        elif at not in arrived and block.kind not in FIXED_KINDS:
            note(Restore(at, "the application sent it again"), [at], pieces[at].tokens)
    return events
