"""Old value: a reply or a call that uses a value which the user had corrected."""

import re
from collections.abc import Iterator

from ctxreplay.analysis.forgetting.corrections import every_correction
from ctxreplay.analysis.lapses.dialogue import Dialogue, terms
from ctxreplay.analysis.lapses.suspicion import Suspicion
from ctxreplay.text.languages import folded
from ctxreplay.text.speech import Sentence

_LOOK_AHEAD = 60
"""In exchanges."""
_BETWEEN = re.escape(" .,;:!?'\"()/\\")


def find(dialogue: Dialogue) -> Iterator[Suspicion]:
    opened_by = {at: exchange for exchange in dialogue.exchanges for at in exchange.asked}
    for correction in every_correction(dialogue.session, dialogue.users):
        old = _Sought(dialogue, correction.old, correction.old_at)
        new = _Sought(dialogue, correction.new, correction.new_at)
        exchange = opened_by[correction.new_at]
        for _ in range(_LOOK_AHEAD):
            acts = sorted((*exchange.said, *exchange.calls))
            if not any(map(new.is_in, dialogue.sentences(acts))):
                uses = (at for at in acts if _uses(dialogue, at, old))
                if (at := next(uses, None)) is not None:
                    reasons = (f"“{old.words}” had become “{new.words}”",)
                    source = correction.new_at
                    yield Suspicion("old-value", at, source, new.words, reasons, old=old.words)
                    break
            asked = dialogue.sentences(exchange.reaction)
            is_reopened = any(one.has("correction") and not one.values for one in asked)
            if not exchange.following or is_reopened or old.is_named_in(asked):
                break
            exchange = exchange.following


class _Sought:
    """One side of a correction, however it is written."""

    def __init__(self, dialogue: Dialogue, words: str, at: int) -> None:
        self._plain = folded(words)
        found = ((one, v) for one in dialogue.chat.sentences(at) for v in one.values)
        self._said = next(((one, value) for one, value in found if value.text == words), None)
        self.words = self._said[0].with_its_name(self._said[1]) if self._said else words

    def is_named_in(self, sentences: list[Sentence]) -> bool:
        key = self._said[1].key if self._said else None
        return key in terms(sentences) or any(map(self.is_in, sentences))

    def is_in(self, sentence: Sentence) -> bool:
        if not self._said:
            return _whole(self._plain, sentence.plain)
        said, value = self._said
        for other in sentence.values:
            if other.key == value.key:
                # A small number is the same only if it counts the same thing.
                is_small = value.shape == "number" and len(value.key) < 3
                near = sentence.label(other).stems | sentence.unit(other)
                if not is_small or near & said.stems:
                    return True
        return False


def _uses(dialogue: Dialogue, at: int, old: _Sought) -> bool:
    is_call = at not in dialogue.chat.of_block
    said = dialogue.chat.sentences(at)
    return any(old.is_in(one) and (is_call or not one.has("former")) for one in said)


def _whole(words: str, text: str) -> bool:
    """As a word of its own, not as a part of another."""
    return bool(re.search(rf"(?<![^{_BETWEEN}]){re.escape(words)}(?![^{_BETWEEN}])", text))
