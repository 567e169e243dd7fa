"""Two sets of sessions, told apart by a tag, and the sessions that best stand side by side."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean, median

from ctxreplay.model.session import shared_tags
from ctxreplay.store import Listing
from ctxreplay.store.session_stats import StatsTable
from ctxreplay.text.phrases import counted, dollars
from ctxreplay.views.sentences import FINDING_NAMES

Sides = Mapping[str, Sequence[Listing]]
_WHOLE = "whole prompt"
_FEW = 5


def splitting_tags(listings: Sequence[Listing]) -> list[str]:
    """Those that some have and some lack, the commonest first."""
    counts = Counter(tag for one in listings for tag in set(shared_tags(one.tags)))
    some = [tag for tag, count in counts.items() if count < len(listings)]
    return sorted(some, key=lambda tag: (-counts[tag], tag))


def split(listings: Sequence[Listing], tag: str) -> Sides:
    """The sessions with `release=2` stand against those with another release, if any has one."""
    rest, name = [one for one in listings if tag not in one.tags], tag.partition("=")[0]
    values = {other for one in rest for other in one.tags if other.startswith(f"{name}=")}
    label = f"without {tag}"
    if values and "=" in tag:
        rest = [one for one in rest if values.intersection(one.tags)]
        label = f"another {name}" if len(values) > 1 else values.pop()
    return {tag: [one for one in listings if tag in one.tags], label: rest}


def most_alike(session: Listing, others: Sequence[Listing]) -> list[Listing]:
    """By the same request, then by rare tags in common, such as a task's id, then by origin."""
    counts = Counter(tag for one in others for tag in one.tags)

    def likeness(one: Listing) -> tuple[bool, float, bool, int]:
        rarity = sum(1 / counts[tag] for tag in one.tags if tag in session.tags)
        is_kin = (one.format, one.model) == (session.format, session.model)
        same_request = bool(one.first_request) and one.first_request == session.first_request
        return same_request, rarity, is_kin, -abs(one.turns - session.turns)

    return sorted((one for one in others if one.id != session.id), key=likeness, reverse=True)


def typical_pair(sides: Sides) -> tuple[Listing, Listing]:
    """One of median length from the first side, and its nearest on the second."""
    first, second = sides.values()
    typical = sorted(first, key=lambda one: one.turns)[len(first) // 2]
    return typical, most_alike(typical, second)[0]


class SplitStats:
    """Each side's figures, as recorded."""

    def __init__(self, sides: Sides, table: StatsTable) -> None:
        self._sides, ids = sides, [[one.id for one in some] for some in sides.values()]
        self._sizes = [dict(table.section_sizes(some)) for some in ids]
        self._stats = [list(table.of(some).values()) for some in ids]

    @property
    def headline(self) -> str:
        (first, one), (second, other) = self._sides.items()
        own, others = self._medians(_WHOLE)
        said = [f"The median prompt holds {own:,} tokens ({first}) against {others:,} ({second})."]
        gaps = {name: abs(a - b) for name in self._sections for a, b in [self._medians(name)]}
        if widest := max((name for name in gaps if gaps[name]), key=gaps.__getitem__, default=""):
            sizes = "{:,} against {:,}".format(*self._medians(widest))
            said.append(f"They differ most in {widest.replace('_', ' ')}: {sizes}.")
        if (least := min(len(one), len(other))) < _FEW:
            fewer = first if len(one) == least else second
            said.append(f"That rests on only {counted(least, 'session')} ({fewer}).")
        return " ".join(said)

    @property
    def figures(self) -> dict[str, list[str]]:
        sides = self._sides.values()
        rows = {
            "Sessions": [f"{len(some):,}" for some in sides],
            "Turns, median": [f"{median(one.turns for one in some):,g}" for some in sides],
            "Input cost a session, mean": self._costs(),
            "Prompt tokens, median": [f"{size:,}" for size in self._medians(_WHOLE)],
        }
        for name in self._sections:
            rows[f"– {name.replace('_', ' ')}"] = [f"{size:,}" for size in self._medians(name)]
        rows["Prompt tokens, 90th percentile"] = [f"{some[_WHOLE][1]:,}" for some in self._sizes]
        found = [Counter(code for *_, codes in some for code in codes) for some in self._stats]
        for code, _ in (found[0] + found[1]).most_common():
            rows[FINDING_NAMES.get(code, code)] = [
                f"{counts[code]:,} of {len(some):,} ({counts[code] / len(some):.0%})"
                for counts, some in zip(found, sides, strict=True)
            ]
        return rows

    @property
    def _sections(self) -> list[str]:
        return [
            name
            for name in self._sizes[0] | self._sizes[1]
            if name != _WHOLE and any(self._medians(name))
        ]

    def _medians(self, section: str) -> list[int]:
        return [some.get(section, [0])[0] for some in self._sizes]

    def _costs(self) -> list[str]:
        """A bill and a model are different measures, so each side says which it has."""
        cells = []
        for some in self._stats:
            costs = [cost for cost, *_ in some if cost is not None]
            kinds = sorted({"billed" if is_billed else "modelled" for _, is_billed, _ in some})
            unpriced = f"no price for {len(some) - len(costs):,}"
            is_known = len(costs) == len(some)
            cells.append(f"{dollars(fmean(costs))} {' or '.join(kinds)}" if is_known else unpriced)
        return cells
