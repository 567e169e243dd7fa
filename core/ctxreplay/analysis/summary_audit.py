"""Auditing a summary against its sources."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind, spans
from ctxreplay.strategies.summary import Round
from ctxreplay.text.literals import is_context_specific


@dataclass(frozen=True)
class SummaryAudit:
    """The exact values that a summary lost, and those that no source held."""

    lost: list[str]
    invented: list[str]


def audit_round(replay: Replay, turn: int, round: Round) -> SummaryAudit:
    """Audits a simulated summary, whose writer was also shown the goal."""
    goal = replay.delta(turn).goal
    shown = [*round.covers, *([] if goal is None else [goal])]
    return _audit(replay, round.written.text, round.covers, shown, round.earlier)


def audit_recorded(recorded: Replay, turn: int) -> SummaryAudit | None:
    """Audits the summary that the log brings in at this turn, if there is one."""
    delta, blocks = recorded.delta(turn), recorded.session.blocks
    new = [at for at in delta.entering if blocks[at].kind is Kind.SUMMARY]
    is_readable = new and not any(blocks[at].is_unreadable_summary for at in new)
    if not (is_readable and (delta.leaving or delta.turn.unsent)):
        return None
    covered = [*delta.leaving, *spans.positions(delta.turn.unsent)]
    known = [at for at in range(delta.horizon) if at not in new]
    return _audit(recorded, "\n".join(blocks[at].text for at in new), covered, known)


def _audit(
    replay: Replay, summary: str, covered: Iterable[int], known: Sequence[int], earlier: str = ""
) -> SummaryAudit:
    """A value that is only written another way, such as 1,250 for 1250, is not invented."""
    blocks, lexicon, kept = replay.session.blocks, replay.index.lexicon, summary.casefold()
    literals = lexicon.literals_in
    given = dict.fromkeys(
        [*literals(earlier), *(v for at in covered for v in lexicon.literals(at))]
    )
    new = [
        value for value in literals(summary) if value not in given and is_context_specific(value)
    ]
    texts = (f"{blocks[at].label} {blocks[at].text}" for at in known if new)
    shown = "\n".join([earlier, *texts]).casefold()
    return SummaryAudit(
        lost=[value for value in given if value.casefold() not in kept],
        invented=[v for v in new if v.casefold() not in shown and not Fact.typed(v).is_in(shown)],
    )
