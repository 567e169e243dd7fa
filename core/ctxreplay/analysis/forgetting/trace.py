"""Deciding the verdict on a fact: whether a turn's prompt held it, and if not, why."""

from dataclasses import replace
from functools import cache
from itertools import takewhile
from typing import Any

from ctxreplay.analysis.billing import gaps
from ctxreplay.analysis.depth_curves import MIDDLE, own_curve
from ctxreplay.analysis.forgetting.chat import chat_of
from ctxreplay.analysis.forgetting.corrections import corrections
from ctxreplay.analysis.forgetting.meaning import closest_in_meaning
from ctxreplay.analysis.forgetting.verdict import Trace, Verdict
from ctxreplay.analysis.labels import settings
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.engine.as_recorded import LOG
from ctxreplay.engine.editor import ENGINE
from ctxreplay.engine.edits import Event, Piece, State
from ctxreplay.engine.replay import Replay
from ctxreplay.model import FIXED_KINDS, Kind, Origin, spans
from ctxreplay.text.phrases import counted

_ALIKE = 1 / 3
_REWORDED = "This is in doubt: only the words were followed, not what they mean."
_ASK_FOR = "the request log, with the exact messages sent to the model for each reply"
_CUT_LATER = (
    "The request held it. Ask engineering whether a gateway or the provider trims requests."
)
_STAND_IN = "The bot's own summariser may keep other details than the one simulated here."
_CERTAINTY = {
    Origin.RECORDED: "This is certain: the log holds the request that was sent.",
    Origin.REBUILT: "This is likely: the prompt is rebuilt from the log's messages and marks.",
    Origin.SIMULATED: "This is a simulation: it holds if the bot runs with these settings.",
}


def trace(replay: Replay, fact: Fact, turn: int) -> Trace:
    """Decides the verdict on a fact at one turn."""
    found = _Tracer(replay, fact, turn).judge()
    lines = [
        f"Conversation {replay.session.id}, turn {turn}: did the bot have “{fact.words}”?",
        *(found.sentence, *found.details, found.certainty),
        f"Verdict: {found.verdict}. Policy: {settings(replay)}.",
    ]
    return replace(found, note="\n".join(filter(None, lines)))


