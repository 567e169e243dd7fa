"""Generating `docs/strategies.md` from the declarations of strategies and presets."""

import inspect
import json
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from ctxreplay.engine.strategy import Strategy
from ctxreplay.policies.files import as_table, preset, presets
from ctxreplay.strategies import STRATEGIES

_OPENING = """# Strategies and presets

`make docs` generates this page from the declarations in `core/ctxreplay/strategies/`.
[Policies](policies.md) explains the policy file, its words and the use of a model."""
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}
_TYPES = {
    "integer": "whole number",
    "number": "number",
    "boolean": "`true`, `false`",
    "string": "text",
    "array": "list of texts",
}


def page() -> str:
    parts = [_OPENING, "## Which preset to choose"]
    parts.append(_table(("Preset", "When to choose it", "Made of"), map(_preset_row, presets())))
    parts.append("## Strategies")
    for kind, strategy in STRATEGIES.items():
        parts += f"### {kind}", inspect.cleandoc(strategy.__doc__ or "")
        parts.append(_table(("Field", "Default", "Values", "Meaning"), _field_rows(strategy)))
    return "\n\n".join(parts) + "\n"


def _preset_row(name: str) -> tuple[str, str, str]:
    table = as_table(preset(name))
    parts = [f"budget{_settings(table['budget'])}"] if "budget" in table else []
    for strategy in table.get("strategies", ()):
        kind = strategy.pop("kind")
        parts.append(f"[{kind}](#{kind}){_settings(strategy)}")
    return f"`{name}`", preset(name).description, ", ".join(parts) or "a baseline: it never trims"


def _settings(table: dict[str, Any]) -> str:
    given = ", ".join(f"`{name} = {_toml(value)}`" for name, value in table.items())
    return given and f" ({given})"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {_toml(item)}" for name, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _field_rows(strategy: type[Strategy]) -> Iterator[tuple[str, str, str, str]]:
    for name, field in strategy.model_json_schema()["properties"].items():
        if name != "kind":
            yield f"`{name}`", f"`{_toml(field['default'])}`", _values(field), field["description"]


def _values(field: dict[str, Any]) -> str:
    if "enum" in field:
        return ", ".join(f"`{_toml(choice)}`" for choice in field["enum"])
    bounds = (f"{words} {field[key]:,g}" for key, words in _BOUNDS.items() if key in field)
    return " ".join([_TYPES[field["type"]], *bounds])


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
