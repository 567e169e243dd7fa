"""Is a bot's window found from bare transcripts? `python -m benchmarks.lapses.windowed`

A scripted bot keeps its last N messages. It is told an order number and needs it later.
"""

import json
import random
from collections.abc import Iterator

from ctxreplay.model import Session
from ctxreplay.policies.files import preset
from ctxreplay.readers import read_bytes
from ctxreplay.scanning.scan import scan
from ctxreplay.scanning.summary import ScanSummary

_TALK = (
    ("Do you deliver at weekends?", "On Saturdays, in most areas."),
    ("Is there a charge for returns?", "Returns are free within a month."),
    ("The box was a bit battered.", "That can happen in transit."),
    ("Do you have a shop I could visit?", "We only sell online."),
    ("Does it come in green?", "In green, cream and steel."),
    ("How long is the warranty?", "It lasts two years."),
)
_REACTIONS = ("I already gave it to you: {}.", "{}", "It's {}, as I said.", "Never mind.")
_SLIPS = 0.05
"""How often it asks for what it still has."""


def chats(window: int, count: int = 200, seed: int = 0) -> Iterator[list[tuple[str, str]]]:
    """Each as what the customer says and what the bot answers."""
    draw = random.Random(seed)
    for _ in range(count):
        order, gap = f"A-{draw.randrange(1000, 10_000)}", draw.randrange(1, window + 4)
        talk = [(f"My kettle leaks. The order number is {order}.", "Let me look into that.")]
        talk += draw.choices(_TALK, k=gap)
        if 2 * len(talk) + 1 <= window and draw.random() > _SLIPS:
            yield [*talk, ("Please replace it.", f"A replacement for {order} is on its way.")]
        else:
            asking = ("Please replace it.", "Of course. What is your order number?")
            yield [*talk, asking, (draw.choice(_REACTIONS).format(order), "Thank you.")]


def sessions(window: int, count: int = 200, seed: int = 0) -> Iterator[Session]:
    for number, talk in enumerate(chats(window, count, seed)):
        messages = [
            {"role": role, "content": text}
            for exchange in talk
            for role, text in zip(("user", "assistant"), exchange, strict=True)
        ]
        log = json.dumps({"id": f"chat-{number}", "messages": messages})
        yield from read_bytes(log.encode(), "chats.json")


def estimate(window: int, seed: int = 0) -> int | None:
    scans = scan(sessions(window, seed=seed), preset("as-recorded"), {})
    return ScanSummary(list(scans)).curve.memory


if __name__ == "__main__":
    for size in (6, 10, 20, 40, 80):
        print(f"A window of {size}:", *(estimate(size, seed=seed) for seed in range(5)))
