"""Personal data: masking it, handing it over and deleting it."""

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
from ctxreplay.text.safe_csv import safe_cell, safe_csv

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
    "safe_cell",
    "safe_csv",
    "set_retention",
]
