"""Aligning a request with the call that it continues: what is kept, new, replaced or summed up."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from operator import eq
from typing import Any, NamedTuple

from ctxreplay.model import FIXED_KINDS, Block, Compaction, Kind, Spans, Turn, spans
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.wire.message import Message, Part

_REPLY_KINDS = (Kind.ASSISTANT, Kind.TOOL_CALL)
_SAYS_SUMMARY = re.compile(
    r"summary (of|so far)|^\W*(\w+ )?summary\b|conversation so far|(earlier|previous) conversation",
    re.IGNORECASE,
)
_COPIED_CHARS = 20
_SPOKEN = (Kind.USER, Kind.ASSISTANT)
_SUPPLIED = (Kind.DOCUMENT, Kind.MEMORY)
_MODEL_KINDS = (Kind.ASSISTANT, Kind.REASONING, Kind.TOOL_CALL, Kind.TOOL_RESULT)


class SentPart(NamedTuple):
    """A part of a request, with a number that equal content shares."""

    message: Message
    part: Part
    key: int


def is_written(part: Part | Block) -> bool:
    """By the model or its provider, in a response."""
    return part.kind in _REPLY_KINDS or (part.kind is Kind.SUMMARY and part.tool is not None)


def common_start(one: Iterable[object], other: Iterable[object]) -> int:
    """How many keys they start with in common."""
    return sum(takewhile(bool, map(eq, one, other)))


def reads_as_summary(part: Part) -> bool:
    plain = part.kind in (Kind.SYSTEM, Kind.USER, Kind.ASSISTANT)
    return part.kind is Kind.SUMMARY or (plain and bool(_SAYS_SUMMARY.search(part.text[:120])))


def _stands_for_several(part: Part, blocks: list[Block], lost: list[int], recent: set[int]) -> bool:
    """New words in the place of several messages, and no copy of one, sum them up in any language.

    Context that is supplied anew for each call stands where the last call's did.
    """
    gone = [blocks[at] for at in lost if is_history(blocks[at])]
    if part.kind not in _SPOKEN or len({block.message for block in gone}) < 2:
        return False
    if gone[0].kind is Kind.SUMMARY:
        return True
    ends = part.text[:_COPIED_CHARS], part.text[-_COPIED_CHARS:]
    is_copy = any(one.text.startswith(ends[0]) or one.text.endswith(ends[1]) for one in gone)
    return not is_copy and lost[0] not in recent


def align(
    builder: SessionBuilder,
    keys: list[int],
    parent: Turn | None,
    sent: list[SentPart],
    is_compacted: bool,
) -> tuple[Spans, dict[str, Any]]:
    """Adds the request's new blocks. Returns its prompt, and the fields that say what changed."""
    blocks = builder.blocks
    old = list(spans.positions(parent.prompt + parent.reply)) if parent else []
    old_keys, new_keys = [keys[at] for at in old], [item.key for item in sent]
    if parent and old and old_keys == new_keys[: len(old)] and _only_adds(sent, len(old)):
        return _appended(builder, keys, parent, sent[len(old) :])
    same, in_place_of = _match(old_keys, new_keys, _known_end(sent))
    kept = {old[i] for i in same.values()}
    gone = [at for at in old if at not in kept]
    before = builder.turns[parent.continues - 1].prompt if parent and parent.continues else ()
    recent = set(spans.without(parent.prompt, before)) if parent else set()
    lost_history = any(blocks[at].kind not in (*FIXED_KINDS, Kind.REASONING) for at in gone)
    history_ends = max((j for j, i in same.items() if is_history(blocks[old[i]])), default=None)
    fixed = {keys[at]: at for at in builder.fixed if at not in kept}

    prompt: Spans = ()
    numbers = {id(sent[j].message): blocks[old[i]].message for j, i in same.items()}
    known, summarised, stood_in = len(blocks), False, set()
    for j, (message, part, key) in enumerate(sent):
        at = old[same[j]] if j in same else fixed.pop(key, None)
        if at is None:
            is_inside = history_ends is None or j < history_ends
            leads = is_compacted and not summarised and message is not sent[-1].message
            is_summary = reads_as_summary(part) or (leads and part.kind in _SPOKEN)
            lost = [old[i] for i in in_place_of.get(j, ())]
            if history_ends is not None and j + 1 in same and j - 1 not in in_place_of:
                is_summary |= _stands_for_several(part, blocks, lost, recent)
            if lost_history and is_inside and is_summary:
                part, summarised = part._replace(kind=Kind.SUMMARY), True
            others = (one for one in lost if one not in stood_in)
            original = next((o for o in others if _may_stand_for(part, blocks[o])), None)
            if original is not None and (part.call_id or (history_ends is not None and is_inside)):
                stood_in.add(original)
            if original not in stood_in or (original in recent and not part.call_id):
                original = None
            if id(message) not in numbers:
                numbers[id(message)] = builder.next_message()
            at = builder.add_block(part, message, numbers[id(message)], prompt, original)
            keys.append(key)
        prompt = spans.extended(prompt, [at])
    if parent is None:
        return prompt, {}

    summarised |= is_compacted and lost_history
    oldest_kept = min((at for at in kept if is_history(blocks[at])), default=len(blocks))
    replaced = [
        at
        for at in gone
        if at in recent and blocks[at].kind not in _MODEL_KINDS and not summarised
        if blocks[at].kind in _SUPPLIED or at in stood_in or at > oldest_kept
    ]
    # Calls whose arguments were cleared before they were ever sent back.
    cleared = (at for at in spans.positions(parent.reply) if at in stood_in and blocks[at].call_id)
    staying = {blocks[at].message for at in kept}
    replaced += (
        at
        for at in spans.positions(parent.prompt)
        if blocks[at].kind is Kind.REASONING and at not in kept and blocks[at].message in staying
    )
    return prompt, {
        "continues": parent.number,
        "compaction": Compaction() if summarised else None,
        "replaced": spans.spanning(replaced),
        "unsent": _unsent_reply(blocks, parent, kept, known) or spans.spanning(cleared),
    }


