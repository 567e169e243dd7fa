"""Checks for what the model was not sent, or could not be."""

import math
from collections.abc import Iterator

import numpy as np

from ctxreplay.analysis.bill_gaps import sharp_drops
from ctxreplay.analysis.findings.finding import Evidence, Finding, Severity
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Section
from ctxreplay.text.phrases import counted, listed

_HIGH_FILL = 0.85


def fill(seen: Evidence) -> Iterator[Finding]:
    replay = seen.replay
    if replay.limits is None or _is_window_wrong(replay):
        return
    over, peak = (replay.tokens - replay.limits).clip(0), int(replay.tokens.argmax())
    if replay.overflows:
        yield Finding(
            "overflow",
            Severity.FAULT,
            f"{counted(len(replay.overflows), 'turn does', 'turns do')} not fit the budget, by up "
            f"to {over.max():,} tokens.",
            "Trim the history, cap large tool results, or raise the budget.",
            replay.overflows,
            int(over.sum()),
        )
    # A policy that trims is meant to fill its budget.
    elif replay.policy.baseline and (high := replay.tokens >= _HIGH_FILL * replay.limits).any():
        yield Finding(
            "high-fill",
            Severity.RISK,
            f"The prompt reaches {replay.tokens[peak] / replay.limits[peak]:.0%} of the budget.",
            "One large tool result would overflow it. Trim earlier, in batches.",
            (np.flatnonzero(high) + 1).tolist(),
            math.ceil((replay.tokens - _HIGH_FILL * replay.limits)[high].sum()),
        )


def _is_window_wrong(replay: Replay) -> bool:
    """A provider that billed more than the listed window had a larger one."""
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
        most: dict[int | None, int] = {None: 0}
        for turn, tokens in zip(replay.session.turns, sizes, strict=True):
            most[turn.number] = max(tokens, most[turn.continues])
        turns = [
            turn.number
            for turn, tokens in zip(replay.session.turns, sizes, strict=True)
            if most[turn.number] and not tokens and not turn.incomplete
        ]
        if turns and not (section is Section.GOAL and _is_quoted(seen, turns[0])):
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


def _is_quoted(seen: Evidence, turn: int) -> bool:
    goal = seen.replay.delta(turn).goal
    words = "" if goal is None else seen.replay.session.blocks[goal].text.strip()[:200]
    return any(words in block.text for block in seen.replay.prompt(turn).blocks)


def unmet_needs(seen: Evidence) -> Iterator[Finding]:
    refused = set(seen.replay.overflows)  # those are reported as overflows
    if unmet := [
        need for need in sorted(seen.needs.unmet + seen.needs.cut) if need.turn not in refused
    ]:
        values = [f"“{value}”" for value in dict.fromkeys(need.value for need in unmet)]
        yield Finding(
            "unmet-need",
            Severity.FAULT,
            f"{counted(len(unmet), 'need is', 'needs are')} unmet: "
            f"the prompt lacked {listed(values)}.",
            "Trace one to see the smallest fix: often a pin or a ledger.",
            sorted({need.turn for need in unmet}),
            sum(seen.replay.index.pieces[at].tokens for at in {need.source for need in unmet}),
            unmet[0].source,
            unmet[0].value,
        )


def unexplained_drops(seen: Evidence) -> Iterator[Finding]:
    if seen.replay.policy.follows_log and (drops := sharp_drops(seen.replay)):
        worst = min(drops, key=lambda jump: jump.tokens)
        yield Finding(
            "unexplained-drop",
            Severity.RISK,
            f"The bill at turn {worst.turn:,} is {-worst.tokens:,} tokens lower than the log "
            "explains.",
            "The log does not say what left. Record whole requests to find out.",
            [jump.turn for jump in drops],
            -sum(jump.tokens for jump in drops),
        )


CHECKS = (fill, essentials, unmet_needs, unexplained_drops)
