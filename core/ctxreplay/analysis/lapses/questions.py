"""Asked again: a question for a detail that the user gave, or one that was already answered."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ctxreplay.analysis.lapses.dialogue import Dialogue, Exchange, has, terms
from ctxreplay.analysis.lapses.reaction import Reaction
from ctxreplay.analysis.lapses.suspicion import Suspicion
from ctxreplay.text.speech import Sentence, Value

_LOOK_BACK = 200
"""In exchanges."""
_ALIKE = 0.6
"""The share of their terms that two questions have in common if they are the same."""


class _Answer(NamedTuple):
    at: int
    sentence: Sentence
    value: Value | None
    was_asked: bool = False
    """It is known to be the answer only because it followed the same question."""

    @property
    def key(self) -> str | None:
        return self.value.key if self.value else None


def find(dialogue: Dialogue) -> Iterator[Suspicion]:
    for exchange in dialogue.exchanges:
        said = dialogue.sentences(exchange.said[-1:])
        questions = [one for one in said if one.is_question and not one.has("another")]
        if not questions or has("knowing", said) or has("regret", said):
            continue
        for question in questions:
            answer = _earlier_answer(dialogue, exchange, question)
            if answer and not _is_quoted(answer, said, question):
                yield from _checked(dialogue, exchange, answer)


def _is_quoted(answer: _Answer, said: list[Sentence], question: Sentence) -> bool:
    """A reply that holds the answer has not forgotten it."""
    if answer.value:
        return answer.key in terms(said)
    own = answer.sentence.terms - question.terms
    return 2 * len(own & terms(said)) >= len(own)


def _checked(dialogue: Dialogue, exchange: Exchange, answer: _Answer) -> Iterator[Suspicion]:
    """The user's next message shows whether it was the same thing that was wanted."""
    reaction, told = dialogue.sentences(exchange.reaction), dialogue.chat.sentences(answer.at)
    values = [value for one in reaction for value in one.values]
    if answer.value:
        given = {value.key for value in values if value.shape == answer.value.shape}
        is_repeated = answer.key in given
    else:
        shapes = {value.shape for value in answer.sentence.values}
        given = {value.key for value in values if value.shape in shapes}
        is_repeated = bool(terms(reaction) & terms(told))
        if answer.was_asked:
            given |= terms(reaction)
    if given and not is_repeated:
        return
    reason = "the same question had been answered" if answer.was_asked else "the user had given it"
    # There are many good reasons to ask twice, so someone must say that it was wrong.
    seen = Reaction(dialogue, exchange)
    is_noticed = (seen.reminds or seen.admits or seen.apologises) and not seen.defends
    yield Suspicion(
        "asked-again",
        exchange.said[-1],
        answer.at,
        answer.value.text if answer.value else answer.sentence.text,
        (reason, *["the user repeats it"] * is_repeated),
        is_sure=is_repeated and is_noticed and bool(answer.value),
        reaction=exchange.reaction[0] if is_repeated else None,
    )


def _earlier_answer(dialogue: Dialogue, now: Exchange, question: Sentence) -> _Answer | None:
    """The first telling of the latest answer, since the talk turned to a second order or person."""
    is_open = question.has("open_question")
    if not (is_open or question.has("identifier") or question.details):
        return None
    found = None
    for exchange in islice(now.earlier(), _LOOK_BACK):
        for at in reversed(exchange.asked):
            answer = _detail_in(dialogue, at, question)
            if is_open and not (answer or found):
                answer = _same_question(dialogue, at, question)
            if answer and found and answer.key != found.key:
                return found
            if answer and not found and _was_refused(dialogue, exchange):
                return None
            found = answer or found
            if dialogue.has("another", [at]):
                return found if (found and found.at > at) or _is_first(exchange) else None
    return found


def _is_first(exchange: Exchange) -> bool:
    return not (exchange.previous and exchange.previous.asked)


def _was_refused(dialogue: Dialogue, exchange: Exchange) -> bool:
    """The agent could do nothing with the answer."""
    has_failed = any(map(dialogue.has_failed, exchange.calls))
    return has_failed or dialogue.has("inability", exchange.said[:1])


def _detail_in(dialogue: Dialogue, at: int, question: Sentence) -> _Answer | None:
    """A value whose own words, or the question that it answers, name what is asked for."""
    wanted = question.details
    name = None if wanted else question.identified
    if not (wanted or name):
        return None
    for sentence in dialogue.chat.sentences(at):
        if wanted & sentence.answers and not sentence.is_question:
            return _Answer(at, sentence, None)
        for value in sentence.values:
            if value.shape in wanted:
                return _Answer(at, sentence, value)
            if not value.is_distinctive or value.shape == "email":
                continue
            label = sentence.label(value)
            topics = label.topics
            if not label.without("identifier", "correction").stems:
                label = next(reversed(dialogue.chat.question_before(at)), label)
                topics = label.details
            if (len(topics) == 1 and topics <= wanted) or (name and name <= label.stems):
                return _Answer(at, sentence, value)
    return None


def _same_question(dialogue: Dialogue, at: int, question: Sentence) -> _Answer | None:
    told = dialogue.chat.sentences(at)
    if not told or told[-1].is_question or len(told) > 2:
        return None
    for earlier in dialogue.chat.question_before(at):
        shared = len(question.terms & earlier.terms)
        is_alike = shared >= _ALIKE * len(question.terms | earlier.terms)
        if shared and is_alike and question.details == earlier.details:
            value = next((v for one in told for v in one.values if v.is_distinctive), None)
            if value or not question.has("identifier") or "name" in question.details:
                sentence = max(told, key=lambda one: len(one.terms))
                return _Answer(at, sentence, value, was_asked=True)
    return None
