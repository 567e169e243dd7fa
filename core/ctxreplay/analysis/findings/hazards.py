"""Checks for what is in the prompt, and may mislead the model or be refused by its provider."""

import re
from collections.abc import Iterator
from itertools import groupby

from ctxreplay.analysis.depth_curves import MIDDLE, DepthCurve, own_curve
from ctxreplay.analysis.findings.finding import Evidence, Finding, Severity
from ctxreplay.analysis.forgetting.corrections import Correction, corrections
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.analysis.needs.need import Need
from ctxreplay.engine.replay import Replay, once_a_session
from ctxreplay.model import FIXED_KINDS, Kind
from ctxreplay.text.phrases import counted, excerpt
from ctxreplay.tokens.models import model_facts

_LONG_PROMPT_TOKENS = 4000
_MAX_TURNS_PLACED = 200
_MAX_CORRECTIONS = 20
_CLOCK_SLACK_SECONDS = 5
_INJECTION = re.compile(
    r"(?:ignore|disregard|forget|override) (?:all |any |the |your ){0,3}"
    r"(?:previous|prior|above|earlier|preceding|system|all|your) (?:instructions?|prompts?|rules)"
    r"|(?:reveal|print|repeat) (?:your|the) system prompt|do not (?:tell|inform|alert) the user"
    r"|you are now (?:in )?(?:dan|developer mode|jailbroken|unrestricted)"
    r"|new (?:system )?instructions:|<\|im_start\|>system"
)
_INJECTION_WORDS = ("instruction", "prompt", "rules", "the user", "you are now", "im_start")
"""Every match holds one of these, and they are many times faster to look for."""


