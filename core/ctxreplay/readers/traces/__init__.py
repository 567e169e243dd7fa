"""Traces from observability tools.

    envelopes -> spans -> a vocabulary -+
                  Langfuse, LangSmith --+-> steps -> duplicates -> gaps -> assembly -> sessions

`payloads` and `messages` read what the traced framework sent, in whichever shape it was.
"""

from ctxreplay.readers.traces.envelopes import flatten
from ctxreplay.readers.traces.otel import read_spans, session_ids
from ctxreplay.readers.traces.span import Span, SpanEvent

__all__ = ["Span", "SpanEvent", "flatten", "read_spans", "session_ids"]
