"""Policies as TOML or JSON: files, presets and those saved in the store. None can name code."""

import json
import os
import tomllib
from collections.abc import Collection
from functools import cache
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import tomli_w
from pydantic import ValidationError

from ctxreplay.engine.budget import Budget
from ctxreplay.engine.config import ConfigModel
from ctxreplay.engine.policy import Pin, Policy
from ctxreplay.engine.strategy import Strategy
from ctxreplay.model import InputError, expect, explain, unknown_name
from ctxreplay.policies.functions import function_policy
from ctxreplay.strategies import STRATEGIES
from ctxreplay.strategies.trimmers.own_function import Trim
from ctxreplay.text.encoding import decode, unfenced

if TYPE_CHECKING:
    from ctxreplay.store import Store

_MAX_NAME_CHARS = 60
_PRESETS = {file.stem: file for file in Path(__file__).with_name("presets").glob("*/*.toml")}
_Config = TypeVar("_Config", bound=ConfigModel)


def presets() -> list[str]:
    """The names of the presets: the baselines, one for each strategy, then the combinations."""
    lead = ["as-recorded", "keep-all", *STRATEGIES]
    return lead + sorted(_PRESETS.keys() - set(lead))


@cache
def preset(name: str) -> Policy:
    if name not in _PRESETS:
        raise unknown_name("preset", name, presets())
    return parse_policy(_PRESETS[name].read_bytes(), f"{name}.toml")


def load_policy(
    source: str | os.PathLike[str], *, budget: int | None = None, room: int | None = None
) -> Policy:
    """A preset by name, or a TOML or JSON file. `budget` or `room` replaces the size it gives."""
    expect("The policy", source, str | os.PathLike, "a preset's name or a file's path")
    file = Path(source)
    if isinstance(source, str) and source in _PRESETS:
        return resized(preset(source), budget, room)
    try:
        data = file.read_bytes()
    except (OSError, ValueError):
        raise InputError(
            f"{str(source)!r} is neither a readable policy file nor a preset. "
            f"The presets are: {', '.join(presets())}."
        ) from None
    return resized(parse_policy(data, file.name), budget, room)


def as_policy(given: Policy | Trim | str | os.PathLike[str]) -> Policy:
    if isinstance(given, Policy):
        return given
    return function_policy(given) if callable(given) else load_policy(given)


def resized(policy: Policy, budget: int | None = None, room: int | None = None) -> Policy:
    if budget is None and room is None:
        return policy
    if budget is not None and room is not None:
        raise InputError("Give a budget or a room, not both.")
    size = {"total": budget, "room": room, "window": None}
    size |= {"cap": None if room is None else policy.budget.cap}
    size |= {"reply_reserve": 0, "margin": 0, "system_reserve": 0}
    return with_budget(policy, **size)


def with_limit(policy: Policy, tokens: int, fixed: int) -> Policy:
    """At this many tokens a prompt, with the budget in the form that it was given in."""
    budget = policy.budget
    if budget.room is not None:
        cap = budget.cap and max(budget.cap, tokens)
        return with_budget(policy, room=max(0, tokens - fixed), cap=cap)
    reserved = budget.reply_reserve + budget.margin
    if not budget.total and (budget.window or reserved):
        return with_budget(policy, window=tokens + reserved)
    return with_budget(policy, total=tokens)


def with_budget(policy: Policy, **changes: object) -> Policy:
    budget = _validated(Budget, policy.budget.model_dump() | changes, "budget")
    return policy.model_copy(update={"budget": budget})


def parse_policy(data: bytes, file_name: str) -> Policy:
    try:
        text = unfenced(decode(data).text)
        table = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
        return policy_from({"name": Path(file_name).stem} | table)
    except (ValueError, RecursionError) as error:
        raise InputError(f"Cannot use the policy {file_name}: {str(error).rstrip('.')}.") from None


def policy_from(table: dict[str, Any]) -> Policy:
    table = dict(table)
    if "budget" in table:
        table["budget"] = _validated(Budget, table["budget"], "budget")
    if isinstance(table.get("pins"), list):
        table["pins"] = [_validated(Pin, pin, f"pins[{i}]") for i, pin in enumerate(table["pins"])]
    strategies = table.get("strategies", [])
    if not isinstance(strategies, list):
        raise InputError("strategies: must be a list, written [[strategies]]")
    table["strategies"] = [strategy_from(s, f"strategies[{i}]") for i, s in enumerate(strategies)]
    return _validated(Policy, table, "")


def strategy_from(table: object, place: str) -> Strategy:
    kind = table.get("kind") if isinstance(table, dict) else None
    if not isinstance(kind, str) or kind not in STRATEGIES:
        raise InputError(f"{place}.kind: {unknown_name('strategy', kind, STRATEGIES)}")
    return _validated(STRATEGIES[kind], table, place)


def as_table(policy: Policy) -> dict[str, Any]:
    """What differs from the defaults."""
    table: dict[str, Any] = {"version": policy.version}
    table |= policy.model_dump(mode="json", exclude_defaults=True)
    for i, strategy in enumerate(policy.strategies):
        table["strategies"][i] = {"kind": strategy.kind} | table["strategies"][i]
        table["strategies"][i].pop("identity", None)
    return table


def as_toml(policy: Policy) -> str:
    if policy.runs_code:
        raise InputError(f"{policy.name} is your own code, which no policy file can hold.")
    return tomli_w.dumps(as_table(policy))


def _validated(model: type[_Config], table: object, place: str) -> _Config:
    lead = f"{place}." if place else ""
    if isinstance(table, dict) and (unknown := sorted(table.keys() - model.model_fields.keys())):
        raise InputError(
            f"{lead}{unknown[0]}: {unknown_name('field', unknown[0], model.model_fields)}"
        )
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise InputError(explain(error, place)) from None


def saved_policies(store: "Store") -> dict[str, Policy]:
    return {name: parse_policy(toml.encode(), name) for name, toml in store.policies.all().items()}


def save_policy(store: "Store", policy: Policy, name: str) -> Policy:
    """Replaces any that has this name."""
    if not 0 < len(name := name.strip()) <= _MAX_NAME_CHARS:
        raise InputError(f"Give the policy a name of 1 to {_MAX_NAME_CHARS} characters.")
    if name in presets():
        raise InputError(f"{name!r} is the name of a preset. Choose another.")
    named = policy.model_copy(update={"name": name})
    store.policies.save(name, as_toml(named))
    return named


def unused_name(name: str, saved: Collection[str]) -> str:
    """One that `save_policy` takes, and that replaces nothing."""
    stem = (f"my-{name}" if name in presets() else name.strip() or "custom")[: _MAX_NAME_CHARS - 6]
    numbered = (f"{stem}-{number}" for number in count(2))
    return next(one for one in chain([stem], numbered) if one not in saved)


def find_policy(store: "Store", name: Policy | str) -> Policy:
    """A preset, a file, or else a saved policy."""
    if isinstance(name, Policy):
        return name
    try:
        return load_policy(name)
    except InputError:
        if name in (saved := saved_policies(store)):
            return saved[name]
        raise
