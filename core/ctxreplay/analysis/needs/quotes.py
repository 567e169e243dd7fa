"""Quote needs: the earlier lines that an edit or a patch quotes. The prompt must hold them all."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import groupby

from ctxreplay.analysis.needs.need import Need
from ctxreplay.analysis.needs.presence import Trial, is_whole, sweep
from ctxreplay.analysis.needs.uses import Use, judged
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.index.session_index import SessionIndex
from ctxreplay.engine.replay import Replay, once_a_session
from ctxreplay.model import Kind, spans
from ctxreplay.text.quotes import lines_in, replaced_lines

_RUN_LINES, _RUN_CHARS = 3, 25
"""In a command of no known form, this many long lines in a row from a result are a quote."""
_COPIED_SHARE = 1 / 3
"""Of its long lines. New code shares fewer with what was read, by habit and not by quoting."""
_LOOK_BACK_BLOCKS = 300


@dataclass(frozen=True)
class QuotedLines:
    """The lines that a session's edits quoted, and the blocks that hold them."""

    by_edit: dict[int, list[str]]
    """By the position of the command that quotes them."""
    in_block: dict[int, Collection[str]] = field(default_factory=dict)
    by_turn: dict[int, list[Use]] = field(default_factory=dict)

    @cached_property
    def all(self) -> frozenset[str]:
        return frozenset().union(*self.by_edit.values())

    def is_copy(self, line: str, at: int) -> bool:
        """A line that an edit adds is the agent's own, though another file may have had it."""
        return line in self.by_edit.get(at, ())


def find(trial: Trial) -> Iterator[Need]:
    quoted = quoted_lines(trial.replay)
    return judged(trial, "quote", quoted.by_turn, _lines_held(quoted), quoted.is_copy)


@once_a_session
def quoted_lines(replay: Replay) -> QuotedLines:
    index = replay.index
    if not (quoted := QuotedLines(_edits(index))).by_edit:
        return quoted
    for at in range(len(index.blocks)):
        quoted.in_block[at] = index.lexicon.lines(at) & quoted.all
    for delta, there in sweep(replay.recorded, _lines_held(quoted), quoted.is_copy):
        for lines in filter(None, map(quoted.by_edit.get, spans.positions(delta.turn.reply))):
            if held := {line: {p.at for p in there[line]} for line in lines if line in there}:
                votes = Counter(at for holders in held.values() for at in holders)
                source = max(votes, key=lambda at: (votes[at], at))
                use = Use(tuple(held), source, frozenset(map(max, held.values())))
                quoted.by_turn.setdefault(delta.turn.number, []).append(use)
    return quoted


def _lines_held(quoted: QuotedLines) -> Callable[[Piece], Collection[str]]:
    in_text = cache(lambda text: quoted.all.intersection(lines_in(text)))
    return lambda piece: quoted.in_block[piece.at] if is_whole(piece) else in_text(piece.block.text)


def _edits(index: SessionIndex) -> dict[int, list[str]]:
    blocks, found = index.blocks, dict[int, list[str]]()
    shown: set[str] = set()
    read_to = 0
    for delta in index.deltas:
        for at in spans.positions(delta.turn.reply):
            if not _is_command(index, at):
                continue
            lines = [_completed(index, line, at) for line in replaced_lines(blocks[at].text)]
            if not lines and len(own := lines_in(blocks[at].text)) >= _RUN_LINES:
                results = (i for i in range(read_to, at) if blocks[i].kind is Kind.TOOL_RESULT)
                shown.update(*map(index.lexicon.lines, results))
                read_to, lines = max(read_to, at), _copied(own, shown)
            if lines:
                found[at] = lines
    return found


def _is_command(index: SessionIndex, at: int) -> bool:
    """A tool call, or the text of an agent that writes its commands in its replies."""
    if (kind := index.blocks[at].kind) is not Kind.ASSISTANT:
        return kind is Kind.TOOL_CALL
    kinds = {index.blocks[member].kind for member in index.members[index.unit[at]]}
    is_patch = "SEARCH\n" in index.blocks[at].text
    return Kind.TOOL_CALL not in kinds and (Kind.TOOL_RESULT in kinds or is_patch)


def _copied(lines: list[str], shown: set[str]) -> list[str]:
    long = [line for line in lines if len(line) >= _RUN_CHARS and " " in line]
    runs = (list(run) for is_shown, run in groupby(long, shown.__contains__) if is_shown)
    copied = [line for run in runs if len(set(run)) >= _RUN_LINES for line in run]
    return copied if len(copied) >= _COPIED_SHARE * len(long) else []


def _completed(index: SessionIndex, part: str, before: int) -> str:
    """An edit may quote a part of a line. It then needs a whole line that has that part."""
    recent = range(before - 1, max(-1, before - _LOOK_BACK_BLOCKS), -1)
    if any(part in index.lexicon.lines(at) for at in recent):
        return part
    lines = (line for at in recent for line in index.lexicon.lines(at) if part in line)
    return min(lines, key=lambda line: (len(line), line), default=part)
