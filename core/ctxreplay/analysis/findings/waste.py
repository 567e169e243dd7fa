"""Checks for tokens that were paid for to no purpose."""

from collections.abc import Iterator
from dataclasses import replace

from ctxreplay.analysis.findings.finding import Evidence, Finding, Severity
from ctxreplay.engine.edits import State
from ctxreplay.model import Kind
from ctxreplay.text.phrases import counted, listed
from ctxreplay.tokens.prices import tariff

_DUPLICATE_TOKENS = 100
_OVERSIZED_TOKENS, _OVERSIZED_SHARE = 2000, 0.1
"""A result is oversized from this size, if it is also this share of the largest prompt."""
_ALWAYS_OVERSIZED_TOKENS = 10_000
_UNUSED_TOKENS, _UNUSED_AFTER_TURNS = 200, 3
_MISSED_SHARE = 0.05


def duplicates(seen: Evidence) -> Iterator[Finding]:
    """Text that is sent while a copy of it is in the same prompt."""
    replay = seen.replay
    counts: dict[tuple[int, str], int] = {}
    spare: dict[int, int] = {}
    copies, tokens = [], 0
    for delta, (came, left) in zip(replay.index.deltas, replay.moves, strict=True):
        for sign, pieces in ((-1, left), (1, came)):
            for piece in pieces:
                is_large = piece.tokens >= _DUPLICATE_TOKENS and len(piece.block.text) > 200
                if is_large and piece.at >= 0:
                    before = counts.get(key := (delta.lane, piece.block.text), 0)
                    counts[key] = before + sign
                    if max(before, before + sign) > 1:
                        spare[delta.lane] = spare.get(delta.lane, 0) + sign * piece.tokens
                        copies += [piece.at] if sign > 0 else []
        tokens += spare.get(delta.lane, 0)
    if copies:
        worst = max(copies, key=seen.sent.__getitem__)
        yield _priced(
            seen,
            "duplicate-content",
            f"{counted(len(set(copies)), 'block repeats', 'blocks repeat')} text already in the "
            f"prompt, such as {seen.name(worst)}.",
            "Clear the older copy when the same content is fetched again.",
            seen.turns_of(copies),
            tokens,
            worst,
        )


def oversized_results(seen: Evidence) -> Iterator[Finding]:
    share = _OVERSIZED_SHARE * int(seen.replay.tokens.max())
    least = min(_ALWAYS_OVERSIZED_TOKENS, max(_OVERSIZED_TOKENS, share))
    large = {
        piece.at: piece.tokens
        for piece, *_ in seen.replay.stays
        if piece.block.kind is Kind.TOOL_RESULT
        and piece.state is State.KEPT
        and piece.tokens >= least
    }
    if large:
        worst = max(large, key=large.__getitem__)
        yield _priced(
            seen,
            "oversized-result",
            f"{counted(len(large), 'tool result is', 'tool results are')} oversized; "
            f"{seen.name(worst)} has {large[worst]:,} tokens.",
            "Cap results with prune-tool-output, or have the tool return a page at a time.",
            seen.turns_of(large),
            sum(seen.sent[at] for at in large),
            worst,
        )


def unused_tools(seen: Evidence) -> Iterator[Finding]:
    session, pieces = seen.replay.session, seen.replay.index.pieces
    called = {block.tool for block in session.blocks if block.kind is Kind.TOOL_CALL}
    idle = [
        at
        for at, block in enumerate(session.blocks)
        if block.kind is Kind.TOOL_DEFINITION and block.tool not in called and seen.sent[at]
    ]
    tokens = sum(seen.sent[at] for at in idle)
    if len(session.turns) >= _UNUSED_AFTER_TURNS and tokens >= _UNUSED_TOKENS * len(session.turns):
        idle.sort(key=lambda at: -pieces[at].tokens)
        names = list(dict.fromkeys(session.blocks[at].tool for at in idle))
        yield _priced(
            seen,
            "unused-tools",
            f"{counted(len(names), 'tool is', 'tools are')} never called: {listed(names)}.",
            "Offer them only when they are relevant, as select-tools does.",
            seen.turns_of(idle),
            tokens,
            idle[0],
        )


def cache_breaks(seen: Evidence) -> Iterator[Finding]:
    """Edits that keep breaking the cache. One or two are the price of any trimming."""
    if seen.account.misses:  # the bill shows what really happened
        return
    breaks = [one for one in seen.cost.breaks if one.is_edit]
    missed = sum(one.missed for one in breaks)
    if len(breaks) > 2 and missed >= _MISSED_SHARE * int(seen.replay.tokens.sum()):
        worst = max(breaks, key=lambda one: one.missed)
        rates = tariff(seen.replay.session.model).rates()
        yield Finding(
            "cache-breaks",
            Severity.WASTE,
            f"The cache breaks at {len(breaks):,} of {counted(len(seen.cost.turns), 'turn')}; "
            f"at turn {worst.turn:,}, {worst.cause}.",
            "Trim in batches (a lower trim_to), and keep what changes near the end of the prompt.",
            [one.turn for one in breaks],
            missed,
            dollars=missed * (rates.cache_write - rates.cache_read) if rates else None,
            turn=worst.turn,
        )


def _priced(
    seen: Evidence, code: str, title: str, remedy: str, turns: list[int], tokens: int, block: int
) -> Finding:
    dollars, turn = seen.cost.of_tokens(tokens), seen.came_at[block]
    found = Finding(code, Severity.WASTE, title, remedy, turns, tokens, block)
    return replace(found, dollars=dollars, turn=turn, is_summed=True)


CHECKS = (duplicates, oversized_results, unused_tools, cache_breaks)
