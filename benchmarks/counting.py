"""Measures the counts against providers' bills, and the estimator against the vocabulary.

Run it with `python -m benchmarks.counting LOGS [LOCALES]`. LOGS holds a subfolder of logs for each
format, and billed requests in `token-truth/pairs.jsonl`. LOCALES is a gettext locale folder.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.texts import Sample, logs, readable, translations
from ctxreplay import count_tokens, replay
from ctxreplay.model import Session
from ctxreplay.tokens.estimator import estimate
from ctxreplay.tokens.tokenizer import tokenizer

LONG_TURNS = 90
_SHOWN_LANGUAGES = ("zh_CN", "ja", "ko", "hi", "th", "ar", "ru", "de", "es", "fi")


class Request(NamedTuple):
    counted: int
    billed: int
    is_plain: bool

    @property
    def is_close(self) -> bool:
        return abs(self.counted - self.billed) <= max(5, 0.03 * self.billed)


def requests(path: Path) -> list[Request]:
    found = []
    for pair in map(json.loads, path.read_bytes().splitlines()):
        body = pair["request"]
        has_calls = any(message.get("tool_calls") for message in body["messages"])
        is_plain = not (has_calls or body.get("tools") or body.get("response_format"))
        found.append(Request(count_tokens(body), pair["prompt_tokens"], is_plain))
    return found


def turn_errors(session: Session) -> list[float]:
    """How far each billed turn's as-recorded count is from its bill, as a share of it."""
    pairs = zip(replay(session).replay.tokens.tolist(), session.turns, strict=True)
    return [abs(own / turn.usage.prompt_tokens - 1) for own, turn in pairs if turn.usage]


def held_out_errors(samples: Iterable[Sample]) -> dict[str, float]:
    count = tokenizer("o200k_base").count
    return {
        sample.name: sum(map(estimate, sample.texts)) / sum(map(count, sample.texts)) - 1
        for sample in samples
        if sample.is_held_out
    }


def _spread(errors: Iterable[float]) -> str:
    middle, high = np.percentile(np.abs(list(errors)), [50, 95])
    return f"median {middle:5.1%}, 95th percentile {high:5.1%}"


def _print_calibration(folder: Path) -> None:
    by_format: dict[str, list[float]] = defaultdict(list)
    for _, sessions in readable(folder):
        for session in sessions:
            errors = turn_errors(session)
            if 1 < len(errors) < LONG_TURNS:  # a single turn is fitted exactly
                by_format[session.format].append(median(errors))
    print(f"Counts against the bill in sessions under {LONG_TURNS} turns, by their median turn")
    for name, medians in by_format.items():
        print(f"  {name:<20}{len(medians):3} sessions, {_spread(medians)}")


def main(log_folder: str, locale_folder: str | None = None) -> None:
    if tokenizer("o200k_base").is_estimate or tokenizer("cl100k_base").is_estimate:
        raise SystemExit("The benchmark needs tiktoken's vocabularies.")
    folder = Path(log_folder)
    asked = requests(folder / "token-truth" / "pairs.jsonl")
    plain = [one for one in asked if one.is_plain]
    print(f"Requests within max(5 tokens, 3%): {sum(r.is_close for r in asked)} of {len(asked)}")
    for label, some in (("Requests", asked), ("Plain chats", plain)):
        print(f"{label} exact: {sum(r.counted == r.billed for r in some)} of {len(some)}")
    _print_calibration(folder)
    errors = held_out_errors(logs(folder))
    print(f"Estimator on {len(errors)} held-out logs: {_spread(errors.values())}")
    if locale_folder and (errors := held_out_errors(translations(Path(locale_folder)))):
        print(f"Estimator on held-out text in {len(errors)} languages: {_spread(errors.values())}")
        print(" ", *(f"{name} {errors[name]:+.0%}" for name in _SHOWN_LANGUAGES if name in errors))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
