"""Repeated step: advice that was already tried, or a failed call that is made again unchanged."""

from collections.abc import Iterator
from itertools import islice

from ctxreplay.analysis.lapses.dialogue import Dialogue, Exchange, has, terms
from ctxreplay.analysis.lapses.suspicion import Suspicion
from ctxreplay.text.phrases import excerpt
from ctxreplay.text.speech import Sentence

_LOOK_BACK = 30
"""In exchanges."""
_RARE = 3
"""The most messages that hold a term which tells one step from another."""
_LEAST_SHARE = 0.2
"""Of a reply's terms. New instructions often begin as the old ones did."""
_MAX_TERMS = 8
"""A longer sentence is no report that a step was in vain."""


def find(dialogue: Dialogue) -> Iterator[Suspicion]:
    tried = {exchange: _tried(dialogue, exchange) for exchange in dialogue.exchanges}
    for exchange in dialogue.exchanges:
        steps = [step for one in islice(exchange.earlier(), _LOOK_BACK) for step in tried[one]]
        if steps and exchange.said:
            yield from islice(_advice(dialogue, exchange.said[-1], steps), 1)
    yield from _calls(dialogue)


def _tried(dialogue: Dialogue, exchange: Exchange) -> list[tuple[int, Sentence, frozenset[str]]]:
    """What the user says was tried, or else the advice that they say was in vain."""
    steps = []
    for at in exchange.asked:
        for sentence in dialogue.chat.sentences(at):
            is_in_vain = len(sentence.clauses) > 1 and sentence.clauses[-1].has("failure")
            if (sentence.has("tried") or is_in_vain) and not sentence.is_question:
                steps.append((at, sentence, sentence.without("failure").stems))
            is_brief = len(sentence.terms) <= _MAX_TERMS and not sentence.is_question
            if exchange.previous and is_brief and sentence.has("failure"):
                advice = dialogue.sentences(exchange.previous.said[-1:])
                steps += [(at, sentence, _step(one)) for one in advice if _advises(one, advice)]
    return steps


def _advises(sentence: Sentence, message: list[Sentence]) -> bool:
    """An order has no cue, so the last sentence is taken for one."""
    is_last = sentence is message[-1] and not sentence.is_question
    is_other = sentence.has("negation") or sentence.has("open_question")
    return (is_last or sentence.has("suggestion")) and not is_other


def _step(advice: Sentence) -> frozenset[str]:
    return advice.without("suggestion").stems


def _advice(
    dialogue: Dialogue, reply: int, steps: list[tuple[int, Sentence, frozenset[str]]]
) -> Iterator[Suspicion]:
    said = dialogue.chat.sentences(reply)
    if has("knowing", said):
        return
    advice = [
        _step(one)
        for sentence in said
        if _advises(sentence, said)
        for one in (sentence, *sentence.clauses)
    ]
    size = len(terms(said))
    for at, sentence, step in reversed(steps):
        # What the conversation is about comes up in all advice.
        rare = frozenset(term for term in step if len(dialogue.said_in.get(term, ())) <= _RARE)
        if any(_is_alike(rare, one) and len(rare & one) >= _LEAST_SHARE * size for one in advice):
            reason = "the advice is much like what had been tried"
            yield Suspicion("repeated-step", reply, at, sentence.text, (reason,))


def _is_alike(step: frozenset[str], advice: frozenset[str]) -> bool:
    shared, (few, many) = len(step & advice), sorted((len(step), len(advice)))
    return shared >= 2 and 2 * shared >= few and 3 * shared >= many


def _calls(dialogue: Dialogue) -> Iterator[Suspicion]:
    """Once for each call. A change in between may have mended the cause."""
    blocks, reported = dialogue.blocks, set()
    for exchange in dialogue.exchanges:
        failed: dict[tuple[str | None, str], int] = {}
        recent = list(islice(exchange.earlier(), 4 if exchange.calls else 0))
        for at in (at for one in reversed(recent) for at in one.calls):
            call = blocks[at].tool, "".join(blocks[at].text.split())
            if not dialogue.has_failed(at):
                if failed and dialogue.changes_something(at):
                    failed.clear()
                continue
            error, first = dialogue.result_of[at], failed.setdefault(call, dialogue.result_of[at])
            is_same = first != error and blocks[first].text == blocks[error].text
            if (
                is_same
                and call not in reported
                and dialogue.precedes(first, at)
                and not dialogue.may_pass(error)
            ):
                reported.add(call)
                words = blocks[first].text.strip().partition("\n")[0][:200]
                reason = f"the same call had failed, and failed again: “{excerpt(words, 60)}”"
                yield Suspicion("repeated-step", at, first, words, (reason,))
