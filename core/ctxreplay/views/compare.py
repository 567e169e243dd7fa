"""The Compare screen's figures: policies' totals and losses, and one turn's prompts aligned."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ctxreplay.analysis.cost import Cost
from ctxreplay.analysis.needs.need import (
    ENOUGH,
    NAMES,
    Need,
    Needs,
    gravest_first,
    summed,
    weakest,
    weakest_phrase,
)
from ctxreplay.analysis.user_words import UserWords
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.replay import Replay
from ctxreplay.text.phrases import cost_difference, dollars, listed, percent


class Scored(NamedTuple):
    """One column of the comparison."""

    replay: Replay
    needs: Needs
    cost: Cost
    user_words: UserWords


@dataclass(frozen=True)
class AlignedBlock:
    """One row of the comparison."""

    pieces: list[Piece | None]
    """What each policy's prompt holds of one block, or of one strategy's additions."""

    @property
    def shown(self) -> Piece:
        return max(filter(None, self.pieces), key=lambda piece: piece.tokens)

    @property
    def differs(self) -> bool:
        return len({piece and piece.block.text for piece in self.pieces}) > 1


def aligned(replays: Sequence[Replay], turn: int) -> list[AlignedBlock]:
    """In prompt order."""
    rows: dict[int | str, list[Piece | None]] = {}
    for column, replay in enumerate(replays):
        for piece in replay.pieces(turn):
            key = piece.at if piece.at >= 0 else piece.block.text
            rows.setdefault(key, [None] * len(replays))[column] = piece
    found = [AlignedBlock(pieces) for pieces in rows.values()]
    return sorted(found, key=lambda row: min((p.place, p.at) for p in row.pieces if p))


def comparison_headline(runs: Mapping[str, Scored]) -> str:
    """The cheapest, against the first; and the one that loses least, if that is another."""
    (first, base), *_ = runs.items()

    def price(name: str) -> str:
        saving = runs[name].cost.saving(base.cost).net
        return "" if name == first else f", at {cost_difference(-saving, first)}"

    def safety(name: str) -> tuple[float, float]:
        run = runs[name]
        return weakest(run.needs.by_kind)[1] if run.needs.all else 1, run.user_words.share or 0

    def keeps(name: str) -> str:
        run, words = runs[name], runs[name].user_words
        said = [weakest_phrase(run.needs.by_kind)] if run.needs.all else []
        said += [words.phrase] if words.kept < words.said or words.cut_messages else []
        return f"keeps {listed(said) or 'the same'}"

    by_cost = sorted(runs, key=lambda name: runs[name].cost.amount)
    cheapest, safest = by_cost[0], max(by_cost, key=safety)
    lead = f"The cheapest is {cheapest}{price(cheapest)}"
    if len(runs[cheapest].needs.all) < ENOUGH and not runs[cheapest].needs.unmet:
        return f"{lead}, but too few replies rely on anything earlier to judge what it forgets."
    if safest == cheapest:
        return f"{lead}, and it {keeps(cheapest)}."
    return f"{lead}, but it {keeps(cheapest)}. {safest} {keeps(safest)}{price(safest)}."


def figures(runs: Sequence[Scored]) -> dict[str, list[str]]:
    """The table's rows. Savings are against the first."""
    least = min(run.cost.dollars or 0 for run in runs)

    def money(run: Scored, in_dollars: float | None, weighted: float) -> str:
        is_priced = run.cost.dollars is not None
        return dollars(in_dollars or 0, least) if is_priced else f"{weighted:,.0f} weighted tokens"

    def column(run: Scored) -> dict[str, str]:
        replay, needs, cost, words = run
        limit, saving = replay.limits, cost.saving(runs[0].cost)
        extra_turns = math.ceil(saving.extra_turns * len(cost.turns))
        return {
            "Budget": "none" if limit is None else f"{limit.max():,}",
            "Prompt tokens, all turns": f"{replay.tokens.sum():,}",
            "Largest prompt": f"{replay.tokens.max():,}",
            "Read from the cache": f"{cost.reuse:.0%}",
            "Modelled input cost": money(run, cost.dollars, cost.weighted_tokens),
            "With what is fetched again": money(run, cost.net_dollars, cost.amount),
            "Against the first": "–" if run is runs[0] else cost_difference(-saving.net),
            "If much more is fetched again": "–"
            if run is runs[0]
            else cost_difference(-saving.pessimistic),
            "Extra turns that cancel a saving": f"{extra_turns:,}" if extra_turns else "–",
            "The user's words kept": "–" if words.share is None else percent(words.share),
            "Needs met": f"{needs.met:,} of {len(needs.all):,}",
            **{
                f"– {NAMES[kind]}": "{:,} of {:,}".format(*needs.by_kind.get(kind, (0, 0)))
                for kind in summed(one.needs.by_kind for one in runs)
            },
            "Needs with their whole source": f"{needs.verbatim:,} of {len(needs.all):,}",
            "Turns that do not fit": f"{len(replay.overflows):,}",
        }

    columns = list(map(column, runs))
    return {name: [column[name] for column in columns] for name in columns[0]}


def losses(runs: Sequence[Scored]) -> list[tuple[Need, list[int]]]:
    """Each thing that some policy lacked, with the first turn at which each did, or else 0."""
    found: dict[tuple[str, object], tuple[Need, list[int]]] = {}
    for column, run in enumerate(runs):
        for need in run.needs.unmet:
            key = need.kind, need.source if need.kind == "quote" else need.value
            turns = found.setdefault(key, (need, [0] * len(runs)))[1]
            turns[column] = turns[column] or need.turn
    by_need = dict(found.values())
    return [(need, by_need[need]) for need in gravest_first(sorted(by_need))]
