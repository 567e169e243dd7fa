"""The DuckDB file that holds imported sessions. All SQL is in this package."""

from ctxreplay.store.database import Database, default_path
from ctxreplay.store.importing import Imported
from ctxreplay.store.listing import Listing
from ctxreplay.store.store import Store

__all__ = ["Database", "Imported", "Listing", "Store", "default_path"]