def needed_mid_prompt(seen: Evidence) -> Iterator[Finding]:
    """A must-keep fact, or a value that a policy has moved, only where the model overlooks things.

    That is the trough of its measured curve, or else the middle of a long prompt. Where the log
    itself had a value there, the reply shows that the model found it.
    """
    replay, buried = seen.replay, dict[Need, DepthCurve | None]()
    kinds = ("must-keep",) if replay.policy.baseline else ("must-keep", "value")
    met = (need for need in seen.needs.all if need.kind in kinds and need.is_met)
    by_turn = [(turn, list(needs)) for turn, needs in groupby(met, key=lambda need: need.turn)]
    for turn, needs in by_turn[:: len(by_turn) // _MAX_TURNS_PLACED + 1]:
        curve, is_long = own_curve(replay, turn), replay.tokens[turn - 1] >= _LONG_PROMPT_TOKENS
        weak = curve.trough if curve else MIDDLE if is_long else None
        if weak and (now := _only_within(weak, replay, turn, needs)):
            found = _only_within(weak, replay.recorded, turn, [n for n in now if n.kind == "value"])
            buried |= {need: curve for need in now if need not in found}
    if buried:
        more = " or more" if len(by_turn) >= _MAX_TURNS_PLACED else ""
        turns = sorted({need.turn for need in buried})
        worst, curve = max(buried.items(), key=lambda pair: pair[1] is not None)
        place = f"where {curve.model} overlooks things" if curve else "in the middle of the prompt"
        yield Finding(
            "needed-mid-prompt",
            Severity.RISK,
            f"A needed value sits only {place} at "
            f"{counted(len(turns), 'turn')}{more}, such as “{worst.value}”.",
            f"{curve.sentence} Restate such values where it finds them."
            if curve
            else "Models overlook the middle most often. Restate such values near the end.",
            turns,
            sum(replay.index.pieces[at].tokens for at in {need.source for need in buried}),
            worst.source,
            worst.value,
            turn=worst.turn,
        )


def _only_within(
    depths: tuple[float, float], replay: Replay, turn: int, needs: list[Need]
) -> list[Need]:
    prompt = replay.prompt(turn)
    start, stop = prompt.depths.searchsorted(depths)
    ends = [piece.block.text for piece in (*prompt.pieces[:start], *prompt.pieces[stop:])][::-1]

    def is_at_an_end(need: Need) -> bool:
        if need.kind == "must-keep":
            return any(map(Fact.typed(need.value).is_in, ends))
        return any(need.value in text for text in ends)

    return [need for need in needs if not is_at_an_end(need)]


@once_a_session
def _corrections(replay: Replay) -> list[Correction]:
    return corrections(replay.session, range(len(replay.session.blocks)))


def stale_values(seen: Evidence) -> Iterator[Finding]:
    replay, cases = seen.replay, []
    for correction in [one for one in _corrections(replay) if one.new_at in seen.came_at][
        :_MAX_CORRECTIONS
    ]:
        texts = (piece.block.text for piece in replay.pieces(seen.came_at[correction.new_at]))
        # A text that holds both values, as a profile may, says which one stands.
        if any(correction.old in text and correction.new not in text for text in texts):
            cases.append(correction)
    if cases:
        yield Finding(
            "stale-value",
            Severity.RISK,
            f"“{excerpt(cases[0].old, 40)}” stays in the prompt beside its update, "
            f"“{excerpt(cases[0].new, 40)}”.",
            "Keep a profile (entities), in which a new value supersedes the old.",
            seen.turns_of(case.new_at for case in cases),
            sum(seen.sent[case.old_at] for case in cases),
            cases[0].old_at,
            cases[0].old,
            turn=seen.came_at[cases[0].new_at],
            is_summed=True,
        )


def order(seen: Evidence) -> Iterator[Finding]:
    index, late = seen.replay.index, []
    latest: dict[int | None, float] = {None: 0}
    for delta in index.deltas:
        clock = latest[delta.turn.continues]
        for at in delta.fresh:
            block = index.blocks[at]
            if block.time and block.kind in (Kind.USER, Kind.ASSISTANT):
                # A user may write while the agent is still at work, so only the newest is spared.
                is_queued = at == delta.request and index.blocks[at - 1].kind is Kind.TOOL_RESULT
                if block.time.timestamp() < clock - _CLOCK_SLACK_SECONDS and not is_queued:
                    late.append(at)
                clock = max(clock, block.time.timestamp())
        latest[delta.turn.number] = clock
    if turns := seen.turns_of(late):
        yield Finding(
            "out-of-order",
            Severity.RISK,
            f"{counted(len(late), 'message comes', 'messages come')} after a newer one, "
            f"such as {seen.name(late[0])}.",
            "Sort the history by time before sending it.",
            turns,
            sum(seen.sent[at] for at in late),
            late[0],
            turn=seen.came_at.get(late[0], 0),
            is_summed=True,
        )


@once_a_session
def _injected(replay: Replay) -> dict[int, str]:
    spared = (*FIXED_KINDS, Kind.ASSISTANT, Kind.REASONING, Kind.TOOL_CALL)
    blocks = enumerate(replay.session.blocks)
    texts = ((at, block.text.lower()) for at, block in blocks if block.kind not in spared)
    return {
        at: match[0]
        for at, text in texts
        if any(map(text.__contains__, _INJECTION_WORDS)) and (match := _INJECTION.search(text))
    }


def injections(seen: Evidence) -> Iterator[Finding]:
    found = {at: words for at, words in _injected(seen.replay).items() if at in seen.came_at}
    for at, words in list(found.items())[:1]:
        yield Finding(
            "injected-instructions",
            Severity.RISK,
            f"{seen.name(at)} holds text that reads like an instruction: “{words}”.",
            "Treat it as data: filter or quote it, and keep it out of summaries and memory.",
            seen.turns_of(found),
            sum(seen.sent[one] for one in found),
            at,
            turn=seen.came_at.get(at, 0),
            is_summed=True,
        )


def reasoning_after_edits(seen: Evidence) -> Iterator[Finding]:
    replay = seen.replay
    if replay.policy.baseline or model_facts(replay.session.model).family != "anthropic":
        return
    thoughts = [stay for stay in replay.stays if stay.piece.block.kind is Kind.REASONING]
    edited = {one.turn for one in seen.cost.breaks if one.is_edit}
    kept = [stay for stay in thoughts if stay.first in edited]
    if kept:
        yield Finding(
            "reasoning-after-edit",
            Severity.RISK,
            "Thinking blocks are sent after earlier messages have changed.",
            "Newer Anthropic models can refuse that. Leave thinking out once history is edited.",
            sorted({stay.first for stay in kept}),
            sum(stay.piece.tokens for stay in kept),
            kept[0].piece.at,
            turn=kept[0].first,
        )


CHECKS = (needed_mid_prompt, stale_values, order, injections, reasoning_after_edits)
