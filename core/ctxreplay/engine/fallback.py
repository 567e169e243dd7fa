"""The budget is hard. This takes whatever the strategies leave over it."""

from collections.abc import Iterator

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop, Rewrite
from ctxreplay.engine.trimming import drop_oldest
from ctxreplay.model import Kind
from ctxreplay.text.shorten import head_and_tail, remark

NAME = "fallback"


def enforce(context: Context) -> Iterator[Drop | Rewrite]:
    yield from drop_oldest(context, (1, 1), "still over the budget, and the oldest")
    if context.content <= context.room:
        return
    # The results have to be cut anyway, so they also make way for the memory that is held.
    held = sum(piece.tokens for piece in context.added.values() if piece.at < 0)
    new = (context.pieces.get(at) for at in context.step.fresh if at not in context.pinned)
    results = [piece for piece in new if piece and piece.block.kind is Kind.TOOL_RESULT]
    sizes = context.layout.sizes
    framing = {piece: sizes.scaled(sizes.framing[piece.at]) for piece in results}
    # Each is owed the remark that it was cut. What is spare beyond that is shared.
    least = {
        piece: min(piece.tokens, framing[piece] + context.count(remark(len(piece.block.text))))
        for piece in results
    }
    spare = context.room - min(held, context.reserved) - context.content
    spare += sum(piece.tokens - least[piece] for piece in results)
    # Smallest first, so that what a short result does not need goes to the longer ones.
    for i, piece in enumerate(sorted(results, key=lambda piece: piece.tokens - least[piece])):
        share = least[piece] + max(0, int(spare // (len(results) - i)))
        if piece.tokens > share:
            text = head_and_tail(piece.block.text, share - framing[piece], context.count)
            yield Rewrite(piece.at, text, "a new result, too large for the budget")
        spare -= context.pieces[piece.at].tokens - least[piece]
