"""A session as exchanges: what the agent did, and how the user reacted."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from ctxreplay.analysis.forgetting.chat import chat_of
from ctxreplay.engine.replay import Replay, once_a_session
from ctxreplay.model import Kind, Spans, spans
from ctxreplay.text.languages import Cue
from ctxreplay.text.speech import Sentence

_MAX_REACTIONS = 3
_ERROR_CHARS = 200
_ERROR = re.compile(
    r"""^\W*(?:\w+\W+){0,3}?(?:\w*error|fail(?:ed|ure)|exception|traceback|fatal|invalid|denied)\b
          (?!"?:\ ?(?:null|false|0|""|\[\]))
      | \bnot[ _]found\b | \bno\ such\b | "(?:ok|success)":\ ?false""",
    re.IGNORECASE | re.VERBOSE,
)
_CHANGES = re.compile(
    r"edit|write|patch|replace|creat|updat|insert|delet|cancel|install|commit|push|book|send"
    r"|\b(?:sed|mkdir|mv|cp|rm|add|set)\b|[^2]>",
    re.IGNORECASE,
)
"""In a call's name or arguments."""
_PASSING_ERROR = re.compile(
    r"time[d -]*out|try again|retry|rate.?limit|temporar|unavailable|busy|not ready"
    r"|\b(?:429|50\d)\b",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Exchange:
    """All that the agent said and did between two messages of the user's."""

    previous: "Exchange | None"
    asked: list[int]
    """The user's messages that open it. Like the rest, they are positions of blocks."""
    said: list[int] = field(default_factory=list)
    calls: list[int] = field(default_factory=list)
    following: "Exchange | None" = None

    @property
    def reaction(self) -> list[int]:
        return self.following.asked[:_MAX_REACTIONS] if self.following else []

    def earlier(self) -> Iterator["Exchange"]:
        """Itself, and then back to the start."""
        exchange: Exchange | None = self
        while exchange:
            yield exchange
            exchange = exchange.previous


class Dialogue:
    """A session's exchanges. Each agent and each fork has a line of its own."""

    def __init__(self, replay: Replay) -> None:
        self.session, self.chat = replay.session, chat_of(replay.session)
        self.blocks = blocks = replay.session.blocks
        self.exchanges: list[Exchange] = []
        self.turn_of: dict[int, int] = {}
        self.has_failed, self.size_of = cache(self._has_failed), cache(self._size_of)
        self.changes_something = cache(self._changes_something)
        self._seen: list[Spans] = [delta.seen for delta in replay.index.deltas]
        under_way: dict[int | None, Exchange | None] = {None: None}
        for delta in replay.index.deltas:
            turn = delta.turn
            exchange = under_way[turn.continues]
            asked = self._spoken(delta.fresh, Kind.USER)
            if asked or not exchange:
                exchange = self._opened(exchange, asked)
            reply = list(spans.positions(turn.reply))
            self.turn_of |= dict.fromkeys(reply, turn.number)
            exchange.said += self._spoken(reply, Kind.ASSISTANT)
            exchange.calls += (at for at in reply if blocks[at].kind is Kind.TOOL_CALL)
            under_way[turn.number] = exchange
        end = max(delta.horizon, max(self.turn_of, default=0))
        if unanswered := self._spoken(range(end, len(blocks)), Kind.USER):
            self._opened(exchange, unanswered)

    def sentences(self, positions: Iterable[int]) -> list[Sentence]:
        return [sentence for at in positions for sentence in self.chat.sentences(at)]

    def has(self, cue: Cue, positions: Iterable[int]) -> bool:
        return has(cue, self.sentences(positions))

    def precedes(self, at: int, reply: int) -> bool:
        """Whether a block is in that reply's own history."""
        return spans.holds(self._seen[self.turn_of[reply] - 1], at)

    def _has_failed(self, call: int) -> bool:
        at = self.result_of.get(call)
        return at is not None and bool(_ERROR.search(self.blocks[at].text[:_ERROR_CHARS]))

    def _changes_something(self, call: int) -> bool:
        return bool(_CHANGES.search(f"{self.blocks[call].tool} {self.blocks[call].text[:200]}"))

    def _size_of(self, at: int) -> int:
        """In terms."""
        return sum(len(sentence.terms) for sentence in self.chat.sentences(at))

    def may_pass(self, error: int) -> bool:
        """Whether it is worth trying again."""
        return bool(_PASSING_ERROR.search(self.blocks[error].text[: 5 * _ERROR_CHARS]))

    @cached_property
    def result_of(self) -> dict[int, int]:
        results = reversed(list(enumerate(self.blocks)))
        return {
            b.call: at for at, b in results if b.kind is Kind.TOOL_RESULT and b.call is not None
        }

    @cached_property
    def users(self) -> list[int]:
        return sorted({at for exchange in self.exchanges for at in exchange.asked})

    @cached_property
    def told_in(self) -> dict[str, list[int]]:
        """For each term, the user's messages that hold it."""
        return self._holders(self.users)

    @cached_property
    def said_in(self) -> dict[str, list[int]]:
        """The same, with the agent's last message of each exchange."""
        return self._holders([*self.users, *(at for one in self.exchanges for at in one.said[-1:])])

    def _holders(self, messages: list[int]) -> dict[str, list[int]]:
        found = defaultdict(list)
        for at in messages:
            for term in terms(self.chat.sentences(at)):
                found[term].append(at)
        return dict(found)

    def _opened(self, previous: Exchange | None, asked: list[int]) -> Exchange:
        self.exchanges.append(exchange := Exchange(previous, asked))
        if previous and not previous.following:
            previous.following = exchange
        return exchange

    def _spoken(self, positions: Iterable[int], kind: Kind) -> list[int]:
        return [at for at in positions if self.blocks[at].kind is kind and at in self.chat.of_block]


@once_a_session
def dialogue_of(replay: Replay) -> Dialogue:
    return Dialogue(replay)


def has(cue: Cue, sentences: list[Sentence]) -> bool:
    return any(sentence.has(cue) for sentence in sentences)


def terms(sentences: Iterable[Sentence]) -> frozenset[str]:
    return frozenset().union(*(sentence.terms for sentence in sentences))
