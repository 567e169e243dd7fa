"""Reading fields of JSON that may hold anything. A value of the wrong type counts as absent."""

import json
from typing import Any

Object = dict[str, Any]


def as_object(value: object) -> Object:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def objects(value: object) -> list[Object]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_name(value: object) -> str | None:
    """A non-empty string, or a whole number as one."""
    return str(value) or None if type(value) in (str, int) else None


def as_count(value: object) -> int | None:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 16:
        return int(value)
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e15:
        return int(value)
    return None


def as_text(value: object) -> str:
    """A string as it is; anything else as compact JSON, with no escapes for non-ASCII text."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def dig(value: object, *path: str | int) -> Any:
    """The value at a path of keys and indexes, or None."""
    for step in path:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, dict) else None
        else:
            held = isinstance(value, list) and -len(value) <= step < len(value)
            value = as_list(value)[step] if held else None
    return value


def first(value: Object, *keys: str) -> Any:
    """The first of these fields that is present and not null."""
    for key in keys:
        if (found := value.get(key)) is not None:
            return found
    return None


def unpacked(value: object) -> Any:
    """The JSON inside a string, where it holds an object or a list; else the value itself."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value
