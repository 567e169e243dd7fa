"""Deleting sessions some days after they were last imported."""

from datetime import UTC, datetime, timedelta

from ctxreplay.model import InputError
from ctxreplay.privacy.export_delete import Case, delete
from ctxreplay.store import Store, erasure

MAX_DAYS = 36_500
_SETTING = "retention_days"


def retention_days(store: Store) -> int | None:
    days = store.settings.get(_SETTING)
    return int(days) if days else None


def set_retention(store: Store, days: int | None) -> None:
    """None keeps sessions for good. Nothing is deleted until `expire`."""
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
