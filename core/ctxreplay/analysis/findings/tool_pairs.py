"""The check for tool calls and results that are sent without their partner."""

from collections.abc import Iterator, Sequence

from ctxreplay.analysis.findings.finding import Evidence, Finding, Severity
from ctxreplay.engine.edits import Piece
from ctxreplay.engine.replay import Replay, once_a_session
from ctxreplay.model import Block, Kind, spans

_PAIRED = (Kind.TOOL_CALL, Kind.TOOL_RESULT)
_PARTING = (Kind.SYSTEM, Kind.USER, Kind.ASSISTANT, Kind.TOOL_CALL, Kind.MEMORY)


def tool_sequences(seen: Evidence) -> Iterator[Finding]:
    replay, blocks = seen.replay, seen.replay.session.blocks
    if not (broken := dict(_misplaced(replay) if replay.policy.runs_code else _unpaired(replay))):
        return
    turn, (at, is_orphan) = next(iter(broken.items()))
    if at < 0:
        fault = "a call or result that was added is not beside its partner"
    elif blocks[at].kind is not Kind.TOOL_CALL:
        fault = f"{seen.name(at)} is not paired with one call"
    elif is_orphan and all(piece.at != at for piece in replay.pieces(turn)):
        fault = f"the result of {seen.name(at)} is sent without that call"
    else:
        fault = f"{seen.name(at)} is not paired with one result"
    yield Finding(
        "invalid-tool-sequence",
        Severity.FAULT,
        f"At turn {turn:,}, {fault}.",
        "Providers refuse this. Keep each call with its result, or drop both.",
        list(broken),
        sum(int(replay.tokens[turn - 1]) for turn in broken),
        at if at >= 0 else None,
    )


def _unpaired(replay: Replay) -> Iterator[tuple[int, tuple[int, bool]]]:
    """Each such turn, with the call's position and whether a result is in surplus."""
    partnered, balances = _partnered(replay), dict[int, dict[int, int]]()
    for delta, (came, left) in zip(replay.index.deltas, replay.moves, strict=True):
        balance = balances.setdefault(delta.lane, {})
        for sign, piece in (*((1, p) for p in came), *((-1, p) for p in left)):
            if piece.at in partnered and piece.block.kind in _PAIRED:  # not a recalled quotation
                is_call = piece.block.kind is Kind.TOOL_CALL
                key = _call_at(piece)
                balance[key] = balance.get(key, 0) + (sign if is_call else -sign)
                if not balance[key]:
                    del balance[key]
        if balance and not delta.turn.incomplete:
            at, surplus = next(iter(balance.items()))
            yield delta.turn.number, (at, surplus < 0)


def _misplaced(replay: Replay) -> Iterator[tuple[int, tuple[int, bool]]]:
    """The same by ids and order, since a user's function can also rename and move messages."""
    blocks, partnered = replay.session.blocks, _partnered(replay)
    for turn in replay.session.turns:
        awaited: dict[object, Piece] = {}
        asker, orphan = None, None
        for piece in replay.pieces(turn.number):
            block = piece.block
            is_paired = block.call_id if piece.at < 0 else piece.at in partnered
            if is_paired and block.kind is not Kind.TOOL_CALL:
                if not awaited.pop(_name(piece, blocks), None):
                    orphan = piece
                    break
            elif awaited and block.message != asker and block.kind in _PARTING:
                break
            elif is_paired:
                awaited[_name(piece, blocks)], asker = piece, block.message
        if (lone := orphan or next(iter(awaited.values()), None)) and not turn.incomplete:
            yield turn.number, (_call_at(lone), lone is orphan)


@once_a_session
def _partnered(replay: Replay) -> set[int]:
    """The calls and results that must not be sent alone.

    Output that a harness sends as plain text has no partner to miss. Nor has a call that was
    compacted away before it was sent, and whose result the log therefore lacks.
    """
    session = replay.session
    answered = {block.call for block in session.blocks if block.kind is Kind.TOOL_RESULT}
    unsent = {at for turn in session.turns for at in spans.positions(turn.unsent)}
    return {
        at
        for at, block in enumerate(session.blocks)
        if block.kind in _PAIRED
        if at in answered or block.call is not None or (block.call_id and at not in unsent)
    }


def _call_at(piece: Piece) -> int:
    return piece.at if piece.block.call is None else piece.block.call


def _name(piece: Piece, blocks: Sequence[Block]) -> object:
    call = piece.block if piece.block.call is None else blocks[piece.block.call]
    return call.call_id or call.id


CHECKS = (tool_sequences,)
