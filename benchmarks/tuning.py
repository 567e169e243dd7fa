"""Does a tuned policy hold on a log that it was not tuned on? `python -m benchmarks.tuning FOLDER`

Each session of `--least-turns` or more is left out in turn, and replayed under the policy that
`ctxreplay.tune` finds on the others.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import ctxreplay as cr
from ctxreplay.analysis.needs.need import ByKind, needs_sentence, summed, weakest, weakest_phrase
from ctxreplay.analysis.refetch import Saving
from ctxreplay.model import Session
from ctxreplay.readers import read_each
from ctxreplay.readers.archives import files_at
from ctxreplay.readers.options import ImportOptions
from ctxreplay.tuning.scoring import ScoreTable

LEAST_TURNS, TARGETS = 90, (0.9, 0.95)


class LeftOut(NamedTuple):
    log: str
    policy: str
    verdict: str
    saving: Saving
    hindsight: float
    recorded_cost: float
    needs: ByKind
    user_words_kept: float


def long_sessions(folder: Path, least_turns: int) -> list[Session]:
    readings = read_each(files_at(folder), ImportOptions())
    return [one for read in readings for one in read.sessions if len(one.turns) >= least_turns]


def left_out(
    sessions: Sequence[Session], target: float, cache: dict[bytes, ScoreTable]
) -> Iterator[LeftOut]:
    for session in sessions:
        tuning = cr.tune([one for one in sessions if one is not session], target, cache=cache)
        run, recorded = cr.replay(session, tuning.best.policy), cr.replay(session)
        yield LeftOut(
            session.source,
            tuning.best.name,
            tuning.verdict,
            run.cost.saving(recorded.cost),
            cr.tune([session], designs=(), cache=cache).hindsight_saving,
            recorded.cost.amount,
            run.needs.by_kind,
            run.totals.user_words_kept or 0,
        )


def report(rows: Sequence[LeftOut]) -> Iterator[str]:
    for name, shares in (
        ("Net saving", [row.saving.net for row in rows]),
        ("Pessimistic", [row.saving.pessimistic for row in rows]),
        ("Hindsight", [row.hindsight for row in rows]),
    ):
        costs = [row.recorded_cost for row in rows]
        pooled = sum(share * cost for share, cost in zip(shares, costs, strict=True)) / sum(costs)
        yield f"{name}: {mean(shares):.1%} as a mean of logs, {pooled:.1%} of the summed cost"
    yield needs_sentence(summed(row.needs for row in rows))
    yield f"Least of the user's words kept: {min(row.user_words_kept for row in rows):.1%}"
    cheapest = min(rows, key=lambda row: row.saving.net)
    yield f"Worst for saving: {cheapest.log}, {cheapest.saving.net:.1%}"
    hurt = min(rows, key=lambda row: weakest(row.needs)[1])
    yield f"Worst for needs: {hurt.log}, which keeps {weakest_phrase(hurt.needs)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--target", type=float, action="append")
    parser.add_argument("--least-turns", type=int, default=LEAST_TURNS)
    given = parser.parse_args()
    if len(sessions := long_sessions(given.folder, given.least_turns)) < 2:
        raise SystemExit(f"It takes two sessions of {given.least_turns} turns or more.")
    cache: dict[bytes, ScoreTable] = {}
    for target in given.target or TARGETS:
        print(f"With a target of {target:.0%} for each kind of need:")
        rows = []
        for row in left_out(sessions, target, cache):
            rows.append(row)
            figures = f"{row.saving.net:6.1%}, {weakest_phrase(row.needs)}"
            print(f"{figures}: {row.log} under {row.policy} ({row.verdict})", flush=True)
        print(*report(rows), sep="\n")


if __name__ == "__main__":
    main()
