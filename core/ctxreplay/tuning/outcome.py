"""One policy's outcome in a search: its totals, and the sessions that it hurts."""

from dataclasses import dataclass
from typing import NamedTuple

from ctxreplay.analysis.needs.need import (
    ByKind,
    needs_sentence,
    weakest,
    weakest_phrase,
)
from ctxreplay.engine.policy import Policy
from ctxreplay.text.phrases import counted
from ctxreplay.tuning.candidates import variation


@dataclass(frozen=True)
class Candidate:
    """A policy's results over all the sessions."""

    index: int
    policy: Policy
    cost: float
    """Summed, in the tuning's unit, with the expected cost of fetching again."""
    saving: float
    """Against `as-recorded`, under the same cache model."""
    needs_met: float
    needs_verbatim: float
    cache_reuse: float
    overflows: int
    is_within_limits: bool
    needs_by_kind: ByKind
    user_words_kept: float
    pessimistic_saving: float
    break_even_turns: float
    """The share of extra turns that would cancel the saving."""
    breach: str
    """The first limit that it breaks, in words."""
    lapses: int = 0
    lapse_sources_kept: int = 0
    """Of the sure lapses in the logs, those at which its prompt holds what was forgotten."""
    lapse_sources_lost_in_log: int = 0
    settings: str = ""
    """The text that sets the target product to do this, or with no target the policy file."""

    @property
    def name(self) -> str:
        room, changed = self.policy.budget.room, variation(self.policy)
        sized = "" if room is None else f" with room for {room:,} tokens"
        return self.policy.name + sized + (changed and f" ({changed})")

    @property
    def plain_name(self) -> str:
        """For a headline."""
        room = self.policy.budget.room
        if self.policy.trimmers:
            return self.name
        return self.policy.name + (
            "" if room is None else f" with up to {room:,} tokens of history"
        )

    @property
    def needs_sentence(self) -> str:
        return needs_sentence(self.needs_by_kind)

    @property
    def lapses_sentence(self) -> str:
        """Empty for the log itself, which may not show what the bot was sent."""
        if not self.lapses or self.policy.follows_log:
            return ""
        kept = f"{self.lapse_sources_kept:,} of {counted(self.lapses, 'real lapse')}"
        lost = self.lapse_sources_lost_in_log
        known = f"The logs show it lost in {lost:,}." if lost else "No log shows that it was lost."
        return f"This policy would have kept the source in {kept}. {known}"

    @property
    def needs_phrase(self) -> str:
        """ "93.1% of exact values": the kind that fares worst."""
        return weakest_phrase(self.needs_by_kind) if self.needs_by_kind else "nothing measured"

    @property
    def worst_kind_met(self) -> float:
        return weakest(self.needs_by_kind)[1] if self.needs_by_kind else 1


class HurtSession(NamedTuple):
    """A session in which a policy leaves needs unmet."""

    session: str
    unmet: int
    needs: int
