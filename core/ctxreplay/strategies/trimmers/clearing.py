"""What the trimmers share that put a placeholder in the place of old tool results."""

from collections.abc import Iterator, Sequence

from ctxreplay.engine.edits import State
from ctxreplay.engine.trimmer import HeldMessage, Messages, Observed, TrimmerTurn
from ctxreplay.model import Kind
from ctxreplay.text.phrases import listed


def results(messages: Messages) -> list[int]:
    result = Kind.TOOL_RESULT  # looking up an enum's member is slow enough to matter here
    return [at for at, message in enumerate(messages) if message.kind is result]


def clear(turn: TrimmerTurn, messages: Messages, at: int, text: str, inputs: bool) -> list[int]:
    """Edits the list. Returns the places of the messages that it has put in."""
    result = messages[at].main
    messages[at] = turn.edited(messages[at], {result: text})
    for asker in range(at - 1, -1, -1) if inputs else ():
        if call := next((p for p in messages[asker].calls if p.at == result.block.call), None):
            messages[asker] = turn.edited(messages[asker], {call: "{}"})
            return [at, asker]
    return [at]


def is_cleared(message: HeldMessage) -> bool:
    return message.kind is Kind.TOOL_RESULT and message.main.state is State.SHORTENED


def whole(call: Observed) -> Messages:
    """What was sent, with each message as it was before it was shortened."""
    originals = {message.main.at: message for message in call.history}
    return [originals.get(message.main.at, message) for message in call.sent]


def spared(calls: Sequence[Observed], placeholder: str) -> Iterator[HeldMessage]:
    """The results that stayed whole, although later ones did not."""
    for call in calls:
        last = max((at for at in results(call.sent) if is_cleared(call.sent[at])), default=0)
        older = (call.sent[at] for at in results(call.sent[:last]))
        yield from (one for one in older if not is_cleared(one) and one.text != placeholder)


def clears_inputs(calls: Sequence[Observed]) -> bool:
    return any(p.state is State.SHORTENED for call in calls for m in call.sent for p in m.calls)


def sparing(tools: Sequence[str]) -> str:
    return f", sparing those of {listed(tools)}" if tools else ""
