"""Does a tuned policy hold on a log that it was not tuned on? `python -m benchmarks.tuning FOLDER`

Each session of 90 turns or more is left out in turn, and replayed under the policy that
`ctxreplay.tune` finds on the others.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import ctxreplay as cr
from ctxreplay.model import Session
from ctxreplay.readers import read_each
from ctxreplay.readers.archives import files_at
from ctxreplay.readers.options import ImportOptions
from ctxreplay.tuning.scoring import ScoreTable

LEAST_TURNS, LEAST_SAVING, LEAST_NEEDS_MET = 90, 0.30, 0.95


class LeftOut(NamedTuple):
    log: str
    policy: str
    verdict: str
    saving: float
    needs_met: float
    verbatim: float


def long_sessions(folder: Path) -> list[Session]:
    readings = read_each(files_at(folder), ImportOptions())
    return [one for read in readings for one in read.sessions if len(one.turns) >= LEAST_TURNS]


def left_out(sessions: Sequence[Session]) -> Iterator[LeftOut]:
    cache: dict[bytes, ScoreTable] = {}
    for session in sessions:
        others = (other for other in sessions if other is not session)
        tuning = cr.tune(others, LEAST_NEEDS_MET, cache=cache)
        run, recorded = cr.replay(session, tuning.best.policy), cr.replay(session)
        # As in tuning, a value that was cut out of a new tool result is a need unmet.
        needs = len(run.needs.all) + len(run.needs.cut)
        yield LeftOut(
            session.source,
            tuning.best.name,
            tuning.verdict,
            1 - run.cost.amount / recorded.cost.amount,
            run.needs.met / needs if needs else 1,
            run.needs.verbatim / needs if needs else 1,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    if len(sessions := long_sessions(parser.parse_args().folder)) < 2:
        raise SystemExit(f"It takes two sessions of {LEAST_TURNS} turns or more.")
    print(" saving  needs met  verbatim")
    rows = []
    for row in left_out(sessions):
        rows.append(row)
        print(_shares(*row[3:]), f"{row.log}: {row.policy} ({row.verdict})", flush=True)
    saving, met, verbatim = map(mean, zip(*(row[3:] for row in rows), strict=True))
    holds = saving >= LEAST_SAVING and met >= LEAST_NEEDS_MET
    print(_shares(saving, met, verbatim), f"mean: {'holds' if holds else 'MISSED'}")
    for name in ("saving", "needs_met"):
        worst = min(rows, key=lambda row: getattr(row, name))
        print(_shares(*worst[3:]), f"worst for {name.replace('_', ' ')}: {worst.log}")


def _shares(saving: float, needs_met: float, verbatim: float) -> str:
    return f"{saving:7.1%}{needs_met:11.1%}{verbatim:10.1%} "


if __name__ == "__main__":
    main()
