"""What the remembering strategies hold: the summary, the profile, the recall shortlist."""

from ctxreplay.analysis.labels import block_name
from ctxreplay.analysis.summary_audit import audit_round
from ctxreplay.charts.style import COLOURS
from ctxreplay.model import Section
from ctxreplay.strategies.memory.profile import Entity, Profile
from ctxreplay.strategies.recall import RESTORED, Match, Shortlist
from ctxreplay.strategies.summary import Round
from ctxreplay.text.phrases import counted, duration, excerpt, listed
from pages.panels import blocks
from pages.shell.selection import Selection
from pages.widgets import rows, text
from pages.widgets.rows import Row

_COLOUR = COLOURS[Section.MEMORY]


def summaries(selection: Selection, latest_only: bool = False) -> None:
    notes = selection.replay.notes
    rounds = notes(Round, selection.turn)[-1:] if latest_only else notes(Round)
    if not rounds:
        return
    text.heading("The summary" if latest_only else f"Summaries: {len(rounds):,}")
    rows.show(rounds, lambda pair: _round_row(selection, *pair), "rounds", per_page=6)
    if any(round.written.model is None for _, round in rounds):
        text.quiet("An extractive summariser stands in for a model. It quotes, and never rewords.")


def profile(selection: Selection) -> None:
    for _, held in selection.replay.notes(Profile, selection.turn)[-1:]:
        text.heading("The profile")
        rows.show(held.entities, _entity_row, "profile", per_page=12)


def shortlist(selection: Selection, per_page: int = 6) -> None:
    for note in selection.replay.notes_at(selection.turn):
        if isinstance(note, Shortlist):
            text.heading("What recall weighed")
            ranked = list(enumerate(note.candidates, 1))
            rows.show(ranked, _candidate_row, "recall", blocks.choose, per_page=per_page)
            return


def _round_row(selection: Selection, turn: int, round: Round) -> Row:
    found = audit_round(selection.replay, turn, round)
    written, held = round.written, selection.session.blocks
    covers = [f"  {block_name(held[at], held, 70)}" for at in round.covers]
    author = (
        f"Written by {written.model} for" if written.model else "A model would have taken about"
    )
    return Row(
        label=f"turn {turn:,}",
        text=f"covers {counted(len(covers), 'block')}, lost {counted(len(found.lost), 'value')}",
        tag=f"invented {len(found.invented)}" if found.invented else "",
        figure=f"{-round.freed:+,}",
        colour=_COLOUR,
        detail=f"{author} {written.input_tokens:,} tokens in and {written.output_tokens:,} out.",
        body="\n".join(
            [
                f"LOST: {listed(found.lost, 60) or 'no exact value'}",
                f"INVENTED: {listed(found.invented, 60) or 'no exact value'}",
                f"\nTHE SUMMARY\n{written.text}\n\nIT COVERS",
                *(["  the summary before it"] if round.earlier else []),
                *covers,
            ]
        ),
    )


def _entity_row(entity: Entity) -> Row:
    history = [
        f"version {number}: {one.value}\n  "
        + ("current" if number == len(entity.versions) else "superseded")
        + f" · confidence {one.confidence:.0%} · {one.session or one.block}"
        + (f" · {one.time:%Y-%m-%d %H:%M}" if one.time else "")
        for number, one in enumerate(entity.versions, 1)
    ]
    return Row(
        label=entity.label,
        text=entity.value + (f", also {listed(entity.aliases)}" if entity.aliases else ""),
        tag="in doubt" if entity.flag else "",
        figure=f"v{len(history)}",
        colour=_COLOUR,
        detail=" · ".join(filter(None, (entity.id, entity.flag))),
        body="\n".join(reversed(history)),
    )


def _candidate_row(ranked: tuple[int, Match]) -> Row:
    rank, one = ranked
    origin = f" · from {one.session}" if one.session else ""
    return Row(
        label=f"{rank}. {one.block.label}",
        text=excerpt(one.block.text, 160),
        tag=one.outcome,
        figure=f"{one.tokens:,}",
        colour=_COLOUR if one.outcome == RESTORED else "",
        detail=f"similarity {one.similarity:.2f} × decay {one.weight:.2g} = {one.score:.2g}"
        f" · {duration(one.hours * 3600)} old{origin}",
        value="" if one.session else one.block.id,
    )
