"""The bot's measured forgetting curve, and its estimated memory as a policy."""

import streamlit as st

from ctxreplay.analysis.lapses.curve import ForgettingCurve
from ctxreplay.analysis.lapses.detect import find_lapses
from ctxreplay.charts.decay import forgetting_curve
from ctxreplay.engine.policy import Policy
from ctxreplay.policies.files import save_policy, unused_name
from ctxreplay.run import Run
from ctxreplay.scanning.session_scan import SessionScan
from ctxreplay.scanning.summary import ScanSummary
from ctxreplay.text.phrases import counted
from pages.state import audit, cache, drafts
from pages.widgets import chart, download, text

_SCANNED_UNASKED = 300


def of_same_bot(run: Run, may_ask: bool = True) -> ScanSummary | None:
    """The stored sessions of this one's model and format. None until a long scan is agreed to."""
    session, stored = run.session, cache.stored()
    own = next((one for one in stored if one.id == session.id), None)
    if not own:
        return ScanSummary(
            [SessionScan.of(run.replay.recorded, find_lapses(run.replay.recorded, run.reviews))]
        )
    ids = [one.id for one in stored if (one.model, one.format) == (own.model, own.format)]
    label = f"Measure the bot's forgetting in {counted(len(ids), 'conversation')}"
    if cache.unscanned(ids) > _SCANNED_UNASKED and not (may_ask and st.button(label)):
        return None
    return cache.scanned(ids)


def show(summary: ScanSummary, can_simulate: bool = False) -> None:
    curve = summary.curve
    models = {one.model for one in summary.scans}
    whose = f"of {len(models):,} models together"
    if len(models) == 1:
        whose = f"of {model}" if (model := models.pop()) else "that name no model"
    text.heading(curve.sentence)
    if curve.has_enough:
        chart.show(forgetting_curve(curve), "forgetting")
        text.quiet(
            f"Measured in {counted(len(summary.scans), 'conversation')} {whose}, as recorded: "
            f"{counted(len(curve.forgotten), 'lapse')}, sure or possible, against "
            f"{counted(len(curve.remembered), 'reply', 'replies')} that used a code or number "
            "which the user had given. The whiskers are 90% intervals."
        )
    offer(curve, can_simulate)


def offer(curve: ForgettingCurve, can_simulate: bool) -> None:
    if not (policy := curve.policy):
        return
    with st.container(horizontal=True):
        if can_simulate:
            label = f"Simulate a memory of {curve.memory:,} messages"
            st.button(label, type="primary", on_click=drafts.adopt, args=(policy,))
        st.button(
            "Save it as the bot's settings",
            disabled=policy.name in cache.saved() or not audit.store().actor.is_admin,
            help=f"It can then be chosen anywhere, as {policy.name}.",
            on_click=_save,
            args=(policy,),
        )
        download.policy("Download the policy", policy)


def _save(policy: Policy) -> None:
    save_policy(audit.store(), policy, unused_name(policy.name, cache.saved()))
