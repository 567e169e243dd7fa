"""Reader for logs of the Anthropic Messages API."""

from ctxreplay.readers.apis import call_log, openai_chat
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import Object, dig, objects
from ctxreplay.wire.anthropic import has_own_fields, read_request
from ctxreplay.wire.openai_chat import read_response


def _is_anthropic(entry: Object) -> bool:
    request = call_log.request_of(entry)
    has_own_reply = dig(entry, "response", "type") == "message"
    return bool(objects(request.get("messages"))) and (has_own_reply or has_own_fields(request))


def _matches(log: LogFile) -> bool:
    return any(_is_anthropic(entry) for _, entry in call_log.entries(log)[:20])


DIALECT = call_log.Dialect(
    openai_chat.DIALECT.holds_request, read_request, read_response, repeats_messages=True
)
READER = Reader("anthropic-messages", _matches, lambda log: call_log.read_entries(log, DIALECT))
