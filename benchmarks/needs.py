"""Draws needs from public logs for labelling, and scores the labels in `need_labels.csv`.

`python -m benchmarks.needs LOGS` prints the precision. With `--show GROUP` it prints that group's
sample instead, each need with its source and its use. The labels are model-labelled: `true` where
the turn depended on what the need names. Rows marked `development` were read while the rules
were written, and are never drawn.
"""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import ctxreplay as cr
from ctxreplay.analysis.needs.need import LOST_FOR_GOOD, Need
from ctxreplay.model import Block, Kind, Session, spans
from ctxreplay.text.literals import short_values

_SUPPORT = ("openai-chat/tau-bench*",)
_CODING = ("claude-code/*", "codex/*", "mini-swe-agent/*", "swe-agent/*")
GROUPS = {
    "support values": ("value", _SUPPORT, 50),
    "coding values": ("value", _CODING, 50),
    "short values": ("short value", _SUPPORT + _CODING, 30),
    "quotes": ("quote", _CODING, 25),
    "requests": ("request", _SUPPORT + _CODING, 40),
    "rules": ("rule", _SUPPORT + _CODING, 40),
}
"""Each one's kind of need, its logs and the size of its sample."""
_SEED = 2
_LABELS = Path(__file__).with_name("need_labels.csv")
_CONTEXT_CHARS = 70


class Place(NamedTuple):
    """Names a need without quoting the log."""

    file: str
    session: int
    turn: int
    source: int
    offset: int
    """Where its words start in the source block's text, or -1 if that has them escaped."""
    length: int


def _kind(need: Need) -> str:
    is_short = need.kind == "value" and short_values(need.value) == (need.value,)
    return "short value" if is_short else need.kind


def population(logs: Path, group: str) -> dict[Place, tuple[Session, Need]]:
    (kind, patterns, _), found = GROUPS[group], {}
    for path in sorted(path for pattern in patterns for path in logs.glob(pattern)):
        name = f"{path.parent.name}/{path.name}"
        for index, session in enumerate(cr.read(path)):
            for need in (need for need in cr.replay(session).needs.all if _kind(need) == kind):
                offset = session.blocks[need.source].text.find(need.value)
                place = Place(name, index, need.turn, need.source, offset, len(need.value))
                found[place] = session, need
    return found


def described(place: Place, session: Session, need: Need) -> Iterator[str]:
    """Its source, and then the reply that used it or the request in hand."""
    turn, words = session.turn(need.turn), need.value[:_CONTEXT_CHARS]
    reply, prompt = (
        [session.blocks[at] for at in spans.positions(part)] for part in (turn.reply, turn.prompt)
    )
    uses = [b for b in reply if words in b.text and b.kind is not Kind.REASONING] or reply[-1:]
    if need.kind in LOST_FOR_GOOD:
        uses = [block for block in prompt if block.kind is Kind.USER][-1:]
    yield f"{','.join(map(str, place))}  {need.description}"
    yield from (_around(block, words) for block in (session.blocks[need.source], *uses[:1]))


def _around(block: Block, words: str) -> str:
    at = max(0, block.text.find(words))
    text = block.text[max(0, at - _CONTEXT_CHARS) : at + len(words) + _CONTEXT_CHARS]
    return f"    {block.label}: {' '.join(text.split())}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    parser.add_argument("--show", choices=GROUPS)
    chosen = parser.parse_args()
    with _LABELS.open(newline="") as file:
        _, *rows = csv.reader(file)
    labels = {Place(name, *map(int, numbers)): label for name, *numbers, label in rows}
    for group in [chosen.show] if chosen.show else GROUPS:
        needs = population(chosen.logs, group)
        unseen = sorted(place for place in needs if labels.get(place) != "development")
        sample = Random(_SEED).sample(unseen, GROUPS[group][2])
        if chosen.show:
            for place in sample:
                print(*described(place, *needs[place]), sep="\n")
        elif unlabelled := sum(place not in labels for place in sample):
            raise SystemExit(f"{unlabelled} {group} needs have no label: the rules have changed.")
        else:
            right = sum(labels[place] == "true" for place in sample)
            print(f"{group}: {right} of {len(sample)} are true, drawn from {len(needs):,} needs")


if __name__ == "__main__":
    main()
