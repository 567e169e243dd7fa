"""The check for replies that show that the agent forgot."""

from collections.abc import Iterator

from ctxreplay.analysis.findings.finding import Evidence, Finding, Severity
from ctxreplay.analysis.lapses.detect import find_lapses
from ctxreplay.text.phrases import counted


def sure_lapses(seen: Evidence) -> Iterator[Finding]:
    if sure := [one for one in find_lapses(seen.replay, seen.reviews) if one.is_sure]:
        worst, others = sure[0], counted(len(sure) - 1, "more reply shows", "more replies show")
        yield Finding(
            "lapse",
            Severity.FAULT,
            worst.sentence + (f" {others} a lapse." if sure[1:] else ""),
            worst.trace.sentence,
            [worst.turn, *sorted({one.turn for one in sure} - {worst.turn})],
            sum(seen.replay.index.pieces[at].tokens for at in {one.found.source for one in sure}),
            worst.found.source,
            worst.found.words,
        )


CHECKS = (sure_lapses,)
