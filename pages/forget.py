"""The "Why did it forget?" screen: the chat, a verdict and its fixes."""

import streamlit as st

from ctxreplay.analysis.forgetting.chat import ChatMessage, chat_of
from ctxreplay.policies.files import preset
from ctxreplay.store import Store
from ctxreplay.text.phrases import opening
from pages.panels import ask_again, report_button, verdict
from pages.shell import sidebar, what_if
from pages.state import cache, url_state
from pages.widgets import rows, text

now, chosen = sidebar.selection(), url_state.current()
chat, blocks = chat_of(now.session), now.session.blocks
fact = None
if any(map(str.isalnum, chosen.fact)):
    fact = cache.fact(now.session, chosen.fact)
elif now.block is not None and chosen.turn:
    fact = cache.fact(now.session, now.block)
found = fact and cache.trace(now.run, fact, now.turn)


def as_bubble(said: ChatMessage) -> rows.Row:
    is_reply = said.turn == now.turn and bool(chosen.turn or fact)
    is_source = bool(found and found.source is not None and chat.of_block.get(found.source) is said)
    speaker = blocks[said.at].speaker or ("Customer" if said.is_users else "Bot")
    return rows.Row(
        label=f"{said.number:,} · {speaker}" + (f" · turn {said.turn:,}" if said.turn else ""),
        text=opening(said.text.strip(), 700),
        tag="the bad reply" if is_reply else "what it should remember" if is_source else "",
        value=str(said.number),
        side="left" if said.is_users else "right",
        is_chosen=is_reply or is_source,
    )


def pick(number: str) -> None:
    said = chat.messages[int(number) - 1]
    url_state.update(turn=said.turn) if said.turn else verdict.pick_message(blocks[said.at].id)


if found:
    now.headline(found.sentence)
elif chosen.turn:
    now.headline("Now click the message that it forgot, or type the fact.")
else:
    now.headline("Click the bot's reply that went wrong.")

left, right = st.columns(2, gap="large")
with left:
    near = next((i for i, said in enumerate(chat.messages) if (said.turn or 0) >= chosen.turn), 0)
    rows.show(chat.messages, as_bubble, "chat", pick, per_page=200, start_at=near, look="chat")
with right:
    words, settings = st.columns(2)
    words.text_input(
        "What should it have remembered?",
        placeholder="An order number, a name…",
        **url_state.field("fact"),
    )
    with settings:
        what_if.picker("The bot's memory settings", "As in the log")
    if what_if.has_example_budget(now.run):
        st.info("The budget is only an example. Set the bot's real limit in the sidebar.")
    fixes = []
    if fact and found:
        verdict.show(now, chat, found)
        fixes, parts = verdict.fixes(now, fact, found), fact.parts
        with st.container(horizontal=True, vertical_alignment="center"):
            report_button.button(now, fact)
            st.toggle(
                "Must be kept",
                disabled=found.source is None,
                help="Tuning and checks will then refuse settings that lose it here.",
                **url_state.bound(
                    "must_keep",
                    set(parts) <= set(now.run.must_keep),
                    lambda on: Store().marks.set(now.session.id, parts, on),
                ),
            )
        text.quiet("A note to copy to engineering")
        st.code(found.note, language=None, wrap_lines=True)
    if unmet := now.run.needs.unmet:
        text.heading(f"What a reply needed and lacked: {len(unmet):,}")
        rows.show(
            list(enumerate(unmet)),
            lambda pair: rows.Row(
                f"turn {pair[1].turn:,}", pair[1].description, value=str(pair[0])
            ),
            "unmet",
            lambda i: url_state.update(turn=unmet[int(i)].turn, fact=unmet[int(i)].value),
            per_page=8,
        )
if found:
    other = fixes[0].policy if fixes else preset("keep-all")
    runs = {
        now.run.policy.name: now.run,
        fixes[0].change if fixes else other.name: cache.run(now.session, other),
    }
    ask_again.show(runs, now.turn)
