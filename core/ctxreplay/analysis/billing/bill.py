"""Summing and pricing all the usage that a log records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ctxreplay.analysis.cost import total
from ctxreplay.model import Kind, Session, SideCall, Turn, Usage, spans
from ctxreplay.text.phrases import counted
from ctxreplay.tokens.prices import Charge, tariff
from ctxreplay.wire.context_edits import PROVIDER

REPLY, STARTED = "reply", "sessions it started"
_MOST_CHARS_A_TOKEN, _FEW_TOKENS = 10, 20
_STARTING_TOOLS = {
    "claude-code": ("Task", "Agent"),
    "claude-stream-json": ("Task", "Agent"),
    "codex": ("spawn_agent",),
    "opencode": ("task",),
}
"""The tools by which an agent starts another, whose calls go to a log of their own."""


@dataclass(frozen=True)
class Bill:
    """The recorded usage, summed and priced. A cost is None if a model has no known price."""

    turns: int
    prompt_tokens: int
    cached_tokens: int
    output_tokens: int
    input_cost: float | None
    output_cost: float | None
    search_cost: float = 0
    """The provider's fees for web searches."""
    started: int = 0
    """How many sub-agents and forks it includes."""
    omissions: tuple[str, ...] = ()
    """What was paid for and is not in these figures. With any, the bill is partial."""
    doubts: tuple[str, ...] = ()
    """Why a price may not be the one that was paid."""


class BilledCall(NamedTuple):
    """One priced pass of a model."""

    purpose: str
    turn: Turn | None
    """The turn whose reply it wrote, if it did."""
    usage: Usage
    charge: Charge | None
    doubt: str


def billed(session: Session, relatives: Sequence[Session] = ()) -> Bill | None:
    """None if no usage is recorded. `relatives` are its parent and the sessions it started."""
    if not (calls := billed_calls(session, relatives)):
        return None
    started = descendants(session, relatives)
    return Bill(
        turns=sum(call.purpose == REPLY for call in calls),
        prompt_tokens=sum(call.usage.prompt_tokens for call in calls),
        cached_tokens=sum(call.usage.cache_read_tokens for call in calls),
        output_tokens=sum(call.usage.output_tokens for call in calls),
        input_cost=total([call.charge.input if call.charge else None for call in calls]),
        output_cost=total([call.charge.output if call.charge else None for call in calls]),
        search_cost=sum(call.charge.searches for call in calls if call.charge),
        started=len(started),
        omissions=tuple(_omissions([session, *started])),
        doubts=tuple(dict.fromkeys(call.doubt for call in calls if call.doubt)),
    )


def billed_calls(session: Session, relatives: Sequence[Session]) -> list[BilledCall]:
    """Each once: the turns that a fork copied from its parent were paid for there."""
    by_id = {one.id: one for one in (*relatives, session)}
    calls = list(_calls(session, by_id.get(session.parent or "")))
    for one in descendants(session, relatives):
        theirs = _calls(one, by_id[one.parent or ""])
        calls += (call._replace(purpose=STARTED, turn=None) for call in theirs)
    return calls


def descendants(session: Session, others: Sequence[Session]) -> list[Session]:
    found = {session.id: session}
    while more := {one.id: one for one in others if one.parent in found and one.id not in found}:
        found |= more
    return list(found.values())[1:]


def inherited(session: Session, parent: Session | None) -> set[int]:
    """The numbers of the turns that are copies of the parent's."""
    ids = {turn.id for turn in parent.turns if turn.id} if parent and parent is not session else ()
    return {turn.number for turn in session.turns if turn.id in ids}


def _calls(session: Session, parent: Session | None) -> Iterator[BilledCall]:
    copied = inherited(session, parent)
    for turn in session.turns:
        if turn.usage and turn.number not in copied:
            call = SideCall(REPLY, turn.usage, turn.model or session.model, turn.time)
            yield from _passes(call, turn)
    for call in session.side_calls:
        yield from _passes(
            SideCall(call.purpose, call.usage, call.model or session.model, call.time)
        )


def _passes(call: SideCall, turn: Turn | None = None) -> Iterator[BilledCall]:
    """A pass by another model has that model's standard price, at the same provider."""
    prices = tariff(call.model, call.time, call.usage)
    doubt = prices.doubt_about(call.usage)
    yield BilledCall(call.purpose, turn, call.usage, prices.charge(call.usage), doubt)
    for one in call.usage.passes:
        own = prices
        if one.model not in (None, call.model):
            own = tariff(one.model, call.time, Usage(0, provider=call.usage.provider))
        yield BilledCall(one.purpose, None, one.usage, own.charge(one.usage), own.doubt)


def _is_logged_early(session: Session, turn: Turn) -> bool:
    """A streamed reply's usage may be saved as it starts, with a few tokens of output."""
    reply = (session.blocks[at] for at in spans.positions(turn.reply))
    chars = sum(
        len(block.text) for block in reply if block.kind in (Kind.ASSISTANT, Kind.TOOL_CALL)
    )
    if not turn.usage or turn.usage.passes:
        return False
    return chars > _MOST_CHARS_A_TOKEN * max(_FEW_TOKENS, turn.usage.output_tokens)


def _omissions(sessions: list[Session]) -> Iterator[str]:
    turns = [turn for session in sessions for turn in session.turns]
    if unbilled := sum(not t.usage and bool(t.reply or t.incomplete) for t in turns):
        yield f"the {unbilled:,} of {counted(len(turns), 'call')} with no recorded usage"
    if early := sum(_is_logged_early(one, turn) for one in sessions for turn in one.turns):
        yield f"most of the output of {counted(early, 'call')} logged in mid-reply"
    marks = (turn.compaction for turn in turns if turn.compaction)
    paid = sum(call.purpose == "compaction" for one in sessions for call in one.side_calls)
    if (summaries := sum(mark.by not in (None, PROVIDER) for mark in marks) - paid) > 0:
        yield f"the writing of {counted(summaries, 'summary', 'summaries')}"
    asked = sum(
        block.kind is Kind.TOOL_CALL and block.tool in _STARTING_TOOLS.get(session.format, ())
        for session in sessions
        for block in session.blocks
    )
    if (absent := asked - len(sessions) + 1) > 0:
        yield f"{counted(absent, 'sub-agent')} whose own log was not given"
