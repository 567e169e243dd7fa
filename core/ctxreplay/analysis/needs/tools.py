"""Tool needs: the whole definition of each tool that a reply called.

They are at risk, and so counted, only under a policy that leaves some definition out.
"""

from collections.abc import Iterator

from ctxreplay.analysis.needs.need import Need
from ctxreplay.analysis.needs.presence import Trial
from ctxreplay.model import Kind, spans


def find(trial: Trial) -> Iterator[Need]:
    replay, blocks = trial.replay, trial.replay.session.blocks
    tools = [at for at, block in enumerate(blocks) if block.kind is Kind.TOOL_DEFINITION]
    evicted = (event.blocks for event in replay.events if event.is_eviction)
    if not tools or all(map(set(tools).isdisjoint, evicted)):
        return
    for turn in replay.session.turns:
        called = {blocks[at].tool for at in spans.positions(turn.reply)}
        for at in tools:
            if blocks[at].tool in called and spans.holds(turn.prompt, at):
                pieces = () if turn.number in trial.refused else replay.pieces(turn.number)
                is_met = replay.index.pieces[at] in pieces
                yield Need(turn.number, blocks[at].tool or "", at, "tool", is_met, is_met)
