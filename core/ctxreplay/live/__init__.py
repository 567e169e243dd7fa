"""`ContextManager`: the engine, for one conversation that is still going on."""

from ctxreplay.live.manager import ContextManager

__all__ = ["ContextManager"]
