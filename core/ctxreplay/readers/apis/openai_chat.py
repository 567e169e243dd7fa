"""Reader for OpenAI Chat Completions, and the many logs in its shape."""

from ctxreplay.readers.apis import call_log
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.wire.openai_chat import history_key, read_request, read_response


def _matches(log: LogFile) -> bool:
    return any(history_key(call_log.request_of(entry)) for _, entry in call_log.entries(log))


DIALECT = call_log.Dialect(
    lambda body: bool(history_key(body)), read_request, read_response, repeats_messages=True
)
READER = Reader("openai-chat", _matches, lambda log: call_log.read_entries(log, DIALECT))
