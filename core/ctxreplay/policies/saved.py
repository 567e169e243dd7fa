"""Policies that users have saved in the store under a name."""

from ctxreplay.engine.policy import Policy
from ctxreplay.model import InputError
from ctxreplay.policies.files import as_toml, load_policy, parse_policy, presets
from ctxreplay.store import Store

_MAX_NAME_CHARS = 60


def saved_policies(store: Store) -> dict[str, Policy]:
    return {name: parse_policy(toml.encode(), name) for name, toml in store.policies.all().items()}


def save_policy(store: Store, policy: Policy, name: str) -> Policy:
    """Replaces any that has this name."""
    if not 0 < len(name := name.strip()) <= _MAX_NAME_CHARS:
        raise InputError(f"Give the policy a name of 1 to {_MAX_NAME_CHARS} characters.")
    if name in presets():
        raise InputError(f"{name!r} is the name of a preset. Choose another.")
    named = policy.model_copy(update={"name": name})
    store.policies.save(name, as_toml(named))
    return named


def find_policy(store: Store, name: str) -> Policy:
    """A preset, a file, or else a saved policy."""
    try:
        return load_policy(name)
    except InputError:
        if name in (saved := saved_policies(store)):
            return saved[name]
        raise
