"""A lapse, with its evidence and the verdict on its cause."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ctxreplay.analysis.forgetting.chat import chat_of
from ctxreplay.analysis.forgetting.trace import trace
from ctxreplay.analysis.forgetting.verdict import Trace
from ctxreplay.analysis.lapses.dialogue import dialogue_of
from ctxreplay.analysis.lapses.suspicion import LapseKind, Suspicion
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Block, Review
from ctxreplay.text.phrases import excerpt, listed

Status = Literal["confirmed", "sure", "possible", "dismissed"]
_DEEDS: dict[LapseKind, tuple[str, str]] = {
    "asked-again": ("asked again for", "asked again for"),
    "old-value": ("overlooked the correction", "overlooked the correction"),
    "rule-broken": ("went against", "gone against"),
    "repeated-step": ("repeated a step in spite of", "repeated a step in spite of"),
}
"""What the bot did, and what it may have done."""
_USER = "the user "
_SUBJECT = re.compile(
    r"\b(?:your|the) ((?:(?!your|the|and)[\w-]+ )?"
    r"(?:number|ID|code|reference|address|name|e-?mail))\b"
    r"(?!\W+(?:and|or)\b)(?=[^.!]*\?\W*$)"
)
"""What an English question at the end of a reply asks for."""


@dataclass(frozen=True, repr=False)
class Lapse:
    """A recorded reply that shows that the agent forgot. Only its trace depends on the policy."""

    replay: Replay = field(compare=False)
    found: Suspicion
    status: Status

    def __repr__(self) -> str:
        return f"<Lapse at turn {self.turn}: {self.kind}, {self.status}>"

    @property
    def turn(self) -> int:
        return dialogue_of(self.replay).turn_of[self.found.reply]

    @property
    def kind(self) -> LapseKind:
        return self.found.kind

    @property
    def is_sure(self) -> bool:
        """By the rules, or because someone has confirmed it."""
        return self.status in ("sure", "confirmed")

    @property
    def source(self) -> Block:
        """What it forgot. For an old value, that is the correction."""
        return self.replay.session.blocks[self.found.source]

    @property
    def reply(self) -> Block:
        return self.replay.session.blocks[self.found.reply]

    @property
    def reaction(self) -> Block | None:
        at = self.found.reaction
        return None if at is None else self.replay.session.blocks[at]

    @property
    def sentence(self) -> str:
        found, source = self.found, chat_of(self.replay.session).name(self.found.source)
        lead = f"At turn {self.turn:,} the bot {'' if self.is_sure else 'may have '}"
        words = f"“{excerpt(found.words, 70)}”"
        if found.old:
            return (
                f"{lead}used “{excerpt(found.old, 40)}”, which {source} had corrected to {words}."
            )
        if self.kind == "asked-again" and (subject := _SUBJECT.search(self.reply.text[-400:])):
            return f"{lead}asked again for the {subject[1]} from {source}, {words}."
        return f"{lead}{_DEEDS[self.kind][not self.is_sure]} {words}, from {source}."

    @property
    def evidence(self) -> str:
        """The signs of it, as sentences. Those that the user gave share one."""
        signs = [one for one in self.found.reasons if not one.startswith(_USER)]
        if users := [one.removeprefix(_USER) for one in self.found.reasons if one not in signs]:
            signs.insert(0, _USER + listed(users, len(users)))
        return " ".join(f"{one[0].upper()}{one[1:]}." for one in signs)

    @property
    def fact(self) -> Fact:
        """The same object under every policy, since it remembers where it has been looked for."""
        facts = self.replay.session.cached(Lapse, dict[tuple[str, int], Fact])
        key = self.found.words, self.found.source
        if key not in facts:
            is_value = " " not in key[0] and any(map(str.isalnum, key[0])) and key[0].isascii()
            facts[key] = Fact.typed(*key) if is_value else Fact.of_text(*key)
        return facts[key]

    @cached_property
    def trace(self) -> Trace:
        """What had become of the source by this turn."""
        return trace(self.replay, self.fact, self.turn)

    def reviewed(self, is_lapse: bool) -> Review:
        return Review("user", is_lapse, self.kind, self.reply.id, self.source.id, self.found.words)
