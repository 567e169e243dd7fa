"""Sending a turn's prompt again, to see how a model answers it."""

from ctxreplay.engine.prompt import Prompt
from ctxreplay.llm.endpoint import Endpoint
from ctxreplay.wire.parts import read_message

MAX_REPLY_TOKENS = 1000


def ask_again(endpoint: Endpoint, prompt: Prompt) -> str:
    """The reply's words and tool calls. This is a paid call."""
    request = prompt.as_request(endpoint.chat_model) | {"max_completion_tokens": MAX_REPLY_TOKENS}
    parts = read_message(endpoint.reply(request) | {"role": "assistant"}).sent_parts()
    return "\n".join(f"{part.tool}({part.text})" if part.tool else part.text for part in parts)
