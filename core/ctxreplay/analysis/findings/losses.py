"""Checks for what the model was not sent, or could not be."""

import math
from collections.abc import Iterator

import numpy as np

from ctxreplay.analysis.billing.gaps import sharp_drops, shortfall
from ctxreplay.analysis.findings.finding import Evidence, Finding, Severity
from ctxreplay.analysis.needs.need import Need, gravest_first, needs_phrase
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind, Origin, Section
from ctxreplay.text.phrases import counted

_HIGH_FILL = 0.85
_LARGE_DROP = 0.1
"""Of a rebuilt prompt. A smaller one still makes verdicts uncertain."""


def fill(seen: Evidence) -> Iterator[Finding]:
    replay = seen.replay
    if replay.limits is None or _is_window_wrong(replay):
        return
    sizes = replay.tokens
    if replay.policy.follows_log and not replay.limit.is_from_policy:  # the bill knows best
        bills = [turn.usage.prompt_tokens if turn.usage else 0 for turn in replay.session.turns]
        sizes = np.where(bills, bills, sizes)
    over, peak = (sizes - replay.limits).clip(0), int(sizes.argmax())
    if replay.overflows:
        yield Finding(
            "overflow",
            Severity.FAULT,
            f"{counted(len(replay.overflows), 'turn does', 'turns do')} not fit the budget, by up "
            f"to {over.max():,} tokens.",
            "Trim the history, cap large tool results, or raise the budget.",
            replay.overflows,
            int(over.sum()),
            turn=max(replay.overflows, key=lambda turn: over[turn - 1]),
        )
    # A policy that trims is meant to fill its budget, and so is an agent that compacts.
    elif _never_trims(replay) and (high := sizes >= _HIGH_FILL * replay.limits).any():
        yield Finding(
            "high-fill",
            Severity.RISK,
            f"The prompt reaches {sizes[peak] / replay.limits[peak]:.0%} of the budget.",
            "One large tool result would overflow it. Trim earlier, in batches.",
            (np.flatnonzero(high) + 1).tolist(),
            math.ceil((sizes - _HIGH_FILL * replay.limits)[high].sum()),
            turn=peak + 1,
        )


def _never_trims(replay: Replay) -> bool:
    compacts = replay.policy.follows_log and any(turn.compaction for turn in replay.session.turns)
    return bool(replay.policy.baseline) and (replay.limit.is_from_policy or not compacts)


def _is_window_wrong(replay: Replay) -> bool:
    """A provider that billed more than the stated window had a larger one."""
    window = not replay.limit.is_from_policy and replay.limit.tokens
    bills = (turn.usage.prompt_tokens for turn in replay.session.turns if turn.usage)
    return bool(window and max(bills, default=0) > window and replay.policy.baseline)


def essentials(seen: Evidence) -> Iterator[Finding]:
    replay = seen.replay
    for section, name, remedy in (
        (Section.GOAL, "goal", "Pin the first request, or quote it in the summary."),
        (Section.SYSTEM, "system prompt", "Trim after the system prompt, never through it."),
    ):
        sizes = replay.sections[section].tolist()
        # An application's own rule may take it out of the very first prompt.
        given = replay.recorded.sections[section].tolist() if replay.policy.trimmers else sizes
        most: dict[int | None, int] = {None: 0}
        for turn, tokens in zip(replay.session.turns, map(max, sizes, given), strict=True):
            most[turn.number] = max(tokens, most[turn.continues])
        turns = [
            turn.number
            for turn, tokens in zip(replay.session.turns, sizes, strict=True)
            if most[turn.number] and not tokens and not turn.incomplete
        ]
        if turns and not (section is Section.GOAL and _is_carried_on(seen.replay, turns[0])):
            yield Finding(
                f"{section}-gone",
                Severity.FAULT if section is Section.SYSTEM else Severity.RISK,
                f"The {name} is missing from {counted(len(turns), 'prompt')}, "
                f"first at turn {turns[0]:,}.",
                remedy,
                turns,
                sum(most[turn] for turn in turns),
                replay.delta(turns[0]).goal if section is Section.GOAL else None,
            )


