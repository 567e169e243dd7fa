"""The `as-recorded` baseline: the log's own prompts, with their differences as edits."""

from ctxreplay.engine.edits import Drop, Edit, Event, Insert, ReplayLog, Restore, Rewrite, State
from ctxreplay.engine.index.session_index import SessionIndex, TurnDelta
from ctxreplay.model import FIXED_KINDS, Kind, Section, spans

LOG = "log"


def follow_log(index: SessionIndex) -> ReplayLog:
    record, pieces = ReplayLog(), index.pieces
    for delta in index.deltas:
        number, parent = delta.turn.number, index.parent(delta.turn)
        present = record.lane(delta.lane)
        if parent and parent.lane != delta.lane:
            present |= {pieces[at]: number for at in spans.positions(parent.turn.prompt)}
        before = record.used[parent.turn.number - 1] if parent else [0] * len(Section)
        used = dict(zip(Section, before, strict=True))
        for at in delta.leaving:
            record.leave(pieces[at], delta.lane, number)
            used[pieces[at].section] -= pieces[at].tokens
        for at in delta.entering:
            present[pieces[at]] = number
            used[pieces[at].section] += pieces[at].tokens
        record.used.append(tuple(used.values()))
        if delta.leaving or delta.turn.unsent or len(delta.entering) != len(delta.fresh):
            record.events += _events(index, delta)
    return record


def _events(index: SessionIndex, delta: TurnDelta) -> list[Event]:
    pieces, turn = index.pieces, delta.turn
    copies = {pieces[at].at: pieces[at] for at in delta.entering if pieces[at].at != at}
    summaries = [at for at in delta.entering if index.blocks[at].kind is Kind.SUMMARY]
    events: list[Event] = []

    def note(edit: Edit, blocks: list[int], tokens: int) -> None:
        events.append(Event(turn.number, LOG, edit, tuple(blocks), tokens))

    marked = {clearing.kind: clearing.reason for clearing in turn.clearings}
    reason = "the application left it out"
    if mark := turn.compaction:
        reason = f"{mark.by} compacted the history" if mark.by else "the log's own compaction"
    units: dict[tuple[int, str], list[int]] = {}
    for at in (*delta.leaving, *spans.positions(turn.unsent)):
        piece, why = pieces[at], marked.get(index.blocks[at].kind)
        if piece.at != at and piece.at in delta.entering:
            continue  # a shortened copy gives way to its original
        if copy := copies.get(piece.at):
            edit = Rewrite(piece.at, copy.block.text, why or "the application shortened it")
            note(edit, [piece.at], copy.tokens - piece.tokens)
        elif at in delta.replaced:
            drop = Drop(at, why or "not part of this call", state=State.REPLACED)
            note(drop, [at], -piece.tokens)
        else:
            units.setdefault((index.unit[at], reason if mark else why or reason), []).append(at)
    for (unit, why), members in units.items():
        drop = Drop(unit, why, state=State.SUMMARISED if summaries else State.DROPPED)
        note(drop, [pieces[at].at for at in members], -sum(pieces[at].tokens for at in members))
    parent = index.parent(turn)
    arrived = set(spans.without(turn.prompt, parent.seen if parent else ()))
    for at in delta.entering:
        block = index.blocks[at]
        if at in summaries:
            note(Insert(block.text, reason, kind=Kind.SUMMARY), [at], pieces[at].tokens)
        elif at not in arrived and block.kind not in FIXED_KINDS:
            note(Restore(at, "the application sent it again"), [at], pieces[at].tokens)
    return events
