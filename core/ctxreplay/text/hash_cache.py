"""A cache that holds hashes and no text, so a deletion has nothing to miss in it."""

from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")
_MAX_ENTRIES = 100_000


def cached_by_hash(work: Callable[[str], _Result]) -> Callable[[str], _Result]:
    """Caches a function of one text. Its results must hold no text either."""
    known: dict[int, _Result] = {}

    def result(text: str) -> _Result:
        try:
            return known[hash(text)]
        except KeyError:
            if len(known) > _MAX_ENTRIES:
                known.clear()
            return known.setdefault(hash(text), work(text))

    return result
