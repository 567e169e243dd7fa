"""Reader for OpenTelemetry spans. The vocabulary is chosen span by span."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

from ctxreplay.model import Session
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.readers.traces import assembly, genai, openinference
from ctxreplay.readers.traces.attributes import new_node
from ctxreplay.readers.traces.call_tree import TraceNode
from ctxreplay.readers.traces.envelopes import flatten
from ctxreplay.readers.traces.gaps import has_history
from ctxreplay.readers.traces.payloads import refusing_deep_json
from ctxreplay.readers.traces.span import Span, once_each

GENAI, OPENINFERENCE = "otel-genai", "openinference"


@refusing_deep_json()
def read_spans(spans: Iterable[Span]) -> list[Session]:
    """The sessions that these spans hold, in whatever order and however often each is given.

    Spans that hold no messages yet give no session.
    """
    spans = once_each(spans)
    nodes = list(map(read_node, spans))
    ids = assembly.session_ids(nodes)
    inferred = {ids[span.trace_id] for span in spans if openinference.speaks(span)}
    return with_formats(assembly.sessions(nodes, ids, {}), inferred)


def with_formats(sessions: list[Session], inferred: Collection[str]) -> list[Session]:
    """Those that have messages. `inferred` are the ids of those in OpenInference's vocabulary."""
    return [
        replace(session, format=OPENINFERENCE if session.id in inferred else GENAI)
        for session in sessions
        if session.blocks
    ]


@refusing_deep_json()
def session_ids(spans: Iterable[Span]) -> dict[str, str]:
    """For each trace, the id of its session: the conversation's, or else a trace's."""
    spans = once_each(spans)
    ids = assembly.session_ids([new_node(span, "other") for span in spans])
    has_unnamed = sum(trace == id for trace, id in ids.items()) > 1  # whose content must be read
    return assembly.session_ids(list(map(read_node, spans))) if has_unnamed else ids


@refusing_deep_json()
def joining_texts(spans: Iterable[Span]) -> list[str]:
    """The replies by which calls that name no conversation could be joined to stored ones."""
    found: list[str] = []
    heads = ((span, new_node(span, "other")) for span in once_each(spans))
    unnamed = (span for span, head in heads if not (head.conversation or head.process_conversation))
    for call in map(read_node, unnamed):
        replies = [message for message in call.prompt if message.role == "assistant"]
        if call.role == "model":
            found += (part.text for one in (*replies[-1:], call.reply) for part in one.parts[-1:])
    return list(filter(None, found))


def has_messages(call: TraceNode) -> bool:
    return has_history(call) or any(part.text for part in call.reply.parts)


def read_node(span: Span) -> TraceNode:
    if not openinference.speaks(span):
        return genai.read_node(span) if genai.speaks(span) else new_node(span, "other")
    node = openinference.read_node(span)
    # A span can have its kind in one vocabulary and its content in the other.
    is_bare = node.role == "model" and not node.prompt and genai.speaks(span)
    return other if is_bare and (other := genai.read_node(span)).prompt else node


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
    nodes = [read_node(span) for span in once_each(_spans(log, log.notes))]
    return assembly.file_sessions(nodes, log.notes)


READERS = tuple(Reader(name, partial(_matches, name), _read) for name in (OPENINFERENCE, GENAI))
