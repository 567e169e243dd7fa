"""Finding the rule that made a log's prompts. Each trimmer guesses, and a replay checks it."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Literal

from ctxreplay.engine.edits import Piece, State
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.replay import Replay, once_a_session
from ctxreplay.engine.trimmer import Guess, Messages, Observed, Trimmer, TrimmerTurn
from ctxreplay.engine.trimmer_loop import TrimmerLoop, grown
from ctxreplay.model import Kind, Session, expect
from ctxreplay.policies.files import preset
from ctxreplay.strategies import TRIMMERS
from ctxreplay.text.phrases import counted, listed

_LEAST_MATCHED = 0.8
"""Of the prompts from the first cut on. Those before it fit any rule."""
_MOST_CUTS_STUDIED = 100
_GUESSES_CHECKED = 4
_ENOUGH_CUTS = 3
_SIZES = ("tokens", "characters", "words")
_NUMBER = re.compile(r"\d[\d,]*")


@dataclass(frozen=True)
class Identification:
    """The rule that a log follows, if one was found."""

    sentence: str
    policy: Policy | None = None
    matched: float = 0
    """The share of the log's prompts that the policy reproduces."""
    detail: str = ""
    """What the log leaves open."""

    @property
    def trimmer(self) -> Trimmer | None:
        return next(iter(self.policy.trimmers), None) if self.policy else None


def identify(session: Session) -> Identification:
    """Finds the rule and settings that reproduce a session's prompts, or says that none does."""
    expect("session", session, Session, "one of the sessions that `read` returns")
    return identified(Replay(session, preset("as-recorded")))


@once_a_session
def identified(replay: Replay) -> Identification:
    recorded, session = replay.recorded, replay.session
    cuts = sorted({event.turn for event in recorded.events if event.is_eviction})
    own = [one for one in TRIMMERS if session.format in one.formats]
    if not cuts and not own:
        return _untrimmed(recorded)
    calls = _observed(recorded, cuts)
    best, hits = tuple[Guess, ...](), list[bool]()
    for guesses in _candidates(own or [one for one in TRIMMERS if not one.formats], calls):
        found = _reproduced(Replay(session, _policy(guesses)), recorded)
        best, hits = (guesses, found) if sum(found) > sum(hits) else (best, hits)
        if all(found):
            break
    telling = hits[cuts[0] - 1 :] if cuts else hits
    if not best or sum(telling) < _LEAST_MATCHED * len(telling):
        cut = f"its history is cut at {counted(len(cuts), 'turn')}" if cuts else "it never cuts"
        return Identification(f"No rule that ctxreplay knows fits this log: {cut}.")
    only_drops = all(e.edit.state is State.DROPPED for e in recorded.events if e.is_eviction)
    if len(cuts) == 1 and only_drops and not own:
        return Identification(f"Cannot tell the rule: the history is cut only at turn {cuts[0]:,}.")
    rule = ", and ".join(guess.trimmer.rule for guess in best)
    score = f"reproduces {sum(hits):,} of {counted(len(hits), 'prompt')}"
    sentence = f"The agent {rule}: {score}."
    if not cuts:
        sentence = f"Nothing was cut, which fits an agent that {rule}: {score}."
    if (since := len(hits) - hits[::-1].index(True)) <= len(hits) - _ENOUGH_CUTS:
        sentence += f" None after turn {since:,} fits, so the rule may have changed there."
    if best[0].trimmer.keeps_verbatim and _rewrites_system(recorded, cuts):
        sentence += " Its system prompt changes with each cut, and may hold a summary."
    detail = " ".join(_open_points(best, len(cuts), hits))
    return Identification(sentence, _policy(best), sum(hits) / len(hits), detail)


def _rewrites_system(recorded: Replay, cuts: list[int]) -> bool:
    blocks = recorded.session.blocks
    changed = {
        delta.turn.number
        for delta in recorded.index.deltas[1:]
        if any(blocks[at].kind is Kind.SYSTEM for at in delta.entering)
    }
    return bool(cuts) and changed == set(cuts)


def _untrimmed(recorded: Replay) -> Identification:
    turns = recorded.session.turns
    if any(turn.origin != "recorded" or turn.incomplete for turn in turns) or len(turns) < 2:
        return Identification("Cannot tell the rule: the log does not hold a series of requests.")
    return Identification(
        f"The agent sends the whole history: reproduces {len(turns):,} of {len(turns):,} prompts.",
        preset("keep-all"),
        1,
        f"It may have a limit above this log's peak of {recorded.tokens.max():,} tokens.",
    )


