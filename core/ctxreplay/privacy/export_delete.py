"""Exporting and erasing a customer (an end user), a session, or what is past retention.

`cases` chooses the sessions. This writes the audit log; `store.erasure` rewrites the file.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from ctxreplay.model import InputError
from ctxreplay.privacy.cases import Case
from ctxreplay.privacy.cases import find_case as find_case
from ctxreplay.privacy.masking import Masker
from ctxreplay.readers import native
from ctxreplay.store import Store, erasure, otel_spans
from ctxreplay.text.phrases import listed

MAX_DAYS = 36_500
_SETTING = "retention_days"


def export(store: Store, case: Case, masker: Masker | None = None) -> Iterator[str]:
    """Lines in ctxreplay's own format. Whatever can fail does so before the first line."""
    store.actor.must_be_admin("export")
    sessions = [store.load(id) for id in case.ids]
    if masker:
        sessions = [masker.session(session) for session in sessions]
    store.audit.record("export", case.ids, f"by {case.scope}" + (", masked" if masker else ""))
    return (line for session in sessions for line in native.write(session))


def delete(store: Store, case: Case) -> None:
    """Erases the sessions. Once it returns, nothing of them is in the store's files."""
    store.actor.must_be_admin("delete")
    if case.user_ids:
        otel_spans.erase_strays_of(store.database, case.user_ids)
    erasure.erase(store.database, case.ids)
    store.audit.record("delete", case.ids, f"by {case.scope}")
    if case.user_ids and (late := [s.id for s in store.listings() if s.user_id in case.user_ids]):
        raise InputError(
            f"The end user is not wholly deleted: {listed(late)} arrived meanwhile. Delete again."
        )


def retention_days(store: Store) -> int | None:
    days = store.settings.get(_SETTING)
    return int(days) if days else None


def set_retention(store: Store, days: int | None) -> None:
    """None keeps sessions for good. Nothing is deleted until `expire`."""
    store.actor.must_be_admin("change the retention period")
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise InputError(f"The retention period must be 1 to {MAX_DAYS:,} days.")
    store.settings.set(_SETTING, (days and str(days)) or "")
    store.audit.record("retention", (), f"{days} days" if days else "off")


def overdue(store: Store, days: int | None) -> Case:
    if days is None:
        return Case("retention", ())
    old = erasure.imported_before(store.database, datetime.now(UTC) - timedelta(days))
    return Case("retention", erasure.with_descendants(store.database, old))


def expire(store: Store) -> Case:
    """Deletes what is past the store's retention period, if it has one."""
    case = overdue(store, retention_days(store))
    if case.ids:
        delete(store, case)
    return case
