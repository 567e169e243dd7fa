"""The cache that a session owns. All that is worked out from its text lives and dies there."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class CacheOwner:
    """Gives a frozen dataclass a cache that is no field: never compared, copied or pickled."""

    __slots__ = ("_cache",)
    _cache: dict[Hashable, Any]

    @property
    def cache(self) -> dict[Hashable, Any]:
        if not hasattr(self, "_cache"):
            object.__setattr__(self, "_cache", {})
        return self._cache

    def cached(self, key: Hashable, make: Callable[[], _Result]) -> _Result:
        """What `make` returned when this key was first asked for."""
        result: _Result | None = self.cache.get(key)
        return self.cache.setdefault(key, make()) if result is None else result
