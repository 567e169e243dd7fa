"""The data model: a session of blocks and turns, whatever log it was read from."""

from ctxreplay.model.block import FIXED_KINDS, Block, Kind, Section
from ctxreplay.model.errors import InputError, NotALog, UnknownFormat, expect, explain, unknown_name
from ctxreplay.model.session import Compaction, Origin, Session, Turn, Usage
from ctxreplay.model.spans import Positions, Scores, Spans

__all__ = [
    "FIXED_KINDS",
    "Block",
    "Compaction",
    "InputError",
    "Kind",
    "NotALog",
    "Origin",
    "Positions",
    "Scores",
    "Section",
    "Session",
    "Spans",
    "Turn",
    "UnknownFormat",
    "Usage",
    "expect",
    "explain",
    "unknown_name",
]
