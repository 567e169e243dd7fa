"""The replay loop: each turn starts from the edited prompt of the turn that it continues."""

import math
from collections.abc import Collection

from ctxreplay.engine import additions, trimming
from ctxreplay.engine.context import Context
from ctxreplay.engine.editor import Editor
from ctxreplay.engine.edits import Insert, Piece, ReplayLog, Restore, State
from ctxreplay.engine.index.session_index import SessionIndex, TurnDelta
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.services import Services
from ctxreplay.engine.strategy import Strategy
from ctxreplay.model import Section


class ReplayLoop:
    """Runs a policy's strategies over the turns, one `advance` at a time."""

    def __init__(
        self,
        index: SessionIndex,
        policy: Policy,
        services: Services,
        limit: int | None,
        forked: Collection[int] = (),
    ) -> None:
        """`forked` names the turns that more than one turn continues."""
        self.index, self.policy, self.record = index, policy, ReplayLog()
        self._services, self.limit, self._forked = services, limit, forked
        self._pools = policy.budget.pools()
        self._adding = [s for s in policy.strategies if type(s).fill is not Strategy.fill]
        self._editors: dict[int, Editor] = {}
        self._snapshots: dict[int | None, Context] = {}

    def advance(self, delta: TurnDelta) -> Context:
        editor = self._editors.get(delta.lane) or self._open_lane(delta)
        context = editor.context
        context.delta = delta
        editor.begin()
        if not self.policy.baseline:
            self._make_room(editor)
        used = context.used
        if context.added:
            added = sum(piece.tokens for piece in context.added.values())
            used = used | {Section.MEMORY: used[Section.MEMORY] + added}
        self.record.used.append(tuple(used.values()))
        if delta.turn.number in self._forked:
            self._snapshots[delta.turn.number] = context.fork()
        return context

    def _open_lane(self, delta: TurnDelta) -> Editor:
        start = self._snapshots.get(delta.turn.continues)
        first = Context(self.index, self.policy, self._pools, delta, self._services)
        context = start.fork() if start else first
        self._editors[delta.lane] = Editor(context, self.record, delta.lane, delta.turn.number)
        return self._editors[delta.lane]

    def _make_room(self, editor: Editor) -> None:
        context = editor.context
        context.room = self._room(context)
        for strategy in self._adding:
            for note in strategy.observe(context):
                editor.apply(strategy.kind, note)
        reserves = self._reserve(context) if self._adding else []
        for strategy in self.policy.strategies:
            edits, fixed = len(self.record.events), context.tools and context.used[Section.TOOLS]
            for edit in strategy.trim(context):
                editor.apply(strategy.kind, edit)
            if context.tools and context.used[Section.TOOLS] != fixed:
                context.room = self._room(context)
            if self._adding and len(self.record.events) > edits:
                reserves = self._reserve(context)
        if context.content + context.reserved > context.room or not self.policy.budget.lending:
            for edit in trimming.enforce_budget(context):
                editor.apply(trimming.FALLBACK, edit)
        if reserves:
            self._fill(editor, reserves)

    def _room(self, context: Context) -> float:
        budget = self.policy.budget
        room = math.inf if budget.room is None else budget.room
        if (limit := budget.cap or self.limit) is None:
            return room
        fixed = sum(context.used.values()) - context.content
        fixed += context.delta.framing + self.index.sizes.calibration.overhead
        return min(room, max(0, limit - max(fixed, budget.system_reserve)))

    def _reserve(self, context: Context) -> list[int]:
        """Each adding strategy's cap, first come first served."""
        free = context.room
        if not self.policy.budget.lending:
            free = context.share(next(p.share for p in self._pools if Section.MEMORY in p.sections))
        reserves: list[int] = []
        for strategy in self._adding:
            context.reserved = sum(reserves)
            reserves.append(max(0, int(min(strategy.reserve(context), free - context.reserved))))
        context.reserved = sum(reserves)
        return reserves

    def _fill(self, editor: Editor, reserves: list[int]) -> None:
        context = editor.context
        free = context.room - context.content
        added: dict[object, Piece] = {}
        for order, (strategy, reserve) in enumerate(zip(self._adding, reserves, strict=True)):
            space = int(min(reserve, free))
            for number, edit in enumerate(strategy.fill(context, space)):
                key: object
                if isinstance(edit, Restore):
                    present = context.pieces.get(key := edit.at)
                    if present and present.state is State.KEPT:
                        continue
                    piece, is_news = additions.restored(context, edit, order), True
                elif isinstance(edit, Insert):
                    held = context.added.get(key := (order, edit.text))
                    rank = order + min(number, 999) / 1000
                    piece = additions.inserted(context, edit, strategy.kind, rank, held)
                    is_news = held is None or piece.block is not held.block
                else:
                    editor.apply(strategy.kind, edit)
                    continue
                if piece.tokens <= space and key not in added:
                    added[key], space, free = piece, space - piece.tokens, free - piece.tokens
                    if is_news:
                        blocks = (piece.at,) if piece.at >= 0 else ()
                        editor.note(strategy.kind, edit, blocks, piece.tokens)
        editor.set_added(added)
