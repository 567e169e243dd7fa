"""Finding all that the store holds of a ticket or of a customer (an end user)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ctxreplay.model import InputError, Kind
from ctxreplay.privacy.detectors import contacts
from ctxreplay.privacy.masking import Masker
from ctxreplay.privacy.placeholders import PLACEHOLDER, as_masked
from ctxreplay.store import Listing, Store, copies, erasure, searching
from ctxreplay.store.store import not_stored
from ctxreplay.text.phrases import counted, listed

VERSION = "another version"
COPY = "the same messages under another id"
OTHERS_COPY = "the same ticket under another end user"
NAMESAKE = "the same id, but other messages"
MENTION = "mentions them, and has no end user"
_TELLING_CHARS = 30
"""Of the customer's own words. Many chats share a greeting, and all of the bot's lines."""


@dataclass(frozen=True)
class Case:
    """The sessions that one export or deletion covers, and those that it leaves."""

    scope: Literal["session", "end user", "retention"]
    ids: tuple[str, ...]
    """Sub-agents and forks included."""
    user_ids: tuple[str, ...] = ()
    """As given and as masked, to find received spans that are in no session yet."""
    included: dict[str, str] = field(default_factory=dict)
    """Why each of `ids` is among them that was not asked for by name."""
    related: dict[str, str] = field(default_factory=dict)
    """Sessions that only a person can decide on, each with the reason."""

    @property
    def leaves_copy(self) -> bool:
        return self.scope == "end user" and OTHERS_COPY in self.related.values()

    @property
    def left(self) -> str:
        """What stays of `related`, as a sentence; empty for nothing."""
        named = listed([f"{id} ({why})" for id, why in self.related.items()], 10)
        return f"Still stored: {named}." if self.related else ""

    @property
    def outcome(self) -> str:
        """What may be said once it has been deleted."""
        done = "Not complete. It erased only" if self.leaves_copy else "Deleted"
        return f"{done} {self._named}. {self.left}".strip()

    def preview(self, does: str) -> str:
        """For a terminal, before the deed."""
        return "\n".join(
            (
                f"This {does} {self._named}.",
                *(f"  {id}: {why}" for id, why in self.included.items()),
                *(["It leaves these, unless you give --related:"] if self.related else []),
                *(f"  {id}: {why}" for id, why in self.related.items()),
            )
        )

    def as_found(self) -> dict[str, object]:
        return {"sessions": self.ids, "included": self.included, "related": self.related}

    def as_deleted(self) -> dict[str, object]:
        rest = {"left": self.related, "complete": not self.leaves_copy} if self.related else {}
        return {"deleted": self.ids, **rest}

    @property
    def _named(self) -> str:
        return counted(len(self.ids), "session") + (f": {listed(self.ids)}" if self.ids else "")

    def taking(self, store: Store, related: Sequence[str]) -> "Case":
        """With these of the related sessions."""
        ids = erasure.with_descendants(store.database, [*self.ids, *related])
        return replace(
            self,
            ids=ids,
            included=self.included | {id: self.related[id] for id in related},
            related={id: why for id, why in self.related.items() if id not in ids},
        )


def find_case(
    store: Store, session: str | None = None, user: str | None = None, related: bool = False
) -> Case:
    """The sessions of one id or end user, with their other versions.

    A masked id is found by the original too. With `related`, the doubtful ones are included.
    """
    case = look_up(store, session, user, related)
    if not case.ids:
        hint = case.left and f" {case.left} Include the related sessions to take those."
        raise InputError(f"No stored session belongs to the end user {user!r}.{hint}")
    return case


def look_up(
    store: Store, session: str | None = None, user: str | None = None, related: bool = False
) -> Case:
    """Like `find_case`, but an end user may have no session."""
    case = _found(store, session, user)
    return case.taking(store, list(case.related)) if related else case


def _found(store: Store, session: str | None, user: str | None) -> Case:
    if bool(session) == bool(user and user.strip()):
        raise InputError("Name either a session or an end user.")
    listings = store.listings()[::-1]
    if user and not session:
        names = _spellings(store, user, {one.user_id for one in listings if one.user_id})
        own = [one.id for one in listings if one.user_id in names]
        case = _with_copies(store, Case("end user", tuple(own), names), listings)
        mentions = searching.mentioning(store.database, _names_and_addresses(store, case))
        others = {id: MENTION for id in mentions if id not in case.ids}
        return replace(case, related=others | case.related)
    for id in (session or "", as_masked(store, session or "", (one.id for one in listings))):
        if erasure.holds(store.database, id):
            return _with_copies(store, Case("session", (id,)), listings)
    raise not_stored(session)


def _spellings(store: Store, typed: str, stored: set[str]) -> tuple[str, ...]:
    """As typed, in any case if it is an address, as masked, and as it was before masking."""
    user = typed.strip()
    names = [typed, user, as_masked(store, user, stored)]
    names += (id for id in stored if "@" in user and id.casefold() == user.casefold())
    if PLACEHOLDER.search(user):
        masker = Masker(store)
        names += (id for id in stored if masker.text(id) == user)
    return tuple(dict.fromkeys(names))


def _with_copies(store: Store, case: Case, listings: Sequence[Listing]) -> Case:
    users = {one.id: one.user_id for one in listings}
    owners = {*case.user_ids, *filter(None, map(users.get, case.ids))}
    if not case.user_ids and owners:
        owners = {*_spellings(store, min(owners), set(filter(None, users.values())))}
    included, related = dict[str, str](), dict[str, str]()
    latest = case.ids
    while latest:  # a copy may have versions of its own
        found: dict[str, str] = {}
        for one in copies.of(store.database, latest, PLACEHOLDER.pattern):
            if one.id in case.ids or one.id in included:
                continue
            is_others = bool(owners) and users.get(one.id) not in (None, *owners)
            is_telling = one.user_chars >= _TELLING_CHARS
            is_version = one.is_namesake and one.share >= (0.3 if is_telling else 0.8)
            if is_others:
                related |= {one.id: OTHERS_COPY} if is_version and is_telling else {}
            elif is_version:
                found[one.id] = VERSION
            elif one.is_namesake:
                related[one.id] = NAMESAKE
            elif is_telling and one.share == 1:
                (found if case.user_ids else related).setdefault(one.id, COPY)
        included |= found
        latest = tuple(found)
    ids = erasure.with_descendants(store.database, [*case.ids, *included])
    related = {id: why for id, why in related.items() if id not in ids}
    return replace(case, ids=ids, included=included, related=related)


def _names_and_addresses(store: Store, case: Case) -> list[str]:
    """Their ids, and the e-mail addresses that they gave and no other end user did."""
    said = set()
    for session in store.stream(case.ids):
        for block in (block for block in session.blocks if block.kind is Kind.USER):
            text = f"{block.speaker or ''} {block.text}"
            said |= {text[at:to] for at, to, kind, _ in contacts(text) if kind == "EMAIL"}
            said |= set(re.findall(r"\[EMAIL_\w{12}\]", text))
    names = [*case.user_ids, *sorted(said - copies.said_by_others(store.database, said, case.ids))]
    held = searching.matches(store.database, PLACEHOLDER.pattern)
    return list(dict.fromkeys([*names, *(as_masked(store, name, held) for name in names)]))
