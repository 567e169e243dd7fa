"""The Prompt screen's figures: a replay's landmarks, and what changed at one turn."""

from dataclasses import dataclass

from ctxreplay.engine.edits import Event, Piece
from ctxreplay.engine.prompt import Prompt
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind
from ctxreplay.text.phrases import counted, listed
from ctxreplay.wire.openai_chat import is_sent_as_image, openai_request


@dataclass(frozen=True)
class Landmarks:
    """Turns worth jumping to."""

    evictions: list[int]
    compactions: list[int]
    clearings: list[int]
    """The turns at which the log marks that results or messages were cleared."""
    overflows: list[int]
    peak: int


def compactions(replay: Replay) -> list[int]:
    """The turns before which the log's own history was compacted."""
    turns = replay.session.turns if replay.policy.follows_log else ()
    return [turn.number for turn in turns if turn.compaction]


def landmarks(replay: Replay) -> Landmarks:
    return Landmarks(
        evictions=sorted({event.turn for event in replay.events if event.is_eviction}),
        compactions=compactions(replay),
        clearings=[
            turn.number
            for turn in (replay.session.turns if replay.policy.follows_log else ())
            if any(mark.kind is not Kind.REASONING for mark in turn.clearings)
        ],
        overflows=replay.overflows,
        peak=int(replay.tokens.argmax()) + 1,
    )


def prompt_headline(replay: Replay, turn: int) -> str:
    prompt, peak = replay.prompt(turn), int(replay.tokens.argmax()) + 1
    sentence = f"Turn {turn:,} holds {prompt.tokens:,} tokens"
    if prompt.limit and not prompt.fits:
        sentence += f", {prompt.tokens - prompt.limit:,} over the budget of {prompt.limit:,}"
    elif prompt.limit:
        fill = prompt.tokens / prompt.limit
        sentence += f", {fill:.0%}" if fill >= 0.01 else ", under 1%"
        sentence += f" of the budget of {prompt.limit:,}"
    if replay.tokens[peak - 1] > prompt.tokens:
        sentence += f"; the peak is {replay.tokens[peak - 1]:,} at turn {peak:,}"
    if overflows := len(replay.overflows):
        sentence += f"; {counted(overflows, 'turn does', 'turns do')} not fit"
    return sentence + "."


def budget_warning(replay: Replay) -> str | None:
    """Says so when the budget leaves no room at all."""
    fixed, limit = int(replay.fixed.max()), replay.limit.tokens
    if limit is None or limit > fixed or replay.policy.baseline:
        return None
    return (
        f"A budget of {limit:,} leaves no room: the system prompt, tools and unlogged band alone "
        f"take {fixed:,} tokens, which is the minimum."
    )


@dataclass(frozen=True)
class Changes:
    """What arrived and what was edited at one turn."""

    arrived: list[Piece]
    edits: list[Event]
    tokens: int
    """The growth since the turn that it continues."""


def changes(replay: Replay, turn: int) -> Changes:
    delta = replay.delta(turn)
    new = delta.entering if replay.policy.follows_log else delta.fresh
    before = int(replay.tokens[delta.turn.continues - 1]) if delta.turn.continues else 0
    return Changes(
        [replay.index.pieces[at] for at in new],
        replay.events_at(turn),
        int(replay.tokens[turn - 1]) - before,
    )


def request_omissions(prompt: Prompt) -> str:
    """What the prompt holds, and a request made of it does not. Empty if that is nothing."""
    blocks = prompt.blocks
    hosted = (
        b for b in blocks if b.kind is Kind.TOOL_DEFINITION and not openai_request([b])["tools"]
    )
    counts = {
        "reasoning block": sum(block.kind is Kind.REASONING for block in blocks),
        "provider-run tool": len(list(hosted)),
        "attachment": sum(
            block.kind is Kind.MEDIA and not is_sent_as_image(block) for block in blocks
        ),
        "unlogged token": prompt.unlogged,
    }
    lacking = [counted(count, name) for name, count in counts.items() if count]
    return f"The request leaves out {listed(lacking, len(lacking))}." if lacking else ""
