"""Finding the conversations in JSON: alone, listed, one a line, or under a wrapper's key."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime

from ctxreplay.readers.logfile import LogFile
from ctxreplay.text.json_values import Object

_Predicate = Callable[[Object], bool]
_DEPTH = 2
_SAMPLED = 25


def holds(log: LogFile, test: _Predicate) -> bool:
    return any(test(row) or any(_within(row, "", test)) for _, row in log.rows[:_SAMPLED])


def conversations(log: LogFile, test: _Predicate) -> list[tuple[str, Object]]:
    """The objects that pass, with their places. Their neighbours that do not are noted."""
    found, others = [], []
    for place, row in log.rows:
        held = [(place, row)] if test(row) else list(_within(row, place, test))
        for where, item in held or [(place, row)]:
            if isinstance(item, dict) and test(item):
                found.append((where, item))
            else:
                others.append(where)
    log.skipped(others, "it holds no conversation")
    return found


def inside(place: str, key: str) -> str:
    return f"{place} {key}".strip()


def _within(
    row: Object, place: str, test: _Predicate, depth: int = 1
) -> Iterator[tuple[str, Object]]:
    for key, value in row.items():
        if not isinstance(value, list | dict):
            continue
        where = inside(place, key)
        if isinstance(value, list) and any(
            isinstance(v, dict) and test(v) for v in value[:_SAMPLED]
        ):
            yield from ((f"{where}[{i}]", item) for i, item in enumerate(value))
        elif isinstance(value, dict) and test(value):
            yield where, value
        elif isinstance(value, dict) and depth < _DEPTH:
            yield from _within(value, where, test, depth + 1)


def live_branch(
    parents: Mapping[str, str | None], times: Mapping[str, datetime | None], leaf: str | None
) -> list[str]:
    """The ids from the root to the leaf; where the export names no leaf, to the latest."""
    if leaf not in parents:
        inner = set(parents.values())
        leaves = [id for id in parents if id not in inner] or list(parents)
        leaf = max(reversed(leaves), key=lambda id: t.timestamp() if (t := times[id]) else 0)
    branch: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))
