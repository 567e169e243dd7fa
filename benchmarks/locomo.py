"""Measures the `recall` preset on LoCoMo (Maharana et al., 2024), through the engine itself.

Run it with `python -m benchmarks.locomo FILE [--embeddings]`, where FILE is in LoCoMo's format.
Each question of categories 1 to 4 is a turn that forks from the end of the conversation. Its score
is the share of its evidence messages that are in that turn's prompt.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

from dateutil import parser

import ctxreplay as cr
from ctxreplay.engine.policy import Policy
from ctxreplay.model import Block, Kind, Session, Turn

ROOM = 2000
_SPEAKING = ((Kind.USER, "user"), (Kind.ASSISTANT, "assistant"))


def as_session(sample: dict[str, Any]) -> tuple[Session, dict[int, set[str]]]:
    """The conversation with a turn for each question, and those turns' evidence as block ids."""
    talk = sample["conversation"]
    blocks: list[Block] = []
    turns: list[Turn] = []
    for sitting in (key for key in talk if re.fullmatch(r"session_\d+", key)):
        time = parser.parse(talk[f"{sitting}_date_time"].replace(" on ", " ") + " UTC")
        for said in talk[sitting]:
            caption = f" [image: {said['blip_caption']}]" if said.get("blip_caption") else ""
            kind, role = _SPEAKING[said["speaker"] != talk["speaker_a"]]
            if (at := len(blocks)) and kind is Kind.ASSISTANT:
                turns.append(Turn(len(turns) + 1, ((0, at),), ((at, at + 1),), len(turns) or None))
            text = f"{said['speaker']}: {said['text']}{caption}"
            blocks.append(Block(said["dia_id"], kind, text, role, at, time=time))
    said_ids, end, last = {block.id for block in blocks}, len(blocks), len(turns)
    evidence = {}
    for asked in sample["qa"]:
        ids = set(re.findall(r"D\d+:\d+", " ".join(asked.get("evidence", ())))) & said_ids
        if asked["category"] <= 4 and ids:
            at = len(blocks)
            blocks.append(Block(f"q{at}", Kind.USER, asked["question"], "user", at, time=time))
            turns.append(Turn(len(turns) + 1, ((0, end), (at, at + 1)), continues=last))
            evidence[len(turns)] = ids
    return Session(sample["sample_id"], tuple(blocks), tuple(turns), model="gpt-4o"), evidence


def evidence_recall(samples: list[dict[str, Any]], policy: Policy, store: Path) -> list[float]:
    """A score for each question."""
    scores = []
    for session, evidence in map(as_session, samples):
        run = cr.replay(session, policy, store=store)
        if run.caveat:
            raise SystemExit(run.caveat)
        for turn, ids in evidence.items():
            scores.append(len(ids & {block.id for block in run.prompt(turn).blocks}) / len(ids))
    return scores


def recall_with(**settings: object) -> Policy:
    policy = cr.load_policy("recall", room=ROOM)
    window, recall = policy.strategies
    return policy.model_copy(update={"strategies": (window, recall.model_copy(update=settings))})


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("file", type=Path)
    arguments.add_argument("--embeddings", action="store_true", help="also with the local model")
    chosen = arguments.parse_args()
    samples = json.loads(chosen.file.read_bytes())
    policies = {
        "sliding-window": cr.load_policy("sliding-window", room=ROOM),
        "recall": recall_with(),
        "recall, decay_rate 0.05": recall_with(decay_rate=0.05),
    }
    if chosen.embeddings:
        policies["recall, local embeddings"] = recall_with(embeddings="local")
    with tempfile.TemporaryDirectory() as folder:
        for name, policy in policies.items():
            scores = evidence_recall(samples, policy, Path(folder, "store.duckdb"))
            print(f"{name:<26}{mean(scores):6.1%} of the evidence, over {len(scores)} questions")


if __name__ == "__main__":
    main()
