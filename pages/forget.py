"""The "Why did it forget?" screen: the chat, its worst lapse, a verdict and its fixes."""

import streamlit as st

from ctxreplay.analysis.forgetting.chat import ChatMessage, chat_of
from ctxreplay.analysis.forgetting.verdict import Verdict
from ctxreplay.analysis.labels import user_noun
from ctxreplay.analysis.lapses.detect import every_lapse
from ctxreplay.policies.files import preset
from ctxreplay.privacy import mask_fact
from ctxreplay.text.phrases import opening
from ctxreplay.views import sentences
from pages.panels import report_button
from pages.panels.asking import ask_again
from pages.panels.forgetting import curve, verdict
from pages.panels.forgetting import lapse as lapses
from pages.shell import sidebar, what_if
from pages.shell.selection import Selection
from pages.state import cache, url_state
from pages.widgets import rows, text

now, chosen = sidebar.selection(), url_state.current()
chat, blocks, words = chat_of(now.session), now.session.blocks, chosen.fact
if not (chosen.turn or words or chosen.block) and now.run.lapses:
    lapses.open_lapse(now.run.lapses[0])
    chosen = url_state.current()
    now = Selection(now.run, chosen.turn)
lapse = next((one for one in now.run.lapses if one.turn == chosen.turn), None)
if lapse and (words != lapse.found.words if words else now.block is not None):
    lapse = None  # the user has picked something else

traced = []
if lapse:
    traced = [(lapse.fact, lapse.trace)]
elif any(map(str.isalnum, words)):
    typed = cache.fact(now.session, words)
    url_state.update(fact=(words := typed.words))
    traced = [(typed, cache.trace(now.run, typed, now.turn))]
elif now.block is not None and chosen.turn:
    traced = cache.message_traces(now.run, now.block, now.turn)
person = user_noun(now.session).capitalize()
fact, found = traced[0] if traced else (None, None)


def as_bubble(said: ChatMessage) -> rows.Row:
    def holds(at: int | None) -> bool:
        return at is not None and chat.of_block.get(at) is said

    tag = ""
    if said.turn == now.turn and (chosen.turn or fact):
        tag = "the bad reply"
    elif found and holds(found.source):
        tag = "what it should remember"
    elif lapse and holds(lapse.found.reaction):
        tag = "the reaction"
    speaker = blocks[said.at].speaker or (person if said.is_users else "Bot")
    return rows.Row(
        label=f"{said.number:,} · {speaker}" + (f" · turn {said.turn:,}" if said.turn else ""),
        text=opening(said.text.strip(), 700),
        tag=tag,
        value=str(said.number),
        side="left" if said.is_users else "right",
        is_chosen=bool(tag) and tag != "the reaction",
    )


def pick(number: str) -> None:
    said = chat.messages[int(number) - 1]
    url_state.update(turn=said.turn) if said.turn else verdict.pick_message(blocks[said.at].id)


def type_fact(typed: str) -> None:
    """The address gets it as the session has it, which may be masked."""
    url_state.update(fact=mask_fact(now.run.store, typed, now.session))


leading = lapse if now.run.policy.follows_log and not words else None
if found:
    now.headline(leading.sentence if leading else found.sentence)
elif chosen.turn:
    now.headline("Now click the message that it forgot, or type the fact.")
elif every_lapse(now.replay, now.run.reviews):
    now.headline("Every lapse that was found is dismissed. If a reply went wrong, click it.")
else:
    now.headline("No lapse was found. If a reply went wrong, click it.")
if not chat.language:
    st.warning(f"This conversation is {sentences.UNKNOWN_LANGUAGE}")

left, right = st.columns(2, gap="large")
with left:
    near = next((i for i, said in enumerate(chat.messages) if (said.turn or 0) >= chosen.turn), 0)
    rows.show(chat.messages, as_bubble, "chat", pick, per_page=200, start_at=near, look="chat")
with right:
    if lapse:
        lapses.card(now.run, lapse, is_headline=bool(leading))
    fixes, is_example = [], what_if.has_example_budget(now.run)
    verdict_place, fields = (st.container(), st.container())[:: 1 if lapse else -1]
    with fields:
        typing, settings = st.columns(2)
        typing.text_input(
            "What should it have remembered?",
            placeholder="An order number, a name…",
            **url_state.bound("fact_widget", words, type_fact),
        )
        with settings:
            what_if.picker("The bot's memory settings", "As in the log")
        if is_example:
            st.info("The budget is only an example. Set the bot's real limit in the sidebar.")
    if fact and found:
        with verdict_place:
            verdict.show(now, chat, fact, found, leading)
            verdict.others([other for _, other in traced[1:]])
            is_unknown = found.verdict is Verdict.CANNOT_TELL
            if is_unknown and (bot := curve.of_same_bot(now.run, may_ask=False)):
                verdict.by_estimate(found, bot.curve)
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
                    lambda on: now.run.store.marks.set(now.session.id, parts, on),
                ),
            )
        text.quiet("A note to copy to engineering")
        note = [lapse and lapse.sentence, found.note, is_example and sentences.EXAMPLE_BUDGET]
        st.code("\n".join(str(line) for line in note if line), language=None, wrap_lines=True)
    lapses.listing(now.run, lapse)
    if unmet := [need for need in now.run.needs.unmet if not need.is_from_lapse]:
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