class _Tracer:
    def __init__(self, replay: Replay, fact: Fact, turn: int) -> None:
        self.replay, self.fact, self.turn = replay, fact, turn
        self.prompt, self.blocks = replay.prompt(turn), replay.session.blocks
        self.chat = chat_of(replay.session)
        self.seen = list(spans.positions(replay.delta(turn).seen))
        self.everywhere, seen = fact.holders(self.blocks), set(self.seen)
        self.holders = [at for at in self.everywhere if at in seen]
        self.source = fact.at if fact.at in seen else next(iter(self.holders), None)
        chain = set(replay.chain(turn))
        so_far = takewhile(lambda pair: pair[0].turn.number <= turn, fact.follow(replay))
        self.life = {
            delta.turn.number: held for delta, held in so_far if delta.turn.number in chain
        }
        held = set(self.holders)
        self.events = [
            e for n in self.life for e in replay.events_at(n) if not held.isdisjoint(e.blocks)
        ]
        self.is_simulated = self.prompt.origin is Origin.SIMULATED

    def judge(self) -> Trace:
        held = self.life[self.turn]
        whole = [piece for piece in held if piece.at >= 0 and piece.block.kind is not Kind.SUMMARY]
        if self.source is None:
            return self._in_memory(held[0]) if held else self._never_seen()
        if found := self._superseded() or self._cannot_tell(whole or held, self.source):
            return found
        if whole:
            return self._present(whole, self.source)
        return self._in_memory(held[0]) if held else self._gone(self.source)

    def _verdict(self, verdict: Verdict, sentence: str, *details: str, **more: Any) -> Trace:
        prompt = self.prompt
        more = {"certainty": self._certainty(verdict), "source": self.source} | more
        said = (sentence[0].upper() + sentence[1:], [line for line in details if line])
        heading = (self.fact.words, self.turn, prompt.origin, prompt.basis)
        return Trace(*heading, verdict, *said, events=self.events, **more)

    def _certainty(self, verdict: Verdict) -> str:
        if self.is_simulated:
            return _CERTAINTY[Origin.SIMULATED]
        doubt = gaps.disagreement(self.replay, self.turn)
        if verdict is not Verdict.PRESENT:
            doubt = doubt or gaps.surplus(self.replay, self.turn)
        if self.replay.session.turn(self.turn).incomplete:
            doubt = "the log holds only part of this request"
        return f"This is in doubt: {doubt}." if doubt else _CERTAINTY[self.prompt.origin]

    def _hedged(self, real: str, simulated: str) -> str:
        return f"Under these settings, {simulated}" if self.is_simulated else real

    def _never_seen(self) -> Trace:
        closest = self.fact.closest(self.replay, self.seen)
        if embed := self.replay.services.free_embedder:
            meant = closest_in_meaning(self.fact, self.chat, self.seen, embed)
            closest = list(dict.fromkeys((*meant, *closest)))[:3]
        sentence = f"The words “{self.fact.words}” were not found before this reply."
        if self.replay.session.turn(self.turn).incomplete:
            lack = f"The log holds only part of this request. Ask for {_ASK_FOR}."
            return self._verdict(Verdict.CANNOT_TELL, sentence, lack, closest=closest, certainty="")
        elsewhere = ""
        for at in self.everywhere[:1]:
            is_later = at >= self.replay.delta(self.turn).horizon
            where = "first come later" if is_later else "are only in another agent's history"
            if self.blocks[at].kind is Kind.TOOL_DEFINITION:
                where = "are only in a tool that this call had not loaded"
            elsewhere = f"They {where}, in {self.chat.name(at)}."
        doubt = "It may have been said in other words, or in instructions that the log leaves out."
        if not self.is_simulated and (gap := gaps.disagreement(self.replay, self.turn)):
            doubt += f" And {gap}."
        return self._verdict(
            Verdict.NEVER_SEEN, sentence, elsewhere, closest=closest, certainty=doubt
        )

    def _superseded(self) -> Trace | None:
        session, words = self.replay.session, " ".join(self.fact.parts)
        typed = session.cached(Fact.typed, lambda: cache(Fact.typed))  # each compiles a pattern
        for old, old_at, new, new_at in corrections(session, self.seen):
            is_about = self.fact.is_in(old) or typed(old).is_in(words)
            is_same = self.fact.at in (None, old_at) or self.fact.is_in(old)
            if is_about and is_same and not typed(new).is_in(words):
                is_stale = self.life[self.turn] and not self._is_bare()
                return self._verdict(
                    Verdict.SUPERSEDED,
                    f"{self.chat.name(new_at)} replaced it: “{old}” became “{new}”.",
                    "The old value is still in the prompt, which can mislead the bot."
                    if is_stale
                    else "",
                    certainty="This is read from the wording of the two messages.",
                )
        return None

    def _is_bare(self) -> bool:
        return not self.is_simulated and self.replay.session.turn(self.turn).is_bare

    def _cannot_tell(self, held: list[Piece], source: int) -> Trace | None:
        delta = self.replay.delta(self.turn)
        if self.is_simulated or (not held and not delta.turn.incomplete):
            return None
        if any(map(self._was_surely_sent, held)):
            return None
        last = max((piece.at for piece in held), default=source)
        drops = (
            drop
            for drop in gaps.sharp_drops(self.replay)
            if drop.turn in self.life and self.replay.delta(drop.turn).horizon > last
        )
        if delta.turn.incomplete:
            why = "the log holds only part of this request"
        elif self._is_bare():
            if all(piece.block.kind is Kind.SUMMARY for piece in held):
                return None
            why = "a transcript does not show what the bot was sent"
        elif drop := next(drops, None):
            why = (
                f"the bill falls at turn {drop.turn:,}, by {-drop.tokens:,} tokens, and the log "
                "does not say what was cut"
            )
        elif gaps.shortfall(self.replay, self.turn):
            gap = gaps.disagreement(self.replay, self.turn)
            why = f"the bill is too small for the whole conversation, so some of it was cut ({gap})"
        else:
            return None
        since = [p for p in self.prompt.pieces if p.at >= last and p.block.kind not in FIXED_KINDS]
        is_recorded = self.prompt.origin is Origin.RECORDED and not delta.turn.incomplete
        messages = len({piece.block.message for piece in since})
        has_tools = any(piece.block.kind is Kind.TOOL_CALL for piece in since)
        size = f"about {sum(piece.tokens for piece in since):,} tokens"
        size += ", counting tool calls and results" * has_tools
        holder = self.chat.name(last) + ", the last to hold it" * (last != source)
        return self._verdict(
            Verdict.CANNOT_TELL,
            f"We cannot tell whether the bot still had {holder}: {why}.",
            f"A bot keeping fewer than {counted(messages, 'message')} ({size}) would have lost it.",
            _CUT_LATER if is_recorded else f"To be sure, ask engineering for {_ASK_FOR}.",
            break_even=messages,
            certainty="",
        )

    def _was_surely_sent(self, piece: Piece) -> bool:
        """Every bot sends its instructions and the newest message, if the bill has room."""
        unit, delta = self.replay.index.unit, self.replay.delta(self.turn)
        if unit[piece.at] != delta.newest and piece.block.kind not in FIXED_KINDS:
            return False
        usage = delta.turn.usage
        return not (
            usage and gaps.shortfall(self.replay, self.turn) and piece.tokens > usage.prompt_tokens
        )

    def _depth(self, piece: Piece) -> float:
        return float(self.prompt.depths[self.prompt.pieces.index(piece)])

    def _present(self, whole: list[Piece], source: int) -> Trace:
        piece = next((piece for piece in whole if piece.at == source), whole[-1])
        name, depth = self.chat.name(piece.at), self._depth(piece)
        place = f"in the prompt at turn {self.turn:,}, {depth:.0%} of the way through."
        is_refused = self.is_simulated and not self.prompt.fits
        is_recalled = piece.state is State.RESTORED
        return self._verdict(
            Verdict.PRESENT,
            self._hedged(f"The bot had it: {name} was {place}", f"{name} would still be {place}"),
            f"It is a repeat: {self.chat.name(source)} itself is gone."
            if piece.at != source
            else "",
            "It is there in other words." if not self.fact.is_in(piece.block.text) else "",
            "It had left, and was recalled for this reply." if is_recalled else "",
            self._burial(whole[:20]),
            "The prompt is over the budget, so it would be refused." if is_refused else "",
            depth=depth,
        )

    def _burial(self, copies: list[Piece]) -> str:
        curve = own_curve(self.replay, self.turn)
        weak = curve.trough if curve else MIDDLE
        if not (weak and all(weak[0] < self._depth(one) < weak[1] for one in copies)):
            return ""
        return (
            curve.sentence
            if curve
            else "That is the middle, where models overlook things most often."
        )

    def _in_memory(self, piece: Piece) -> Trace:
        names = {strategy.kind: strategy.memory_name for strategy in self.replay.policy.strategies}
        memory = names.get(piece.added_by, "summary")  # else it is the log's own
        original = "the original" if self.source is None else self.chat.name(self.source)
        return self._verdict(
            Verdict.PRESENT_IN_SUMMARY,
            self._hedged(
                f"The bot had it only in the {memory}: {original} was gone.",
                f"{original} would be gone by turn {self.turn:,}, but the {memory} would hold it.",
            ),
            _STAND_IN if self.is_simulated and piece.block.kind is Kind.SUMMARY else "",
            depth=self._depth(piece),
        )

    def _gone(self, source: int) -> Trace:
        turns = list(self.life)
        had = max((i for i, turn in enumerate(turns) if self.life[turn]), default=None)
        cuts = [
            event for event in self.events if event.edit.state not in (State.RESTORED, State.KEPT)
        ]
        left_at = turns[had + 1] if had is not None else cuts[0].turn if cuts else self.turn
        last = [] if had is None else self.life[turns[had]]
        own = (event for event in cuts if source in event.blocks)
        first = next((event for event in own if not self._outlives(source, event)), None)
        name, when = self.chat.name(source), first.turn if first else left_at
        recalled = ""
        if first and any(piece.at == source and piece.state is State.RESTORED for piece in last):
            recalled = (
                f"That was at turn {when:,}. It was recalled last for turn {turns[had or 0]:,}."
            )
            when = left_at
        did, would = "left the prompt", "would have left the prompt"
        if first and first.edit.state is State.SHORTENED:
            did, would = "was cut down", "would have been cut down"
        is_summarised = any(piece.block.kind is Kind.SUMMARY for piece in last) or any(
            event.edit.state is State.SUMMARISED for event in cuts if event.turn == left_at
        )
        if is_summarised and any(block.is_unreadable_summary for block in self.prompt.blocks):
            return self._verdict(
                Verdict.CANNOT_TELL,
                f"{name} left the prompt at turn {when:,}, and we cannot tell whether the summary "
                "holds the fact: the log does not have it in readable form.",
                _why(first),
                left_at=left_at,
                certainty="",
            )
        alike = self._alike()
        doubt = {"certainty": _REWORDED} if alike and not self.is_simulated else {}
        tail = ", and the summary does not hold the fact." if is_summarised else "."
        return self._verdict(
            Verdict.LOST_IN_SUMMARY if is_summarised else Verdict.EVICTED,
            self._hedged(
                f"{name} {did} at turn {when:,}{tail}",
                f"{name} {would} at turn {when:,}{tail}",
            ),
            _why(first),
            recalled,
            f"The last copy of the fact left at turn {left_at:,}." if left_at > when else "",
            self._echo(),
            alike and f"But {alike}, which is in the prompt, may say the same in other words.",
            *self._attempts(),
            _STAND_IN if self.is_simulated and is_summarised else "",
            left_at=left_at,
            **doubt,
        )

    def _alike(self) -> str:
        """The name of a message in the prompt that has many of a statement's words."""
        if not (gist := self.fact.gist):
            return ""
        said = [
            p
            for p in self.prompt.pieces
            if p.at in self.chat.of_block or p.block.kind is Kind.SUMMARY
        ]
        shares = {
            p: gist.share_in(p.block.text, statements_only=True)
            for p in said
            if not self.fact.is_in(p.block.text)
        }
        best = max(shares, key=shares.__getitem__, default=None)
        if best is None or shares[best] < _ALIKE:
            return ""
        return self.chat.name(best.at) if best.at >= 0 else "the summary"

    def _attempts(self) -> list[str]:
        """What strategies say of why they did not bring it back for this turn."""
        said = (note.about(at) for note in self.replay.notes_at(self.turn) for at in self.holders)
        return list(filter(None, said))[:1]

    def _echo(self) -> str:
        """Whoever reads the simulated prompt will find these copies, and should know why."""
        pieces = self.prompt.pieces if self.is_simulated else ()
        copy = next((p for p in pieces if p.at >= 0 and self.fact.is_in(p.block.text)), None)
        if copy is None:
            return ""
        return (
            f"The words are still in {self.chat.name(copy.at)}, but that does not count: under "
            "these settings the bot had already lost them, and could not have repeated them."
        )

    def _outlives(self, source: int, cut: Event) -> bool:
        """A shortened block may still hold the fact."""
        return any(p.at == source and p.state is State.SHORTENED for p in self.life[cut.turn])


def _why(event: Event | None) -> str:
    if event is None:
        return ""
    rule = "" if event.strategy in (LOG, ENGINE) else f" by the rule “{event.strategy}”"
    what = "withdrawn" if event.edit.state is State.REPLACED else event.edit.state
    return f"It was {what}{rule}: {event.edit.reason}."
