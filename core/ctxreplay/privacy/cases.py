"""Finding all that the store holds of a ticket or of a customer (an end user)."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

from ctxreplay.model import InputError, Kind
from ctxreplay.model.session import aliases
from ctxreplay.privacy.detectors import contacts
from ctxreplay.privacy.likeness import Likeness, identities, likeness
from ctxreplay.privacy.placeholders import PLACEHOLDER, as_masked
from ctxreplay.store import Listing, Store, copies, erasure, searching
from ctxreplay.store.store import not_stored
from ctxreplay.text.phrases import counted, listed

VERSION = "another version"
COPY = "the same messages under another id"
OTHERS_COPY = "the same ticket under another end user"
NEAR = "the same id, and partly the same messages"
NAMESAKE = "the same id, but other messages"
MENTION = "mentions them, and has no end user"
_COPIES = (VERSION, OTHERS_COPY, NEAR)
_MOST_SHOWN = 30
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
        copies = (*_COPIES, COPY) if self.user_ids else (VERSION, NEAR)
        return any(why in copies for why in self.related.values())

    @property
    def left(self) -> str:
        """What stays of `related`, as a sentence; empty for nothing."""
        named = listed([f"{id} ({why})" for id, why in self.related.items()], 5)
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
                *_reasons(self.included),
                *(["It leaves these, unless you give --related:"] if self.related else []),
                *_reasons(self.related),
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

    def taking(self, store: Store, chosen: Collection[str]) -> "Case":
        """With just these of the included and the related sessions."""
        found = self.included | self.related
        unwanted = erasure.with_descendants(
            store.database, list(self.included.keys() - set(chosen))
        )
        kept = (id for id in self.ids if id not in unwanted)
        ids = erasure.with_descendants(store.database, [*kept, *chosen])
        return replace(
            self,
            ids=ids,
            included={id: found[id] for id in chosen},
            related={id: why for id, why in found.items() if id not in ids},
        )


def _reasons(found: dict[str, str]) -> list[str]:
    lines = [f"  {id}: {why}" for id, why in found.items()]
    rest = len(lines) - _MOST_SHOWN
    return lines[:_MOST_SHOWN] + [f"  And {rest:,} more; --dry-run --json lists all."] * (rest > 0)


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
    return case.taking(store, [*case.included, *case.related]) if related else case


def _found(store: Store, session: str | None, user: str | None) -> Case:
    if bool(session) == bool(user and user.strip()):
        raise InputError("Name either a session or an end user.")
    listings = store.listings()[::-1]
    secret = bytes.fromhex(store.settings.get("secret"))
    if user and not session:
        own = _sessions_of(store, secret, user, listings)
        names = dict.fromkeys(filter(None, (user, user.strip(), *(one.user_id for one in own))))
        case = Case("end user", tuple(one.id for one in own), tuple(names))
        case = _with_copies(store, secret, case, listings)
        mentions = searching.mentioning(store.database, _names_and_addresses(store, case))
        others = {id: MENTION for id in mentions if id not in case.ids}
        return replace(case, related=others | case.related)
    for id in (session or "", as_masked(store, session or "", (one.id for one in listings))):
        if erasure.holds(store.database, id):
            return _with_copies(store, secret, Case("session", (id,)), listings)
    raise not_stored(session)


def _sessions_of(store: Store, secret: bytes, user: str, listings: list[Listing]) -> list[Listing]:
    """By any id that a session gives its end user, however written, masked or not."""
    names = {one.id: [one.user_id or "", *aliases(one.tags)] for one in listings}
    stored = {name for some in names.values() for name in some if name}
    wanted = identities(secret, user) | {as_masked(store, user.strip(), stored)}
    keys = {name: identities(secret, name) for name in stored}
    known = {id: set[str]().union(*(keys[n] for n in some if n)) for id, some in names.items()}
    # A ticket that gives both an id and an address shows that the two are one person's.
    wanted = wanted.union(*(some for some in known.values() if some & wanted))
    return [one for one in listings if known[one.id] & wanted]


def _with_copies(store: Store, secret: bytes, case: Case, listings: list[Listing]) -> Case:
    users = {one.id: one.user_id or "" for one in listings}
    known = {*case.user_ids, *filter(None, map(users.get, case.ids))}
    owners = {name for user in known for name in identities(secret, user)}
    namesakes = defaultdict(list)
    for id in users:
        namesakes[_name(secret, id)].append(id)
    included, related = dict[str, str](), dict[str, str]()
    latest = [id for id in case.ids if id in users]
    while latest:  # a copy may have versions of its own
        named = [(id, other) for id in latest for other in namesakes[_name(secret, id)]]
        pairs = dict.fromkeys(copies.alike(store.database, latest), False) | dict.fromkeys(
            named, True
        )
        pairs = {pair: so for pair, so in pairs.items() if pair[1] not in {*case.ids, *included}}
        loaded = {one.id: one for one in store.stream(list({id for pair in pairs for id in pair}))}
        latest = []
        for (id, other), is_namesake in pairs.items():
            is_theirs = bool(users[other] and identities(secret, users[other]) & owners)
            whose = is_theirs if users[other] and owners else None
            why = _relation(likeness(secret, loaded[id], loaded[other]), is_namesake, whose)
            if (why == VERSION or (why == COPY and case.user_ids)) and other not in included:
                included[other] = why
                latest.append(other)
            elif why and related.get(other) not in _COPIES:
                related[other] = why
    ids = erasure.with_descendants(store.database, [*case.ids, *included])
    related = {id: why for id, why in related.items() if id not in ids}
    return replace(case, ids=ids, included=included, related=related)


def _name(secret: bytes, id: str) -> str:
    """The id that its log gave it, the same whether it was masked or not."""
    name = re.sub(r"~\d+$", "", id)
    return min(identities(secret, name) - {name}, default=name)


def _relation(alike: Likeness, is_namesake: bool, is_theirs: bool | None) -> str:
    """`is_theirs` is None where either has no end user. Strangers often say much the same."""
    if not is_namesake:
        is_copy = alike.share == 1 and alike.user_letters >= _TELLING_CHARS
        return COPY if is_copy and is_theirs is not False else ""
    is_version = alike.share >= 0.5 and (alike.user_share == 1 or is_theirs)
    if is_theirs is False:
        return OTHERS_COPY if is_version else ""
    return VERSION if is_version else NEAR if alike.user_share >= 0.5 else NAMESAKE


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
