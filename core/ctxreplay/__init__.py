"""Replay an LLM agent's context from its logs. Only the names exported here are public."""

from ctxreplay.counting import count_tokens
from ctxreplay.live import ContextManager
from ctxreplay.model import InputError
from ctxreplay.policies.files import load_policy, presets
from ctxreplay.readers import read
from ctxreplay.run import replay, trace
from ctxreplay.tuning.search import tune

__all__ = [
    "ContextManager",
    "InputError",
    "count_tokens",
    "load_policy",
    "presets",
    "read",
    "replay",
    "trace",
    "tune",
]