def _is_carried_on(replay: Replay, turn: int) -> bool:
    """Whether the goal is quoted, or the log's own summary speaks of it or cannot be read."""
    goal, pieces = replay.delta(turn).goal, replay.pieces(turn)
    if goal is None:
        return True
    words = replay.session.blocks[goal].text.strip()[:200]
    summaries = [piece for piece in pieces if piece.block.kind is Kind.SUMMARY and piece.at >= 0]
    return bool(
        any(words in piece.block.text for piece in pieces)
        or any(piece.block.is_unreadable_summary for piece in summaries)
        or replay.index.lexicon.mention(goal, np.array([p.at for p in summaries], np.int64)).any()
    )


def unmet_needs(seen: Evidence) -> Iterator[Finding]:
    replay, refused = seen.replay, set(seen.replay.overflows)
    # Those are reported as overflows, and the log's own loss of a lapse's source as that lapse.
    unmet = gravest_first(
        need
        for need in seen.needs.unmet
        if need.turn not in refused and not (need.is_from_lapse and replay.policy.follows_log)
    )
    sure = [need for need in unmet if not _may_be_reworded(replay, need)]
    if shown := sure or unmet:
        lacked = needs_phrase(shown)
        if len({need.description for need in shown}) < len(shown):
            lacked += ", some of them again and again"
        things = counted(len(shown), "thing") + " that later replies needed"
        brief, title = f"The prompt lost {things}.", f"The prompt lost {things}: {lacked}."
        remedy = "Trace one to see the smallest fix: often keep-user, a pin or more room."
        if not sure:
            brief = f"A summary may have lost {things}."
            title = f"A summary may have lost {lacked}: nothing in it has much the same words."
            remedy = "Read the summary. If it is lost, keep the user's words beside the summary."
        yield Finding(
            "unmet-need",
            Severity.FAULT if sure else Severity.RISK,
            title,
            remedy,
            sorted({need.turn for need in shown}),
            sum(replay.index.pieces[at].tokens for at in {need.source for need in shown}),
            shown[0].source,
            shown[0].value,
            turn=shown[0].turn,
            brief=brief,
        )


def _may_be_reworded(replay: Replay, need: Need) -> bool:
    """A summary can keep the sense of a message in words that no rule would match."""
    pieces = replay.pieces(need.turn) if need.kind in ("request", "rule") else ()
    return any(piece.block.kind is Kind.SUMMARY for piece in pieces)


def results_cut(seen: Evidence) -> Iterator[Finding]:
    replay = seen.replay
    cut = sorted(
        (turn, at)
        for turn, some in replay.cut_when_new.items()
        for at in some
        if replay.session.blocks[at].kind is Kind.TOOL_RESULT
    )
    if cut:
        yield Finding(
            "result-cut-unread",
            Severity.RISK,
            f"{counted(len(cut), 'tool result is', 'tool results are')} cut before being read, "
            f"first at turn {cut[0][0]:,}.",
            "Give it more room, or have the tool return less.",
            sorted({turn for turn, _ in cut}),
            sum(replay.index.pieces[at].tokens for _, at in cut),
            cut[0][1],
        )


def unexplained_drops(seen: Evidence) -> Iterator[Finding]:
    """A large fall in the bill, or a bill that stays far behind the log."""
    replay = seen.replay
    if not replay.policy.follows_log:
        return
    missing = {turn.number: shortfall(replay, turn.number) for turn in replay.session.turns}
    for turn, tokens in sharp_drops(replay):
        is_recorded = replay.session.turn(turn).origin is Origin.RECORDED
        if is_recorded or -tokens >= _LARGE_DROP * int(replay.tokens[turn - 1]):
            missing[turn] = -tokens
    if turns := [turn for turn, tokens in missing.items() if tokens]:
        worst = max(turns, key=missing.__getitem__)
        advice = "Record whole requests to find out."
        if replay.session.turn(worst).origin is Origin.RECORDED:
            advice = "Look for truncation at the provider, or in a gateway."
        yield Finding(
            "unexplained-drop",
            Severity.RISK,
            f"The bill at turn {worst:,} is {missing[worst]:,} tokens lower than the log explains.",
            f"The log does not say what left. {advice}",
            turns,
            sum(missing.values()),
            turn=worst,
        )


CHECKS = (fill, essentials, unmet_needs, results_cut, unexplained_drops)
