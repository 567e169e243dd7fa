"""What followed a reply: the user's next message, the answer to it, and what both point back to."""

from bisect import bisect_left
from collections import defaultdict
from functools import cached_property
from itertools import islice

from ctxreplay.analysis.lapses.dialogue import Dialogue, Exchange, has, terms
from ctxreplay.text.speech import Sentence

TERSE = 8
"""In terms. A longer message has a subject of its own, whatever it repeats."""
_OPENING = 2
"""An agent that owns a fault does so within this many sentences."""
_LATEST = 12
"""Of the messages that hold a term, the first and this many of the latest are looked at."""
_LOOK_BACK = 50
"""In exchanges, for sources that share no word with the reaction."""
_VALUE, _REPLY, _ADMISSION, _QUESTION, _CUE = 3.0, 0.7, 0.5, 0.5, 0.6
"""What a shared term is worth, by where it is found. One of the user's reaction is worth 1."""
_SOME = 0.6
"""How well a source must match to be named at all."""


class Reaction:
    """The cues in the user's next message, and in the opening of the agent's answer."""

    def __init__(self, dialogue: Dialogue, exchange: Exchange) -> None:
        self.dialogue, self.exchange, self.reply = dialogue, exchange, exchange.said[-1]
        self.sentences = dialogue.sentences(exchange.reaction)
        after = exchange.following.said if exchange.following else []
        self.answer = dialogue.sentences(after[:1])[:_OPENING]
        own = [] if has("elsewhere", self.sentences) else self.sentences
        self.defends = has("defence", self.answer[:1])
        is_other = (
            self.defends or has("regret", self.answer[:1]) or has("inability", self.answer[:1])
        )
        owning = [] if is_other else [one for one in self.answer if not one.is_question]
        self.reminds, self.has_tried = has("reminder", own), has("tried", own[: 2 * _OPENING])
        self.protests = has("protest", own[:_OPENING])
        self.admits = has("admission", owning)
        self.apologises = bool(own) and has("apology", owning[:1])
        self.concedes = self.admits or self.apologises or has("agreement", owning[:1])
        self.said_again = terms(one.without("reminder") for one in own)
        self.is_terse = len(self.said_again) <= TERSE

    @cached_property
    def said(self) -> list[Sentence]:
        return self.dialogue.sentences([self.reply])

    @cached_property
    def questions(self) -> list[Sentence]:
        return [one for one in self.said if one.is_question]

    @cached_property
    def asks(self) -> bool:
        return has("open_question", self.questions)

    def source(self) -> tuple[int | None, float]:
        """The user's message that the reaction, the reply and the admission best point to."""
        dialogue, scores = self.dialogue, defaultdict[int, float](float)
        values = {v.key for one in self.sentences for v in one.values if v.is_distinctive}
        asked = terms(self.questions if self.asks else self.said)
        conceded = terms(self.answer) if self.concedes else ()
        for some, weight in ((self.said_again, 1.0), (asked, _REPLY), (conceded, _ADMISSION)):
            for term in some:
                holders = dialogue.told_in.get(term, [])
                count = bisect_left(holders, self.reply)
                worth = _VALUE if term in values else min(1, TERSE / len(some))
                for at in {*holders[: min(1, count)], *holders[max(0, count - _LATEST) : count]}:
                    size = 0 if term in values else dialogue.size_of(at)
                    scores[at] += weight * worth / count * min(1, 2 * TERSE / max(1, size))
        is_noticed = self.concedes or self.reminds or self.has_tried
        for exchange in islice(self.exchange.earlier(), _LOOK_BACK if is_noticed else 0):
            for at in exchange.asked[:1]:
                scores[at] += self._beyond_its_words(exchange, at, asked, scores[at])
        ranked = sorted(scores, key=lambda at: (-round(scores[at], 6), at))
        best = next((at for at in ranked if dialogue.precedes(at, self.reply)), None)
        return (best, scores[best]) if best is not None and scores[best] >= _SOME else (None, 0)

    def _beyond_its_words(
        self, exchange: Exchange, at: int, asked: frozenset[str], score: float
    ) -> float:
        """An answer is about what its question was about, and a rule is easily broken."""
        dialogue = self.dialogue
        prompt = terms(dialogue.sentences(exchange.previous.said[-1:] if exchange.previous else ()))
        shared = len(prompt & (asked | self.said_again))
        more = min(3, shared) * _QUESTION if 4 * shared >= len(prompt) else 0
        is_likely = (self.has_tried or has("suggestion", self.said)) and self.was_tried(at)
        if self.has_tried and not is_likely:
            return (more - score) / 2 if self.reminds else -score
        if not (self.asks or self.has_tried):
            is_likely |= dialogue.has("rule", [at]) or dialogue.has("correction", [at])
        return more + (_CUE + (score + more) / 2) * is_likely

    def was_tried(self, source: int) -> bool:
        return self.dialogue.has("tried", [source]) or self.dialogue.has("failure", [source])
