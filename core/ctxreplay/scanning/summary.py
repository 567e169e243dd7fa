"""Scans summed up: the conversations to read, the counts by group, and the table to export."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from ctxreplay.analysis.caveats import over_sessions
from ctxreplay.analysis.forgetting.verdict import VERDICT_NAMES
from ctxreplay.analysis.lapses.curve import ForgettingCurve
from ctxreplay.scanning.session_scan import ScannedLapse, SessionScan
from ctxreplay.text.phrases import counted
from ctxreplay.text.safe_csv import safe_csv
from ctxreplay.views.sentences import LAPSE_LIMITS, UNKNOWN_LANGUAGE

_OF_LAPSE: dict[str, Callable[[ScannedLapse], str]] = {
    "kind": lambda lapse: lapse.kind,
    "cause": lambda lapse: VERDICT_NAMES[lapse.cause],
}
_OF_SESSION: dict[str, Callable[[SessionScan], Sequence[str]]] = {
    "tag": lambda one: one.tags or ["no tag"],
    "model": lambda one: [one.model or "not logged"],
    "week": lambda one: [_week(one)],
}
GROUPINGS = (*_OF_LAPSE, *_OF_SESSION)
_COLUMNS = (
    "rank", "session", "title", "file", "tags", "model", "week", "turn", "kind", "status", "lapse",
    "evidence", "cause", "explanation", "messages_back", "source", "reply", "reaction",
)  # fmt: skip


class LapseCount(NamedTuple):
    """The lapses of one group."""

    name: str
    sure: int
    possible: int
    with_lapses: int
    conversations: int
    """All those of the group, or of the scan where the group is one of lapses."""


@dataclass(frozen=True)
class ScanSummary:
    """The lapses of a set of sessions."""

    scans: Sequence[SessionScan]

    @cached_property
    def worst(self) -> list[SessionScan]:
        """Those with lapses: by sure ones, then by those that the user noticed, then by all."""

        def counts(one: SessionScan) -> tuple[int, int, int]:
            return one.sure, sum(bool(lapse.reaction) for lapse in one.lapses), len(one.lapses)

        return sorted((one for one in self.scans if one.lapses), key=counts, reverse=True)

    @property
    def sentence(self) -> str:
        sure, total = (
            sum(bool(one.sure) for one in self.worst),
            counted(len(self.scans), "conversation"),
        )
        if not self.worst:
            return f"No lapse was found in {total}."
        if len(self.scans) == 1:
            lapses, sure = self.worst[0].lapses, self.worst[0].sure
            return (
                f"{counted(len(lapses), 'lapse')}: {sure:,} sure, {len(lapses) - sure:,} possible."
            )
        if not sure:
            return f"The bot may have forgotten something in {len(self.worst):,} of {total}."
        more = f", and may have in {len(self.worst) - sure:,} more" * (len(self.worst) > sure)
        return f"The bot forgot something in {sure:,} of {total}{more}."

    @property
    def caveats(self) -> list[str]:
        unread = sum(not one.is_understood for one in self.scans)
        lead = counted(unread, "conversation is", "conversations are")
        notes = {one.session: one.caveat for one in self.scans if one.caveat}
        foreign = [f"{lead} {UNKNOWN_LANGUAGE}"] * bool(unread)
        return [*over_sessions(notes, len(self.scans)), *foreign, LAPSE_LIMITS]

    @cached_property
    def curve(self) -> ForgettingCurve:
        return ForgettingCurve(
            [distance for one in self.scans for distance in one.remembered],
            [lapse.distance for one in self.scans for lapse in one.lapses],
        )

    def by(self, grouping: str) -> list[LapseCount]:
        """Weeks in order, and other groups by their lapses."""
        lapses, having = defaultdict(list), defaultdict(set)
        sizes = Counter(name for one in self.scans for name in _groups(one, grouping))
        for place, one in enumerate(self.worst):
            for lapse in one.lapses:
                for name in _groups_of(one, lapse, grouping):
                    lapses[name].append(lapse.is_sure)
                    having[name].add(place)
        counts = [
            LapseCount(
                name,
                sum(lapses[name]),
                lapses[name].count(False),
                len(having[name]),
                sizes[name] or len(self.scans),
            )
            for name in sorted({*sizes, *lapses})
        ]
        return (
            counts if grouping == "week" else sorted(counts, key=lambda c: (-c.sure, -c.possible))
        )

    def within(self, grouping: str, name: str) -> "ScanSummary":
        """With only the lapses of one group."""
        return ScanSummary(
            [
                replace(one, lapses=[x for x in one.lapses if name in _groups_of(one, x, grouping)])
                for one in self.worst
            ]
        )

    def as_csv(self) -> bytes:
        """One row a lapse, the worst conversation first."""
        rows = (
            (
                *(rank, one.session, one.title, one.file),
                *(", ".join(one.tags), one.model or "", _week(one)),
                *(lapse.turn, lapse.kind, lapse.status, lapse.sentence, lapse.evidence),
                *(str(lapse.cause), lapse.explanation, lapse.distance),
                *(
                    said.text if said else ""
                    for said in (lapse.source, lapse.reply, lapse.reaction)
                ),
            )
            for rank, one in enumerate(self.worst, 1)
            for lapse in one.lapses
        )
        return safe_csv([_COLUMNS, *rows])


def _groups_of(one: SessionScan, lapse: ScannedLapse, grouping: str) -> Iterable[str]:
    return [_OF_LAPSE[grouping](lapse)] if grouping in _OF_LAPSE else _groups(one, grouping)


def _groups(one: SessionScan, grouping: str) -> Sequence[str]:
    return _OF_SESSION[grouping](one) if grouping in _OF_SESSION else ()


def _week(one: SessionScan) -> str:
    """By its Monday."""
    return str(one.day - timedelta(one.day.weekday())) if one.day else "no date"
