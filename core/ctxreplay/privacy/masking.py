"""Replacing personal values by placeholders, in a text or in all that a session holds."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import regex

from ctxreplay.model import Block, Compaction, Session, Turn, spans
from ctxreplay.model.session import MADE_ID
from ctxreplay.privacy.detectors import contacts, credentials
from ctxreplay.privacy.patterns import UserPatterns, names_pattern
from ctxreplay.privacy.placeholders import KINDS, PLACEHOLDER, Detection, keyed, placeholder
from ctxreplay.store import Store
from ctxreplay.text.phrases import counted, listed

_Item = TypeVar("_Item", Block, Turn, Compaction, Session)

_ESCAPE = re.compile(r"\\[nrt]|\\u[0-9a-fA-F]{4}")
_JSON_VALUE = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|-?\d[\d.eE+-]*+')
_WORD = re.compile(r"""[^\s"'`\\,;:=&?()\[\]{}<>]*[^\s"'`\\,;:=&?()\[\]{}<>.]""")
_TICKET_NUMBER = re.compile(r"[1-9]\d{6,7}")
"""As a conversation's id. A few countries' phone numbers are as short, but chats add the code."""
_NOT_TEXT = ("kind", "role", "origin", "format", "model", "image_detail")
_MAX_JSON_IN_JSON = 8


class Masker:
    """Masks texts and sessions. Within one store, one value always gets one placeholder."""

    def __init__(self, store: Store, patterns: Iterable[str] = ()) -> None:
        self._patterns = UserPatterns(patterns)
        self._secret = store.settings.secret()
        self.placeholders: dict[str, set[str]] = defaultdict(set)
        """Those given so far, by kind."""
        self._names: regex.Pattern[str] | None = None
        self._masked: dict[str, str] = {}
        self._learnt: dict[str, str] = {}
        """The kind of each value that its context gave away."""

    @property
    def summary(self) -> str:
        """ "2 e-mail addresses and 1 phone number"; empty if nothing was found."""
        given = self.placeholders
        return listed([counted(len(given[k]), *KINDS[k]) for k in KINDS if k in given], len(KINDS))

    def session(self, session: Session, names: Sequence[str] = ()) -> Session:
        """`names` are masked too, in this session alone."""
        self._names = names_pattern(names) if names else None
        self._learnt = {}  # so that a session comes out the same alone as among others
        self._masked.clear()
        masked = self._session(session)
        if self._learnt:  # they may also stand earlier, with nothing to give them away
            self._masked.clear()
            masked = self._session(session)
        return masked

    def text(self, text: str) -> str:
        """JSON stays valid: a masked number becomes a string."""
        if text not in self._masked:
            self._masked[text] = self._text(text)
        return self._masked[text]

    def _session(self, session: Session) -> Session:
        blocks = tuple(map(self._block, session.blocks))
        turns = tuple(
            replace(
                self._fields(turn), compaction=turn.compaction and self._fields(turn.compaction)
            )
            for turn in session.turns
        )
        masked = replace(self._fields(session), blocks=blocks, turns=turns)
        opening = (at for turn in turns[:1] for at in spans.positions(turn.prompt + turn.reply))
        if MADE_ID.fullmatch(session.id) and any(
            blocks[at].text != session.blocks[at].text for at in opening
        ):
            return replace(masked, id=f"chat-{keyed(self._secret, session.id, 5)}")
        return masked

    def _block(self, block: Block) -> Block:
        """An id is a plain hash of the text, against which a guess could be checked."""
        masked = self._fields(block)
        if masked.text == block.text and masked.id == block.id:
            return masked
        return replace(masked, id=f"m{keyed(self._secret, block.id, 6)}")

    def _fields(self, item: _Item) -> _Item:
        """Every text field, so that one added to the model cannot be forgotten."""
        changes: dict[str, object] = {}
        for name in item.__dataclass_fields__:
            value = getattr(item, name)
            if name in _NOT_TEXT or not value or (name == "id" and MADE_ID.fullmatch(value)):
                continue
            if name in ("id", "parent") and _TICKET_NUMBER.fullmatch(value):
                continue
            if isinstance(value, str) and not (name == "data" and ";base64," in value[:100]):
                changes[name] = self.text(value)
            elif isinstance(value, tuple) and isinstance(value[0], str):
                changes[name] = tuple(map(self.text, value))
        return replace(item, **changes)  # type: ignore[arg-type]

    def _text(self, text: str, key: str = "", depth: int = 0) -> str:
        """`key` is its name in JSON, which may say what it is."""
        is_short = len(text) < 4 or (text.isalpha() and not key and len(text) < 20)
        if is_short and not (self._patterns or self._names):
            return text
        if depth < _MAX_JSON_IN_JSON and _is_json(text):
            return self._json(text, depth + 1)
        parts: list[str] = []
        done = 0
        for start, stop, kind, by_context in sorted(
            self._find(text, key), key=lambda found: (found.start, -found.stop)
        ):
            if stop <= done:
                continue
            value = text[max(start, done) : stop]
            kind = kind and self._learnt.get(value, kind)
            parts += text[done:start], self._placeholder(kind, value) if kind else value
            done = stop
            if by_context and len(value) >= 6 and any(map(str.isdigit, value)):
                self._learnt.setdefault(value, kind)
        return "".join((*parts, text[done:]))

    def _json(self, text: str, depth: int) -> str:
        """Value by value, with escapes decoded, and leaving the layout as it is."""
        if not (self._patterns or "\\" in text or "[" in text[1:] or any(self._find(text, ""))):
            return text
        key = ""

        def masked(match: re.Match[str]) -> str:
            nonlocal key
            value = json.loads(match[1]) if match[1] else match[0]
            new = self._text(value, "" if match[2] else key, depth)
            key = value[-40:] if match[2] else key
            if new == value:
                return match[0]
            written = json.dumps(new, ensure_ascii=match[0].isascii()) + (match[2] or "")
            return written.encode(errors="backslashreplace").decode()  # a lone surrogate

        return _JSON_VALUE.sub(masked, text)

    def _find(self, text: str, key: str) -> Iterator[Detection]:
        yield from (Detection(*match.span(), "") for match in PLACEHOLDER.finditer(text))
        lead = key and f'{key}: "'
        # In JSON that is cut short or part of other text, the n of \n is no part of what follows.
        view = _ESCAPE.sub(lambda match: "\n" * len(match[0]), text)
        framed = f'{lead}{view}"' if key else view
        for start, stop, *rest in (*credentials(framed), *contacts(framed)):
            if start >= len(lead):
                yield Detection(start - len(lead), stop - len(lead), *rest)  # type: ignore[arg-type]
        if self._learnt and not self._learnt.keys().isdisjoint(_WORD.findall(view)):
            words = (word for word in _WORD.finditer(view) if word[0] in self._learnt)
            yield from (Detection(*word.span(), self._learnt[word[0]]) for word in words)
        yield from self._patterns.find(text)
        if self._names:
            yield from (Detection(*name.span(), "NAME") for name in self._names.finditer(view))

    def _placeholder(self, kind: str, value: str) -> str:
        self.placeholders[kind].add(name := placeholder(self._secret, kind, value))
        return name


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True
