"""What a policy does to cost, needs and evictions, summed over one session or many."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ctxreplay.analysis.needs.need import ENOUGH, NAMES, ByKind, summed, weakest_phrase
from ctxreplay.analysis.user_words import UserWords
from ctxreplay.text.phrases import cost_difference, counted, dollars, percent
from ctxreplay.views.compare import Scored
from ctxreplay.views.evictions import departures

_UNEQUAL = (
    "The totals differ because a reply's use of the newest messages is a need only under a policy "
    "that cut it out."
)


class Effect(NamedTuple):
    """One policy's totals. Costs include what is fetched again."""

    dollars: float | None
    """None unless every session has a price."""
    weighted_tokens: float
    needs: ByKind
    words: UserWords
    evicted_blocks: int
    overflows: int

    @classmethod
    def of(cls, run: Scored) -> "Effect":
        replay, needs, cost, words = run
        weighted = cost.weighted_tokens + cost.refetch.weighted
        evicted = len(departures(replay))
        return cls(cost.net_dollars, weighted, needs.by_kind, words, evicted, len(replay.overflows))

    @classmethod
    def total(cls, effects: Iterable["Effect"]) -> "Effect":
        money, weighted, needs, words, evicted, overflows = zip(*effects, strict=True)
        return cls(
            None if None in money else sum(money),
            sum(weighted),
            summed(needs),
            UserWords(*map(sum, zip(*words, strict=True))),
            sum(evicted),
            sum(overflows),
        )

    def change_from(self, other: "Effect") -> float:
        """In cost, as a share."""
        own, base = self.dollars, other.dollars
        if own is None or base is None:
            own, base = self.weighted_tokens, other.weighted_tokens
        return own / base - 1 if base else 0


def effect_headline(name: str, effect: Effect, recorded: Effect) -> str:
    change = cost_difference(effect.change_from(recorded), "this session did as logged")
    lead = f"{name} costs {change}"
    if effect.overflows:
        return f"{lead}, but {counted(effect.overflows, 'turn does', 'turns do')} not fit."
    is_lossless = all(met == found for met, found in effect.needs.values())
    if is_lossless and sum(found for _, found in effect.needs.values()) < ENOUGH:
        return f"{lead}. Too few replies rely on anything earlier to judge what it forgets."
    return f"{lead}, and keeps {weakest_phrase(effect.needs)}."


def unequal_totals(needs: Iterable[ByKind]) -> str:
    """Why the columns count different numbers of needs, if they do."""
    totals = {sum(found for _, found in by_kind.values()) for by_kind in needs}
    return _UNEQUAL if len(totals) > 1 else ""


def effect_figures(effects: Mapping[str, Effect]) -> dict[str, list[str]]:
    """The table's rows. The first column is the one that costs are set against."""
    first, *_ = held = list(effects.values())
    prices = [one.dollars for one in held if one.dollars is not None]
    cost = {"Input cost, in weighted tokens": [f"{one.weighted_tokens:,.0f}" for one in held]}
    if len(prices) == len(held):
        cost = {"Input cost, modelled": [dollars(price, min(prices)) for price in prices]}
    kept = {
        f"{NAMES[kind].capitalize()} kept": [
            "{:,} of {:,}".format(*one.needs.get(kind, (0, 0))) for one in held
        ]
        for kind in summed(one.needs for one in held)
    }
    rows = {
        **cost,
        "Against the log": ["–", *(cost_difference(one.change_from(first)) for one in held[1:])],
        **(kept or {"Needs met": ["none found"] * len(held)}),
        "The user's words kept": [
            "–" if one.words.share is None else percent(one.words.share) for one in held
        ],
        "Blocks evicted": [f"{one.evicted_blocks:,}" for one in held],
    }
    if any(one.overflows for one in held):
        rows["Turns that do not fit"] = [f"{one.overflows:,}" for one in held]
    return rows