def _only_adds(sent: list[SentPart], known: int) -> bool:
    """Whether what follows the known parts is whole messages of history."""
    new = sent[known:]
    is_split = bool(new) and new[0].message is sent[known - 1].message
    return not is_split and not any(item.part.kind in FIXED_KINDS for item in new)


def _appended(
    builder: SessionBuilder, keys: list[int], parent: Turn, new: list[SentPart]
) -> tuple[Spans, dict[str, Any]]:
    prompt = spans.extended(parent.prompt, spans.positions(parent.reply))
    for _, items in groupby(new, key=lambda item: id(item.message)):
        number = builder.next_message()
        for message, part, key in items:
            prompt = spans.extended(prompt, [builder.add_block(part, message, number, prompt)])
            keys.append(key)
    return prompt, {"continues": parent.number}


def _known_end(sent: list[SentPart]) -> int:
    """Where the last reply ends. What follows is new."""
    return next((j + 1 for j in reversed(range(len(sent))) if is_written(sent[j].part)), 0)


def _match(old: list[int], new: list[int], known: int) -> tuple[dict[int, int], dict[int, range]]:
    """For each new position, its equal among the old, or else the old ones in its place.

    It goes back from the last reply first, since a window over words that repeat fits many ways.
    """
    same: dict[int, int] = {}
    if suffix := common_start(reversed(old), reversed(new[:known])):
        old, new = old[:-suffix], new[: known - suffix]
        same = {len(new) + i: len(old) + i for i in range(suffix)}
    prefix = common_start(old, new)
    same |= {i: i for i in range(prefix)}
    in_place_of: dict[int, range] = {}
    matcher = SequenceMatcher(None, old[prefix:], new[prefix:], autojunk=False)
    for change, *bounds in matcher.get_opcodes():
        old_start, old_stop, new_start, new_stop = (prefix + bound for bound in bounds)
        if change == "equal":
            same.update(zip(range(new_start, new_stop), range(old_start, old_stop), strict=True))
        elif change == "replace":
            in_place_of |= dict.fromkeys(range(new_start, new_stop), range(old_start, old_stop))
    return same, in_place_of


def is_history(block: Block) -> bool:
    return block.kind not in FIXED_KINDS


def _may_stand_for(part: Part, block: Block) -> bool:
    alike = part.kind is block.kind and part.call_id == block.call_id
    return alike and part.kind not in (*FIXED_KINDS, *_SUPPLIED, Kind.SUMMARY)


def _unsent_reply(blocks: list[Block], parent: Turn, kept: set[int], known: int) -> Spans:
    """The continued turn's words, if the application never sent them back in any form."""
    reply = [at for at in spans.positions(parent.reply) if blocks[at].kind is not Kind.REASONING]
    if any(at in kept or blocks[at].kind is Kind.TOOL_CALL for at in reply):
        return ()
    reworded = any(block.kind is Kind.ASSISTANT for block in blocks[known:])
    return () if reworded else spans.spanning(reply)
