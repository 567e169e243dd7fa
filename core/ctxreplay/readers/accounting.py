"""The guard on every reader: how much of a file's text, tool calls and usage was accounted for.

It knows no format. It samples the file's own characters, and looks for them in what was read.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ctxreplay.model import WARNING, Block, InputError, Kind, Session, Usage
from ctxreplay.readers.logfile import LogFile
from ctxreplay.text.phrases import listed

_SAMPLES, _WINDOW_CHARS, _HEAD_CHARS = 48, 2000, 2_000_000
_MOST_FOUND, _FEW = 200, 6
_LEAST_READ = 0.2
"""Files that are read right also hold running totals, and the ids of other agents' calls."""
_SPOKEN = (Kind.USER, Kind.ASSISTANT, Kind.TOOL_RESULT, Kind.UNKNOWN)
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
# A run's first and last word may be cut by an escape. Some scripts have no spaces.
_PROSE = re.compile(r"(?<= )(?:[^\W\d_]{1,30} ){4}|[^\x00-\x7f\W]{10}")
_CALL_ID = re.compile(r'[{,]\s*"(?:tool_?call_?id|tool_?use_?id|call_?id)"\s*:\s*"([^"\\]+)"', re.I)
_CALL = re.compile(
    r'[{,]\s*"(?:type"\s*:\s*"tool[_-]?(?:use|call)"'
    r'|tool(?:_?name)?"\s*:\s*"[^"]+"\s*,\s*"(?:args|arguments|(?:tool_?)?input)"\s*:'
    r'|(?:function_?call|tool_?(?:use|calls?|requests))"\s*:\s*\[?\s*\{'
    # A schema may have a property of that name, and a request may force a function by it.
    r'[^{}]{0,500}"(?:\w*id|arg\w*|input|function)"\s*:)',
    re.IGNORECASE,
)
_PROMPT_TOKENS = re.compile(
    r'[{,]\s*"(?:(?:input|prompt)(?:_?tokens?(?:_?count)?)?|tokens_?in)"\s*:\s*([1-9]\d{0,9})\b(?!\.)',
    re.IGNORECASE,
)


class Share(NamedTuple):
    """Of some things found in a file, how many are in its sessions."""

    read: int
    found: int

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> "Share":
        each = list(outcomes)
        return cls(sum(each), len(each))

    def is_under(self, least: float) -> bool:
        return self.read < least * self.found


def check(log: LogFile, sessions: Sequence[Session], reader: str, is_generic: bool) -> None:
    """Puts a warning first in the file's notes, or raises `InputError` if too much is missing.

    One thing missing may be a field that no prompt held. Several show another format, and so do
    tool calls that a generic reader did not see, or anything missing once it had to guess the text.
    """
    blocks = [block for session in sessions for block in session.blocks]
    text, said = _text_read(log.text, sessions), _messages_with_text(blocks)
    is_text_lost = text.is_under(0.5) and (text.found - text.read >= _FEW or said.is_under(0.5))
    signs = {f"about {1 - text.read / max(1, text.found):.0%} of its text": is_text_lost}
    if log.records:
        head = log.text[:_HEAD_CHARS]
        signs["its tool calls"] = _calls_read(head, blocks).is_under(_LEAST_READ)
        signs["its token usage"] = _usage_read(head, sessions).is_under(_LEAST_READ)
    if not (lost := [what for what, is_lost in signs.items() if is_lost]):
        return
    is_guess = is_generic and (signs.get("its tool calls") or log.understood.is_text_guessed)
    if is_guess or len(lost) + said.is_under(0.8) >= (2 if is_generic else 3):
        hint = log.understood.hint("--column text=NAME if it is a chat")
        raise InputError(
            f"it seems to be an agent's log in a format that is not known; read as {reader}, "
            f"it would lose {listed(lost)}{hint if log.understood.is_text_guessed else ''}"
        )
    if len(lost) == 1 and any(n.startswith("Left out") for s in sessions for n in s.notes):
        return  # such as a rewound branch, which the reader has accounted for
    log.notes.insert(
        0, f"{WARNING}reading it as {reader} left out {listed(lost)}, so results may be wrong."
    )


def _messages_with_text(blocks: Sequence[Block]) -> Share:
    spoken = (block for block in blocks if block.kind in _SPOKEN)
    return Share.of(bool(block.text) and block.kind is not Kind.UNKNOWN for block in spoken)


def _text_read(text: str, sessions: Sequence[Session]) -> Share:
    said = (one for s in sessions for one in (s.title, *(block.text for block in s.blocks)))
    whole = "\n".join(dict.fromkeys(said))
    return Share.of(phrase in whole for phrase in dict.fromkeys(_phrases(text)))


def _calls_read(text: str, blocks: Sequence[Block]) -> Share:
    has_calls = any(block.kind is Kind.TOOL_CALL for block in blocks)
    if not has_calls and _CALL.search(text):
        return Share(0, 1)
    ids = {block.call_id for block in blocks} - {None}
    return Share.of((has_calls and not ids) or id in ids for id in _distinct(_CALL_ID, text))


def _usage_read(text: str, sessions: Sequence[Session]) -> Share:
    figures = {figure for usage in _bills(sessions) for figure in _spellings(usage)}
    return Share.of(int(figure) in figures for figure in _distinct(_PROMPT_TOKENS, text))


def _phrases(text: str) -> Iterator[str]:
    """A few words from each of some evenly spaced places."""
    step = max(40, len(text) // _SAMPLES)
    for start in range(0, len(text), step):
        window = text[start : start + min(step + 40, _WINDOW_CHARS)]
        if found := _PROSE.search(_ESCAPES.sub(lambda run: json.loads(f'"{run[0]}"'), window)):
            yield found[0].strip()


def _distinct(pattern: re.Pattern[str], text: str) -> set[str]:
    return {found[1] for found in islice(pattern.finditer(text), _MOST_FOUND)}


def _bills(sessions: Sequence[Session]) -> Iterator[Usage]:
    for session in sessions:
        billed = [turn.usage for turn in session.turns] + [
            call.usage for call in session.side_calls
        ]
        for usage in filter(None, billed):
            yield from (usage, *(one.usage for one in usage.passes))


def _spellings(usage: Usage) -> tuple[int, ...]:
    """Formats differ in whether the figure includes what was cached."""
    uncached = usage.prompt_tokens - usage.cache_read_tokens
    return usage.prompt_tokens, uncached, uncached - usage.cache_write_tokens
