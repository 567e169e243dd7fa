"""From OpenTelemetry spans to sessions. The vocabulary is chosen span by span."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from ctxreplay.model import Session
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.readers.traces import assembly, genai, openinference
from ctxreplay.readers.traces.attributes import new_step
from ctxreplay.readers.traces.call_tree import Step
from ctxreplay.readers.traces.envelopes import flatten
from ctxreplay.readers.traces.payloads import refusing_deep_json
from ctxreplay.readers.traces.span import Span, once_each

GENAI, OPENINFERENCE = "otel-genai", "openinference"


@refusing_deep_json()
def read_spans(spans: Iterable[Span]) -> list[Session]:
    """The sessions that these spans hold, in whatever order and however often each is given.

    Spans that hold no messages yet give no session.
    """
    spans = once_each(spans)
    sessions = assembly.sessions([_step(span) for span in spans])
    ids = session_ids(spans)
    inferred = {ids[span.trace_id] for span in spans if openinference.speaks(span)}
    return [
        replace(session, format=OPENINFERENCE if session.id in inferred else GENAI)
        for session in sessions
        if session.blocks
    ]


def session_ids(spans: Iterable[Span]) -> dict[str, str]:
    """For each trace, the id of its session: the conversation's, or until one is named its own."""
    return assembly.session_ids([new_step(span, "other") for span in once_each(spans)])


def _step(span: Span) -> Step:
    if not openinference.speaks(span):
        return genai.read_step(span) if genai.speaks(span) else new_step(span, "other")
    step = openinference.read_step(span)
    # A span can have its kind in one vocabulary and its content in the other.
    is_bare = step.role == "model" and not step.prompt and genai.speaks(span)
    return other if is_bare and (other := genai.read_step(span)).prompt else step


def _spans(log: LogFile, notes: list[str]) -> list[Span]:
    spans = []
    for place, value in log.records:
        skipped: list[str] = []
        spans += flatten(value, skipped)
        notes += (f"{place.capitalize()}: {note}" if place else note for note in skipped)
    return spans


def _matches(name: str, log: LogFile) -> bool:
    """Spans in neither vocabulary count as GenAI's, whose reader says what they lack."""
    spans = (span for _, value in log.records for span in flatten(value))
    if name == OPENINFERENCE:
        return any(map(openinference.speaks, spans))
    return any(genai.speaks(span) or (span.attributes and span.name and span.end) for span in spans)


@refusing_deep_json()
def _read(log: LogFile) -> list[Session]:
    steps = [_step(span) for span in once_each(_spans(log, log.notes))]
    return assembly.file_sessions(steps, log.notes)


READERS = tuple(Reader(name, partial(_matches, name), _read) for name in (OPENINFERENCE, GENAI))
