"""Telling the screens and routes who the guard has let in.

Streamlit shows its scripts nothing of a connection but the headers, so it goes in one of those.
"""

import json
from collections.abc import Mapping

from starlette.datastructures import MutableHeaders
from starlette.types import Scope

from ctxreplay.store.actor import Actor

AT_THE_MACHINE = Actor("a user of this machine")
_HEADER = "x-ctxreplay-actor"


def vouch(scope: Scope, actor: Actor) -> None:
    """It takes the place of any such header that the client sent."""
    MutableHeaders(scope=scope)[_HEADER] = json.dumps(actor)


def actor_in(headers: Mapping[str, str]) -> Actor:
    return Actor(*json.loads(headers[_HEADER])) if _HEADER in headers else AT_THE_MACHINE