def _open_points(guesses: Sequence[Guess], cuts: int, hits: list[bool]) -> Iterator[str]:
    if missed := [turn for turn, is_hit in enumerate(hits, 1) if not is_hit]:
        yield f"It differs at {'turn' if len(missed) == 1 else 'turns'} {listed(missed)}."
    for name, (low, high) in (pair for guess in guesses for pair in guess.ranges.items()):
        if low < high:
            end = "up" if high == math.inf else f"to {high:,.0f}"
            yield f"Any {name} from {low:,.0f} {end} fits."
    if any(str(dict(one.trimmer).get("counts")).endswith(_SIZES) for one in guesses):
        yield "A limit in another unit of size may fit as well."
    if 0 < cuts < _ENOUGH_CUTS and not guesses[0].trimmer.formats:
        yield f"It acted only {('once', 'twice')[cuts - 1]}, so other rules may fit as well."
    if cuts and not all(guess.trimmer.keeps_verbatim for guess in guesses):
        yield "The summaries are the log's own."


def _policy(guesses: Sequence[Guess]) -> Policy:
    trimmers = tuple(guess.trimmer for guess in guesses)
    rule = ", and ".join(trimmer.rule for trimmer in trimmers)
    return Policy(name=trimmers[0].kind, description=f"It {rule}.", strategies=trimmers)


def _candidates(kinds: list[type[Trimmer]], calls: list[Observed]) -> list[tuple[Guess, ...]]:
    """The likeliest first. An agent may both drop messages and shorten the rest."""
    groups: dict[bool, list[Guess]] = {False: [], True: []}
    for kind in kinds:
        for guess in kind.guesses(calls):
            groups[kind.only_shortens].append(guess)
            if not guess.misses and guess.rank <= 1 and not kind.formats:
                break
    ranked = (sorted(group, key=lambda one: (one.misses, one.rank)) for group in groups.values())
    leaders = [group[:_GUESSES_CHECKED] for group in ranked if group]
    return list(product(*leaders)) if leaders else []


class _Observer(Trimmer):
    """Sends what the log sent, and so sees each call as a trimmer that fits would."""

    kind: Literal["observer"] = "observer"

    def trimmed(self, turn: TrimmerTurn, messages: Messages) -> Messages:
        sent = messages if _only_grows(turn) else turn.recorded
        turn.made[self.kind] = replace(turn), messages, sent
        return sent

    @property
    def rule(self) -> str:
        return "follows the log"


def _only_grows(turn: TrimmerTurn) -> bool:
    delta = turn.delta
    stayed = (
        at in delta.replaced and turn.index.blocks[at].kind is not Kind.SYSTEM
        for at in delta.leaving
    )
    return all(stayed) and set(delta.entering) == set(delta.fresh)


def _observed(recorded: Replay, cuts: list[int]) -> list[Observed]:
    """Some of the cuts, and the calls at which the history was largest without one."""
    index, turns = recorded.index, recorded.session.turns
    studied = cuts[:: math.ceil(len(cuts) / _MOST_CUTS_STUDIED) or 1]
    wanted = {*studied, *(turns[number - 1].continues for number in studied), len(turns)}
    loop = TrimmerLoop(index, Policy(strategies=(_Observer(),)), None, recorded.forks)
    histories, calls = dict[int | None, Messages](), []
    for delta in index.deltas:
        before = delta.turn.continues
        history = histories[before] if before in recorded.forks else histories.pop(before, [])
        histories[delta.turn.number] = history = grown(history, index, delta)
        turn, held, sent = loop.advance(delta).made["observer"]
        if delta.turn.number in wanted:
            calls.append(Observed(turn, history, held, sent))
    return calls


def _reproduced(tried: Replay, recorded: Replay) -> list[bool]:
    """By their words. Those of a summary, and the numbers in a placeholder, may differ."""

    @cache
    def words(piece: Piece) -> object:
        block = piece.block
        if block.kind is Kind.SUMMARY:
            return block.kind
        is_numbered = piece.state is State.SHORTENED
        return block.kind, block.call_id, _NUMBER.sub("", block.text) if is_numbered else block.text

    def said(replay: Replay, turn: int) -> list[object]:
        logged = (p for p in replay.pieces(turn) if p.at >= 0 or p.block.kind is Kind.SUMMARY)
        return [words(p) for p in logged if p.block.kind is not Kind.TOOL_DEFINITION]

    return [said(tried, one.number) == said(recorded, one.number) for one in tried.session.turns]
