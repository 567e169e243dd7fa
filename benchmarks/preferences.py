"""Are a user's preferences noticed and kept? `python -m benchmarks.preferences FOLDER`

FOLDER holds PrefEval's topics and its filler chats. Each preference is said early in a chat, buried
under filler, and followed by its question.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import ctxreplay as cr
from ctxreplay.model import Session
from ctxreplay.readers import read_bytes
from ctxreplay.run import Run
from ctxreplay.text.rules import standing_rules

_FILLER = "filtered_inter_turns.json"
_SMALL_ROOM = 1500
_TUNED_ON = 24


class Chat(NamedTuple):
    preference: str
    session: Session


def filler_chats(folder: Path) -> list[list[dict[str, str]]]:
    return [one["conversation"] for one in json.loads((folder / _FILLER).read_bytes())]


def chats(folder: Path) -> Iterator[Chat]:
    """The preference is the second request, since every policy keeps the first."""
    fillers = filler_chats(folder)
    topics = (path for path in sorted(folder.glob("*.json")) if path.name != _FILLER)
    for number, case in enumerate(one for path in topics for one in json.loads(path.read_bytes())):
        filler = fillers[number % len(fillers)]
        said, asked = (_exchange(case[field]) for field in ("preference", "question"))
        messages = [*filler[:2], *said, *filler[2:], *asked]
        log = {"id": f"chat-{number}", "model": "gpt-4o", "messages": messages}
        (session,) = read_bytes(json.dumps(log).encode(), "chat.json")
        yield Chat(case["preference"], session)


def _exchange(text: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": text}, {"role": "assistant", "content": "Very well."}]


def is_kept(chat: Chat, run: Run) -> bool:
    return any(chat.preference in block.text for block in run.prompt(len(run.session.turns)).blocks)


def noticed(some: Sequence[Chat]) -> tuple[int, int]:
    """Of the preferences that a small sliding window drops, those that are an unmet rule."""
    window, found, dropped = cr.load_policy("sliding-window", room=_SMALL_ROOM), 0, 0
    for chat in some:
        if not is_kept(chat, run := cr.replay(chat.session, window)):
            dropped += 1
            found += any(n.kind == "rule" and n.value in chat.preference for n in run.needs.unmet)
    return found, dropped


def false_alarms(folder: Path) -> tuple[int, int]:
    """Of the users' filler messages, those taken for rules."""
    said = [m["content"] for chat in filler_chats(folder) for m in chat if m["role"] == "user"]
    return sum(bool(standing_rules(text)) for text in said), len(said)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    every = list(chats(folder))
    print("{} of {} dropped preferences are an unmet rule".format(*noticed(every)))
    print("{} of {} filler messages are taken for rules".format(*false_alarms(folder)))
    tuning, others = cr.tune([chat.session for chat in every[:_TUNED_ON]]), every[_TUNED_ON:]
    kept = sum(is_kept(chat, cr.replay(chat.session, tuning.best.policy)) for chat in others)
    print(f"Tuned on {_TUNED_ON} chats: {tuning.sentence}")
    print(f"That policy keeps the preference word for word in {kept} of {len(others)} other chats")


if __name__ == "__main__":
    main()
