"""What a scan keeps of one session: its lapses in words, and how far back the bot remembered."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from ctxreplay.analysis.caveats import reading_caveats
from ctxreplay.analysis.forgetting.chat import chat_of
from ctxreplay.analysis.forgetting.verdict import Verdict
from ctxreplay.analysis.lapses.detect import find_lapses
from ctxreplay.analysis.lapses.lapse import Lapse, Status
from ctxreplay.analysis.lapses.recall_checks import distance, remembered
from ctxreplay.analysis.lapses.suspicion import LapseKind
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Block, Origin, Review, Session
from ctxreplay.model.session import shared_tags
from ctxreplay.text.phrases import excerpt

_QUOTED_CHARS = 300


@dataclass(frozen=True)
class Quotation:
    """The start of a block."""

    id: str
    text: str

    @classmethod
    def of(cls, block: Block) -> "Quotation":
        return cls(block.id, excerpt(block.text, _QUOTED_CHARS))


@dataclass(frozen=True)
class ScannedLapse:
    """A lapse without its session."""

    turn: int
    kind: LapseKind
    is_sure: bool
    status: Status
    sentence: str
    evidence: str
    source: Quotation
    reply: Quotation
    reaction: Quotation | None
    cause: Verdict
    explanation: str
    """The verdict on its cause in plain words, with how certain that is."""
    origin: Origin
    basis: str
    distance: int

    @classmethod
    def of(cls, lapse: Lapse) -> "ScannedLapse":
        trace = lapse.trace
        return cls(
            turn=lapse.turn,
            kind=lapse.kind,
            is_sure=lapse.is_sure,
            status=lapse.status,
            sentence=lapse.sentence,
            evidence=lapse.evidence,
            source=Quotation.of(lapse.source),
            reply=Quotation.of(lapse.reply),
            reaction=Quotation.of(lapse.reaction) if lapse.reaction else None,
            cause=trace.verdict,
            explanation=f"{trace.sentence} {trace.certainty}".strip(),
            origin=trace.origin,
            basis=str(trace.basis),
            distance=distance(lapse),
        )


@dataclass(frozen=True)
class SessionScan:
    """One session's lapses, the worst first."""

    session: str
    title: str
    file: str
    tags: tuple[str, ...]
    model: str | None
    day: date | None
    turns: int
    is_understood: bool
    """Whether the rules know its language."""
    caveat: str
    """The first note on what could not be read."""
    lapses: list[ScannedLapse]
    remembered: list[int]

    @classmethod
    def of(cls, replay: Replay, lapses: Sequence[Lapse]) -> "SessionScan":
        session = replay.session
        return cls(
            session.id,
            session.title or excerpt(session.first_request),
            session.source,
            tuple(shared_tags(session.tags)),
            session.model,
            started.date() if (started := session.started) else None,
            len(session.turns),
            chat_of(session).language is not None,
            next(iter(reading_caveats(session).all), ""),
            list(map(ScannedLapse.of, lapses)),
            remembered(replay, lapses),
        )

    @property
    def sure(self) -> int:
        return sum(lapse.is_sure for lapse in self.lapses)


def scan_session(session: Session, policy: Policy, reviews: Sequence[Review]) -> SessionScan:
    replay = Replay(replace(session), policy)  # a copy, so that what it caches dies with it
    return SessionScan.of(replay, find_lapses(replay, reviews))
