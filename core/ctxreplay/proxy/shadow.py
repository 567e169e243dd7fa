"""What a policy would have saved on the conversations that went through unchanged."""

from collections.abc import Callable, Mapping
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ctxreplay.analysis.cost import Cost
from ctxreplay.analysis.needs.detect import find_needs
from ctxreplay.engine.policy import Policy
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Kind, Session
from ctxreplay.proxy.conversation import ProxiedConversation
from ctxreplay.proxy.recorder import cause_of
from ctxreplay.text.phrases import cost_difference, counted, dollars

_Figures = NDArray[np.float64]


class Shadow:
    """Replays each conversation as it grows, as `ctxreplay replay` would."""

    def __init__(self, policy: Policy, report: Callable[[str], object]) -> None:
        self._policy, self._report = policy, report
        self._latest = WeakKeyDictionary[ProxiedConversation, _Figures]()
        self._total: _Figures | None = None

    def update(self, changes: Mapping[ProxiedConversation, Session]) -> None:
        for conversation, session in changes.items():
            try:
                self._replay(conversation, session)
            except Exception as error:
                self._report(f"{conversation.id} is left out of the figures: {cause_of(error)}.")

    def _replay(self, conversation: ProxiedConversation, session: Session) -> None:
        replay = Replay(session, self._policy)
        ours, theirs, needs = Cost(replay), Cost(replay.recorded), find_needs(replay)
        answered = [turn.number - 1 for turn in session.turns if turn.reply or turn.usage]
        cost, paid = (sum(one.turns[i].dollars or 0 for i in answered) for one in (ours, theirs))
        cost += ours.refetch.dollars + (ours.summariser_cost or 0)
        tokens = (one.tokens[answered].sum() for one in (replay, replay.recorded))
        has_thoughts = any(block.kind is Kind.REASONING for block in session.blocks)
        counts = (theirs.dollars is None, needs.met, len(needs.all), has_thoughts)
        figures = np.array([len(answered), *tokens, cost, paid, *counts], float)
        change = figures - self._latest.get(conversation, 0)
        self._total = change if self._total is None else self._total + change
        self._latest[conversation] = figures
        self._report(f"{conversation.id}: {self._sentence(figures)}")

    @property
    def sentence(self) -> str:
        return (
            "No call was seen." if self._total is None else f"In all: {self._sentence(self._total)}"
        )

    def _sentence(self, figures: _Figures) -> str:
        calls, tokens, sent, cost, paid, unpriced, met, needs, has_thoughts = figures.tolist()
        money = "No price is known for the model."
        if paid and not unpriced:
            change = cost_difference(cost / paid - 1, dollars(paid))
            money = f"Its modelled net input cost is {dollars(cost)}, {change}."
        kept = (
            f"It meets {met:,.0f} of {needs:,.0f} needs."
            if needs
            else "No need was found to judge it by."
        )
        signed = " Live, signed reasoning may have to stay where this drops it." * bool(
            has_thoughts
        )
        return (
            f"over {counted(int(calls), 'answered call')}, {self._policy.name} would have sent "
            f"{tokens:,.0f} prompt tokens in place of {sent:,.0f}. {money} {kept}{signed}"
        )
