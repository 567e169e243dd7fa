"""The Prompt screen: what did the model see at this turn?"""

import json

import streamlit as st

from ctxreplay.analysis.identification import identified
from ctxreplay.charts.timeline import timeline
from ctxreplay.engine.policy import Policy
from ctxreplay.model import spans
from ctxreplay.samples import samples
from ctxreplay.text.phrases import counted
from ctxreplay.views.prompt import changes, prompt_headline, request_omissions
from pages.panels import blocks, compaction, findings, memory
from pages.panels.forgetting import lapse
from pages.shell import frame, sidebar, turns
from pages.state import audit, drafts
from pages.widgets import chart, download, text

_QUICK_BLOCKS = 5000

now = sidebar.selection()
prompt, turn = now.run.prompt(now.turn), now.session.turn(now.turn)


def change_rule(policy: Policy) -> None:
    drafts.adopt(policy)
    frame.go(frame.POLICY)


now.headline(prompt_headline(now.replay, now.turn))
is_first_look = now.run.policy.follows_log and "needs" not in vars(now.run)
early = st.empty() if is_first_look and len(now.session.blocks) > _QUICK_BLOCKS else None
if early:
    with early.container():  # its marks take seconds more
        chart.show(timeline(now.replay), "unmarked", turn=now.turn)
figure = timeline(now.replay, unmet=now.run.needs.unmet, lapses=now.run.lapses)
if early:
    early.empty()
if now.run.lapses and now.run.lapses[0].is_sure:
    lapse.callout(now.run.lapses[0])
chart.show(figure, "timeline", lambda x: turns.go_near(now, x), turn=now.turn)
findings.show(now, [one for one in now.run.findings if one.code != "lapse"][:3], is_brief=True)
turns.picker(now)
if now.turn in now.run.compactions:
    compaction.show(now)

limit = now.replay.limit
facts = [] if limit.is_from_policy else [f"The budget is {limit.source}."]
if turn.usage and now.run.policy.follows_log:
    gap = turn.usage.prompt_tokens - prompt.tokens
    facts.append(f"Billed: {turn.usage.prompt_tokens:,} tokens, {gap:+,} against this count.")
if prompt.unlogged:
    facts.append(f"The count includes {prompt.unlogged:,} unlogged: billed, but not in the file.")
if turn.incomplete:
    facts.append("The log holds only part of this request.")
text.with_needs(" ".join([*facts, now.run.needs.sentence]))
if now.run.policy.follows_log and not turn.is_bare:
    rule = identified(now.replay)
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        st.text(rule.sentence, help=text.plain(rule.detail) or None)
        if rule.policy and rule.trimmer:
            st.button(
                "Change its settings",
                type="tertiary",
                icon=":material/tune:",
                on_click=change_rule,
                args=(rule.policy,),
            )

store = audit.store()


def as_request() -> str:
    if now.session.id not in samples():
        store.audit.record("export", [now.session.id], "request")
    request = prompt.as_request(turn.model, now.session.format)
    return json.dumps(request, indent=2, ensure_ascii=False)


left, right = st.columns([3, 2], gap="medium")
with left:
    with st.container(horizontal=True, key="beside_heading"):
        text.heading(f"The prompt: {counted(len(prompt.pieces), 'block')}")
        download.export(
            "Download as a request",
            as_request,
            f"turn-{now.turn}.json",
            "application/json",
            type="tertiary",
        )
    if omissions := request_omissions(prompt):
        text.quiet(omissions)
    blocks.show_pieces(now, prompt.pieces, "prompt")
with right:
    memory.summaries(now, latest_only=True)
    memory.profile(now)
    memory.shortlist(now)
    changed = changes(now.replay, now.turn)
    since = f"Since turn {turn.continues:,}" if turn.continues else "New"
    text.heading(f"{since}: {changed.tokens:+,} tokens")
    blocks.show_pieces(now, changed.arrived, "arrived", per_page=12)
    blocks.show_events(now, changed.edits, "edits", per_page=8)
    if turn.reply:
        text.heading("The recorded reply")
        blocks.show_pieces(
            now, [now.replay.index.pieces[at] for at in spans.positions(turn.reply)], "reply"
        )
    if all(piece.at != now.block for piece in prompt.pieces):
        blocks.show_chosen(now)
