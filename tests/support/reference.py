"""A plain, slow replay to check the engine against. It copies each prompt and recounts it all."""

from ctxreplay.engine.policy import Policy
from ctxreplay.model import FIXED_KINDS, Kind, Session
from ctxreplay.text.literals import literals
from ctxreplay.text.shorten import head_and_tail
from ctxreplay.text.words import words
from ctxreplay.tokens.sizes import measure
from tests.support.facts import Facts, facts_of, unit_of

Texts = dict[int, str]
"""A prompt without its system prompt and tools: the text that stands for each block."""

_SECTIONS = ("goal", "history", "tool_results", "documents", "memory")


def reference_prompts(session: Session, policy: Policy) -> list[Texts]:
    return _Reference(session, policy).prompts()


class _Reference:
    def __init__(self, session: Session, policy: Policy) -> None:
        self.session, self.blocks, self.policy = session, session.blocks, policy
        self.sizes, self.all_facts = measure(session), facts_of(session, policy)
        self.literals = [set(literals(block.text)) for block in self.blocks]

    def prompts(self) -> list[Texts]:
        prompts: list[Texts] = []
        for facts in self.all_facts:
            self.facts, turn = facts, facts.turn
            earlier = prompts[turn.continues - 1] if turn.continues else {}
            self.texts = {at: text for at, text in earlier.items() if at in self.facts.history}
            self.texts |= {at: self.blocks[at].text for at in self.facts.new}
            for strategy in self.policy.strategies:
                if strategy.kind == "clear-tool-results":
                    self.clear(strategy)
                else:
                    rank = self.priority if strategy.kind == "priority" else lambda at: 0
                    self.drop(strategy.trigger, strategy.trim_to, rank)
            self.drop(1, 1, lambda at: 0)
            self.shorten_new_results()
            prompts.append(self.texts)
        return prompts

    def drop(self, trigger, trim_to, score) -> None:
        units: dict[int, list[int]] = {}
        for at in self.texts:
            if at not in self.facts.protected:
                units.setdefault(unit_of(self.session, at), []).append(at)
        ranked = sorted(units.values(), key=lambda unit: (max(map(score, unit)), unit[0]))
        for unit in self.victims(trigger, trim_to, ranked):
            for at in unit:
                del self.texts[at]

    def clear(self, strategy) -> None:
        results = [at for at in self.texts if self.blocks[at].kind is Kind.TOOL_RESULT]
        spared = {*results[::-1][: strategy.keep_last], *self.facts.new, *self.facts.pinned}
        old = [[at] for at in results if at not in spared]
        for (at,) in self.victims(strategy.trigger, strategy.trim_to, old):
            self.shorten(at, strategy.placeholder)

    def victims(self, trigger, trim_to, ranked):
        """Takes from the groups of sections that are over their share, the furthest first."""
        room, shares, target = self.room(), self.shares(), min(trigger, trim_to)

        def holding(group):
            return [blocks for blocks in ranked if any(self.section(at) in group for at in blocks)]

        def take(group):
            return ranked.pop(ranked.index(holding(group)[0]))

        if not self.policy.budget.lending:
            for group in [g for g in shares if self.load(g) > trigger * shares[g] * room]:
                while holding(group) and self.load(group) > target * shares[group] * room:
                    yield take(group)
        if self.load(_SECTIONS) > trigger * room:
            while ranked and self.load(_SECTIONS) > target * room:
                yield take(
                    max(filter(holding, shares), key=lambda g: self.load(g) - shares[g] * room)
                )

    def shorten_new_results(self) -> None:
        if self.load(_SECTIONS) <= self.room():
            return
        new = [at for at in self.facts.new if at not in self.facts.pinned]
        waiting = [at for at in new if self.blocks[at].kind is Kind.TOOL_RESULT]
        least = {at: min(self.tokens(at), self.cost(at, self.cut(at, 0))) for at in waiting}
        waiting.sort(key=lambda at: self.tokens(at) - least[at])
        while waiting:
            needed = self.load(_SECTIONS) - sum(self.tokens(at) - least[at] for at in waiting)
            extra, at = max(0, self.room() - needed) // len(waiting), waiting.pop(0)
            if self.tokens(at) > least[at] + extra:
                self.shorten(at, self.cut(at, least[at] + extra))

    def cut(self, at: int, max_tokens: int) -> str:
        return head_and_tail(self.texts[at], max_tokens - self.cost(at, ""), self.count)

    def shorten(self, at: int, text: str) -> None:
        if self.cost(at, text) < self.tokens(at):
            self.texts[at] = text

    def priority(self, at: int) -> int:
        block, goal, age = self.blocks[at], self.facts.goal, self.seconds_old(at)
        recency = 30 if age < 60 else 20 if age < 300 else 10 if age < 3600 else 0
        shared_words = set(words(block.text)) & set(words(self.blocks[goal].text))
        if at == goal or self.literals[at] & self.literals[goal] or len(shared_words) >= 2:
            relevance = 40
        else:
            relevance = {Kind.TOOL_RESULT: 30, Kind.REASONING: 15}.get(block.kind, 0)
        users = {
            self.blocks[later].message
            for later in range(at + 1, max(self.facts.seen) + 1)
            if self.blocks[later].kind
            in (Kind.USER, Kind.ASSISTANT, Kind.REASONING, Kind.TOOL_CALL)
            if self.literals[later] & self.literals[at]
        }
        uses = len(users - {block.message})
        frequency = 20 if uses > 5 else 10 if uses > 2 else 0
        return recency + relevance + frequency + (10 if block.kind is Kind.USER else 0)

    def seconds_old(self, at: int) -> float:
        if self.facts.turn.time:
            return (self.facts.turn.time - self.blocks[at].time).total_seconds()
        facts: Facts = self.facts
        turns = 0
        while at not in facts.new:
            facts, turns = self.all_facts[facts.turn.continues - 1], turns + 1
        return turns * self.policy.seconds_per_turn

    def room(self) -> int:
        budget = self.policy.budget
        if budget.room is not None:
            return budget.room
        limit = budget.total or budget.window - budget.reply_reserve - budget.margin
        fixed = sum(map(self.sizes.block, self.facts.fixed)) + self.sizes.request(self.facts.turn)
        return max(0, limit - fixed - self.sizes.calibration.overhead)

    def shares(self) -> dict[tuple[str, ...], float]:
        named = self.policy.budget.allocation
        joins_history = ("tool_results",) * ("tool_results" not in named)
        shares = {
            (name, *joins_history * (name == "history")): named[name] for name in sorted(named)
        }
        rest = tuple(name for name in _SECTIONS if not any(name in group for group in shares))
        return shares | {rest: max(0, 1 - sum(named.values()))}

    def load(self, sections: tuple[str, ...]) -> int:
        return sum(self.tokens(at) for at in self.texts if self.section(at) in sections)

    def section(self, at: int) -> str:
        block = self.blocks[at]
        assert block.kind not in FIXED_KINDS
        if block.kind is Kind.TOOL_RESULT:
            return "documents" if block.tool in self.policy.retrievers else "tool_results"
        if block.kind is Kind.DOCUMENT:
            return "documents"
        return "goal" if at == self.facts.goal else "history"

    def tokens(self, at: int) -> int:
        if self.texts[at] is self.blocks[at].text:
            return self.sizes.block(at)
        return self.cost(at, self.texts[at])

    def cost(self, at: int, text: str) -> int:
        return self.count(text) + self.sizes.scaled(self.sizes.framing[at])

    def count(self, text: str) -> int:
        return self.sizes.scaled(self.sizes.counter.tokenizer.count(text))
