"""Lapses of any kind that the user noticed: a complaint or a restatement, and then an apology."""

from collections.abc import Iterator

from ctxreplay.analysis.lapses.dialogue import Dialogue, has, terms
from ctxreplay.analysis.lapses.reaction import TERSE, Reaction
from ctxreplay.analysis.lapses.suspicion import LapseKind, Suspicion
from ctxreplay.text.speech import Sentence

_CLEAR = 1.0
"""How well a source must match for a lapse to be sure."""
_CURT_CHARS = 24


def find(dialogue: Dialogue) -> Iterator[Suspicion]:
    for exchange in dialogue.exchanges:
        if not (exchange.said and exchange.reaction):
            continue
        seen = Reaction(dialogue, exchange)
        if seen.reminds or seen.has_tried or seen.concedes or seen.is_terse:
            source, score = seen.source()
            if source is not None and (found := _Case(seen, source).judge(score)):
                yield found


class _Case:
    """A reaction, held against the message that it points to."""

    def __init__(self, seen: Reaction, source: int) -> None:
        self.seen, self.source, self.dialogue = seen, source, seen.dialogue
        self.told = self.dialogue.sentences([source])
        self.sentence = max(self.told, key=self._match)
        self.kind = self._kind()
        self.values = [value for one in self.told for value in one.values]
        self.is_earlier = source not in seen.exchange.asked

        shared = seen.said_again & terms(self.told)
        self.repeated = {term for term in shared if len(term) > 1 or not term.isascii()}
        done = self.dialogue.sentences([seen.reply, *seen.exchange.calls[-3:]])
        self.missed = self.repeated - terms(done)
        """The terms that the user repeats, and the reply had lacked."""
        is_value = any(v.is_distinctive and v.key in self.missed for v in self.values)
        self.restates = is_value or 2 * len(self.repeated) >= max(1, len(seen.said_again))
        is_asking = any(one.is_question for one in seen.sentences)
        self.insists = self.restates and seen.is_terse and self.is_earlier and not is_asking

        self.reply_knows = has("knowing", seen.questions or seen.said[-1:])
        self.answers = seen.asks and not self.reply_knows and bool(self.missed)
        about = terms([self.sentence, *self.dialogue.chat.question_before(source)])
        self.is_on_topic = bool(about & terms(seen.said)) and self.is_earlier
        is_rule = self.sentence.has("rule")
        self.is_binding = is_rule or self.sentence.has("tried") or has("correction", self.told)
        self.was_tried = seen.has_tried and seen.was_tried(source) and seen.is_terse

    def judge(self, score: float) -> Suspicion | None:
        seen = self.seen
        is_sure = score >= _CLEAR and self._is_sure()
        if not (is_sure or self._is_conceded() or self._is_plain_without_conceding()):
            return None
        signs = (
            (seen.reminds, "the user says that it was said before"),
            (seen.has_tried and self.kind == "repeated-step", "the user says that it was tried"),
            (self.restates, "the user repeats it"),
            (seen.protests and not (seen.reminds or seen.has_tried), "the user objects"),
            (seen.admits, "the bot admits it"),
            (seen.apologises and not seen.admits, "the bot apologises"),
        )
        reasons = tuple(reason for holds, reason in signs if holds)
        words = self.sentence.text
        if self.kind != "rule-broken":
            values = (v for v in self.sentence.values if v.is_distinctive)
            words = next((v.text for v in values if v.key in self.repeated), words)
        reaction = seen.exchange.reaction[0]
        return Suspicion(self.kind, self._act(), self.source, words, reasons, is_sure, reaction)

    def _is_sure(self) -> bool:
        """Two independent signs, and a word that ties the source to what happened."""
        seen = self.seen
        recalls = self.kind == "old-value" and has("correction", seen.said)
        if seen.defends or ((self.reply_knows or recalls) and not seen.admits):
            return False
        is_tied = self.repeated or self.is_on_topic or terms(seen.answer) & self.sentence.terms
        return bool(is_tied) and (
            ((seen.reminds or self.was_tried) and seen.concedes)
            or (seen.admits and self.insists)
            or (seen.apologises and self.insists and (seen.protests or self.answers))
            or (seen.reminds and self.restates and self.answers and not self._adds_a_value())
        )

    def _is_conceded(self) -> bool:
        seen = self.seen
        if seen.reminds or self.was_tried:
            return seen.concedes
        if not (seen.concedes and seen.is_terse):
            return False
        objects = seen.protests or self.sentence.has("ban") or seen.sentences[-1].is_question
        is_breach = self.is_binding and (bool(self.missed) or (self.is_on_topic and objects))
        return (
            (seen.admits and (seen.apologises or seen.protests or self.insists))
            or (seen.apologises and (self.insists or is_breach))
            or ((seen.apologises or seen.protests) and self._is_restored())
        )

    def _is_plain_without_conceding(self) -> bool:
        seen = self.seen
        is_breach = seen.is_terse and self.is_binding
        is_borne_out = (
            (self.answers and (self.restates or self.is_earlier))
            or (self.restates and bool(self.missed) and (seen.protests or is_breach))
            or (is_breach and (self._is_restored() or (self.is_on_topic and seen.protests)))
        )
        is_redone = self.was_tried and self.is_on_topic and has("already", seen.sentences)
        is_curt = sum(len(one.text) for one in seen.sentences) <= _CURT_CHARS
        corrects = self.kind == "old-value" and self.repeated == self.missed and is_curt
        answers_again = self.answers and 2 * len(self.missed) > len(self.repeated)
        return (
            (seen.reminds and is_borne_out)
            or (is_redone and not self.reply_knows)
            or (self.insists and (answers_again or corrects))
        )

    def _is_restored(self) -> bool:
        """The agent's answer brings back what the reply had left out."""
        seen = self.seen
        restored = (terms(seen.answer) & terms(self.told)) - terms(seen.said) - seen.said_again
        is_brief = self.dialogue.size_of(self.source) <= 2 * TERSE and self.is_earlier
        matters = self.is_binding or any(value.key in restored for value in self.values)
        return is_brief and bool(restored) and matters

    def _adds_a_value(self) -> bool:
        """Beside the one that it repeats, the reaction has a new value of the same shape."""
        shapes = {value.shape for value in self.values if value.key in self.repeated}
        given = (value for one in self.seen.sentences for value in one.values)
        return any(value.shape in shapes and value.key not in terms(self.told) for value in given)

    def _act(self) -> int:
        """The call that did the wrong thing, if the reply only reports it."""
        seen, calls = self.seen, self.seen.exchange.calls
        wrong = self.sentence.terms & seen.said_again
        for call in reversed(calls):
            done = terms(self.dialogue.sentences([call]))
            is_reported = call == calls[-1] and len(done & terms(seen.said)) > 1
            if self.kind == "old-value" and self.missed and is_reported:
                return call
            if (
                self.kind == "rule-broken"
                and done & wrong
                and self.dialogue.changes_something(call)
            ):
                return call
        return seen.reply

    def _kind(self) -> LapseKind:
        seen, is_rule = self.seen, self.sentence.has("rule")
        if seen.has_tried or (has("tried", self.told) and not seen.asks):
            return "repeated-step"
        if seen.asks:
            return "asked-again"
        if has("correction", self.told) and self.source != self.dialogue.users[0]:
            return "old-value"
        if is_rule:
            return "rule-broken"
        if seen.was_tried(self.source) and has("suggestion", seen.said):
            return "repeated-step"
        return "asked-again" if seen.questions and len(seen.said) <= 2 else "rule-broken"

    def _match(self, one: Sentence) -> float:
        """How likely this sentence of the source is to be the one that was forgotten."""
        seen = self.seen
        around, is_rule = terms([*seen.said, *seen.answer]), not seen.asks and one.has("rule")
        values = sum(v.is_distinctive and v.key in seen.said_again for v in one.values)
        repeated = len(one.terms & seen.said_again) + 2 * values
        return 2 * repeated + len(one.terms & around) + 1.5 * is_rule
