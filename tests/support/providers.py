"""Writes call logs of Anthropic's Messages API and OpenAI's Responses API."""

import ctxreplay as cr
from ctxreplay.model import Session
from tests.support.sessions import Json, session_of, sized

FACT = "PK-30417"
LONG = sized(f"The crate is {FACT}.", 1500)


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def thinking(words: str) -> Json:
    return {"type": "thinking", "thinking": words, "signature": "c2ln"}


def use(id: str, name: str = "look", **arguments: object) -> Json:
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def answer(id: str, content: object) -> Json:
    return {"type": "tool_result", "tool_use_id": id, "content": content}


class Conversation:
    """A client of the Messages API that sends its whole history with each call."""

    def __init__(self, model: str = "claude-opus-4-6", **request: object) -> None:
        self.request = {"model": model, "system": "You help.", **request}
        self.messages: list[Json] = []
        self.rows: list[Json] = []

    def call(self, said: str | list[Json], *written: Json, **response: object) -> "Conversation":
        self.messages.append({"role": "user", "content": said})
        reply = {"role": "assistant", "content": list(written or [text(f"Ok {len(self.rows)}.")])}
        body = {"id": f"msg_{len(self.rows)}", "type": "message", **reply, **response}
        self.rows.append(
            {"request": self.request | {"messages": [*self.messages]}, "response": body}
        )
        self.messages.append(reply)
        return self

    def session(self) -> Session:
        return session_of(*self.rows)


def said(words: str) -> Json:
    content = [{"type": "output_text", "text": words}]
    return {"type": "message", "role": "assistant", "content": content}


def responses(
    *calls: tuple[object, list[Json]], model: str = "gpt-5.4", **more: object
) -> list[Json]:
    """Rows of calls that follow on by `previous_response_id`: each an input and an output."""
    return [
        {
            "request": {
                "model": model,
                "input": sent,
                "previous_response_id": f"r{n - 1}" if n else None,
            },
            "response": {"id": f"r{n}", "object": "response", "output": output, **more},
        }
        for n, (sent, output) in enumerate(calls)
    ]


def verdict(session: Session, turn: int | None = None, fact: str = FACT):
    return cr.trace(cr.replay(session), fact, turn)


def texts(session: Session, turn: int) -> list[str]:
    return [block.text for block in cr.replay(session).prompt(turn).blocks]
