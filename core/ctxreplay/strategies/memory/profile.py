"""The user's profile: resolving mentions to entities, with aliases and corrections."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from difflib import SequenceMatcher

from ctxreplay.engine.edits import Note
from ctxreplay.model import Block
from ctxreplay.text.phrases import counted
from ctxreplay.text.statements import CORRECTION, TITLES, Mention, sentences
from ctxreplay.text.words import words

_NAMED = ("name", "people")
_NICKNAMING = ("call me", "calls me", "go by", "known as")
_ANOTHER = re.compile(r"\b(?:another|other|second|different)\b", re.IGNORECASE)
_AS_WELL = re.compile(r"\b(?:also|both|too|as well)\b", re.IGNORECASE)
_TYPO_LIKENESS = 0.7
_CORRECTS = re.compile(
    r"\b(?:actually|sorry|correct\w*|changed?|new|now|instead|not|wrong|moved|any ?more)\b",
    re.IGNORECASE,
)
_AGAINST = re.compile(r"(?:(?:don['’]?t|do not|no longer) \w+|hate|dislike|allergic to) ")
_FOND = re.compile(r"(?:like|love|enjoy) ")
_STANCE = re.compile(rf"^(?:{_AGAINST.pattern}|{_FOND.pattern}|prefer |rather )")
_AFTERTHOUGHT = re.compile(
    r" (?:now|these days|instead|any ?more|from now on)$| (?:because|but|since) .*"
)
_RIVALS = [
    frozenset(words(group))
    for group in (
        "morning afternoon evening night",
        "email phone sms text whatsapp post",
        "window aisle middle",
        "tea coffee",
        "metric imperial miles kilometres kilometers",
        "dark light",
        "vegan vegetarian",
        "short brief concise long detailed",
    )
]
"""A preference for one word of a group replaces a preference for another."""


@dataclass(frozen=True)
class FactVersion:
    """One value that an entity has had, and where it was said."""

    value: str
    confidence: float
    time: datetime | None
    block: str
    session: str | None
    """Where it was said, if not in this session."""


@dataclass(frozen=True)
class Entity:
    """One thing that is known of the user, such as a name or an order number."""

    id: str
    owner: str
    """The speaker, where each has a profile."""
    field: str
    topic: str
    versions: tuple[FactVersion, ...]
    """The last is current, and supersedes the others."""
    aliases: tuple[str, ...] = ()
    flag: str = ""
    """A doubt about it."""

    @property
    def value(self) -> str:
        return self.versions[-1].value

    @property
    def label(self) -> str:
        name = self.topic or "person" if self.field == "people" else self.field
        about = f" ({self.topic})" if self.topic and self.field != "people" else ""
        return (f"{self.owner}, " if self.owner else "") + name + about

    @property
    def line(self) -> str:
        also = f" (also {', '.join(self.aliases)})" if self.aliases else ""
        return f"{self.label}: {self.value}{also}"


@dataclass(frozen=True, slots=True)
class Profile(Note):
    """All the entities so far. Immutable: `told` returns the next."""

    entities: tuple[Entity, ...] = ()

    @property
    def gist(self) -> str:
        return f"the profile now holds {counted(len(self.entities), 'entity', 'entities')}"

    def told(self, mention: Mention, block: Block, owner: str, session: str | None) -> "Profile":
        """The profile after one more mention. It is the same object if that was no news."""
        value = _AFTERTHOUGHT.sub("", mention.value)
        version = FactVersion(value, mention.confidence, block.time, block.id, session)
        own = [entity for entity in self.entities if entity.owner == owner]
        kin = sum(entity.field == mention.field for entity in self.entities)
        id = f"{mention.field.replace(' ', '-')}-{kin + 1}"
        new = Entity(id, owner, mention.field, mention.topic, (version,))
        sentence = next((one for one in sentences(block.text) if value in one), "")
        if mention.field == CORRECTION:
            changed = _corrected(own, mention.topic, version)
        elif mention.field in _NAMED:
            changed = _named(own, new, sentence)
        else:
            changed = [_valued(own, new, sentence, bool(_CORRECTS.search(block.text)))]
        entities = tuple(({e.id: e for e in self.entities} | {e.id: e for e in changed}).values())
        return self if entities == self.entities else Profile(entities)


def _corrected(own: list[Entity], wrong: str, right: FactVersion) -> list[Entity]:
    """The entity that holds the wrong value, or if none is named, a near miss of the right one."""
    value = right.value.lower()

    def likeness(entity: Entity) -> float:
        held = entity.value.lower()
        return float(held == wrong) if wrong else SequenceMatcher(None, held, value).ratio()

    best = max(reversed(own), key=likeness, default=None)
    if not best or likeness(best) < _TYPO_LIKENESS:
        return []
    if any(value == name.lower() for e in own for name in (e.value, *e.aliases)):
        return []  # they chose between two that are known
    if best.field in _NAMED and not wrong and _may_be(best, right.value):
        return []
    return [replace(best, versions=(*best.versions, right), flag="")]


def _valued(own: list[Entity], new: Entity, sentence: str, corrects: bool) -> Entity:
    peers = [entity for entity in reversed(own) if entity.field == new.field]
    if same := next((e for e in peers if e.value.casefold() == new.value.casefold()), None):
        return same
    if new.field == "preference":
        old = next((entity for entity in peers if _competes(entity, new, corrects)), None)
    elif new.field != "location" and (_ANOTHER.search(sentence) or _AS_WELL.search(sentence)):
        old = None
    else:
        old = next((entity for entity in peers if entity.topic == new.topic), None)
    if old is None:
        return new
    is_clear = new.field == "preference" or corrects
    flag = "" if is_clear else f"it may be a second {new.field}, beside {old.value}"
    return replace(old, versions=(*old.versions, *new.versions), flag=flag)


def _competes(old: Entity, new: Entity, corrects: bool) -> bool:
    if old.topic and new.topic:
        return old.topic == new.topic
    before, now = (words(f"{_STANCE.sub('', e.value.lower())} {e.topic}") for e in (old, new))
    if not before or not now:
        return False
    was_against, is_against = (_AGAINST.match(e.value.lower()) for e in (old, new))
    if was_against or is_against:  # a change of mind about the same thing
        return set(now) == set(before) or (not was_against and set(now) < set(before))
    if _FOND.match(new.value.lower()) and not corrects:  # one can like both tea and coffee
        return set(now) == set(before)
    return (
        before[-1] == now[-1]
        or set(before) <= set(now)
        or any(
            len(group & {*before, *now}) > 1 and group & {*before} and group & {*now}
            for group in _RIVALS
        )
    )


def _named(own: list[Entity], new: Entity, sentence: str) -> list[Entity]:
    """The entities that change when a person is named."""
    people = [entity for entity in own if entity.field in _NAMED]
    if new.field == "name":
        user = next((entity for entity in people if entity.field == "name"), None)
        if user is None:
            return [replace(new, topic="")]
        if new.topic in _NICKNAMING or _may_be(user, new.value) or _completes(user, new.value):
            return [_aliased(user, new)]
        if new.versions[0].confidence < user.versions[-1].confidence:
            return [replace(user, flag=f"“{new.value}” may be another name of theirs")]
        return [replace(user, versions=(*user.versions, *new.versions), aliases=(), flag="")]
    namesakes = [entity for entity in people if _may_be(entity, new.value)]
    # Someone with a role is not the user, nor someone with another role.
    likely = [
        e
        for e in namesakes
        if not new.topic or (e.field == "people" and e.topic in ("", new.topic))
    ]
    if new.topic and _ANOTHER.search(sentence):  # "my other friend John"
        likely = [entity for entity in likely if len(_parts(new.value)[1]) > 1]
    if len(likely) == 1:
        return [replace(_aliased(likely[0], new), topic=likely[0].topic or new.topic)]
    if likely:
        return [replace(entity, flag=f"“{new.value}” could mean this one") for entity in likely]
    if namesakes:
        return [replace(new, flag=f"shares a name with {namesakes[0].id}")]
    halves = [e.id for e in people if not new.topic and _completes(e, new.value)]
    return [replace(new, flag=f"may be the same person as {halves[-1]}" if halves else "")]


def _aliased(entity: Entity, new: Entity) -> Entity:
    """The fullest name is the canonical one."""
    if new.value in (entity.value, *entity.aliases):
        return entity
    if _parts(new.value)[1] > _parts(entity.value)[1]:
        aliases = (*entity.aliases, entity.value)
        return replace(entity, versions=(*entity.versions, *new.versions), aliases=aliases)
    return replace(entity, aliases=(*entity.aliases, new.value))


def _may_be(entity: Entity, name: str) -> bool:
    title, parts = _parts(name)
    known = [_parts(one) for one in (entity.value, *entity.aliases)]
    titles = {title, *(held for held, _ in known)}
    if "mr" in titles and titles & {"mrs", "ms", "miss"}:
        return False
    return parts >= known[0][1] or any(parts <= held for _, held in known)


def _completes(entity: Entity, name: str) -> bool:
    """One is known by a first name alone, and the other by a title and a surname."""
    both = [_parts(one) for one in (name, entity.value, *entity.aliases)]
    halves = sorted((bool(title), len(parts)) for title, parts in both)
    return halves == [(False, 1), (True, 1)]


def _parts(name: str) -> tuple[str, frozenset[str]]:
    first, *rest = name.casefold().replace(".", " ").split() or [""]
    return (first, frozenset(rest)) if first in TITLES and rest else ("", frozenset([first, *rest]))
