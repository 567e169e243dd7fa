"""The What if controls: a switch, a policy and a budget, with a banner while simulating."""

import streamlit as st

from ctxreplay.analysis.identification import identified
from ctxreplay.analysis.labels import settings
from ctxreplay.engine.policy import Policy
from ctxreplay.model import InputError
from ctxreplay.policies.files import preset, presets, resized, with_limit
from ctxreplay.policies.functions import SERVED
from ctxreplay.run import Run
from ctxreplay.text.phrases import listed
from ctxreplay.views.sentences import cost_change
from pages.state import cache, drafts, url_state
from pages.widgets import text

FIRST_POLICY = "priority"
_NOT_SIZE = {"allocation", "lending"}
_DISCARDED = "Those to this policy, and the pins and shares that you have not saved in a policy."


def controls(recorded: Run) -> Policy:
    chosen = url_state.current()
    is_on = chosen.policy not in ("", "as-recorded")
    st.toggle(
        "What if",
        help="Replay this session under another policy or budget.",
        **url_state.bound(
            "what_if", is_on, lambda on: start(recorded) if on else drafts.choose("", budget=0)
        ),
    )
    if not is_on:
        if unsaved := _unsaved():
            text.quiet(f"Switch it on to go back to {listed(unsaved)}.")
        return recorded.policy
    try:
        drafts.remember(policy := drafts.current())
    except InputError:
        st.button("Reset", on_click=drafts.discard)
        raise
    _picker("Policy", "policy_widget")
    text.quiet(policy.description)
    applied, waiting = drafts.lent(policy)
    if applied:
        text.quiet(f"With {listed(applied)}, which other policies get too.")
    if waiting:
        text.quiet(f"Kept, but unused here: {listed(waiting)}.")
    if policy.trimmers and not policy.trimmers[0].heeds_budget:
        return policy
    return _sized(policy, recorded)


def start(recorded: Run) -> None:
    """Where the user left off, or from their own function, or the rule that the log follows."""
    last = drafts.held().last
    if last.policy and (last.session == recorded.session.id or _unsaved()):
        url_state.update(policy=last.policy, edited=last.edited, budget=last.budget)
    elif SERVED:
        drafts.choose(next(iter(SERVED)))
    elif (found := identified(recorded.replay)).policy and found.trimmer:
        drafts.adopt(found.policy)
    else:
        drafts.choose(FIRST_POLICY)


def switch_session(id: str) -> None:
    """A simulation goes on in the other session."""
    before = url_state.current()
    url_state.open_session(id, policy=before.policy, edited=before.edited, budget=before.budget)


def picker(label: str, as_recorded: str) -> None:
    """The same choice as the sidebar's, in one box."""
    _picker(label, "settings", as_recorded)


def beside(run: Run, name: str) -> Run:
    """Another policy at the same budget as this run, unless it has a size or rule of its own."""
    policy = cache.policy(name)
    if policy.is_ours and name not in cache.saved():
        limits = run.replay.tokens if run.policy.trimmers else run.replay.limits
        limits = None if run.policy.baseline else limits
        recorded = cache.run(run.session, preset("as-recorded"))
        policy = resized(policy, budget=_half(recorded) if limits is None else int(limits.max()))
    return cache.run(run.session, policy)


def banner(run: Run) -> None:
    edited = ", edited," if drafts.is_edited(run.policy) else ""
    size = f" at {run.replay.limits.max():,} tokens" if run.replay.limits is not None else ""
    if run.policy.trimmers and not run.replay.limit.is_from_policy:
        edited, size = "", settings(run.replay).removeprefix(run.policy.name)
    if (room := run.policy.budget.room) is not None:
        size += f" (room for {room:,} beside the system prompt and tools)"
    st.badge(
        text.plain(f"What if: {run.policy.name}{edited}{size}"),
        icon=":material/science:",
        color="orange",
    )
    st.button(
        "Reset and discard the changes" if url_state.current().edited else "Reset",
        type="tertiary",
        icon=":material/undo:",
        size="small",
        help=_DISCARDED if url_state.current().edited else None,
        on_click=drafts.discard if url_state.current().edited else lambda: drafts.choose("", 0),
    )


