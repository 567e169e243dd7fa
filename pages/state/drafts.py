"""The policy that is being simulated, and the unsaved work that outlasts a change of it.

The address holds the open policy. The rest lasts as long as the browser's tab stays connected.
"""

import json
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from ctxreplay.engine.policy import Pin, Policy
from ctxreplay.policies.files import as_table, parse_policy, policy_from, unused_name, with_budget
from ctxreplay.text.phrases import counted
from pages.state import cache, url_state
from pages.state.url_state import UrlState


@dataclass
class Drafts:
    """What the user has changed, and not saved."""

    policies: dict[str, Policy] = field(default_factory=dict)
    """By name, without the pins and shares that they were only lent."""
    origins: dict[str, Policy] = field(default_factory=dict)
    """The stored policy that each of those began as."""
    pins: list[Pin] = field(default_factory=list)
    shares: dict[str, Any] | None = None
    """The budget's `allocation` and `lending`."""
    budgets: dict[str, int] = field(default_factory=dict)
    """Where each policy's slider was left."""
    last: UrlState = field(default_factory=UrlState)
    """The view of the latest simulation."""

    def note(self, old: Policy, new: Policy) -> None:
        removed, added = set(old.pins) - set(new.pins), set(new.pins) - {*old.pins, *self.pins}
        self.pins = [pin for pin in self.pins if pin not in removed]
        self.pins += (pin for pin in new.pins if pin in added)
        if _shares(old) != _shares(new):
            self.shares = _shares(new)


def held() -> Drafts:
    """A link's pins and shares count as the user's own."""
    if "drafts" not in st.session_state:
        st.session_state["drafts"] = Drafts()
        if (view := url_state.current()).edited:
            st.session_state["drafts"].note(_stored(view.policy) or Policy(), current())
    drafts: Drafts = st.session_state["drafts"]
    return drafts


def current() -> Policy:
    """Before the sidebar's budget is applied."""
    view = url_state.current()
    if view.edited:
        return parse_policy(view.edited.encode(), "in this link")
    return cache.policy(view.policy or "as-recorded")


def remember(policy: Policy) -> None:
    """Called whenever a simulation is shown, so nothing that replaces it has to."""
    view, drafts = url_state.current(), held()
    drafts.last = UrlState(view.session, policy=view.policy, budget=view.budget, edited=view.edited)
    drafts.budgets[view.policy], stored = view.budget, _stored(view.policy)
    own = set(drafts.pins) - set(stored.pins if stored else ())
    bare = policy.model_copy(update={"pins": tuple(pin for pin in policy.pins if pin not in own)})
    if stored and not stored.budget.allocation and _shares(policy) == drafts.shares:
        bare = with_budget(bare, **_shares(stored))
    drafts.policies[view.policy] = bare
    if not view.edited or bare == stored:
        del drafts.policies[view.policy]


def choose(name: str, budget: int | None = None) -> None:
    """Simulates a named policy, with the user's pins and shares, and any earlier edits to it.

    Shares of its own stay, and so by default does a budget of its own.
    """
    drafts, stored = held(), _stored(name)
    if not (policy := drafts.policies.get(name) or stored):
        url_state.update(policy=name, edited="")
        return
    if stored and name not in drafts.policies:
        drafts.origins[name] = stored
    if policy.is_ours:
        pins = tuple(dict.fromkeys([*policy.pins, *drafts.pins]))
        shares = {} if policy.budget.allocation else drafts.shares or {}
        policy = with_budget(policy, **shares).model_copy(update={"pins": pins})
    if budget is None:
        budget = (
            drafts.budgets.get(name, 0) if policy.budget.is_sized else url_state.current().budget
        )
    url_state.update(policy=name, edited="" if policy == stored else _json(policy), budget=budget)


def adopt(policy: Policy) -> None:
    """Simulates one from elsewhere as it is. A draft of the same name moves to another."""
    drafts, name = held(), policy.name
    if (earlier := drafts.policies.pop(name, policy)) != policy and earlier != _stored(name):
        moved = unused_name(f"{name}-unsaved", [*drafts.policies, *cache.policy_names()])
        drafts.policies[moved] = earlier.model_copy(update={"name": moved})
    drafts.origins.pop(name, None)
    url_state.update(policy=name, budget=0, edited="" if policy.runs_code else _json(policy))


def replace(policy: Policy, budget: int = 0) -> None:
    """With a changed form of the open one."""
    drafts, view, old = held(), url_state.current(), current()
    if policy.name != old.name or policy.runs_code:
        adopt(policy)
        drafts.note(old, policy)
        return
    if not view.edited:
        drafts.origins[view.policy] = old
    drafts.note(old, policy)
    url_state.update(edited=_json(policy), budget=budget)


def edit(**fields: object) -> None:
    """Changes fields of the open policy, given as in its file."""
    table = as_table(policy := current()) | fields
    if policy.trimmers:  # its description would state the old settings
        table.pop("description", None)
    replace(policy_from(table), url_state.current().budget)


def edit_budget(**fields: object) -> None:
    edit(budget=as_table(current()).get("budget", {}) | fields)


def discard() -> None:
    """The open policy's edits, and the pins and shares. Drafts of other policies stay."""
    drafts = st.session_state.get("drafts") or Drafts()
    drafts.policies.pop(url_state.current().policy, None)
    drafts.budgets.pop(url_state.current().policy, None)
    st.session_state["drafts"] = Drafts(drafts.policies, drafts.origins, budgets=drafts.budgets)
    url_state.update(policy="", edited="", budget=0)


def mark_saved(policy: Policy) -> None:
    """Opens the stored policy that the open one has become. The pins and shares still go along."""
    drafts = held()
    for name in (url_state.current().policy, policy.name):
        drafts.policies.pop(name, None)
        drafts.budgets.pop(name, None)
    url_state.update(policy=policy.name, edited="", budget=0)


def is_edited(policy: Policy) -> bool:
    """Whether the open policy has a stored one's name, and was changed on screen."""
    return bool(url_state.current().edited) and policy.name in cache.policy_names()


def label(policy: Policy) -> str:
    """The open policy's name, told apart from the stored policy that it began as."""
    return policy.name + " (edited)" * is_edited(policy)


def lent(policy: Policy | None) -> tuple[list[str], list[str]]:
    """The user's pins and shares in words: those that this policy has, and those that wait."""
    drafts = held()
    pins = {pin: bool(policy and pin in policy.pins) for pin in drafts.pins}
    found = [
        [f"your {counted(count, 'pin')}".replace(" 1 ", " ")] * bool(count)
        for count in (sum(pins.values()), len(pins) - sum(pins.values()))
    ]
    if drafts.shares and drafts.shares["allocation"]:
        found[not (policy and _shares(policy) == drafts.shares)].append("your shares")
    return found[0], found[1]


def continues(saved: Policy) -> bool:
    """Whether the open policy is this one, with at most the user's own changes to it."""
    view = url_state.current()
    return view.policy == saved.name and (
        not view.edited or held().origins.get(saved.name) == saved
    )


def _stored(name: str) -> Policy | None:
    return cache.policy(name) if name in cache.policy_names() else None


def _shares(policy: Policy) -> dict[str, Any]:
    return policy.budget.model_dump(include={"allocation", "lending"})


def _json(policy: Policy) -> str:
    return json.dumps(as_table(policy), separators=(",", ":"))
