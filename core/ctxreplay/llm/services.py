"""Putting together what a session's strategies are handed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache, partial

from ctxreplay.engine.services import Earlier, Services
from ctxreplay.llm.paid_calls import Account
from ctxreplay.llm.tasks import Tasks
from ctxreplay.model import Block, Session, spans


def services_for(
    id: str,
    blocks: Sequence[Block],
    account: Account,
    earlier: Callable[[], Sequence[Earlier]] = tuple,
) -> Services:
    tasks = account.endpoint and Tasks(account, account.endpoint, id)
    return Services(
        summariser=tasks.summarise if tasks else None,
        extractor=tasks.extract if tasks else None,
        embedders={
            "local": partial(account.embed, id, "local", blocks),
            "endpoint": partial(account.embed, id, "endpoint", blocks),
        },
        earlier=cache(earlier),
    )


def as_earlier(
    sessions: Sequence[Session], until: datetime | None, account: Account
) -> list[Earlier]:
    """A session may have gone on after the later one began. That part is left out."""
    found = []
    for session in sessions:
        replied = {at: turn.time for turn in session.turns for at in spans.positions(turn.reply)}
        blocks, time = [], None
        # A block without a time is dated by the next that has one, so never too early.
        for at, block in reversed(list(enumerate(session.blocks))):
            time = block.time or replied.get(at) or time
            if time and until and time <= until and block.rewrites is None:
                blocks.append(replace(block, time=time))
        found.append(Earlier(session.id, blocks[::-1], services_for(session.id, blocks, account)))
    return found
