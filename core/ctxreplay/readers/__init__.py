"""Reading logs. The reader is chosen by the file's content."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

from ctxreplay.model import InputError, NotALog, Session, UnknownFormat, expect
from ctxreplay.readers import accounting, limits, native
from ctxreplay.readers.agents import (
    atif,
    claude_code,
    claude_stream,
    cline,
    codex,
    copilot_cli,
    cursor,
    gemini_cli,
    mini_swe_agent,
    opencode,
    openhands_events,
    pi,
    swe_agent,
)
from ctxreplay.readers.apis import (
    anthropic_messages,
    bedrock,
    gemini_api,
    har,
    litellm,
    openai_chat,
    openai_responses,
)
from ctxreplay.readers.archives import File, Progress, files_at, files_in
from ctxreplay.readers.frameworks import ai_sdk, inspect_ai, openai_agents, pydantic_ai
from ctxreplay.readers.logfile import LogFile
from ctxreplay.readers.options import ImportKeywords, ImportOptions, Understood
from ctxreplay.readers.supplied import amend
from ctxreplay.readers.traces import langchain_messages, langfuse, langsmith, otel
from ctxreplay.readers.transcripts import (
    chatgpt,
    claude_ai,
    dialogue_json,
    intercom,
    livechat,
    sharegpt,
    table,
    text,
    zendesk,
)
from ctxreplay.readers.unsupported import refuse_known
from ctxreplay.wire.plain import plain

READERS = (
    native.READER,
    claude_stream.READER,
    claude_code.READER,
    *(gemini_cli.READER, opencode.READER, copilot_cli.READER),
    *(cursor.READER, pi.READER, cline.READER, openhands_events.READER),
    *(har.READER, litellm.READER, *bedrock.READERS),
    *(langfuse.READER, langsmith.READER, *otel.READERS, langchain_messages.READER),
    *(codex.READER, atif.READER, swe_agent.READER, mini_swe_agent.READER),
    *(inspect_ai.READER, openai_agents.READER, pydantic_ai.READER, ai_sdk.READER),
    *(openai_responses.READER, gemini_api.READER),
    *(chatgpt.READER, claude_ai.READER, sharegpt.READER, zendesk.READER, intercom.READER),
    livechat.READER,
    *(dialogue_json.READER, table.READER, text.READER),
    *(anthropic_messages.READER, openai_chat.READER),
)
"""The first that matches reads a file. Specific formats come first: several also have the
`messages` key of OpenAI's."""
_GENERIC = READERS[READERS.index(openai_responses.READER) :]
"""Their shapes are common enough to turn up inside other formats."""


@dataclass(frozen=True)
class Reading:
    """What became of one file: sessions, or a fault."""

    name: str
    sessions: list[Session] = field(default_factory=list)
    fault: InputError | None = None
    understood: Understood = field(default_factory=Understood)

    @property
    def is_other_file(self) -> bool:
        """As the images in an export are. It is no failure to pass over one."""
        return isinstance(self.fault, NotALog)

    @property
    def refusal(self) -> str:
        known = f" (these are: {', '.join(reader.name for reader in READERS)})"
        formats = known if isinstance(self.fault, UnknownFormat) else ""
        return f"Cannot read {self.name}: {self.fault}{formats}."

    @property
    def skip(self) -> str:
        """The same for one file among several, without the list of formats."""
        return f"Skipped {self.name}: {self.fault}."


def read(
    path: str | os.PathLike[str] | Sequence[Any] | Mapping[str, Any],
    *,
    progress: Progress | None = None,
    **options: Unpack[ImportKeywords],
) -> list[Session]:
    """The sessions in a log file, a folder or an archive, or in messages or requests in memory.

    Files that were skipped are in the first session's notes. If nothing can be read, it raises
    `InputError`, which names the cause. The keywords are the options of `ctxreplay import`.
    """
    if not isinstance(path, str | os.PathLike):
        expect("path", path, list | tuple | Mapping, "a path, a list of messages or a request")
        try:
            data = json.dumps(plain(path)).encode()
        except InputError as error:
            raise InputError(f"Cannot read messages: {error}.") from None
        return read_bytes(data, "messages", **options)
    return read_with(Path(path), ImportOptions.of(options), progress)


def read_with(
    path: Path, options: ImportOptions, progress: Progress | None = None
) -> list[Session]:
    return _gathered(read_each(files_at(path), options, progress), str(path))


def read_bytes(data: bytes, name: str, **options: Unpack[ImportKeywords]) -> list[Session]:
    return _gathered(read_each(files_in(data, name), ImportOptions.of(options)), name)


def read_each(
    files: Iterable[File], options: ImportOptions, progress: Progress | None = None
) -> Iterator[Reading]:
    for file in files:
        if progress:
            progress(file.start, file.name)
        yield read_file(file, options)


def read_file(file: File, options: ImportOptions) -> Reading:
    if isinstance(file.content, InputError):
        return Reading(file.name, fault=file.content)
    log = LogFile(file.name, file.content, list(file.notes), options)
    try:
        sessions = [amend(session, options) for session in _sessions(log)]
    except InputError as error:
        # Without its traceback, which would keep the parsed file in memory.
        return Reading(file.name, fault=type(error)(str(error)), understood=log.understood)
    except MemoryError:
        return Reading(file.name, fault=InputError(limits.NO_MEMORY))
    return Reading(file.name, _with_distinct_ids(sessions), understood=log.understood)


def _sessions(log: LogFile) -> list[Session]:
    refuse_known(log)
    reader = next((reader for reader in READERS if reader.matches(log)), None)
    if reader is None:
        raise UnknownFormat("it is in no known format")
    sessions = [session for session in reader.read(log) if session.blocks]
    if not sessions:
        why = f" ({log.notes[-1].removesuffix('.')})" if log.notes else ""
        raise InputError(
            f"it looks like a log in the {reader.name} format, but has no messages{why}"
        )
    accounting.check(log, sessions, reader.name, is_generic=reader in _GENERIC)
    return [
        replace(
            session,
            format=session.format or reader.name,
            source=session.source or log.name,
            notes=(*log.notes, *session.notes),
        )
        for session in sessions
    ]


def _gathered(each: Iterable[Reading], name: str) -> list[Session]:
    readings = list(each)
    sessions = [session for reading in readings for session in reading.sessions]
    faulty = [reading for reading in readings if reading.fault]
    if not sessions and len(faulty) == 1:
        raise InputError(faulty[0].refusal)
    if not sessions:
        causes = " ".join(r.skip for r in sorted(faulty, key=lambda r: r.is_other_file)[:5])
        raise InputError(f"Cannot read any of the {len(faulty):,} files in {name}. {causes}")
    sessions[0] = replace(sessions[0], notes=(*sessions[0].notes, *(r.skip for r in faulty)))
    return _with_distinct_ids(sessions)


def _with_distinct_ids(sessions: list[Session]) -> list[Session]:
    seen: Counter[str] = Counter()
    for i, session in enumerate(sessions):
        id = session.id
        while id in seen:
            seen[session.id] += 1
            id = f"{session.id}-{seen[session.id]}"
        seen[id] = 1
        sessions[i] = session if id == session.id else replace(session, id=id)
    return sessions
