"""Personal data: masking it, and exporting or erasing a customer's sessions."""

from ctxreplay.privacy.export_delete import (
    Case,
    delete,
    expire,
    export,
    find_case,
    overdue,
    retention_days,
    set_retention,
)
from ctxreplay.privacy.masking import Masker
from ctxreplay.privacy.placeholders import mask_fact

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
    "set_retention",
]
