"""The `ledger` strategy: a list of the exact values that were trimmed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ctxreplay.engine.additions import message_tokens
from ctxreplay.engine.context import Context
from ctxreplay.engine.edits import Insert, Note
from ctxreplay.engine.strategy import Adding, Placing, Remedy
from ctxreplay.model import Kind
from ctxreplay.text.literals import labelled

_HEADING = "[Exact values from earlier in this conversation]"
_SOURCES = (Kind.USER, Kind.TOOL_RESULT, Kind.DOCUMENT)


class _Entry(NamedTuple):
    line: str
    tokens: int
    at: int
    is_users: bool


@dataclass(frozen=True)
class _Page:
    entries: dict[str, _Entry] = field(default_factory=dict)
    text: str = ""
    tokens: int = 0


class Ledger(Adding):
    """Lists the exact values (ids, numbers, paths) of what was dropped or cleared.

    Each keeps the few words that say what it is; all else about it is lost. When it is full, the
    user's values stay, then those that the agent has used, then the newest. It is rewritten only
    when something is trimmed, so it breaks the cache no more often than that does.
    """

    kind: Literal["ledger"] = "ledger"
    waits = True
    keeps_verbatim = False
    memory_name = "ledger"
    remedy = Remedy("add", "It lists the ids and numbers from whatever is dropped.", rank=0)

    where: Placing = "start"

    def observe(self, context: Context) -> Iterator[Note]:
        used = context.memo.setdefault((self.kind, "used"), {})
        for at in context.delta.fresh:
            if context.index.blocks[at].kind in (Kind.ASSISTANT, Kind.TOOL_CALL):
                used |= dict.fromkeys(context.index.lexicon.literals(at), at)
        yield from ()

    def reserve(self, context: Context) -> int:
        """Its whole cap when it is about to be rewritten, and otherwise just its size."""
        held: int = context.memo.get(self, _Page()).tokens
        is_due = context.trimmed or context.content + context.reserved + held > context.room
        return self.cap(context) if is_due else held

    def fill(self, context: Context, space: int) -> Iterator[Insert]:
        page: _Page = context.memo.get(self, _Page())
        if context.trimmed:
            entries = page.entries | self._new_entries(context, page)
            page = context.memo[self] = self._written(context, entries, self.cap(context))
        if page.tokens > space:  # for this turn only, so that one large result costs no values
            page = self._written(context, page.entries, space)
        if page.entries:
            yield Insert(page.text, "the values of what was trimmed", self.where)

    def _new_entries(self, context: Context, page: _Page) -> dict[str, _Entry]:
        entries: dict[str, _Entry] = {}
        phrases = context.index.shared("phrases")
        for at in context.trimmed:
            block, rest = context.index.blocks[at], context.pieces.get(at)
            if block.kind not in _SOURCES:
                continue
            is_users = block.kind is Kind.USER
            if at not in phrases:
                phrases[at] = list(labelled(block.text, context.index.lexicon.literals(at)))
            for value, phrase in phrases[at]:
                held = entries.get(value) or page.entries.get(value)
                if held and (held.is_users or not is_users):
                    entries[value] = held._replace(at=max(at, held.at))
                elif not rest or value not in rest.block.text:
                    line = f"user: {phrase}" if is_users else phrase
                    entries[value] = _Entry(line, context.count(line) + 1, at, is_users)
        return entries

    def _written(self, context: Context, entries: dict[str, _Entry], space: int) -> _Page:
        used = context.memo[self.kind, "used"]

        def worth(value: str) -> tuple[bool, bool, int]:
            entry = entries[value]
            last_use = used.get(value) or used.get(value.rpartition("/")[2], 0)
            return entry.is_users, last_use > 0, max(entry.at, last_use)

        ranked = sorted(entries, key=worth, reverse=True)
        free = space - message_tokens(context, _HEADING)
        while True:
            chosen, left = set(), free
            for value in ranked:
                if entries[value].tokens <= left:
                    chosen.add(value)
                    left -= entries[value].tokens
            kept = {value: entry for value, entry in entries.items() if value in chosen}
            text = "\n".join([_HEADING, *(entry.line for entry in kept.values())])
            tokens = message_tokens(context, text) if kept else 0
            if tokens <= space or not kept:
                return _Page(kept, text, tokens)
            free -= tokens - space  # rounding made the lines' sum too small
