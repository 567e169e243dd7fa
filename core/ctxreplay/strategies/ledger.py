"""The `ledger` strategy: the sentences and lines that held the values of what was trimmed."""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from ctxreplay.engine.additions import message_tokens
from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Insert, Note
from ctxreplay.engine.index.session_index import SessionIndex
from ctxreplay.engine.strategy import Adding, Placing, Remedy
from ctxreplay.model import Kind
from ctxreplay.text.phrases import excerpt
from ctxreplay.text.statements import sentences

_TITLE = "[Exact words from earlier in this conversation]"
_SOURCES = (Kind.USER, Kind.TOOL_RESULT, Kind.DOCUMENT, Kind.ASSISTANT)
_LEADS = {Kind.USER: "The user said", Kind.ASSISTANT: "You said"}
_CLAUSE = re.compile(r"\S.{0,160}$|\S.{40,160}[}\]],|\S.{40,160},(?!\d)|\S.{40,160}(?= )|\S{1,300}")
"""A long line is cut after a record, or else after a field, or else after a word."""
_LINE_NUMBER = re.compile(r"^\s*\d+[\t→]\s*")
_INDENTED_JSON = re.compile(r'\s*[{\[]\s*\n\s*["{\[]')
_IDENTIFIES = re.compile(r"[\d@/]")
"""A name in code has none of these, and is noted only once the agent has used it."""
_HEADING_CHARS = 120


class _Statement(NamedTuple):
    at: int
    order: int
    line: str
    values: tuple[str, ...]
    """For a rule, or a sentence of the user's with a number, also the words themselves."""


@dataclass(frozen=True)
class _Page:
    statements: list[_Statement] = field(default_factory=list)
    text: str = ""
    tokens: int = 0


class Ledger(Adding):
    """Keeps the statements in what was dropped or cleared that hold a rule or an exact value.

    Each is a whole sentence or line, under the call or question that it answered. When it is full,
    the user's stay, then those with values that the agent has used, then the newest. It is
    rewritten only when something is trimmed, so it breaks the cache no more often than that does.
    """

    kind: Literal["ledger"] = "ledger"
    waits = True
    keeps_verbatim = False
    memory_name = "ledger"
    remedy = Remedy("add", "It keeps the rules, ids and numbers from whatever is dropped.", rank=0)

    where: Placing = "start"

    def observe(self, context: Context) -> Iterator[Note]:
        used = context.memo.setdefault((self.kind, "used"), {})
        first_at = context.memo.setdefault((self.kind, "first"), {})
        for at in context.delta.fresh:
            is_agents = context.index.blocks[at].kind in (Kind.ASSISTANT, Kind.TOOL_CALL)
            for value in context.index.lexicon.values(at):
                if first_at.setdefault(value, at) < at and is_agents:
                    used[value] = at
        yield from ()

    def reserve(self, context: Context) -> int:
        """Its whole cap when it is about to be rewritten, and otherwise just its size."""
        held: int = context.memo.get(self, _Page()).tokens
        is_due = context.trimmed or context.content + context.reserved + held > context.room
        return self.cap(context) if is_due else held

    def fill(self, context: Context, space: int) -> Iterator[Insert]:
        page: _Page = context.memo.get(self, _Page())
        if context.trimmed:
            used, first_at = (context.memo[self.kind, key] for key in ("used", "first"))
            statements = [*page.statements, *_trimmed_statements(context, used, first_at)]
            page = context.memo[self] = self._written(context, statements, self.cap(context))
        if page.tokens > space:  # for this turn only, so that one large result costs no values
            page = self._written(context, page.statements, space)
        if page.statements:
            yield Insert(page.text, "the rules and values of what was trimmed", self.where)

    def _written(self, context: Context, statements: list[_Statement], space: int) -> _Page:
        index, used = context.index, context.memo[self.kind, "used"]

        def worth(one: _Statement) -> tuple[bool, bool, int]:
            last_use = max(used.get(value, 0) for value in one.values)
            return index.blocks[one.at].kind is Kind.USER, last_use > 0, max(one.at, last_use)

        ranked = sorted(statements, key=worth, reverse=True)
        free = space - message_tokens(context, _TITLE)
        while True:
            kept = sorted(_fitting(context, ranked, free))
            lines = [_TITLE]
            for heading, under in groupby(kept, lambda one: _heading(index, one.at)):
                lines += (heading, *(one.line for one in under))
            text = "\n".join(lines)
            tokens = message_tokens(context, text) if kept else 0
            if tokens <= space or not kept:
                return _Page(kept, text, tokens)
            free -= tokens - space  # rounding made the lines' sum too small


