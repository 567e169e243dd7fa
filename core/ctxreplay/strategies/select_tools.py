"""The `select-tools` strategy."""

import json
from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Drop, Piece, Restore, Rewrite, State
from ctxreplay.engine.scoring import ScoringView
from ctxreplay.engine.strategy import Factors, Strategy, positions, scores
from ctxreplay.model import Block, Kind, Positions, spans
from ctxreplay.text.json_values import as_text, dig, unpacked
from ctxreplay.text.phrases import excerpt

_USED_POINTS = 100


class SelectTools(Strategy):
    """Sends full schemas only for the tools most like the request, and those used lately.

    The rest get one line, or nothing, so the agent may miss a tool that it needs. Tools open the
    prompt: each change of selection breaks the whole cache.
    """

    kind: Literal["select-tools"] = "select-tools"
    ranks_by_order = False

    top_k: int = Field(5, ge=1, description="How many tools are chosen for their relevance.")
    recent_turns: int = Field(5, ge=0, description="A tool called within this many turns stays.")
    others: Literal["one-line", "nothing"] = Field("one-line", description="What the rest get.")

    def trim(self, context: Context) -> Iterator[Drop | Rewrite | Restore]:
        tools = [context.index.pieces[at] for at in sorted(context.tools)]
        factors = self.factors(context.scoring_view, positions(tools))
        likeliest = sorted(range(len(tools)), key=lambda i: -factors["relevance"][i])[: self.top_k]
        for i, (tool, score) in enumerate(zip(tools, scores(factors).tolist(), strict=True)):
            held = context.pieces.get(tool.at)
            reason = "not among the most relevant tools, nor used lately"
            if i in likeliest or factors["used lately"][i]:
                yield Restore(tool.at, "relevant again, or used", score=score)
            elif self.others == "nothing":
                yield Drop(tool.at, reason, score, alone=True)
            elif held and held.state is State.KEPT:
                yield Rewrite(tool.at, _one_line(tool.block), reason, score)

    def acts_on(self, piece: Piece) -> bool:
        return piece.block.kind is Kind.TOOL_DEFINITION

    def factors(self, view: ScoringView, at: Positions) -> Factors:
        used, delta, blocks = set(), view.delta, view.index.blocks
        for _ in range(self.recent_turns):
            if (parent := view.index.parent(delta.turn)) is None:
                break
            used |= {blocks[one].tool for one in spans.positions(parent.turn.reply)}
            delta = parent
        return {
            "relevance": 100 * view.overlap_with_request(at),
            "used lately": np.array(
                [_USED_POINTS * (blocks[one].tool in used) for one in at], float
            ),
        }


def _one_line(tool: Block) -> str:
    description = as_text(dig(unpacked(tool.text), "description")).split(". ")[0]
    return json.dumps({"name": tool.tool, "description": excerpt(description)}, ensure_ascii=False)
