"""Each block as a piece with a size and a section, and the units in which blocks leave."""

from collections.abc import Sequence

from ctxreplay.engine.edits import Piece, State
from ctxreplay.model import FIXED_KINDS, Block, Kind, Section
from ctxreplay.tokens.sizes import Sizes

_SECTIONS = {
    Kind.SYSTEM: Section.SYSTEM,
    Kind.TOOL_DEFINITION: Section.TOOLS,
    Kind.DOCUMENT: Section.DOCUMENTS,
    Kind.SUMMARY: Section.MEMORY,
    Kind.MEMORY: Section.MEMORY,
}
_RESULT_SECTIONS = {False: Section.TOOL_RESULTS, True: Section.DOCUMENTS}
"""By whether the tool is a retriever."""


class Units:
    def __init__(self, blocks: Sequence[Block], sizes: Sizes, retrievers: Sequence[str]) -> None:
        self.blocks, self.sizes, self._retrievers = blocks, sizes, retrievers
        self.pieces: list[Piece] = []
        self.unit: list[int] = []
        """For each block, the position of its unit's first block."""
        self.members: dict[int, list[int]] = {}
        self._last_reply: int | None = None

    def take_new_blocks(self) -> None:
        blocks, units, size = self.blocks, self.unit, self.sizes.block
        result, user, history = Kind.TOOL_RESULT, Kind.USER, Section.HISTORY
        for at in range(len(self.pieces), len(blocks)):
            block = blocks[at]
            if (anchor := block.call if block.rewrites is None else block.rewrites) is not None:
                unit = units[anchor]
            elif block.kind is result and self._last_reply is not None:
                unit = self._last_reply
            elif (
                at
                and blocks[at - 1].message == block.message
                and _shares_unit(blocks[at - 1], block)
            ):
                unit = units[at - 1]
            else:
                unit = at
            if block.role == "assistant":
                self._last_reply = unit
            elif block.kind is user and block.rewrites is None:
                self._last_reply = None
            units.append(unit)
            piece = Piece(block, at, size(at), _SECTIONS.get(block.kind, history), at)
            if block.kind is result or (block.call is not None and block.kind is Kind.MEDIA):
                piece.section = _RESULT_SECTIONS[block.tool in self._retrievers]
            if block.rewrites is None:
                self.members.setdefault(unit, []).append(at)
            else:
                original = self.pieces[block.rewrites]
                piece.at, piece.place, piece.state = original.at, original.place, State.SHORTENED
            self.pieces.append(piece)


def _shares_unit(before: Block, block: Block) -> bool:
    """Words that travel in one message with tool results are a unit of their own."""
    is_result = before.call is not None or before.kind is Kind.TOOL_RESULT
    return not is_result and before.kind not in FIXED_KINDS and block.kind not in FIXED_KINDS
