"""Rule needs: the user's standing instructions, constraints and preferences.

Each is one need, met if every prompt holds it from when it is said until it is replaced.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ctxreplay.analysis.needs.need import Need
from ctxreplay.analysis.needs.passages import follow
from ctxreplay.analysis.needs.presence import Trial
from ctxreplay.engine.replay import Replay, once_a_session
from ctxreplay.model import Kind
from ctxreplay.text.rules import replaces, revocations


class _Rules(NamedTuple):
    said_in: dict[int, list[str]]
    in_force: list[dict[str, int]]
    """For each turn, its rules and their sources. Turns with the same rules share one dict."""


def find(trial: Trial) -> Iterator[Need]:
    replay, rules = trial.replay, _rules(trial.replay)
    found: dict[str, Need] = {}
    settled: set[str] = set()
    for delta, held in follow(replay, rules.said_in):
        turn = delta.turn.number
        in_force, is_refused = rules.in_force[turn - 1], turn in trial.refused
        is_last = turn == len(rules.in_force) or rules.in_force[turn] is not in_force
        if not (is_last or is_refused or any(r not in held for r in in_force.keys() - settled)):
            continue
        for rule, source in in_force.items():
            if rule in settled or (rule in held and source in delta.fresh):
                continue  # a rule that has just been said is not yet at risk
            is_met = rule in held and not is_refused
            is_verbatim = is_met and held.holds_whole(rule, source)
            found[rule] = Need(turn, rule, source, "rule", is_met, is_verbatim)
            if not is_met:
                settled.add(rule)
            if held.cannot_tell(rule):
                del found[rule]
    yield from found.values()


def rules_in_force(replay: Replay, turn: int) -> list[str]:
    return list(_rules(replay).in_force[turn - 1])


@once_a_session
def _rules(replay: Replay) -> _Rules:
    index, rules = replay.index, _Rules({}, [])
    for delta in index.deltas:
        in_force = rules.in_force[delta.turn.continues - 1] if delta.turn.continues else {}
        if delta.replaced and not set(in_force.values()).isdisjoint(delta.replaced):
            in_force = {rule: at for rule, at in in_force.items() if at not in delta.replaced}
        for at in (at for at in delta.fresh if index.blocks[at].kind is Kind.USER):
            for words in revocations(index.blocks[at].text) if in_force else ():
                in_force = {rule: by for rule, by in in_force.items() if not replaces(words, rule)}
            if said := index.lexicon.rules(at):
                rules.said_in[at] = said
                in_force = in_force | {rule: in_force.get(rule, at) for rule in said}
        rules.in_force.append(in_force)
    return rules