def change(run: Run) -> str:
    """What a simulation does to the cost. The real bill is no measure of that."""
    recorded = cache.run(run.session, preset("as-recorded"))
    return "" if run.policy.follows_log else cost_change(run.cost, recorded.cost)


def has_example_budget(run: Run) -> bool:
    """Neither the policy nor the user has given one."""
    return run.policy.is_ours and _needs_example(drafts.current())


def offer(sentence: str, name: str = FIRST_POLICY, budget: int | None = None) -> None:
    """For a screen with nothing to show: says why, and offers one simulation."""
    with st.container(border=True):
        st.text(sentence)
        st.button(
            f"Simulate {name}",
            type="primary",
            icon=":material/science:",
            on_click=drafts.choose,
            args=(name, budget),
        )


def _picker(label: str, key: str, as_recorded: str = "") -> None:
    shown, edited = url_state.current().policy or "as-recorded", drafts.held().policies
    names = {name: name for name in ("as-recorded", *edited, *cache.policy_names(), shown)}
    names |= {name: f"{name} (unsaved)" for name in edited if name != shown}
    names["as-recorded"] = as_recorded
    st.selectbox(
        label,
        [name for name in names if names[name]],
        format_func=names.__getitem__,
        **url_state.bound(key, shown, drafts.choose),
    )


def _unsaved() -> list[str]:
    name = drafts.held().last.policy
    return [f"your changes to {name}"] * (name in drafts.held().policies) + drafts.lent(None)[1]


def _has_presets_size(policy: Policy) -> bool:
    """A preset's budget is only a suggestion, which the slider replaces whole."""
    if policy.name not in presets():
        return False
    sizes = (one.budget.model_dump(exclude=_NOT_SIZE) for one in (policy, preset(policy.name)))
    return next(sizes) == next(sizes)


def _needs_example(policy: Policy) -> bool:
    """A window of messages or exchanges acts at any budget, so it needs no example of one."""
    triggers = {getattr(strategy, "trigger", None) for strategy in policy.strategies}
    is_given = url_state.current().budget or policy.budget.is_sized
    return not is_given and triggers != {0} and _has_presets_size(policy)


def _half(recorded: Run) -> int:
    """The budget that leaves half of the session's peak room."""
    return int(recorded.replay.fixed.max() + recorded.replay.tokens.max()) // 2


def _sized(policy: Policy, recorded: Run) -> Policy:
    fixed, peak = int(recorded.replay.fixed.max()), int(recorded.replay.tokens.max())
    is_example, own = _needs_example(policy), policy.budget.limit_for(recorded.session)
    most = own.tokens if policy.budget.is_sized and not _has_presets_size(policy) else None
    if asked := _half(recorded) if is_example else url_state.current().budget:
        is_replaced = _has_presets_size(policy)
        policy = resized(policy, asked) if is_replaced else with_limit(policy, asked, fixed)
    budget = policy.budget
    limit = budget.limit_for(recorded.session)
    shown = limit.tokens or peak if budget.room is None else fixed + budget.room
    shown = min(shown, budget.cap or shown)
    st.slider(
        "Budget in tokens",
        min(fixed, shown),
        max(peak, shown, fixed + 1, most or 0),
        format="%,d",
        help=f"From the {fixed:,} tokens that can never leave to the session's peak of {peak:,}.",
        **url_state.field("budget", shown),
    )
    if is_example:
        text.quiet("An example: it fits half of this session's longest history.")
    elif not limit.is_from_policy:
        text.quiet(f"The policy gives no size, so the limit is {limit.source}.")
    return policy
