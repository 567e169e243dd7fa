"""Auditing a summary against its sources."""

from collections.abc import Callable, Container, Iterable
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


def audit_recorded(
    recorded: Replay, turn: int, matters: Callable[[str], bool], missed: Container[str]
) -> SummaryAudit | None:
    """Audits the summary that the log brings in at this turn, if there is one.

    Showing that a value is invented takes a search of all history: `matters` says for which.
    Only the values in `missed` count as lost.
    """
    delta, blocks = recorded.delta(turn), recorded.session.blocks
    new = [at for at in delta.entering if blocks[at].kind is Kind.SUMMARY]
    is_readable = new and not any(blocks[at].is_unreadable_summary for at in new)
    if not (is_readable and (delta.leaving or delta.turn.unsent)):
        return None
    covered = [*delta.leaving, *spans.positions(delta.turn.unsent)]
    known = (at for at in range(delta.horizon) if at not in new)

    def is_in_doubt(value: str) -> bool:
        holders = recorded.index.lexicon.holders(value)
        return not (holders and holders[0] < min(new)) and matters(value)

    summary = "\n".join(blocks[at].text for at in new)
    return _audit(recorded, summary, covered, known, is_in_doubt=is_in_doubt, missed=missed)


def _audit(
    replay: Replay,
    summary: str,
    covered: Iterable[int],
    known: Iterable[int],
    earlier: str = "",
    is_in_doubt: Callable[[str], bool] = bool,
    missed: Container[str] | None = None,
) -> SummaryAudit:
    """A value that is only written another way, such as 1,250 for 1250, is not invented."""
    blocks, lexicon, kept = replay.session.blocks, replay.index.lexicon, summary.casefold()
    literals = lexicon.literals_in
    given = dict.fromkeys(
        [*literals(earlier), *(v for at in covered for v in lexicon.literals(at))]
    )
    own = (v for v in literals(summary) if v not in given and is_context_specific(v))
    new = list(filter(is_in_doubt, own))
    texts = (f"{blocks[at].label} {blocks[at].text}" for at in known) if new else ()
    shown = "\n".join([earlier, *texts]).casefold()
    return SummaryAudit(
        lost=[v for v in given if (missed is None or v in missed) and v.casefold() not in kept],
        invented=[v for v in new if v.casefold() not in shown and not Fact.typed(v).is_in(shown)],
    )
