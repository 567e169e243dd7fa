"""A log in which the second of two prompts is cut, and has no bill."""

from dataclasses import replace

from ctxreplay.model import Usage
from ctxreplay.readers import native
from tests.support.sessions import chat, exchanges

NOTE = "Skipped line 9: it is cut off."


def partial_session():
    session = chat(*exchanges(2), id="cut")
    first, second = session.turns
    turns = (replace(first, usage=Usage(13)), replace(second, incomplete=True))
    return replace(session, turns=turns, notes=(NOTE,))


def partial_log():
    return "".join(native.write(partial_session()))
