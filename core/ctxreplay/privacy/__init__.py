"""Personal data: masking it, and exporting or erasing a customer's sessions."""

from ctxreplay.privacy.cases import Case, find_case
from ctxreplay.privacy.export_delete import (
    delete,
    expire,
    export,
    overdue,
    retention_days,
    set_retention,
)
from ctxreplay.privacy.masking import Masker
from ctxreplay.privacy.typed import mask_fact, search

__all__ = [
    "Case",
    "Masker",
    "delete",
    "expire",
    "export",
    "find_case",
    "mask_fact",
    "overdue",
    "retention_days",
    "search",
    "set_retention",
]
