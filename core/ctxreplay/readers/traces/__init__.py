"""Readers for traces from observability tools: OpenTelemetry, Langfuse and LangSmith.

Each format becomes a `call_tree`; `duplicates` and `gaps` clean it, and `assembly` makes sessions.
"""

from ctxreplay.readers.traces.envelopes import flatten
from ctxreplay.readers.traces.otel import read_spans, session_ids
from ctxreplay.readers.traces.span import Span, SpanEvent

__all__ = ["Span", "SpanEvent", "flatten", "read_spans", "session_ids"]
