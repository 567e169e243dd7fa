"""`count_tokens`: the prompt tokens of one request body."""

from collections.abc import Mapping
from typing import Any

from ctxreplay.model import InputError
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.text.json_values import Object
from ctxreplay.tokens.sizes import measure
from ctxreplay.wire.openai_chat import checked_body, read_request


def count_tokens(request: Mapping[str, Any]) -> int:
    """The prompt tokens of an OpenAI Chat Completions request body. Raises `InputError`.

    A request that names no model, or another provider's, is counted with GPT-4o's vocabulary.
    """
    try:
        return _count(checked_body(request))
    except InputError as error:
        raise InputError(f"Cannot count the request: {error}.") from None
    except RecursionError:
        raise InputError("Cannot count the request: it is nested too deeply.") from None


def _count(body: Object) -> int:
    builder = SessionBuilder()
    for message in read_request(body, "", []):
        builder.say(message, is_turn=False)
    session = builder.build(model=body.get("model"))
    sizes = measure(session)
    return sizes.recorded(session.turns)[0] + sizes.counter.options(body)