def _fitting(context: Context, ranked: list[_Statement], free: int) -> Iterator[_Statement]:
    """Those that fit, best first, but for any that would add no value."""
    noted, headed = set[str](), set[int]()
    sizes: dict[str, int] = context.index.shared("statement sizes")

    def size(line: str) -> int:
        return sizes.get(line) or sizes.setdefault(line, context.count(line) + 1)

    for one in (one for one in ranked if free > 0 and not noted.issuperset(one.values)):
        heading = 0 if one.at in headed else size(_heading(context.index, one.at))
        if (tokens := size(one.line) + heading) <= free:
            free -= tokens
            noted.update(one.values)
            headed.add(one.at)
            yield one


def _trimmed_statements(
    context: Context, used: Container[str], first_at: Mapping[str, int]
) -> Iterator[_Statement]:
    index = context.index
    known: dict[int, list[_Statement]] = index.shared("statements")
    for at in (at for at in dict.fromkeys(context.trimmed) if index.blocks[at].kind in _SOURCES):
        if at not in known:
            known[at] = list(_statements(index, at))
        rest, is_users = context.pieces.get(at), index.blocks[at].kind is Kind.USER
        for one in known[at]:
            lost = [value for value in one.values if not rest or value not in rest.block.text]
            if index.blocks[at].kind is Kind.ASSISTANT:  # what it only repeats has a better source
                lost = [value for value in lost if first_at.get(value) == at]
            if any(is_users or value in used or _IDENTIFIES.search(value) for value in lost):
                yield one


def _statements(index: SessionIndex, at: int) -> Iterator[_Statement]:
    block = index.blocks[at]
    rules = index.lexicon.rules(at) if block.kind is Kind.USER else []
    text = " ".join(block.text.split()) if _INDENTED_JSON.match(block.text) else block.text
    if text.lstrip().startswith(("{", "[")):  # JSON's quotes would take a third of the space
        text = text.replace("\\n", "\n").replace('\\"', "").replace('"', "")
    lines = (_LINE_NUMBER.sub("", line) for line in sentences(text) if line not in rules)
    for order, said in enumerate((*rules, *(c for line in lines for c in _CLAUSE.findall(line)))):
        values = index.lexicon.values_in(said)
        has_number = block.kind is Kind.USER and not values and any(map(str.isdigit, said))
        if values := (*values, said) if order < len(rules) or has_number else values:
            yield _Statement(at, order, f" {said}", values)


def _heading(index: SessionIndex, at: int) -> str:
    """The call that it is the result of, or the question that it answers."""
    known: dict[int, str] = index.shared("statement headings")
    if at not in known:
        block, before = index.blocks[at], index.blocks[max(0, at - 1)]
        asked = sentences(before.text)[-1:] if before.kind is Kind.ASSISTANT else []
        lead = _LEADS.get(block.kind, f"From a {block.label}")
        if block.call is not None:
            lead = f"From {block.tool} {index.blocks[block.call].text}".replace('"', "")
        elif block.kind is Kind.USER and asked and asked[0].endswith("?") and len(block.text) < 80:
            lead = f"Asked “{excerpt(asked[0], _HEADING_CHARS - 30)}”, the user said"
        known[at] = f"{excerpt(lead, _HEADING_CHARS)}:"
    return known[at]
