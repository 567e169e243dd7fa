"""The offline summariser. It only selects and quotes, so it invents nothing."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from ctxreplay.model import Block, Kind
from ctxreplay.text.hash_cache import cached_by_hash
from ctxreplay.text.literals import labelled, literals
from ctxreplay.text.phrases import excerpt
from ctxreplay.text.statements import FIELDS, mentions, sentences, states_fact, states_preference
from ctxreplay.text.words import words

_GOAL, _FACTS, _DECISIONS = "Goal:", "Facts:", "Decisions:"
_USER, _AGENT = "User: ", "Agent: "
_LINE_CHARS = 220
_VALUES_PER_RESULT = 8
_DECIDES = re.compile(
    r"\b(?:I|we)(?:['’]ll|['’]ve| will| have| am going to)\b|\b(?:let['’]s|decided|agreed|confirmed"
    r"|approved|booked|cancell?ed|scheduled|changed|fixed|recommend|the (?:cause|plan|fix) is)\b",
    re.IGNORECASE,
)
_has_literals = cached_by_hash(lambda text: bool(literals(text)))


@dataclass(frozen=True)
class SummaryLine:
    """One quoted fact or decision, under its heading."""

    heading: str
    text: str

    @cached_property
    def rank(self) -> int:
        """The lowest stay longest: first what the user stated."""
        text = self.text
        if text.startswith(_USER):
            return 0 if _has_literals(text) or states_preference(text) or states_fact(text) else 4
        if self.heading == _DECISIONS:
            return 1 if _has_literals(text) else 3
        return 2


def summarise(
    goal: str,
    earlier: str,
    new: Sequence[SummaryLine],
    max_tokens: int,
    count: Callable[[str], int],
) -> str:
    """Goal, facts and decisions from an earlier summary and the lines of new blocks."""
    lines = list(dict.fromkeys([*_parsed(earlier), *new]))
    lead = f"{_GOAL} {_clipped(goal, min(_LINE_CHARS, max_tokens))}\n" if goal else ""
    free, chosen = max_tokens - count(f"{lead}{_FACTS}\n{_DECISIONS}\n"), set()
    for i in sorted(range(len(lines)), key=lambda i: (lines[i].rank, -i)):
        if len(lines[i].text) < 8 * free and (tokens := count(f"- {lines[i].text}\n")) <= free:
            chosen.add(i)
            free -= tokens
    for heading in (_FACTS, _DECISIONS):
        held = [f"- {lines[i].text}\n" for i in sorted(chosen) if lines[i].heading == heading]
        lead += f"{heading}\n{''.join(held)}" if held else ""
    return lead.rstrip()


def _parsed(summary: str) -> Iterator[SummaryLine]:
    heading = _FACTS
    for line in map(str.strip, summary.splitlines()):
        if line in (_FACTS, _DECISIONS):
            heading = line
        elif line and not line.startswith(_GOAL):
            yield SummaryLine(heading, line.removeprefix("- "))


def lines_of(block: Block, values: Sequence[str]) -> Iterator[SummaryLine]:
    if block.kind is Kind.USER:
        for sentence in sentences(block.text):
            if _says_something(sentence) or any(value in sentence for value in values):
                speaker = f"({block.speaker}) " if block.speaker else ""
                yield from (
                    SummaryLine(_FACTS, _USER + speaker + part) for part in _quoted(sentence)
                )
    elif block.kind is Kind.ASSISTANT and _DECIDES.search(block.text):
        for sentence in islice(filter(_DECIDES.search, sentences(block.text)), 2):
            yield SummaryLine(_DECISIONS, _AGENT + _clipped(sentence, _LINE_CHARS))
    elif block.kind in (Kind.TOOL_RESULT, Kind.DOCUMENT, Kind.SUMMARY) and values:
        phrases = [phrase for _, phrase in islice(labelled(block.text, values), _VALUES_PER_RESULT)]
        yield SummaryLine(_FACTS, f"{block.tool or block.label}: {'; '.join(phrases)}")


def _says_something(sentence: str) -> bool:
    """Chinese and Japanese have no spaces, so their words are counted too."""
    return len(sentence.split()) > 3 or len(words(sentence)) > 3 or any(mentions(sentence, FIELDS))


def _quoted(sentence: str) -> list[str]:
    """A long sentence is cut, but the values beyond the cut are kept."""
    start = _clipped(sentence, _LINE_CHARS)
    rest = [] if start == sentence else [one for one in literals(sentence) if one not in start]
    return [start, *(phrase for _, phrase in islice(labelled(sentence, rest), _VALUES_PER_RESULT))]


def _clipped(text: str, max_chars: int) -> str:
    """Cut between words: half of a value would be a value that nobody gave."""
    line = excerpt(text, max_chars)
    return re.sub(r" ?[!-~]*…$", " …", line) if line.endswith("…") else line
