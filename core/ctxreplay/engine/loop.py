"""The replay loop: each turn starts from the edited prompt of the turn that it continues."""

import math
from collections.abc import Collection

from ctxreplay.engine import additions, trimming
from ctxreplay.engine.context import Context
from ctxreplay.engine.editor import Editor
from ctxreplay.engine.edits import Insert, Note, Piece, Record, State
from ctxreplay.engine.index.session_index import Layout, Step
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.services import Services
from ctxreplay.engine.strategy import Strategy
from ctxreplay.model import Section


class Fold:
    def __init__(
        self,
        layout: Layout,
        policy: Policy,
        services: Services,
        limit: int | None,
        forked: Collection[int] = (),
    ) -> None:
        """`forked` names the turns that more than one turn continues."""
        self.layout, self.policy, self.record = layout, policy, Record()
        self._services, self._limit, self._forked = services, limit, forked
        self._pools = policy.budget.pools()
        self._adding = [s for s in policy.strategies if type(s).fill is not Strategy.fill]
        self._editors: dict[int, Editor] = {}
        self._snapshots: dict[int | None, Context] = {}

    def advance(self, step: Step) -> Context:
        editor = self._editors.get(step.lane) or self._open_lane(step)
        context = editor.context
        context.step = step
        editor.begin()
        if not self.policy.baseline:
            self._make_room(editor)
        used = context.used
        if context.added:
            added = sum(piece.tokens for piece in context.added.values())
            used = used | {Section.MEMORY: used[Section.MEMORY] + added}
        self.record.used.append(tuple(used.values()))
        if step.turn.number in self._forked:
            self._snapshots[step.turn.number] = context.fork()
        return context

    def _open_lane(self, step: Step) -> Editor:
        start = self._snapshots.get(step.turn.continues)
        first = Context(self.layout, self.policy, self._pools, step, self._services)
        context = start.fork() if start else first
        self._editors[step.lane] = Editor(context, self.record, step.lane, step.turn.number)
        return self._editors[step.lane]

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
        if budget.room is not None or self._limit is None:
            return math.inf if budget.room is None else budget.room
        fixed = sum(context.used.values()) - context.content
        fixed += context.step.framing + self.layout.sizes.calibration.overhead
        return max(0, self._limit - max(fixed, budget.system_reserve))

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
                if isinstance(edit, Note):
                    editor.apply(strategy.kind, edit)
                    continue
                if isinstance(edit, Insert):
                    held = context.added.get(key := (order, edit.text))
                    rank = order + min(number, 999) / 1000
                    piece = additions.inserted(context, edit, strategy.kind, rank, held)
                    is_news = held is None or piece.block is not held.block
                else:
                    present = context.pieces.get(key := edit.at)
                    if present and present.state is State.KEPT:
                        continue
                    piece, is_news = additions.restored(context, edit, order), True
                if piece.tokens <= space and key not in added:
                    added[key], space, free = piece, space - piece.tokens, free - piece.tokens
                    if is_news:
                        blocks = (piece.at,) if piece.at >= 0 else ()
                        editor.note(strategy.kind, edit, blocks, piece.tokens)
        editor.set_added(added)
