"""Checks for what the real bill shows: a large fixed prompt, and a cache that misses."""

from collections import Counter
from collections.abc import Iterator

from ctxreplay.analysis.billing.misses import MissCause
from ctxreplay.analysis.billing.parts import FIXED, MISSES
from ctxreplay.analysis.findings.finding import Evidence, Finding, Severity
from ctxreplay.analysis.findings.remedies import remedy
from ctxreplay.text.phrases import counted, dollars

_LARGE_FIXED = (5000, 0.25)
"""Tokens a call, and share of all billed prompt tokens."""
_LEAST_CALLS = 3
_CAUSES = {
    MissCause.PAUSE: "after a pause longer than the cache lasts",
    MissCause.COMPACTION: "after a compaction",
    MissCause.MODEL: "after a change of model",
    MissCause.TOOLS: "after the tools or the system prompt changed",
    MissCause.EDIT: "after earlier messages changed",
    MissCause.UNKNOWN: "for a reason that the log does not show",
}


def fixed_prompt(seen: Evidence) -> Iterator[Finding]:
    part, replay = seen.account.part(FIXED), seen.replay
    turns = [turn.number for turn in replay.session.turns if turn.usage]
    if not part or len(turns) < _LEAST_CALLS:
        return
    share = part.tokens / sum(one.tokens for one in seen.account.parts)
    size = int(replay.fixed[turns[0] - 1] - replay.bands[turns[0] - 1]) + replay.unlogged
    if size >= _LARGE_FIXED[0] and share >= _LARGE_FIXED[1]:
        money = f" and {dollars(part.dollars)}" if part.dollars else ""
        what = "of instructions and tools"
        if replay.unlogged > size / 2:
            what = "that are mostly not in the log, and likely instructions and tools"
        yield Finding(
            "fixed-prompt",
            Severity.WASTE,
            f"Every call carries about {size:,} tokens {what}: "
            f"{share:.0%} of all prompt tokens{money}.",
            "Remove the tools and instructions that this kind of session does not use.",
            turns,
            part.tokens,
            dollars=part.dollars,
        )


def cache_misses(seen: Evidence) -> Iterator[Finding]:
    """A compaction has to rebuild the cache, so those misses alone are no finding."""
    misses, part = seen.account.misses, seen.account.part(MISSES)
    weights: Counter[MissCause] = Counter()
    for miss in misses:
        weights[miss.cause] += miss.tokens
    avoidable = [cause for cause, _ in weights.most_common() if cause is not MissCause.COMPACTION]
    if not (part and avoidable) or (MissCause.UNUSED in weights and len(misses) < _LEAST_CALLS):
        return
    cause, money = avoidable[0], f"{dollars(part.dollars)}, " if part.dollars else ""
    cost = f"{money}{part.share:.0%} of the billed input"
    if cause is MissCause.UNUSED:
        title = f"The log shows no use of the prompt cache, which could save up to {cost}."
    else:
        alike = sum(miss.cause is cause for miss in misses)
        how_many = f"{alike:,} of them" if alike < len(misses) else "all" if alike > 1 else "it was"
        missed = counted(len(misses), "cache miss", "cache misses")
        title = f"{missed} cost {cost}; {how_many} {_CAUSES[cause]}."
    yield Finding(
        "cache-misses",
        Severity.WASTE,
        title,
        remedy(seen.replay.session, f"cache-misses-{cause}") or "",
        [miss.turn for miss in misses],
        weights.total(),
        dollars=part.dollars,
    )


CHECKS = (fixed_prompt, cache_misses)
